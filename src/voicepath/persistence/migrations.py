"""Bringing the parts of a stored model up to date, so that it gives the scores that it gave when it was saved."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier

from voicepath.audio.register import USUAL_RANGE_HZ
from voicepath.datasets.tasks import split_name
from voicepath.models.estimators.svm import KernelSVM
from voicepath.models.parts import TREE_ENSEMBLES, parts_of
from voicepath.models.tasks import learned_tasks, names_a_task_of_visits
from voicepath.persistence.names import stable_name, version_of


def migrate(model: Any, stored_versions: Mapping[str, int]) -> None:
    """Update each part in place, one version at a time. A part that is not listed, as in format 1, has version 1."""
    seen = set()
    for part in parts_of(model):
        if id(part) in seen:
            continue
        seen.add(id(part))
        kind = type(part)
        if kind.__module__.startswith("sklearn."):
            trees = getattr(part, "estimators_", ()) if isinstance(part, TREE_ENSEMBLES) else ()
            for estimator in (part, *np.ravel(trees)):
                _update_for_scikit_learn(estimator)
        if kind.__module__.startswith("voicepath.") and (name := stable_name(kind.__name__)):
            for version in range(stored_versions.get(name, 1), version_of(part)):
                STEPS[name, version](part)


def _fix_pitch_range(family: Any) -> None:
    """Version 1 had a fixed range. A family that its extractor only named is built anew, and has none yet."""
    if family.pitch_floor is None:
        family.pitch_floor, family.pitch_ceiling = USUAL_RANGE_HZ


def _acoustic(family: Any) -> None:
    family.pitch_method = "ac"
    _fix_pitch_range(family)


def _augmented(augmented: Any) -> None:
    augmented.weight = 1.0


def _copies_all(augmented: Any) -> None:
    augmented.share = 1.0


def _cpp(family: Any) -> None:
    floor, ceiling = USUAL_RANGE_HZ
    family.voicing_range = (family.pitch_floor or floor, family.pitch_ceiling or ceiling) if family.voiced else None


def _frames(family: Any) -> None:
    family.pitch_floor, family.pitch_ceiling = USUAL_RANGE_HZ if family.kind in ("f0", "voicing") else (None, None)


def _periodicity(family: Any) -> None:
    family.frame_step = None


def _opensmile(family: Any) -> None:
    family.keep_zeros = True


def _extractor(extractor: Any) -> None:
    extractor.features = extractor.families()


def _classifier(classifier: Any) -> None:
    """Version 1 kept the numbers that an imputer and a scaler now hold."""
    state = vars(classifier)
    if "medians_" not in state:
        return
    medians, means, scales = state.pop("medians_"), state.pop("means_"), state.pop("scales_")
    classifier.imputer_ = SimpleImputer(strategy="median").set_output(transform="default").fit([medians])
    if len(means):
        classifier.scaler_ = StandardScaler().set_output(transform="default").fit([means - scales, means + scales])
        classifier.scaler_.mean_, classifier.scaler_.scale_ = means, scales


def _svm(svm: Any) -> None:
    """Version 1 divided gamma by the number of features."""
    svm.gamma, svm.gamma_factor = "auto", svm.gamma
    if hasattr(svm, "support_vectors_"):
        svm.gamma_ = svm.gamma_factor / svm.support_vectors_.shape[1]


def _kernel_mean(classifier: Any) -> None:
    classifier.skip_absent = True
    if (columns := vars(classifier).pop("columns_", None)) is not None:
        classifier.n_features_in_ = len(columns)
        if columns[0] != "x_0":  # the name that was given to the first column of an array
            classifier.feature_names_in_ = columns.astype(object)


def _selector(selector: Any) -> None:
    """Version 1 took every target for classes."""
    selector.target = "classes"


def _voice_model(model: Any) -> None:
    model.built_from = vars(model).pop("_recipe", None)


def _no_distribution_check(model: Any) -> None:
    """Version 2 had not learned what its recordings were like."""
    model.decline = True
    if hasattr(model, "classes_"):
        model.familiarity_ = {}
        model.threshold_ = None


def _learn_tasks(model: Any) -> None:
    """Version 3 scored a file whole. One that learned speech of no fixed text may have learned whole visits."""
    if hasattr(model, "estimator_"):
        model.tasks_ = learned_tasks(model.estimator_, model.familiarity_)
        learned = model.familiarity_.get("")
        is_any_speech = (
            learned is not None and learned.is_speech_ and np.isinf(getattr(learned.sentence_, "limit_", np.inf))
        )
        model.segments_visits_ = names_a_task_of_visits(model.tasks_) and not is_any_speech


def _screens(model: Any) -> None:
    """Version 4 had another name for its checks, and had not looked at which columns it reads."""
    model.screen = True
    if hasattr(model, "estimator_"):
        model.checks_ = vars(model).pop("familiarity_")
        model.manifest_columns_ = []


def _check_of_windows(windowed: Any) -> None:
    if hasattr(windowed, "estimator_"):
        windowed.check_ = vars(windowed).pop("familiarity_", None)


def _pooled_vowels(fusion: Any) -> None:
    """Version 1 kept vowels apart only in a task whose name ends in "vowel" or "vowels"."""
    if hasattr(fusion, "estimators_"):
        tasks = [split_name(name)[0] for name in fusion.estimators_]
        fusion.pooled_tasks_ = [task for task in tasks if not re.fullmatch(r"(.*[\W_])?vowels?", task, re.IGNORECASE)]


def _windowed(windowed: Any) -> None:
    if hasattr(windowed, "classes_"):
        windowed.familiarity_ = None


def _cfs(selector: Any) -> None:
    _selector(selector)
    selector.standardize = False


def _speech_encoder(family: Any) -> None:
    family.pad = True


def _supervector(pooling: Any) -> None:
    if hasattr(pooling, "means_"):
        pooling.resolution_ = 0.0


def _random_step(step: Any) -> None:
    step.seeded_by_bits = True


def _spectral(family: Any) -> None:
    family.low_high_ratio = False


def _tuned(tuned: Any) -> None:
    """In a grid for version 1 of the SVM, gamma was a factor."""
    if isinstance(tuned.space, dict) and any(isinstance(part, KernelSVM) for part in parts_of(tuned.estimator)):
        tuned.space = {re.sub("__gamma$", "__gamma_factor", name): values for name, values in tuned.space.items()}


_RANDOM_STEPS = ("AddNoise", "AddPauses", "Codec", "ColouredNoise", "Gain", "Microphone", "Room", "TimeShift")
STEPS: dict[tuple[str, int], Callable[[Any], None]] = {  # by stable name and the version that each starts from
    **{(name, 1): _random_step for name in _RANDOM_STEPS},
    ("Acoustic", 1): _acoustic,
    ("Augmented", 1): _augmented,
    ("Augmented", 2): _copies_all,
    ("CFS", 1): _cfs,
    ("CPP", 1): _cpp,
    ("Classifier", 1): _classifier,
    ("ComParE", 1): _opensmile,
    ("EGeMAPS", 1): _opensmile,
    ("FeatureExtractor", 1): _extractor,
    ("Frames", 1): _frames,
    ("Glottal", 1): _fix_pitch_range,
    ("InformationGain", 1): _selector,
    ("KernelMean", 1): _kernel_mean,
    ("KernelSVM", 1): _svm,
    ("Noise", 1): _fix_pitch_range,
    ("Periodicity", 1): _fix_pitch_range,
    ("Periodicity", 2): _periodicity,
    ("Spectral", 1): _spectral,
    ("SpeechEncoder", 1): _speech_encoder,
    ("SpeechFrames", 1): _speech_encoder,
    ("Supervector", 1): _supervector,
    ("TaskFusion", 1): _pooled_vowels,
    ("Tuned", 1): _tuned,
    ("VoiceModel", 1): _voice_model,
    ("VoiceModel", 2): _no_distribution_check,
    ("VoiceModel", 3): _learn_tasks,
    ("VoiceModel", 4): _screens,
    ("Windowed", 1): _windowed,
    ("Windowed", 2): _check_of_windows,
}


def defer_old_tree(node: dict[str, Any]) -> None:
    """Have a tree from scikit-learn 1.9 load as its plain contents, if the installed version cannot build it."""
    if node["__loader__"] != "TreeNode":
        return
    arguments = node["__reduce__"]["args"]
    if len(arguments["content"]) < len(_example_tree().tree_.__reduce__()[1]):
        node |= {"__loader__": "TupleNode", "__module__": "builtins", "__class__": "tuple"}
        node["content"] = [node.pop("__reduce__")["args"], node["content"]]


def _update_for_scikit_learn(estimator: Any) -> None:
    """Give an estimator the settings that scikit-learn has added since, and rebuild a deferred tree."""
    state = vars(estimator)
    for name, parameter in inspect.signature(type(estimator)).parameters.items():
        if parameter.default is not parameter.empty and not hasattr(estimator, name):
            state[name] = parameter.default
    if not isinstance(estimator, BaseDecisionTree) or not isinstance(state.get("tree_"), tuple):
        return
    # Version 1.10 added splits on categories. An older tree has none, so its new fields are an example's.
    example, (arguments, stored) = _example_tree(), state["tree_"]
    kind, _, current = example.tree_.__reduce__()
    is_leaf = stored["nodes"]["left_child"] < 0
    nodes = current["nodes"][is_leaf.astype(int)]  # the example's first node splits, and its second is a leaf
    for field in stored["nodes"].dtype.names:
        nodes[field] = stored["nodes"][field]
    state["tree_"] = kind(*arguments, np.full(arguments[0], -1, np.intp))
    state["tree_"].__setstate__(stored | {"nodes": nodes})
    state |= {name: None for name, value in vars(example).items() if value is None and name not in state}


@cache
def _example_tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier().fit([[0], [1]], [0, 1])
