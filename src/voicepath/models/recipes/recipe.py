"""Recipes: a whole system and its protocol, in a short YAML file or the same thing in Python."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from voicepath.errors import check_choice
from voicepath.files import PathLike
from voicepath.models.describing import settings_of

MEMBER_KEYS = ("preprocess", "features", "selector", "classifier", "tune", "covariates")
_MODEL_KEYS = ("features", "selector", "classifier", "members", "tune")
PROTOCOL_KEYS = ("cv", "repeats", "paired", "random_state")
_YAML_PLACE = 'in "<byte string>", '
_BUILT_IN = files("voicepath.models.recipes") / "built_in"


@dataclass(frozen=True)
class Recipe:
    """What `make_model` or `make_regressor` builds, and how `evaluate` tests it.

    A part is a name, `{name: settings}`, or an estimator. A recipe that names none of `features`, `selector`,
    `classifier`, `members` and `tune` extends the default recipe. Any other starts from acoustic, cepstral and CPP
    features with an RBF SVM.

    Parameters
    ----------
    name : str, default "custom"
        What reports call it.
    description : str, optional
        A line on what it is.
    preprocess : part or list of parts, optional
        In order, from resample, band_pass, wiener, wavelet_denoise, trim_silence, normalize and pre_emphasis.
    features : part or list of parts, optional
        Feature families; and supervector, for MFCC frames that are pooled by a `Supervector` with its settings.
    selector : part or list of parts, optional
        cfs, information_gain, or both in turn.
    classifier : part or list of parts, optional
        By the names of `make_classifier`, which for ratings stand for their regressors. A list votes.
    members : list of dict, optional
        Voters, each with its own `preprocess`, `features`, `selector`, `classifier`, `tune` or `covariates`.
    weights : list of float or "cv", optional
        A number for each voter, or "cv" for its UAR above chance in inner folds. The default is equal votes.
    tune : bool or dict, default False
        True for a small grid on the classifier, or a grid such as `{"C": [1, 10]}`.
    calibrate : bool, default False
        Whether to fit the probabilities, or the slope of the ratings, to inner held-out data.
    sensitivity : float, optional
        Decide at the threshold that reaches this sensitivity, from 0.01 to 1, in inner folds.
    positive : label or list of labels, optional
        The classes of patients, for that threshold and for `evaluate`.
    windows : float or dict, optional
        Score windows of this many seconds, and average them. A dict has `length` and `overlap`.
    join : bool, default False
        Whether to join the spans of speech of each visit, and measure them as one recording.
    augment : bool, part, list of parts or dict, optional
        Data augmentation, with two changed copies of each recording. The steps are pauses, room, coloured_noise,
        microphone, codec, time_shift, gain and add_noise; True is the last three. A dict has `steps`, `copies` and
        `weight`. False trains the default without augmentation.
    adjust : list of str, optional
        Weigh the training rows so that these columns, such as age and sex, tell nothing about the class.
    covariates : list of str, optional
        Columns of the manifest to add as features, such as age and sex.
    sample_rate : int, optional
        A fixed working rate in hertz. By default it follows from the training audio, as in `VoiceModel`.
    decline : bool, default True
        Whether to give no probability for another task, other words, or what is not a voice.
    random_state : int, default 0
        The seed of the model.
    protocol : dict, optional
        Defaults for `evaluate`: `cv`, `repeats`, `paired` and `random_state`.
    ratings : dict, optional
        Other values of these fields, for `make_regressor` alone.

    Examples
    --------
    >>> recipe = vp.Recipe(name="breathiness", features=["cpp"], classifier={"svm": {"C": 3}})
    >>> vp.make_model(recipe).recipe()
    {'name': 'breathiness', 'features': ['cpp'], 'classifier': {'svm': {'C': 3}}}
    """

    name: str = "custom"
    description: str = ""
    preprocess: Any = None
    features: Any = None
    selector: Any = None
    classifier: Any = None
    members: Sequence[Mapping[str, Any]] | None = None
    weights: Sequence[float] | str | None = None
    tune: bool | Mapping[str, Sequence[Any]] = False
    calibrate: bool = False
    sensitivity: float | None = None
    positive: Any = None
    windows: float | Mapping[str, float] | None = None
    augment: Any = None
    adjust: Sequence[str] | None = None
    covariates: Sequence[str] | None = None
    sample_rate: int | None = None
    decline: bool = True
    random_state: int = 0
    protocol: Mapping[str, Any] = field(default_factory=dict)
    join: bool = False
    ratings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.protocol, Mapping):
            raise ValueError(f"protocol must have keys from {PROTOCOL_KEYS}; got {self.protocol!r}.")
        if not isinstance(self.ratings, Mapping):
            raise ValueError(f"ratings must have the keys of a recipe, such as features; got {self.ratings!r}.")
        switches: dict[str, Any] = {"tune": self.tune, "calibrate": self.calibrate, "decline": self.decline}
        switches |= {"join": self.join, "paired": self.protocol.get("paired")}
        for key, value in switches.items():
            if isinstance(value, str):  # any text would count as true
                raise ValueError(f"{key} must be true or false, with no quotes; got {value!r}.")
        for key in self.protocol:
            check_choice("protocol key", key, PROTOCOL_KEYS)

    def replace(self, **settings: Any) -> Recipe:
        """A copy with some fields changed.

        Parameters
        ----------
        **settings
            New values, by field, for classes and ratings alike. A misspelt field is refused, with the nearest name.

        Returns
        -------
        Recipe
        """
        for key in settings:
            check_choice("recipe key", key, [field.name for field in dataclasses.fields(self)])
        unchanged = {key: value for key, value in self.ratings.items() if key not in settings}
        settings.setdefault("ratings", unchanged)
        return dataclasses.replace(self, **settings)

    def completed(self) -> Recipe:
        """The recipe in full.

        Returns
        -------
        Recipe
            This one if it names `features`, `selector`, `classifier`, `members` or `tune`; and otherwise the default,
            with this one's changes.
        """
        if any(getattr(self, key) not in (None, False) for key in _MODEL_KEYS):
            return self
        usual = vars(Recipe())
        changes = {key: value for key, value in vars(self).items() if settings_of(value) != usual[key]}
        for_ratings = changes.pop("ratings", {})
        default = load_recipe("default").replace(**changes)
        return default.replace(ratings={**default.ratings, **for_ratings})

    def to_dict(self) -> dict[str, Any]:
        """The recipe as plain data.

        Returns
        -------
        dict
            The name, and the fields that differ from their defaults. An estimator becomes its settings.
        """
        usual = vars(Recipe())
        plain = {key: settings_of(value) for key, value in vars(self).items()}
        return {key: value for key, value in plain.items() if value != usual[key] or key == "name"}


def recipe_names() -> list[str]:
    """The built-in recipes."""
    return sorted(file.name.removesuffix(".yaml") for file in _BUILT_IN.iterdir() if file.name.endswith(".yaml"))


def load_recipe(recipe: Recipe | PathLike) -> Recipe:
    """A built-in recipe by name, or one from a YAML file.

    Parameters
    ----------
    recipe : str, path or Recipe
        A name such as "default", "best" or "compare-svm", or a file whose keys are the fields of `Recipe`.

    Returns
    -------
    Recipe
        One that names none of `features`, `selector`, `classifier`, `members` and `tune` extends the default.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("screening.yaml").write_text("sensitivity: 0.95")
    >>> recipe = vp.load_recipe("screening.yaml")
    >>> recipe.name, recipe.sensitivity
    ('screening', 0.95)
    >>> recipe.features == vp.load_recipe("default").features
    True
    """
    if isinstance(recipe, Recipe):
        return recipe.completed()
    path = Path(recipe)
    if str(recipe) in recipe_names() or not (path.suffix or path.is_file()):
        check_choice("recipe", str(recipe), recipe_names())
        content = (_BUILT_IN / f"{recipe}.yaml").read_bytes()
    else:
        content = path.read_bytes()
    try:
        settings = yaml.load(content, _Loader)
        if not isinstance(settings, dict):
            raise ValueError("A recipe is a list of 'key: value' lines, such as 'features: [acoustic, cpp]'.")
        settings = {str(key): _unquoted(key, value) for key, value in settings.items()}
        return Recipe(name=path.stem).replace(**settings).completed()
    except (yaml.YAMLError, ValueError) as error:
        raise ValueError(f"{recipe}: {' '.join(str(error).split()).replace(_YAML_PLACE, 'at ')}") from error


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, which YAML 1.1 does not, and refuses a key that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"The key {repeated[0]!r} is given twice.")
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), "-+0123456789")


def _unquoted(key: Any, value: Any) -> Any:
    """A setting in which each number that was put in quotes is a number. Names and labels stay text."""
    if key in ("name", "description", "positive", "covariates", "adjust", "model"):
        return value
    if isinstance(value, dict):
        return {name: _unquoted(name, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_unquoted(key, item) for item in value]
    is_number = isinstance(value, str) and re.fullmatch(r"-?\d+\.?\d*([eE][-+]?\d+)?", value)
    return yaml.load(value, _Loader) if is_number else value
