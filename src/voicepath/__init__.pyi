from . import audio, datasets, deep, errors, evaluation, features, models, preprocessing, reporting, selection
from .audio.recording import Recording
from .datasets.manifest import read_manifest
from .datasets.splits import SpeakerKFold
from .evaluation.change import change
from .evaluation.comparison import compare
from .evaluation.importance import explain
from .evaluation.result import Result
from .evaluation.study import evaluate
from .features.segmentation import segment
from .models.building import make_model, train
from .models.recipes import Recipe, load_recipe
from .models.saving import load_model, save_model

__version__: str
__all__ = [
    "Recipe",
    "Recording",
    "Result",
    "SpeakerKFold",
    "audio",
    "change",
    "compare",
    "datasets",
    "deep",
    "errors",
    "evaluate",
    "evaluation",
    "explain",
    "features",
    "load_model",
    "load_recipe",
    "make_model",
    "models",
    "preprocessing",
    "read_manifest",
    "reporting",
    "save_model",
    "segment",
    "selection",
    "train",
]
