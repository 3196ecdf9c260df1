"""The names by which a model file knows its parts, and the only other types that it may hold."""

import re
from importlib import import_module
from typing import Any

# A stable name never changes. It is its class's name; if that changes, write "Stable=Current".
_LOCATIONS = {
    "datasets.splits": "SpeakerKFold",
    "preprocessing": "AddNoise AddPauses BandPass Codec ColouredNoise Gain Microphone Normalize PreEmphasis "
    "RemoveOffset Resample Room TimeShift TrimSilence WaveletDenoise Wiener",
    "features": "Acoustic CPP Cepstral ComParE Complexity EGeMAPS FeatureExtractor Flux Frames "
    "Glottal ModeSpectrograms Modulation Noise Periodicity Quality Spectral Stability Timing VMD",
    "features.function": "FunctionFamily",
    "selection": "CFS InformationGain",
    "models": "Adjusted Augmented Calibrated Classifier Conformal Covariates Joined KernelMean KernelMeanRegressor "
    "Regressor Supervector TaskFusion Thresholded Tuned VoiceModel Voting Windowed",
    "models.estimators.mixtures": "MixtureClassifier",
    "models.estimators.svm": "KernelSVM",
    "screening.distribution": "Familiarity=OutOfDistributionCheck",
    "screening.sentence": "Sentence",
    "models.scoring": "Scorer",
    "deep": "AudioSetEncoder ImageEncoder NeuralClassifier SpeechEncoder SpeechFrames",
}
PARTS = {
    name.partition("=")[0]: (f"voicepath.{module}", name.rpartition("=")[2])
    for module, names in _LOCATIONS.items()
    for name in names.split()
}
"""For each stable name, the module and the name of its class today."""

# Besides the estimators that skops trusts itself. Nothing here reads or writes a file, or runs other code.
_OTHER_TYPES = re.compile(
    r"collections\.(OrderedDict|defaultdict)|numpy\.dtype"
    r"|lightgbm\.(basic\.Booster|sklearn\.LGBM(Classifier|Regressor))"
    r"|xgboost\.(core\.Booster|sklearn\.XGB(Classifier|Regressor))"
    r"|sklearn\.(feature_selection|metrics|_loss|ensemble\._hist_gradient_boosting)\.[\w.]+"
    r"|sklearn\.(calibration|gaussian_process\.kernels|model_selection\._split|neighbors\._(kd|ball)_tree)\.\w+"
    r"|sklearn\.(neural_network\._stochastic_optimizers\.\w+|tree\._tree\.Tree|utils\._bunch\.Bunch)"
    r"|sklearn\.utils\._metadata_requests\.(Method)?MetadataRequest"
)


def part_class(stable_name: str) -> type:
    """The class that a stable name stands for today."""
    module, name = PARTS[stable_name]
    return getattr(import_module(module), name)


def stable_name(class_name: str) -> str | None:
    """The stable name of one of voicepath's classes; None for one that no file may hold."""
    return next((stable for stable, (_, current) in PARTS.items() if current == class_name), None)


def version_of(part: Any) -> int:
    """A part's version, which rises when its settings, its fitted attributes or its numbers change."""
    return getattr(part, "version", 1)


def is_ordinary(full_name: str) -> bool:
    """Whether a type or function from another library is safe to load. What a module merely imports is not."""
    if not _OTHER_TYPES.fullmatch(full_name) or ".tests." in full_name:
        return False
    module, _, name = full_name.rpartition(".")
    try:
        return not module.startswith("sklearn") or getattr(import_module(module), name).__module__ == module
    except ImportError, AttributeError:
        return False
