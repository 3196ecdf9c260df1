from . import audio, datasets, deep, errors, evaluation, features, models, preprocessing, reporting, selection
from .audio.recording import Recording
from .clinical.table import indices, measure_visits
from .datasets.manifest import read_manifest
from .datasets.splits import SpeakerKFold
from .evaluation.benchmarking import benchmark
from .evaluation.comparison import compare
from .evaluation.reopening import load_result
from .evaluation.result import Result
from .evaluation.study import evaluate
from .explanation.explaining import explain
from .models.adaptation import adapt
from .models.recipes.building import make_model, make_regressor
from .models.recipes.recipe import Recipe, load_recipe
from .models.scoring import make_scorer
from .models.training import train
from .persistence.saving import load_model, save_model
from .screening.segmentation import segment
from .stats.change import change
from .stats.correlation import correlate
from .stats.cutoffs import cutoffs
from .stats.groups import compare_groups

__version__: str
__all__ = [
    "Recipe",
    "Recording",
    "Result",
    "SpeakerKFold",
    "adapt",
    "audio",
    "benchmark",
    "change",
    "compare",
    "compare_groups",
    "correlate",
    "cutoffs",
    "datasets",
    "deep",
    "errors",
    "evaluate",
    "evaluation",
    "explain",
    "features",
    "indices",
    "load_model",
    "load_recipe",
    "load_result",
    "make_model",
    "make_regressor",
    "make_scorer",
    "measure_visits",
    "models",
    "preprocessing",
    "read_manifest",
    "reporting",
    "save_model",
    "segment",
    "selection",
    "train",
]
