"""One patient's change between two visits: like with like, against the error of repeating a task."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.clinical.measures import CPPS, F0, F0_RANGE, F0_SD, PHONATION
from voicepath.clinical.measuring import INDICES, Panel, TaskMeasures, VisitMeasures, measure_each
from voicepath.clinical.norms import Peers
from voicepath.clinical.repeats import repeat_error, smallest_change
from voicepath.clinical.takes import is_scrap, is_speech
from voicepath.datasets.tasks import A
from voicepath.screening.faults import common_rate, same_band

# The measures that are compared, with 1 where higher is better, -1 where lower is, and 0 where neither is.
_OF_INDICES = {"avqi": -1, "abi": -1}
_OF_SPEECH = {CPPS: 1, F0: 0, F0_RANGE: 0}
_OF_VOWELS = {
    CPPS: 1,
    "acoustic_hnr_db": 1,
    "acoustic_jitter_local_pct": -1,
    "acoustic_shimmer_local_pct": -1,
    F0: 0,
    F0_SD: -1,
    PHONATION: 0,  # longer is better only if the patient was asked for their longest
}
_LEAST_SPEECH_S, _SAME_TEXT_SHARE = 1.0, 0.5
_ENOUGH_FREEDOM = 2  # as from two takes at each visit


class Difference(NamedTuple):
    """One measure at two visits. `error` is what they must differ by, from the repeats of `source`; NaN with none."""

    task: str
    measure: str
    before: float
    after: float
    better: int
    error: float
    source: str

    @property
    def change(self) -> float:
        return self.after - self.before

    @property
    def verdict(self) -> str:
        """Better or worse, or else higher or lower. It is empty unless the change is beyond the error."""
        if not abs(self.change) > self.error:
            return ""
        if self.better:
            return "better" if self.change * self.better > 0 else "worse"
        return "higher" if self.change > 0 else "lower"


class FollowUp(NamedTuple):
    """The differences, why each other task was left out, and the rate to which both visits were brought, if any."""

    differences: list[Difference]
    left_out: dict[str, str]
    rate: int | None


def follow_up(first: VisitMeasures, later: VisitMeasures, panel: Panel, peers: Peers | None = None) -> FollowUp:
    """Compare the tasks that two visits share. If their rates or bands differ, both are measured again in one."""
    rate = common_rate(first.quality, later.quality)
    reasons = {task: _why_unlike(first, later, task) for task in _in_reading_order(first, later)}
    if rate is not None:
        first, later = measure_each([first.visit, later.visit], panel, rate)
    else:  # the visits are alike at their worst, and one task may still come from other equipment
        for task in (task for task, reason in reasons.items() if not reason):
            reasons[task] = "" if same_band(first.band_hz(task), later.band_hz(task)) else "another bandwidth"
    if not same_band(first.quality.band_hz, later.quality.band_hz):
        peers = None  # their repeats were measured in another band
    differences: list[Difference] = []
    for task in (task for task, reason in reasons.items() if not reason):
        own = [first.of(task), later.of(task)]
        controls = [] if peers is None else [control.of(task) for control in peers.like(later, task)]
        has_vowel = any(row.measure == PHONATION for row in differences)
        for measure, better in _measures(task, has_vowel).items():
            before, after = (each.value(measure) for each in own)
            differences.append(Difference(task, measure, before, after, better, *_error(own, controls, measure)))
    return FollowUp(differences, {task: reason for task, reason in reasons.items() if reason}, rate)


def _in_reading_order(first: VisitMeasures, later: VisitMeasures) -> list[str]:
    tasks = dict.fromkeys([INDICES, *later.vowels[:1], later.speech, *later.tasks, *first.tasks])
    return [task for task in tasks if task in first.tasks or task in later.tasks]


def _measures(task: str, has_vowel: bool) -> dict[str, int]:
    """What is compared in a task. After one vowel in full, the others are brief."""
    if task == INDICES:
        return _OF_INDICES
    if is_speech(task):
        return _OF_SPEECH
    return {name: _OF_VOWELS[name] for name in (CPPS, "acoustic_hnr_db", F0)} if has_vowel else _OF_VOWELS


def _why_unlike(first: VisitMeasures, later: VisitMeasures, task: str) -> str:
    """Why a task of two visits does not compare; empty if it does."""
    if task not in first.tasks or task not in later.tasks:
        return "at one visit only"
    for when, visit in (("first", first), ("later", later)):
        if not visit.of(task).takes:
            return f"not measured at the {when} visit ({visit.of(task).problem})"
    before, after = first.of(task).value("seconds"), later.of(task).value("seconds")
    shorter, longer = sorted([before, after])
    lengths = f"{before:.1f} s against {after:.1f} s"
    if task == INDICES:
        if first.speech != later.speech or _why_unlike(first, later, A) or _why_unlike(first, later, later.speech):
            return "the /a/ or the speech does not compare"
        return f"unlike amounts of voiced speech, {lengths}" if shorter < _SAME_TEXT_SHARE * longer else ""
    if is_speech(task) and shorter < max(_LEAST_SPEECH_S, _SAME_TEXT_SHARE * longer):
        return f"too short, or not the same text: {lengths}"
    return f"one is too short: {lengths}" if is_scrap(shorter, longer) else ""


def _error(own: list[TaskMeasures], controls: list[TaskMeasures], measure: str) -> tuple[float, str]:
    """The 95% limit of the difference between two visits' values if nothing changed, and whose repeats give it."""
    source, (sd, freedom) = "own", _repeat_sd(own, measure)
    if freedom < _ENOUGH_FREEDOM and (of_controls := _repeat_sd(controls, measure))[1] > freedom:
        source, (sd, freedom) = "controls", of_controls
    limit = smallest_change(sd, freedom, *(task.n_averaged(measure) for task in own)).item()
    return limit, source if np.isfinite(limit) else ""


def _repeat_sd(visits: list[TaskMeasures], measure: str) -> tuple[float, int]:
    """The SD of takes within a visit, and its degrees of freedom. Takes that agree exactly are copies, not repeats."""
    takes = [pd.DataFrame(task.takes).drop_duplicates().reindex(columns=[measure]) for task in visits]
    if not takes:
        return np.nan, 0
    numbers = np.repeat(np.arange(len(takes)), list(map(len, takes)))
    error = repeat_error(pd.concat(takes, ignore_index=True), numbers).loc[measure]
    return error["repeat_sd"], int(error["freedom"])
