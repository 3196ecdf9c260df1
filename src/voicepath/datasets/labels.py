"""What the labels of a manifest mean. The positive class is never guessed from the alphabet."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

NEGATIVE_NAMES = ("healthy", "control", "controls", "normal", "benign", "0", "0.0", "false")


def negative_class(classes: Sequence[Any]) -> Any | None:
    """The one class that is named as healthy, control, normal, benign or 0; otherwise None."""
    negative = [name for name in classes if str(name).strip().casefold() in NEGATIVE_NAMES]
    if len(negative) > 1:  # beside healthy voices, benign ones are patients
        negative = [name for name in negative if str(name).strip().casefold() != "benign"]
    return negative[0] if len(negative) == 1 else None


def positive_classes(classes: Sequence[Any], positive: Any | None = None) -> list[Any]:
    """The classes that count as a finding: the one named, or all but the negative class.

    With three or more classes and no negative one, the list is empty. With two, that is an error.
    """
    if positive is not None:
        named = [name for name in classes if str(name).casefold() == str(positive).casefold()]
        if not named:
            raise ValueError(f"The positive class {positive!r} is not among the labels {list(map(str, classes))}.")
        return named[:1]
    negative = negative_class(classes)
    if negative is None and len(classes) == 2:
        raise ValueError(
            f"Say which of {str(classes[0])!r} and {str(classes[1])!r} is the positive class, "
            "with positive= or --positive."
        )
    return [] if negative is None else [name for name in classes if name != negative]


def is_synthetic(manifest: pd.DataFrame) -> bool:
    """Whether any row is marked as a synthetic voice, as `make_cohort` marks them."""
    return "synthetic" in manifest and bool(manifest["synthetic"].astype(str).str.lower().eq("true").any())
