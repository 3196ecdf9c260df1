"""What the labels of a manifest mean. The positive class is never guessed from the alphabet."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from voicepath.errors import ManifestError, VoicepathWarning

# A name of controls has one of these words, and otherwise only the words that follow them.
_CONTROL_WORDS = frozenset(
    "healthy control controls normal normals hc hcs ctrl ctl normophonic normophonics euphonic normophonia euphonia "
    "unaffected asymptomatic gesund gesunde kontrolle kontrollen kontrollgruppe sano sanos sana sani sain sains "
    "témoin témoins controle contrôle controlli healthycontrol healthycontrols".split()
)
_NEUTRAL_WORDS = frozenset(
    "voice voices vocally group subject subjects speaker speakers participant participants volunteer volunteers adult "
    "adults person people matched age sex and".split()
)
_NEGATIONS = ("no", "non", "not", "without")
_DISORDER = re.compile(r"(patholog|dysphon|disorder|disease)\w*")
# These are negative by convention alone, so a column that is itself named "healthy" turns them round.
_CODES = ("0", "0.0", "false", "-", "\u2212", "-ve", "neg", "negative")
_PERHAPS_CONTROLS = ("h", "n", "c", "cg", "nc", "no", "none", "typical", "reference")


def positive_classes(
    classes: Sequence[Any], positive: Any = None, negative: Any = None, column: str = "label"
) -> list[Any]:
    """The classes that count as a finding.

    Parameters
    ----------
    classes : sequence
        The labels, each once.
    positive, negative : label or list of labels, optional
        The classes of patients, or those of controls. With neither, the controls are known by their name.
    column : str
        The name of the column of labels.

    Returns
    -------
    list
        Empty if there are three classes or more, and none is named as controls.

    Raises
    ------
    ValueError
        If it is in doubt which class holds the controls.
    """
    if positive is not None and negative is not None:
        raise ValueError("Name the positive classes or the negative ones, not both.")
    if positive is not None:
        return _named(classes, positive, "positive")
    controls = _controls(classes, column) if negative is None else _named(classes, negative, "negative")
    return [name for name in classes if name not in controls] if controls else []


def negative_class(classes: Sequence[Any], column: str = "label") -> Any | None:
    """The one class that is named as controls; None if there is none, or if another could be too."""
    texts = [str(name).strip().casefold() for name in classes]
    if sorted(texts) == ["benign", "malignant"]:
        return classes[texts.index("benign")]
    codes = () if _mentions_controls(_words(column)) else _CODES
    certain = [text for text in texts if _names_controls(_words(text)) or text in codes]
    rivals = [text for text in texts if text not in certain and _mentions_controls(_words(text))]
    return classes[texts.index(certain[0])] if len(certain) == 1 and not rivals else None


def healthy_rows(controls: pd.DataFrame, negative: Any = None) -> pd.DataFrame:
    """The rows of a clinic's controls: all of them if they have no label, and otherwise those labelled as controls.

    `negative` names the labels of controls, where they have no usual name. A warning counts the rows that are left out.
    """
    column = next((name for name in ("label", "diagnosis") if name in controls and controls[name].notna().any()), None)
    if column is None:
        return controls
    named = [] if negative is None else negative if isinstance(negative, list | tuple | set) else [negative]
    told = {str(name).casefold().removesuffix(".0") for name in named}
    labels = controls[column].dropna().unique().tolist()
    healthy = [name for name in labels if str(name).casefold().removesuffix(".0") in told]
    healthy += [name for name in labels if negative_class([name], column) is not None]
    if not healthy:
        raise ManifestError(
            f"The controls are labelled as patients, or it is unclear which means healthy: the column {column!r} has "
            f"{list(map(str, labels[:6]))}. Label the healthy voices 'healthy', or give them alone and with no label."
        )
    is_healthy = controls[column].isin(healthy)
    if not is_healthy.all():
        message = (
            f"Only the rows whose {column} is {' or '.join(dict.fromkeys(map(str, healthy)))} count as controls. "
            f"Left out the other {(~is_healthy).sum()}."
        )
        warnings.warn(message, VoicepathWarning, stacklevel=3)
    return controls[is_healthy]


def groups_lacking(values: pd.Series, groups: np.ndarray) -> list[Any]:
    """The groups, such as classes, in which under half of the rows have a value."""
    shares = values.notna().groupby(groups).mean()
    return shares.index[shares < 0.5].tolist()


def is_synthetic(manifest: pd.DataFrame) -> bool:
    """Whether any row is marked as a synthetic voice, as `make_cohort` marks them."""
    return "synthetic" in manifest and bool(manifest["synthetic"].astype(str).str.lower().eq("true").any())


def _named(classes: Sequence[Any], names: Any, side: str) -> list[Any]:
    by_text = {str(name).casefold().removesuffix(".0"): name for name in classes}
    found = []
    for name in names if isinstance(names, list | tuple | set) else [names]:
        text = str(name).casefold().removesuffix(".0")
        if text not in by_text:
            raise ValueError(f"The {side} class {name!r} is not among the labels {list(map(str, classes))}.")
        found.append(name if name in list(classes) else by_text[text])
    if len(set(found)) == len(classes) > 1:
        raise ValueError(f"Not every class can be {side}.")
    return [name for name in classes if name in found]


def _controls(classes: Sequence[Any], column: str) -> list[Any]:
    if (negative := negative_class(classes, column)) is not None:
        return [negative]
    texts = [str(name).strip().casefold() for name in classes]
    in_doubt = any(text in (*_CODES, *_PERHAPS_CONTROLS) or _mentions_controls(_words(text)) for text in texts)
    if in_doubt or len(classes) == 2:
        listed = ", ".join(repr(str(name)) for name in classes)
        raise ValueError(
            f"Say which of {listed} are the controls, with negative= or --negative; or which is the positive class, "
            "with positive= or --positive."
        )
    return []


def _words(text: str) -> list[str]:
    spaced = re.sub(r"^non(?=patholog|dysphon|disorder)", "non ", str(text).casefold().replace(".", ""))
    return re.findall(r"[^\W\d_]+|\d+", spaced)


def _names_controls(words: list[str]) -> bool:
    telling = [word for word in words if word not in _NEUTRAL_WORDS]
    if len(telling) == 2 and telling[0] in _NEGATIONS:
        return _DISORDER.fullmatch(telling[1]) is not None
    return bool(telling) and _CONTROL_WORDS.issuperset(telling)


def _mentions_controls(words: list[str]) -> bool:
    return not _CONTROL_WORDS.isdisjoint(words) and words[0] not in _NEGATIONS
