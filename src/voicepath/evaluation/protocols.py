"""How a study is split into training and test sets."""

import re
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.datasets.splits import SpeakerKFold, Split
from voicepath.errors import ManifestError, check_choice, check_range
from voicepath.evaluation.cohort import Cohort

USUAL_REPEATS = 3
_USUAL_HOLDOUT = 0.25


class Protocol(NamedTuple):
    """The splits of each repeat, and a phrase that describes them."""

    repeats: list[list[Split]]
    description: str
    stratified: tuple[SpeakerKFold, np.ndarray] | None = None

    def first_repeat_for(self, y: np.ndarray) -> list[list[Split]]:
        """The first repeat as it would have been with other labels. Stratified folds depend on them."""
        if self.stratified is None:
            return self.repeats[:1]
        splitter, groups = self.stratified
        return [list(splitter.split(None, y, groups))]


def make_protocol(
    cv: Any, repeats: int | None, data: pd.DataFrame, y: np.ndarray, groups: np.ndarray, seed: int
) -> Protocol:
    """Splits in which no group, which is a speaker with any duplicates of their audio, is on both sides."""
    if repeats is not None:
        check_range("repeats", repeats, 1, 1000, whole=True)
    if isinstance(cv, str) and re.fullmatch(r"\d*\.?\d+", cv):
        cv = int(cv) if cv.isdigit() else float(cv)
    if isinstance(cv, SpeakerKFold):
        cv, repeats, seed = cv.n_splits, repeats or cv.n_repeats, cv.random_state  # type: ignore[assignment]
    if isinstance(cv, Integral):
        count = repeats or USUAL_REPEATS
        splits = list(SpeakerKFold(int(cv), n_repeats=count, random_state=seed).split(None, y, groups))
        repeated = f", repeated {count} times" if count > 1 else ""
        description = f"stratified {cv}-fold cross-validation by speaker{repeated}"
        return Protocol(_into_repeats(splits), description, (SpeakerKFold(int(cv), random_state=seed), groups))
    if isinstance(cv, Real) or (isinstance(cv, str) and cv == "holdout"):
        share = _USUAL_HOLDOUT if isinstance(cv, str) else float(cv)
        check_range("The holdout share", share, 0.05, 0.95)
        random = np.random.RandomState(seed)
        held = [[_holdout(share, y, groups, random)] for _ in range(repeats or 1)]
        return Protocol(
            held, f"a holdout of {share:.0%} of speakers" + (f", drawn {len(held)} times" if len(held) > 1 else "")
        )
    if repeats not in (None, 1):
        raise ValueError(
            "repeats applies to k-fold and holdout only: the other protocols give the same splits each time."
        )
    if isinstance(cv, str) and cv == "loso":
        return Protocol([_leave_out(groups)], "leave-one-speaker-out cross-validation")
    splits, description = _given(cv, data, y)
    purged = [(train[~np.isin(groups[train], groups[test])], test) for train, test in splits]
    return Protocol(_into_repeats(purged), description)


def _given(cv: Any, data: pd.DataFrame, y: np.ndarray) -> tuple[list[Split], str]:
    speakers = data["speaker"].to_numpy()
    if isinstance(cv, str):
        check_choice("protocol or column", cv, ["loso", "holdout", *map(str, data.columns)])
        if data[cv].isna().any() or data[cv].nunique() < 2:
            raise ManifestError(f"The column {cv!r} needs a value in every row, and two values or more, to split by.")
        splits = _leave_out(data[cv].to_numpy(str))
        if cv in ("site", "device"):  # someone who was seen at two sites is left out of training, not refused
            return splits, f"leave-one-{cv}-out cross-validation"
    else:
        given = cv.split(data, y, speakers) if hasattr(cv, "split") else cv
        splits = [(np.arange(len(y))[train], np.arange(len(y))[test]) for train, test in given]
    for train, test in splits:
        if shared := sorted(set(speakers[train]) & set(speakers[test])):
            raise ManifestError(
                f"These folds put speaker {shared[0]} in both training and test data. Split by speaker."
            )
    return splits, f"{len(splits)} folds given by the user"


def _leave_out(values: np.ndarray) -> list[Split]:
    return [(np.flatnonzero(values != value), np.flatnonzero(values == value)) for value in np.unique(values)]


def _holdout(share: float, y: np.ndarray, groups: np.ndarray, random: np.random.RandomState) -> Split:
    labels = pd.Series(y).groupby(groups).max()
    held = [random.permutation(ids.index)[: max(round(share * len(ids)), 1)] for _, ids in labels.groupby(labels)]
    test = np.isin(groups, np.concatenate(held))
    return np.flatnonzero(~test), np.flatnonzero(test)


def _into_repeats(splits: list[Split]) -> list[list[Split]]:
    """A new repeat begins when a row comes up for testing again."""
    repeats: list[list[Split]] = [[]]
    tested: set[int] = set()
    for train, test in splits:
        if not tested.isdisjoint(test.tolist()):
            repeats.append([])
            tested.clear()
        repeats[-1].append((train, test))
        tested.update(test.tolist())
    return repeats


def external_protocol(cohort: Cohort) -> Protocol:
    """Train on one manifest and test on the other, which must share no speaker and no audio with it."""
    paths, speakers, n_training = cohort.identifiers["path"], cohort.manifest["speaker"], cohort.n_training
    for first, second in cohort.duplicates:
        if first < n_training <= second:
            raise ManifestError(f"The test recording {paths[second]} is the same audio as {paths[first]} in training.")
    if shared := sorted(set(speakers[:n_training]) & set(speakers[n_training:])):
        raise ManifestError(
            f"{len(shared)} speakers are in both the training and the test set, such as {shared[0]}. "
            "Remove them or, if they are different people, give them different names."
        )
    return Protocol([[(np.arange(n_training), np.arange(n_training, len(speakers)))]], "an external test set")
