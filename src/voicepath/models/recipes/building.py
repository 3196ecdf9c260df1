"""Building a model from a recipe."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from voicepath.errors import check_choice
from voicepath.extraction.family import Family, SequenceFamily
from voicepath.features import FeatureExtractor, Frames
from voicepath.features.catalog import STANDARD, Spec, construct, make_family, split_spec
from voicepath.files import PathLike
from voicepath.models.estimators.catalog import CATALOGS, NEURAL_HEADS
from voicepath.models.estimators.kernel_mean import KernelExperts, check_patterns, kernel_patterns
from voicepath.models.parts import parts_of
from voicepath.models.recipes.recipe import MEMBER_KEYS, Recipe, load_recipe
from voicepath.models.voice_model import VoiceModel
from voicepath.models.wrappers.adjustment import Adjusted
from voicepath.models.wrappers.augmentation import Augmented
from voicepath.models.wrappers.calibration import Calibrated, Thresholded
from voicepath.models.wrappers.conformal import Conformal
from voicepath.models.wrappers.covariates import Covariates
from voicepath.models.wrappers.joining import Joined
from voicepath.models.wrappers.tuning import Tuned
from voicepath.models.wrappers.voting import Voting, as_member
from voicepath.parameters import matching_names, with_full_names
from voicepath.preprocessing import BandPass
from voicepath.selection import CFS, InformationGain
from voicepath.targets.base import Target
from voicepath.targets.choosing import kind_of
from voicepath.targets.classes import Classes
from voicepath.targets.ratings import Ratings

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
    "pauses": "preprocessing.AddPauses",
    "room": "preprocessing.Room",
    "coloured_noise": "preprocessing.ColouredNoise",
    "microphone": "preprocessing.Microphone",
    "codec": "preprocessing.Codec",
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

    With no arguments, it is the `default` recipe. With no recipe, naming `features`, `selector`, `classifier`,
    `members` or `tune` starts from acoustic, cepstral and CPP features with an RBF SVM; other settings alone extend the
    default.

    Parameters
    ----------
    recipe : str, path or Recipe, optional
        A built-in name, a YAML file or a `Recipe`.
    n_jobs : int, optional
        Workers for extraction, as in joblib.
    memory : path, optional
        A folder in which to keep measurements between runs.
    **settings
        Fields of `Recipe` to replace: `features`, `preprocess`, `selector`, `classifier` (a list votes), `members`,
        `weights`, `tune`, `calibrate`, `sensitivity`, `positive`, `windows`, `augment`, `adjust`, `covariates`,
        `join`, `sample_rate`, `decline`, `random_state` and `protocol`.

    Returns
    -------
    VoiceModel
        A scikit-learn classifier of paths, Recordings or a manifest.

    Examples
    --------
    >>> vp.make_model().recipe()["name"]
    'default'

    A search reaches the settings of its parts by short names, such as `C` or `cpp__preset`:

    >>> from sklearn.model_selection import GridSearchCV
    >>> model = vp.make_model(features=["cpp"], classifier="svm")
    >>> search = GridSearchCV(model, {"C": [0.3, 3]}, cv=vp.SpeakerKFold(3), scoring=vp.make_scorer())
    >>> bool(search.fit(data, data["label"]).best_score_ > 0.8)
    True
    """
    plan = _plan(recipe, settings).replace(ratings={})
    model = _build(plan, Classes)
    if plan.calibrate:
        model = Calibrated(model, random_state=plan.random_state)
    if plan.sensitivity is not None:
        model = Thresholded(model, plan.sensitivity, positive=plan.positive, random_state=plan.random_state)
    return _voice_model(model, plan, n_jobs, memory)


def make_regressor(
    recipe: Recipe | PathLike | None = None,
    *,
    regressor: Any = None,
    n_jobs: int | None = None,
    memory: PathLike | None = None,
    **settings: Any,
) -> VoiceModel:
    """An unfitted model that predicts a rating or a score from recordings, with a 90% interval.

    It takes what `make_model` takes. A classifier's name stands for its regressor, and a list of them averages.

    Parameters
    ----------
    recipe : str, path or Recipe, optional
        A built-in name, a YAML file or a `Recipe`. Its `ratings` replace its other fields.
    regressor : str, dict, estimator or list of those, optional
        Such as "ridge" or "svm". `classifier`, the key that recipes share, is the same setting.
    n_jobs : int, optional
        Workers for extraction, as in joblib.
    memory : path, optional
        A folder in which to keep measurements between runs.
    **settings
        Fields of `Recipe` to replace, as in `make_model`; all but `sensitivity` and `positive`.

    Returns
    -------
    VoiceModel
        A scikit-learn regressor of paths, Recordings or a manifest.

    Examples
    --------
    >>> model = vp.train(vp.make_regressor(features=["cpp"]), data, target="true_hnr")
    >>> row = model.predict_table([vp.datasets.synthesize(jitter=1, shimmer=4, hnr=20).recording]).iloc[0]
    >>> bool(row["low"] < 20 < row["high"])
    True
    """
    if regressor is not None:
        if settings.get("classifier") is not None:
            raise ValueError("regressor and classifier are one setting. Give only one of them.")
        settings["classifier"] = regressor
    plan = _plan(recipe, settings)
    plan = plan.replace(**plan.ratings)
    if plan.sensitivity is not None or plan.positive is not None:
        raise ValueError("sensitivity and positive are for classes, so a regressor takes neither.")
    model = Conformal(_build(plan, Ratings), calibrate=plan.calibrate, random_state=plan.random_state)
    return _voice_model(model, plan, n_jobs, memory)


BUILDERS: dict[type[Target], Callable[..., VoiceModel]] = {Classes: make_model, Ratings: make_regressor}


def _plan(recipe: Recipe | PathLike | None, settings: dict[str, Any]) -> Recipe:
    return Recipe().replace(**settings).completed() if recipe is None else load_recipe(recipe).replace(**settings)


def _build(plan: Recipe, kind: type[Target]) -> Any:
    seed = plan.random_state
    members = _members(plan, kind)
    if len(members) == 1 and plan.weights is not None:
        raise ValueError("weights needs several classifiers or members to vote.")
    model = members[0] if len(members) == 1 else Voting(members, weights=plan.weights, random_state=seed)

    if plan.windows:
        window = plan.windows if isinstance(plan.windows, Mapping) else {"length": plan.windows}
        model = construct("models.Windowed", window, model)
    if plan.augment:
        model = _augmented(model, plan.augment, seed)
    return Joined(model) if plan.join else model


def _voice_model(model: Any, plan: Recipe, n_jobs: int | None, memory: PathLike | None) -> VoiceModel:
    rates: dict[str, Any] = {"sample_rate": plan.sample_rate, "max_rate": _highest_rate(model)}
    return VoiceModel(model, **rates, decline=plan.decline, n_jobs=n_jobs, memory=memory, built_from=plan.to_dict())


def _augmented(model: Any, augment: Any, seed: int) -> Augmented:
    is_settings = isinstance(augment, Mapping) and not {"steps", "copies", "weight", "share"}.isdisjoint(augment)
    settings = dict(augment) if is_settings else {"steps": augment}
    names = settings.get("steps", True)
    settings["steps"] = None if names is True else _parts("augmentation", names, AUGMENTATIONS)
    return construct("models.Augmented", {"random_state": seed} | settings, model)


def _members(plan: Recipe, kind: type[Target]) -> list[Any]:
    """A pipeline for each voter. Each is tuned by the part of the grid that reaches it."""
    for key in (key for member in plan.members or () for key in member):
        check_choice("key of a member", key, MEMBER_KEYS)
    changes = plan.members or [{"classifier": classifier} for classifier in _listed(plan.classifier or "svm")]
    plans = [plan.replace(**change) for change in changes]
    pipelines = [_pipeline(own, kind) for own in plans]
    members = []
    for own, pipeline in zip(plans, pipelines, strict=True):
        grid = {}
        for name, values in own.tune.items() if isinstance(own.tune, Mapping) else ():
            if matching_names(pipeline.get_params(), name):
                grid[name] = values
            elif not any(matching_names(other.get_params(), name) for other in pipelines):
                with_full_names(pipeline, {name: values})  # refuses it, with the nearest name
        is_tuned = grid or own.tune is True
        members.append(Tuned(pipeline, grid or None, random_state=own.random_state) if is_tuned else pipeline)
    return members


def _highest_rate(model: Any) -> int:
    """16 kHz, unless a step or a family has been set to need more."""
    rates = [getattr(part, "sample_rate", None) or 0 for part in parts_of(model)]
    edges = [part.high or 0 for part in parts_of(model) if isinstance(part, BandPass)]
    return max(16000, *rates, *(round(2.2 * edge) for edge in edges if edge >= 8000))


def _pipeline(plan: Recipe, kind: type[Target]) -> Any:
    specs = _listed(plan.features or STANDARD)
    families = list(map(_family, specs))
    extractor = FeatureExtractor(families, preprocess=_parts("preprocessing step", plan.preprocess, STEPS))
    extractor.validate()
    steps: list[tuple[str, Any]] = [("features", extractor)]
    classifier = _classifier(plan.classifier or "svm", plan.random_state, kind)
    reads_frames = getattr(classifier, "head", None) in NEURAL_HEADS
    if any(isinstance(family, SequenceFamily) for family in families) and not reads_frames:
        pooling = next((split_spec("", spec, ["supervector"])[1] for spec in specs if _is_supervector(spec)), {})
        steps.append(("pool", construct("models.Supervector", {"random_state": plan.random_state} | pooling)))
    for number, selector in enumerate(_parts("selector", plan.selector, SELECTORS, {"cfs": kind.cfs_settings})):
        own = clone(selector).set_output(transform="pandas")
        if isinstance(own, CFS | InformationGain):
            own.set_params(**kind.selector_settings)
        steps.append((f"select{number + 1 if number else ''}", own))
    if plan.covariates:
        steps = [("features", Covariates(Pipeline(steps), plan.covariates))]
    if isinstance(classifier, KernelExperts):
        classifier = _with_checked_kernels(classifier, extractor, plan)
    pipeline = Pipeline([*steps, ("classify", classifier)])
    if not plan.adjust:
        return pipeline
    adjusted = Adjusted(pipeline, plan.adjust)
    adjusted.validate()
    return adjusted


def _with_checked_kernels(classifier: KernelExperts, extractor: FeatureExtractor, plan: Recipe) -> KernelExperts:
    """Check the patterns now, since a selector may later leave one with no column.

    A built-in recipe's own are spelt right, so a family that is taken out of it takes its kernel with it.
    """
    names = list(extractor.get_feature_names_out())
    names += [f"supervector_{name.removeprefix('frames_')}_0" for name in names]
    names += [f"covariate_{name}" for name in plan.covariates or ()]
    best = load_recipe("best")
    specs = best.classifier, best.ratings["classifier"]
    built_in = [pattern for spec in specs for pattern in kernel_patterns(spec["kernel_mean"]["experts"])]
    check_patterns(classifier.experts, pd.Index(names), allowed=built_in)
    return clone(classifier).set_params(skip_absent=True)


def _is_supervector(spec: Family | Spec) -> bool:
    return spec == "supervector" or (isinstance(spec, Mapping) and list(spec) == ["supervector"])


def _family(spec: Family | Spec) -> Family:
    if _is_supervector(spec):  # these frames, which a Supervector step then pools
        return Frames("mfcc", n_coefficients=20, sample_rate=None)
    return make_family(spec)


def _classifier(spec: Any, random_state: int, kind: type[Target]) -> Any:
    if hasattr(spec, "fit"):
        if kind_of(spec) is not kind:
            words = kind_of(spec).words
            raise ValueError(f"{type(spec).__name__} is a {words.model}. Build its model with {words.model_builder}.")
        return as_member(spec, kind, random_state)
    name, settings = split_spec("classifier", spec, CATALOGS[kind].names)
    return CATALOGS[kind].make(name, **{"random_state": random_state} | settings)


def _parts(what: str, specs: Any, known: Mapping[str, str], usual: Mapping[str, Any] | None = None) -> list[Any]:
    def build(spec: Spec) -> Any:
        name, settings = split_spec(what, spec, list(known))
        return construct(known[name], (usual or {}).get(name, {}) | settings)

    return [spec if hasattr(spec, "fit") else build(spec) for spec in _listed(specs)]


def _listed(value: Any) -> Sequence[Any]:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]
