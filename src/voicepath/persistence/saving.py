"""Saving and loading models. A file is a skops archive, never a pickle, with a description as one more member."""

import copy
import json
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.exceptions import InconsistentVersionWarning
from sklearn.model_selection import ParameterSampler, RandomizedSearchCV
from sklearn.utils.validation import check_is_fitted

from voicepath.datasets.speakers import forget_training
from voicepath.errors import ModelFileError, VoicepathWarning
from voicepath.files import PathLike, replacing
from voicepath.models.describing import settings_of
from voicepath.models.parts import parts_of
from voicepath.parameters import NamedParts, set_parts
from voicepath.persistence import probes
from voicepath.persistence.archive import UntrustedTypes, pack, read_members, unpack, write_members
from voicepath.persistence.migrations import migrate
from voicepath.persistence.names import PARTS, part_class, stable_name, version_of
from voicepath.versions import library_versions

FORMAT = 2
_DESCRIPTION = "voicepath.json"
_ROW_ATTRIBUTES = ("support_vectors_", "_fit_X", "training_rows_", "X_train_")


def save_model(model: Any, path: PathLike) -> None:
    """Save a fitted model of recordings, atomically. The file holds no audio, path or speaker name.

    A warning says so if the model keeps patients' feature rows, as an SVM does.

    Parameters
    ----------
    model : estimator
        The fitted model. One that holds your own classes or functions will need `load_model(trusted=[...])`.
    path : path
        The file to write. It is a skops archive, never a pickle.

    Raises
    ------
    ModelFileError
        If a part of the model, such as a lambda, cannot be stored.

    Examples
    --------
    >>> model = vp.train(vp.make_model(features=["cpp"], classifier="logistic"), data)
    >>> vp.save_model(model, "model.skops")
    >>> vp.models.describe_model("model.skops")["keeps_feature_rows"]
    False
    """
    check_is_fitted(model)
    stored = _for_storage(model)
    parts = list(parts_of(stored))
    keeps_rows = any(name in vars(part) for part in parts for name in _ROW_ATTRIBUTES)
    try:
        members, own_types = pack(stored)
    except Exception as error:
        raise ModelFileError(f"{path}: not saved, because a part of the model cannot be stored: {error}") from error
    if any(name.endswith("<lambda>") for name in own_types):
        raise ModelFileError(
            f"{path}: not saved, because a lambda could not be loaded again. Give the function a name."
        )
    ours = [part for part in parts if type(part).__module__.startswith("voicepath.")]
    description = {
        "format": FORMAT,
        "recipe": stored.recipe() if hasattr(stored, "recipe") else {"name": "custom"},
        "settings": settings_of(stored),
        "parts": {stable_name(type(part).__name__): version_of(part) for part in ours},
        "own_types": own_types,
        "versions": library_versions(),
        "classes": [str(label) for label in getattr(stored, "classes_", ())],
        "sample_rate": getattr(stored, "sample_rate_", None),
        "training": getattr(stored, "training_", None),
        "keeps_feature_rows": keeps_rows,
        "probes": probes.answers(stored, FORMAT),
    }
    with replacing(path) as temporary:
        temporary.write_bytes(write_members(members | {_DESCRIPTION: json.dumps(description).encode()}))
    if keeps_rows:
        message = f"{path} keeps feature rows of the training recordings. Share it as you would patient data."
        warnings.warn(message, VoicepathWarning, stacklevel=2)


def describe_model(path: PathLike) -> dict[str, Any]:
    """What a saved model is, without loading it.

    Parameters
    ----------
    path : path
        A file from `save_model`.

    Returns
    -------
    dict
        Among others, its `format`, `recipe`, `classes` (none for a regressor), `sample_rate` in hertz, library
        `versions` and `training` summary. From format 2, `settings` has every setting, and `own_types` what
        `load_model` must be told to trust.

    Raises
    ------
    ModelFileError
        If the file is missing, damaged, or of a newer format.

    Examples
    --------
    >>> model = vp.train(vp.make_model(features=["cpp"], classifier="logistic"), data)
    >>> vp.save_model(model, "model.skops")
    >>> vp.models.describe_model("model.skops")["training"]["recordings"]
    {'healthy': 20, 'pathological': 20}
    """
    try:
        with zipfile.ZipFile(path) as members:
            description = json.loads(members.read(_DESCRIPTION))
        version = int(description["format"])
    except FileNotFoundError as error:
        raise ModelFileError(f"{path}: file not found.") from error
    except Exception as error:
        raise ModelFileError(f"{path}: damaged, or not a voicepath model.") from error
    if version > FORMAT:
        raise ModelFileError(
            f"{path}: has format {version}, and this voicepath reads up to {FORMAT}. Upgrade voicepath."
        )
    return description


def load_model(path: PathLike, *, trusted: Sequence[Any] = ()) -> Any:
    """Load a saved model, after checking that it still gives its stored answers for a few synthetic voices.

    Parameters
    ----------
    path : path
        A file from `save_model`.
    trusted : list of classes or functions, optional
        Your own that the model holds, such as `[MyFamily]`, which are matched by name. Besides these, only a fixed list
        of types is loaded.

    Returns
    -------
    estimator
        The fitted model.

    Raises
    ------
    ModelFileError
        If the file is missing, damaged, too new, or holds a type that is not trusted; or if a feature of those voices
        has moved by over 1%, a probability by over 0.002, or a rating by over 0.2% of the largest. It then names the
        versions to install.

    Examples
    --------
    >>> model = vp.train(vp.make_model(features=["cpp"], classifier="logistic"), data)
    >>> vp.save_model(model, "model.skops")
    >>> np.allclose(vp.load_model("model.skops").predict_proba([voice]), model.predict_proba([voice]))
    True
    """
    description = describe_model(path)
    if not isinstance(trusted, list | tuple) or not all(hasattr(each, "__name__") for each in trusted):
        raise ValueError(f"trusted must be a list of classes or functions, such as [MyFamily]; got {trusted!r}.")
    stored_versions = description.get("parts", {})
    for name, version in stored_versions.items():
        if name not in PARTS or version > version_of(part_class(name)):
            raise ModelFileError(f"{path}: holds version {version} of {name}, which is too new. Upgrade voicepath.")
    try:
        members = read_members(Path(path).read_bytes())
        json.loads(members["schema.json"])
    except Exception as error:
        raise ModelFileError(f"{path}: damaged: {error}") from error
    advice = _advice(description)
    try:
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):  # the probes decide that
            model = unpack(members, trusted)
        migrate(model, stored_versions)
        found = probes.answers(model, description["format"])
    except UntrustedTypes as error:
        raise ModelFileError(
            f"{path}: holds types that are not trusted: {list(error.args)}. If they are your own, import them and pass "
            "them to load_model, as trusted=[...]."
        ) from None
    except Exception as error:
        raise ModelFileError(f"{path}: does not run with the installed libraries ({error}). {advice}") from error
    stored = description["probes"]
    if probes.agree(stored, found):
        return model
    if not probes.agree(stored, found, probes.effect_of_rounding(model, description["format"])):
        raise ModelFileError(f"{path}: no longer gives the answers that it was saved with. {advice}")
    return model


def _for_storage(model: Any) -> Any:
    """A copy with nothing of this machine or of the speakers, and with no part that is only named."""
    stored = copy.deepcopy(model)
    for part in parts_of(stored):
        forget_training(part)
        vars(part).update(dict.fromkeys({"memory", "n_jobs"} & vars(part).keys()))
        if isinstance(part, RandomizedSearchCV):  # loading one of SciPy's distributions would run code from the file
            drawn = ParameterSampler(part.param_distributions, part.n_iter, random_state=part.random_state)
            part.param_distributions = [{name: [value] for name, value in each.items()} for each in drawn]
        if isinstance(part, NamedParts):  # a name would take the defaults of whichever version loads it
            set_parts(part, part.named_parts())
    return stored


def _advice(description: dict[str, Any]) -> str:
    installed = library_versions()
    pins = {name: f"{name}=={saved}" for name, saved in description["versions"].items()}
    changed = [pin for name, pin in pins.items() if installed.get(name) != description["versions"][name]]
    own = "Check that your own classes are as they were. " if description.get("own_types") else ""
    return f"{own}Install the versions that it was saved with: {' '.join(changed or pins.values())}"
