"""The errors and warnings that users see, and the checks on settings that raise them."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real


class AudioError(ValueError):
    """A recording cannot be read or measured. `cause` is the reason without the file's name."""

    def __init__(self, cause: str, source: str | None = None) -> None:
        super().__init__(f"{source}: {cause}" if source else cause)
        self.cause = cause


class ManifestError(ValueError):
    """A manifest or corpus folder is missing, malformed or ambiguous."""


class ModelFileError(ValueError):
    """A saved model is damaged, too new, or no longer gives the answers that it was saved with."""


class VoicepathWarning(UserWarning):
    """Something that the user should know, although the work went on."""


class MeasurementWarning(VoicepathWarning):
    """Some recordings could not be measured or scored in full. They keep their rows."""


class LeakWarning(VoicepathWarning):
    """A model is asked about speakers whom it was trained on, so its score says little about new ones."""


class CacheWarning(VoicepathWarning):
    """The disk cache cannot be written. Results are not affected."""


def check_choice(what: str, value: object, allowed: Collection[str]) -> None:
    """Refuse a name that is not in `allowed`, and suggest the nearest one."""
    if isinstance(value, str) and value in allowed:
        return
    raise ValueError(f"Unknown {what} {value!r}.{suggestion(value, allowed)} Choose from: {', '.join(allowed)}.")


def suggestion(value: object, allowed: Collection[str]) -> str:
    """A sentence, after a space, that suggests the nearest allowed name. It is empty if none is near."""
    nearest = get_close_matches(str(value).lower(), list(allowed), n=1, cutoff=0.4)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def check_range(name: str, value: object, low: float, high: float, unit: str = "", *, whole: bool = False) -> None:
    """Refuse a setting that is not a number from `low` to `high`."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not is_number or not low <= float(value) <= high:  # type: ignore[arg-type]
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be {kind} from {low:g} to {high:g}{f' {unit}' if unit else ''}; got {value!r}.")
