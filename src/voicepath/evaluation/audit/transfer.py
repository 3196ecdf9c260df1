"""Whether a model carries over to the people it is tested on, and how an external test set differs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from voicepath.evaluation.audit.confounds import Audit
from voicepath.evaluation.audit.finding import Finding, in_set, some
from voicepath.evaluation.cohort import Cohort, StudySet
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut
from voicepath.targets.class_metrics import ClassOutcomes
from voicepath.targets.rating_metrics import RatingOutcomes

_NEARLY_EVERYONE, _MOST_OF_THE_OTHERS, _FEWEST_OTHERS = 0.85, 0.75, 3
_MANY_UNFAMILIAR = 0.02
_LARGE_BIAS, _LOW_COVERAGE = 0.2, 0.85  # the first is in SDs of the ratings
_COMPARED = {
    "quality_bandwidth_hz": ("bandwidth", "{:,.0f} Hz"),
    "chain_snr_db": ("SNR", "{:.0f} dB"),
    "chain_reverberation_db": ("sound left after an offset", "{:.0f} dB"),
}


def one_class(design: Design, outcomes: ClassOutcomes) -> Iterator[Finding]:
    """An alarm if nearly everyone is given one class, and most of those who are not in it too."""
    confusion = outcomes.confusion()
    favourite = int(confusion.sum(axis=0).argmax())
    others = outcomes.scored.any(axis=0) & (outcomes.truth != favourite)
    if len(np.unique(outcomes.speakers[others])) < _FEWEST_OTHERS:
        return
    share = confusion[:, favourite].sum() / confusion.sum()
    of_the_others = np.delete(confusion, favourite, axis=0)
    wrongly = of_the_others[:, favourite].sum() / of_the_others.sum()
    if share < _NEARLY_EVERYONE or wrongly < _MOST_OF_THE_OTHERS:
        return
    text = (
        f"The model gives nearly everyone one class: {share:.0%} of its decisions are "
        f"{design.target.as_classes.classes[favourite]}, and so are {wrongly:.0%} of those on people who are not. "
        "For another clinic, set the threshold from its own healthy voices, with vp.adapt or predict --controls."
    )
    yield Finding("one class", True, in_set(design.cohort.sets[-1].name, text))


def poor_ratings(design: Design, held_out: HeldOut, outcomes: RatingOutcomes) -> Iterator[Finding]:
    """Alarms if the ratings are no better than guessing the mean, are too high or low, or miss their intervals."""
    tested, guessed = design.cohort.sets[-1].name, design.guessed(held_out)
    gain = outcomes.interval(guessed.draws["rmse"] - outcomes.draws["rmse"])
    if not gain.low > 0:
        text = (
            f"The model is not shown to beat guessing the mean: its RMSE is {outcomes.estimate('rmse')}, against "
            f"{guessed.estimate('rmse').value:.2f}."
        )
        yield Finding("guessing", True, in_set(tested, text))
    bias = outcomes.estimate("bias")
    if bias.low * bias.high > 0 and abs(bias.value) > _LARGE_BIAS * design.target.y.std():
        text = f"The model rates voices too {'high' if bias.value > 0 else 'low'}: its mean error is {bias}."
        yield Finding("bias", True, in_set(tested, text))
    coverage = outcomes.estimate("coverage")
    if coverage.high < _LOW_COVERAGE:
        text = f"The intervals are too narrow: the share of true ratings that they hold is {coverage}."
        yield Finding("coverage", True, in_set(tested, text))


def unfamiliar(design: Design, held_out: HeldOut) -> Iterator[Finding]:
    """The recordings that were scored here, and on which a trained model would abstain."""
    reasons = pd.Series(held_out.unfamiliar.max(axis=0))
    is_scored = ~np.isnan(held_out.outputs).any(axis=2).all(axis=0)
    rows = (reasons != "") & is_scored
    if not rows.any():
        return
    by_class = pd.Series(design.target.as_classes.labels)[rows].value_counts().sort_index()
    by_kind = reasons[rows].str.partition(":")[0].value_counts()
    classes = ", ".join(f"{size} {label}" for label, size in by_class.items())
    kinds = some(f"{kind} ({size})" for kind, size in by_kind.items())
    text = (
        f"{rows.sum()} of {is_scored.sum()} scored {design.cohort.row_noun}s ({classes}) are out of the model's "
        f"distribution: {kinds}. They count in the metrics, and a trained model would abstain."
    )
    details = design.cohort.identifiers["path"][rows] + " (" + reasons[rows] + ")"
    alarm = bool(rows.sum() > _MANY_UNFAMILIAR * is_scored.sum())
    yield Finding("unfamiliar", alarm, in_set(design.cohort.sets[-1].name, text), tuple(details))


def sets_compared(cohort: Cohort) -> Iterator[Finding]:
    """How the recordings of the training and the test set compare."""
    if len(cohort.sets) > 1:
        sentences = [f"The {part.name} set {_recorded(cohort, part)}." for part in cohort.sets]
        yield Finding("sets", False, " ".join(sentences))


def describe_sets(design: Design, audit: Audit) -> dict[str, dict[str, Any]]:
    """For each set, its size, its rates, the medians of its recordings, and the confounds that separate its classes."""
    cohort = design.cohort
    return {
        part.name: {
            **cohort.counts(part.rows),
            "n_unlabelled": len(part.unlabelled),
            "sample_rates": _rates(cohort, part),
            "medians": _medians(cohort, part),
            "confounded": [check.confound for check in audit.checks if check.alarm and check.set_name == part.name],
        }
        for part in cohort.sets
    }


def _rates(cohort: Cohort, part: StudySet) -> list[int]:
    return sorted(map(int, cohort.quality.table["quality_sample_rate_hz"][part.rows].dropna().unique()))


def _medians(cohort: Cohort, part: StudySet) -> dict[str, float]:
    """NaN for a measure that under half of the readable recordings have."""
    table = cohort.quality.table.join(cohort.chain).loc[part.rows & cohort.quality.measured, list(_COMPARED)]
    return table.median().where(table.notna().mean() >= 0.5).to_dict()


def _recorded(cohort: Cohort, part: StudySet) -> str:
    rates = _rates(cohort, part)
    if not rates:
        return "has no readable recording"
    known, unknown = [], []
    for column, median in _medians(cohort, part).items():
        name, form = _COMPARED[column]
        if np.isfinite(median):
            known.append(f"{name} {form.format(median)}")
        else:
            unknown.append(name)
    span = f"{rates[0]:,}" if len(rates) == 1 else f"{rates[0]:,} to {rates[-1]:,}"
    text = f"is sampled at {span} Hz, with median {', '.join(known)}"
    return f"{text}; too few of its recordings have a pause to give the {' or the '.join(unknown)}" if unknown else text
