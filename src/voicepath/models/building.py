"""Building a model from names, and training it."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from voicepath.datasets.labels import positive_classes
from voicepath.errors import ManifestError, VoicepathWarning, check_choice
from voicepath.features import FeatureExtractor, Frames
from voicepath.features.base import Family, SequenceFamily
from voicepath.features.catalog import STANDARD, Spec, construct, make_family, split_spec
from voicepath.files import PathLike
from voicepath.models.base import parts_of
from voicepath.models.classifiers import CLASSIFIER_NAMES, NEURAL_HEADS, Classifier, make_classifier
from voicepath.models.covariates import Covariates
from voicepath.models.expansion import Augmented
from voicepath.models.kernel_mean import KernelMean
from voicepath.models.recipes import MEMBER_KEYS, Recipe, load_recipe
from voicepath.models.supervector import Supervector
from voicepath.models.tuning import Calibrated, Thresholded, Tuned
from voicepath.models.voice_model import VoiceModel
from voicepath.models.voting import Voting, as_classifier
from voicepath.preprocessing import BandPass

STEPS = {
    "resample": "preprocessing.Resample",
    "band_pass": "preprocessing.BandPass",
    "wiener": "preprocessing.Wiener",
    "wavelet_denoise": "preprocessing.WaveletDenoise",
    "trim_silence": "preprocessing.TrimSilence",
    "normalize": "preprocessing.Normalize",
    "pre_emphasis": "preprocessing.PreEmphasis",
}
AUGMENTATIONS = {
    "time_shift": "preprocessing.TimeShift",
    "gain": "preprocessing.Gain",
    "add_noise": "preprocessing.AddNoise",
}
SELECTORS = {"cfs": "selection.CFS", "information_gain": "selection.InformationGain"}


def make_model(
    recipe: Recipe | PathLike | None = None,
    *,
    n_jobs: int | None = None,
    memory: PathLike | None = None,
    **settings: Any,
) -> VoiceModel:
    """An unfitted classifier of recordings.

    With no arguments, it is the `default` recipe. `recipe` is a built-in name, a YAML file or a `Recipe`, and
    `settings` replace its fields: `features`, `preprocess`, `selector`, `classifier` (a list votes), `members`,
    `weights`, `tune`, `calibrate`, `sensitivity`, `positive`, `windows`, `augment`, `covariates`, `sample_rate` and
    `random_state`. Giving features, a selector, classifiers or `tune` with no recipe starts from acoustic, cepstral and
    CPP features with an RBF SVM.
    """
    plain = recipe is None and settings.keys() & {"features", "selector", "classifier", "members", "tune"}
    plan = (Recipe() if plain else load_recipe(recipe or "default")).replace(**settings)
    seed = plan.random_state

    if plan.members:
        for member in plan.members:
            for key in member:
                check_choice("key of a member", key, MEMBER_KEYS)
        members = [_pipeline(plan.replace(**member)) for member in plan.members]
    else:
        members = [_pipeline(plan.replace(classifier=classifier)) for classifier in _listed(plan.classifier)]
    if len(members) == 1 and plan.weights is not None:
        raise ValueError("weights needs several classifiers or members to vote.")
    model = members[0] if len(members) == 1 else Voting(members, weights=plan.weights, random_state=seed)

    if plan.windows:
        window = plan.windows if isinstance(plan.windows, Mapping) else {"length": plan.windows}
        model = construct("models.Windowed", window, model)
    if plan.augment:
        steps = None if plan.augment is True else _parts("augmentation", plan.augment, AUGMENTATIONS)
        model = Augmented(model, steps, random_state=seed)
    if plan.calibrate:
        model = Calibrated(model, random_state=seed)
    if plan.sensitivity is not None:
        model = Thresholded(model, plan.sensitivity, positive=plan.positive, random_state=seed)
    built = VoiceModel(model, sample_rate=plan.sample_rate, max_rate=_highest_rate(model), n_jobs=n_jobs, memory=memory)
    return built.follows(plan)


def as_model(model: Any) -> VoiceModel:
    """An unfitted `VoiceModel` for a recipe, or for any estimator of recordings."""
    if not hasattr(model, "fit"):
        return make_model(model)
    if isinstance(model, Classifier | KernelMean):
        raise ValueError(
            "This classifier takes a table. Give X=table, or build a model with make_model(classifier=...)."
        )
    # A pipeline built by hand keeps the rate of its audio, unless the recordings differ.
    return clone(model) if isinstance(model, VoiceModel) else VoiceModel(clone(model), max_rate=None)


def labelled(data: pd.DataFrame, label: str, least: int = 2) -> pd.DataFrame:
    """The rows that have a label, with a warning about any that do not."""
    if label not in data:
        raise ManifestError(f"There is no {label!r} column. Name one of {list(data.columns)} with label= or --label.")
    if (missing := data[label].isna()).any():
        message = (
            f"Left out {missing.sum()} recordings that have no {label!r}; the first is row {missing.argmax() + 1}."
        )
        warnings.warn(message, VoicepathWarning, stacklevel=3)
    if data[label].nunique() < least:
        raise ManifestError(f"The column {label!r} has too few classes: {data[label].dropna().unique().tolist()}.")
    return data[~missing]


def train(
    model: Any, data: pd.DataFrame, *, label: str = "label", positive: Any = None, negative: Any = None
) -> VoiceModel:
    """Fit a copy of `model` on a manifest. `model` is from `make_model`, a pipeline of your own, or a recipe."""
    data = labelled(data, label)
    prepared = as_model(model)
    if positive is not None or negative is not None or name_positive(prepared, None):
        positives = positive_classes(sorted(data[label].unique().tolist()), positive, negative, label)
        prepared.set_params(**name_positive(prepared, positives or None))
    return prepared.fit(data.drop(columns=label), data[label].to_numpy())


def name_positive(model: Any, positive: Any) -> dict[str, Any]:
    """The settings that tell each threshold inside a model which class is positive, unless it has been told."""
    parts = {"": model, **{f"{path}__": part for path, part in model.get_params().items()}}
    untold = [path for path, part in parts.items() if isinstance(part, Thresholded) and part.positive is None]
    return {f"{path}positive": positive for path in untold}


def _highest_rate(model: Any) -> int:
    """16 kHz, unless a step or a family has been set to need more."""
    rates = [getattr(part, "sample_rate", None) or 0 for part in parts_of(model)]
    edges = [part.high or 0 for part in parts_of(model) if isinstance(part, BandPass)]
    return max(16000, *rates, *(round(2.2 * edge) for edge in edges if edge >= 8000))


def _pipeline(plan: Recipe) -> Any:
    families = [_family(spec) for spec in _listed(plan.features or STANDARD)]
    extractor = FeatureExtractor(families, preprocess=_parts("preprocessing step", plan.preprocess, STEPS))
    extractor.validate()
    steps: list[tuple[str, Any]] = [("features", extractor)]
    classifier = _classifier(plan.classifier, plan.random_state)
    reads_frames = getattr(classifier, "head", None) in NEURAL_HEADS
    if any(isinstance(family, SequenceFamily) for family in families) and not reads_frames:
        steps.append(("pool", Supervector(random_state=plan.random_state)))
    for number, selector in enumerate(_parts("selector", plan.selector, SELECTORS)):
        steps.append((f"select{number + 1 if number else ''}", clone(selector).set_output(transform="pandas")))
    if plan.covariates:
        steps = [("features", Covariates(Pipeline(steps), plan.covariates))]
    pipeline = Pipeline([*steps, ("classify", classifier)])
    if not plan.tune:
        return pipeline
    return Tuned(pipeline, None if plan.tune is True else plan.tune, random_state=plan.random_state)


def _family(spec: Family | Spec) -> Family:
    if spec == "supervector":  # these frames, which a Supervector step then pools
        return Frames("mfcc", n_coefficients=20, sample_rate=None)
    return make_family(spec)


def _classifier(spec: Any, random_state: int) -> Any:
    if hasattr(spec, "fit"):
        return as_classifier(spec, random_state)
    name, settings = split_spec("classifier", spec, CLASSIFIER_NAMES)
    return make_classifier(name, **{"random_state": random_state} | settings)


def _parts(what: str, specs: Any, known: Mapping[str, str]) -> list[Any]:
    def build(spec: Spec) -> Any:
        name, settings = split_spec(what, spec, list(known))
        return construct(known[name], settings)

    return [spec if hasattr(spec, "fit") else build(spec) for spec in _listed(specs)]


def _listed(value: Any) -> Sequence[Any]:
    return [] if value is None else value if isinstance(value, list | tuple) else [value]
