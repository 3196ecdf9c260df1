"""The audit in plain sentences, with the alarms first."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.datasets.headers import standard_name
from voicepath.datasets.labels import is_synthetic
from voicepath.evaluation.audit.confounds import AGE_AND_SEX, Audit
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut
from voicepath.evaluation.metrics.outcomes import Outcomes
from voicepath.models.recipes.describing import outline

FEWEST_SPEAKERS = 5
_MOST_NAMED = 5


class Finding(NamedTuple):
    """Something that the audit found.

    Attributes
    ----------
    topic : str
        A word or two, such as "age".
    alarm : bool
        Whether it could make the score misleading.
    summary : str
        A sentence or two that name no speaker or file, and so can be shared.
    details : tuple of str
        The speakers or files that it is about.

    Examples
    --------
    >>> older_patients = data.assign(age=data["age"] + 30 * (data["label"] == "pathological"))
    >>> result = vp.evaluate(vp.make_model(features=["cpp"]), older_patients, cv=2, repeats=1)
    >>> alarm = next(finding for finding in result.findings if finding.alarm)
    >>> alarm.topic, alarm.summary
    ('age', 'The label is confounded with age and sex: ...')
    """

    topic: str
    alarm: bool
    summary: str
    details: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """The summary, and the first few details."""
        return f"{self.summary} Namely: {_some(self.details)}." if self.details else self.summary

    def __str__(self) -> str:
        return self.text


def findings(design: Design, held_out: HeldOut, outcomes: Outcomes, audit: Audit, notes: list[str]) -> list[Finding]:
    """Everything that a reader should know before the metrics."""
    found = [
        *_age_and_sex(design, outcomes, audit),
        *_other_confounds(audit),
        *_duplicates(design),
        *_speakers(design),
        *_recordings(design, held_out),
        *_rate(design),
        *_labels(design),
        *_features(design, held_out),
        *_unchecked(design),
        *map(_note, dict.fromkeys(notes)),
    ]
    quiet = [name for name, alarm in audit.confounds["alarm"].items() if not alarm and name != AGE_AND_SEX]
    if quiet:
        found.append(Finding("confounds", False, f"None of these separates the classes alone: {', '.join(quiet)}."))
    found.sort(key=lambda finding: not finding.alarm)
    if is_synthetic(design.cohort.rows):
        text = "These voices are synthetic. The scores show that the code runs, and are no evidence of accuracy."
        found.insert(0, Finding("synthetic", False, text))
    return found


def _age_and_sex(design: Design, outcomes: Outcomes, audit: Audit) -> Iterator[Finding]:
    missing = [name for name in ("age", "sex") if not design.cohort.has(name)]
    if missing:
        yield Finding(
            "age", False, f"The manifest has no {' or '.join(missing)}, so that confound cannot be ruled out."
        )
    if audit.baseline is None:
        return
    known = " and ".join(name for name in ("age", "sex") if name not in missing)
    alone, model = audit.confounds.loc[AGE_AND_SEX], outcomes.point()
    scores = f"AUC {alone['auc']:.2f} and UAR {alone['uar']:.2f} on the same folds"
    if alone["alarm"]:
        text = f"The label is confounded with {known}: a model of {known} alone, with no audio, reaches {scores}, "
        text += f"against {model['auc']:.2f} and {model['uar']:.2f} for the model."
        if design.cohort.has("age"):
            medians = design.cohort.rows["age"].groupby(design.target.labels).median()
            text += (
                " The median age at recording is "
                f"{', '.join(f'{age:.0f} for {label}' for label, age in medians.items())}."
            )
    else:
        text = f"A model of {known} alone does not clearly separate the classes: {scores}."
    yield Finding("age", bool(alone["alarm"]), text)
    if audit.matched_auc is not None:
        who = f"controls {'' if missing else 'of the same sex '}within 5 years of age"
        patients = int(outcomes.is_patient[outcomes.scored.any(axis=0)].sum())
        text = (
            f"Against {who}, the model's AUC for patients is {audit.matched_auc}; "
            f"{audit.matched_patients} of {patients} patient recordings have such a match."
        )
        unmatched = f"No patient has {who}, so the model's score cannot be told apart from age."
        yield Finding(
            "matched", bool(alone["alarm"]) or not audit.matched_patients, text if audit.matched_patients else unmatched
        )
    if audit.added_auc is not None and np.isfinite(audit.added_auc.value):
        verdict = "adds to" if audit.added_auc.low > 0 else "is not shown to add to"
        alarm = bool(alone["alarm"]) and not audit.added_auc.low > 0
        yield Finding(
            "added",
            alarm,
            f"The model's score {verdict} {known}: joined to them, it changes the AUC by {audit.added_auc}.",
        )


def _other_confounds(audit: Audit) -> Iterator[Finding]:
    for name, alone in audit.confounds.drop(AGE_AND_SEX, errors="ignore").iterrows():
        if alone["alarm"]:
            text = (
                f"The classes differ in {name}: that alone reaches AUC {alone['auc']:.2f}, and the model may "
                "be reading it."
            )
            within = audit.subgroups[audit.subgroups["by"] == name] if len(audit.subgroups) else audit.subgroups
            if len(within):
                aucs = (
                    f"{row.group} {row.auc:.2f}" if np.isfinite(row.auc) else f"{row.group} has one class"
                    for row in within.itertuples()
                )
                text += f" The model's AUC within each: {_some(aucs)}."
            yield Finding(str(name), True, text)


def _duplicates(design: Design) -> Iterator[Finding]:
    if design.cohort.duplicates:
        paths = design.cohort.identifiers["path"]
        text = (
            f"Duplicate audio was found in {_count(len(design.cohort.duplicates), 'pair')} of recordings. "
            "No fold trains on one copy and tests on the other."
        )
        if conflicts := sum(
            design.target.y[first] != design.target.y[second] for first, second in design.cohort.duplicates
        ):
            text += f" In {_count(conflicts, 'pair')}, the labels differ."
        yield Finding("duplicates", True, text, tuple(f"{paths[a]} = {paths[b]}" for a, b in design.cohort.duplicates))


def _speakers(design: Design) -> Iterator[Finding]:
    speakers, labels = design.cohort.rows["speaker"], pd.Series(design.target.labels)
    in_several = labels.groupby(speakers).nunique().loc[lambda counts: counts > 1].index
    if len(in_several) and not design.paired:
        text = (
            f"Found {_count(len(in_several), 'speaker')} in both classes. Each was kept within one fold. Check their "
            "labels or, if this is a before-and-after design, say so with paired=True or --paired."
        )
        yield Finding("both classes", True, text, tuple(in_several))
    folds = len(design.protocol.repeats[0])
    needed = max(FEWEST_SPEAKERS, folds if folds < speakers.nunique() / 2 else 0)
    for label, count in speakers.groupby(labels).nunique().items():
        if count < needed:
            text = (
                f"The class {label} is too small for the folds: it has {_count(count, 'speaker')}, and needs "
                f"{needed} or more."
            )
            yield Finding("small class", True, text)


def _recordings(design: Design, held_out: HeldOut) -> Iterator[Finding]:
    paths, labels = design.cohort.identifiers["path"], pd.Series(design.target.labels)
    unscored = (np.isnan(held_out.probabilities).any(axis=2) & (held_out.folds >= 0)).any(axis=0)
    problems = pd.Series(held_out.problems.max(axis=0))
    usable = design.cohort.quality.measured
    untrained = ~usable & (held_out.folds < 0).all(axis=0) & usable.any()
    problems[untrained] = design.cohort.quality.problems[untrained]
    for rows, topic, what in (
        (unscored, "unscored", "could not be scored, and the metrics leave them out"),
        (untrained, "untrained", "could not be used for training"),
        (
            usable & ~unscored & (design.cohort.quality.problems != "").to_numpy(),
            "quality",
            "have a fault of quality, and were kept",
        ),
    ):
        if rows.any():
            by_class = ", ".join(
                f"{count} {label}" for label, count in labels[rows].value_counts().sort_index().items()
            )
            causes = (design.cohort.quality.problems if topic == "quality" else problems)[rows]
            # What follows a colon in a cause may be a file's name.
            kinds = Counter(re.split("[:,]", part)[0] for cause in causes for part in cause.split("; "))
            counted = _some(f"{kind} ({count})" for kind, count in kinds.most_common())
            text = f"{rows.sum()} of {len(rows)} recordings ({by_class}) {what}: {counted}."
            details = tuple(f"{path} ({cause})" for path, cause in zip(paths[rows], causes, strict=True))
            yield Finding(topic, topic != "quality", text, details)


def _rate(design: Design) -> Iterator[Finding]:
    bandwidth = design.cohort.quality.table["quality_bandwidth_hz"]
    rate = getattr(design.model, "sample_rate", None)
    if rate and rate < 16000 and bandwidth.max() > 0.65 * rate:
        text = (
            f"All audio was brought down to {rate:,} Hz, since the narrowest recording reaches "
            f"{bandwidth.min():,.0f} Hz."
        )
        yield Finding("rate", False, text, (design.cohort.identifiers["path"][bandwidth.idxmin()],))


def _labels(design: Design) -> Iterator[Finding]:
    if design.cohort.unlabelled:
        total = len(design.cohort.unlabelled) + len(design.cohort.rows)
        text = f"{len(design.cohort.unlabelled)} of {total} rows have no {design.target.name}, and were left out."
        yield Finding("unlabelled", False, text, design.cohort.unlabelled)
    if not design.target.positive.any():
        text = (
            "No class is named as controls, so each counts as positive in turn. If one holds the controls, name it "
            "with negative= or --negative."
        )
        yield Finding("controls", False, text)


def _features(design: Design, held_out: HeldOut) -> Iterator[Finding]:
    if ignored := design.cohort.ignored_columns:
        text = f"These columns of the table only count or name rows, and were left out: {', '.join(ignored)}."
        yield Finding("keys", False, text)
    parts = outline(design.model)
    inputs = [*parts["covariates"], *map(str, held_out.columns)]
    if known := [name for name in dict.fromkeys(inputs) if standard_name(name) in ("age", "sex")]:
        text = f"The model is given {' and '.join(known)}, so its scores are not those of the voice alone."
        yield Finding("covariates", True, text)
    for family in parts["features"]:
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
    if count := np.sum(~cohort.quality.measured):
        text = f"For {count} of {len(cohort.rows)} rows there was no audio to read, so duplicate recordings, and "
        yield Finding(
            "unchecked", False, text + "differences in duration, rate, bandwidth, level and codec, are unchecked."
        )


def _note(warning: str) -> Finding:
    what, _, causes = warning.partition(":")
    details = (causes.strip(" \n."),) if causes else ()
    return Finding("model", True, f"In some folds: {what.rstrip('.')}.", details)


def _some(items: Iterable[object]) -> str:
    listed = list(map(str, items))
    return "; ".join(listed[:_MOST_NAMED]) + (
        f"; and {len(listed) - _MOST_NAMED} more" if len(listed) > _MOST_NAMED else ""
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
