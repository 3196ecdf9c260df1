"""The audit in plain sentences, with the alarms first."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.headers import standard_name
from voicepath.datasets.labels import is_synthetic
from voicepath.evaluation.audit.confounds import Audit
from voicepath.evaluation.audit.explanations import age_findings, confound_findings
from voicepath.evaluation.audit.finding import Finding, count, in_set, some
from voicepath.evaluation.audit.transfer import one_class, poor_ratings, sets_compared, unfamiliar
from voicepath.evaluation.cohort import StudySet
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut
from voicepath.models.describing import outline
from voicepath.models.tasks import SEGMENTED_IN_TRAINING
from voicepath.targets.classes import Classes
from voicepath.wording import listed

__all__ = ["Finding", "findings"]

FEWEST_SPEAKERS = 5


def findings(design: Design, held_out: HeldOut, outcomes: Any, audit: Audit, notes: Iterable[str]) -> list[Finding]:
    """Everything that a reader should know before the metrics."""
    has_classes = isinstance(design.target, Classes)
    found = list(age_findings(design, held_out, outcomes, audit))
    found += one_class(design, outcomes) if has_classes else poor_ratings(design, held_out, outcomes)
    found += confound_findings(design, audit)
    for part in design.cohort.sets:
        found += _duplicates(design, part)
        if has_classes:
            found += [*_both_classes(design, part), *_small_classes(design, part)]
        found += [*_recordings(design, held_out, part), *_unlabelled(design, part)]
    found += [
        *unfamiliar(design, held_out),
        *sets_compared(design.cohort),
        *_rate(design),
        *_controls(design),
        *_features(design, held_out),
        *_unchecked(design),
        *map(_note, notes),
    ]
    found.sort(key=lambda finding: not finding.alarm)
    if is_synthetic(design.cohort.manifest):
        text = "These voices are synthetic. The scores show that the code runs, and are no evidence of accuracy."
        found.insert(0, Finding("synthetic", False, text))
    return found


def _duplicates(design: Design, part: StudySet) -> Iterator[Finding]:
    pairs = [pair for pair in design.cohort.duplicates if part.rows[pair[0]]]
    if not pairs:
        return
    text = f"Duplicate audio was found in {count(len(pairs), 'pair')} of {design.cohort.row_noun}s."
    if not part.name:
        text += " No fold trains on one copy and tests on the other."
    if conflicts := sum(design.target.y[first] != design.target.y[second] for first, second in pairs):
        text += f" In {count(conflicts, 'pair')}, the labels differ."
    paths = design.cohort.identifiers["path"]
    yield Finding("duplicates", True, in_set(part.name, text), tuple(f"{paths[a]} = {paths[b]}" for a, b in pairs))


def _both_classes(design: Design, part: StudySet) -> Iterator[Finding]:
    speakers, labels = design.cohort.manifest["speaker"][part.rows], pd.Series(design.target.labels)[part.rows]
    in_several = labels.groupby(speakers).nunique().loc[lambda counts: counts > 1].index
    if len(in_several) and not design.paired:
        where = f" of the {part.name} set." if part.name else ". Each was kept within one fold."
        text = (
            f"Found {count(len(in_several), 'speaker')} in both classes{where} Check their labels or, if this is a "
            "before-and-after design, say so with paired=True or --paired."
        )
        yield Finding("both classes", True, text, tuple(in_several))


def _small_classes(design: Design, part: StudySet) -> Iterator[Finding]:
    speakers, labels = design.cohort.manifest["speaker"][part.rows], pd.Series(design.target.labels)[part.rows]
    folds = len(design.protocol.repeats[0])
    needed = max(FEWEST_SPEAKERS, folds if folds < speakers.nunique() / 2 else 0)
    sizes = speakers.groupby(labels).nunique().reindex(design.target.as_classes.classes, fill_value=0)
    for label, size in sizes.items():
        if size == 0:
            text = f"No speaker is {label}, so the metrics that need that class are undefined."
            yield Finding("absent class", False, in_set(part.name, text))
        elif size < needed:
            purpose = "" if part.name else " for the folds"
            text = (
                f"The class {label} is too small{purpose}: it has {count(size, 'speaker')}, and needs {needed} or more."
            )
            yield Finding("small class", True, in_set(part.name, text))


def _recordings(design: Design, held_out: HeldOut, part: StudySet) -> Iterator[Finding]:
    paths, labels = design.cohort.identifiers["path"], pd.Series(design.target.as_classes.labels)
    unscored = (np.isnan(held_out.outputs).any(axis=2) & (held_out.folds >= 0)).any(axis=0)
    problems, faults = pd.Series(held_out.problems.max(axis=0)), design.cohort.quality.problems
    usable = design.cohort.quality.measured
    untrained = ~usable & (held_out.folds < 0).all(axis=0) & usable.any()
    faulty = usable & ~unscored & (faults != "").to_numpy()
    for marked, reasons, topic, what in (
        (unscored, problems, "unscored", "could not be scored, and the metrics leave them out"),
        (untrained, faults, "untrained", "could not be used for training"),
        (faulty, faults, "quality", "have a fault of quality, and were kept"),
    ):
        rows = marked & part.rows
        if not rows.any():
            continue
        by_class = ", ".join(f"{size} {label}" for label, size in labels[rows].value_counts().sort_index().items())
        causes = reasons[rows]
        # What follows a colon in a cause may be a file's name.
        kinds = Counter(re.split("[:,]", reason)[0] for cause in causes for reason in cause.split("; "))
        counted = some(f"{kind} ({size})" for kind, size in kinds.most_common())
        text = f"{rows.sum()} of {part.rows.sum()} {design.cohort.row_noun}s ({by_class}) {what}: {counted}."
        details = tuple(f"{path} ({cause})" for path, cause in zip(paths[rows], causes, strict=True))
        yield Finding(topic, topic != "quality", in_set(part.name, text), details)


def _unlabelled(design: Design, part: StudySet) -> Iterator[Finding]:
    if part.unlabelled:
        total = len(part.unlabelled) + part.rows.sum()
        text = f"{len(part.unlabelled)} of {total} rows have no {design.target.name}, and were left out."
        yield Finding("unlabelled", False, in_set(part.name, text), part.unlabelled)


def _rate(design: Design) -> Iterator[Finding]:
    bandwidth = design.cohort.quality.table["quality_bandwidth_hz"]
    rate = getattr(design.model, "sample_rate", None)
    if not (rate and rate < 16000 and bandwidth.max() > 0.65 * rate):
        return
    narrowest = bandwidth.idxmin()
    name = next(part.name for part in design.cohort.sets if part.rows[narrowest])
    audio, where = ("The audio of both sets", f", which is in the {name} set,") if name else ("All audio", "")
    text = (
        f"{audio} was brought down to {rate:,} Hz, since the narrowest recording{where} reaches "
        f"{bandwidth.min():,.0f} Hz."
    )
    yield Finding("rate", False, text, (design.cohort.identifiers["path"][narrowest],))


def _controls(design: Design) -> Iterator[Finding]:
    if not design.target.as_classes.positive.any():
        text = (
            "No class is named as controls, so each counts as positive in turn. If one holds the controls, name it "
            "with negative= or --negative."
        )
        yield Finding("controls", False, text)


def _features(design: Design, held_out: HeldOut) -> Iterator[Finding]:
    if ignored := design.cohort.ignored_columns:
        text = (
            f"These columns of the table only count or name rows, or repeat the manifest, and were left out: "
            f"{', '.join(ignored)}. To use one of the manifest's as a feature, name it in keep_columns=."
        )
        yield Finding("keys", False, text)
    in_table = [name for name in map(str, held_out.columns) if standard_name(name) in ("age", "sex")]
    if given := dict.fromkeys([*design.covariates, *in_table]):
        text = f"The model is given {listed(given)}, so its scores are not those of the voice alone."
        yield Finding("covariates", True, text)
    for family in outline(design.model)["features"]:
        has_value = [found for name, found in held_out.columns.items() if name.startswith(f"{family}_")]
        if has_value and not any(has_value):
            yield Finding("empty family", True, f"The family {family} gave no value for any tested recording.")


def _unchecked(design: Design) -> Iterator[Finding]:
    cohort = design.cohort
    if cohort.table is None:
        return
    yield Finding(
        "unchecked",
        False,
        "The features were given as a table. Whether they were chosen or scaled on these same speakers is unchecked.",
    )
    if unread := np.sum(~cohort.quality.measured):
        text = f"For {unread} of {len(cohort.manifest)} rows there was no audio to read, so duplicate recordings, and "
        yield Finding(
            "unchecked",
            False,
            text + "differences in duration, rate, bandwidth, level, codec, noise and room, are unchecked.",
        )


def _note(warning: str) -> Finding:
    if warning == SEGMENTED_IN_TRAINING:
        return Finding("segmented", False, warning)
    what, _, causes = warning.partition(":")
    details = (causes.strip(" \n."),) if causes else ()
    return Finding("model", True, f"In some folds: {what.rstrip('.')}.", details)
