"""The tables and sentences of a patient's page, as text. Each has a bound, so that a visit fits one sheet."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.clinical.answer import Answer
from voicepath.clinical.followup import Difference
from voicepath.clinical.measures import CPPS, F0, F0_RANGE, F0_SD, PHONATION
from voicepath.clinical.measuring import INDICES, VisitMeasures
from voicepath.clinical.norms import Peers, Place, find_cutoff
from voicepath.clinical.published import Cutoff
from voicepath.clinical.takes import is_speech
from voicepath.datasets.tasks import A, task_label
from voicepath.features.catalog import feature_label
from voicepath.models.voice_model import VoiceModel

DASH = "\u2013"
_LABELS = {
    "avqi": "AVQI",
    "abi": "ABI",
    F0: "F0 (Hz)",
    F0_SD: "F0 SD (Hz)",
    F0_RANGE: "F0 range (semitones)",
    PHONATION: "Longest phonation (s)",
}
BY_TASK = {  # the columns of the table of tasks, with their decimals
    CPPS: 2,
    F0: 1,
    F0_SD: 1,
    F0_RANGE: 1,
    "acoustic_hnr_db": 1,
    "acoustic_jitter_local_pct": 2,
    "acoustic_shimmer_local_pct": 2,
    "noise_gne": 2,
    "acoustic_voice_breaks_count": 0,
    "noise_f0_tremor_depth_pct": 1,
    "glottal_naq_median": 2,
    "acoustic_f1_voiced_mean_hz": 0,
    "acoustic_f2_voiced_mean_hz": 0,
}
_DECIMALS = BY_TASK | {"avqi": 2, "abi": 2, PHONATION: 1}
_USUAL_VOICED_S = (2, 4.5)  # the cut-offs of the indices were found with about 3
_MOST_TIMES, _MOST_CLASSES = 3, 4


class Lead(NamedTuple):
    """A row of the leading table. `note` is why there is no value, or no cut-off."""

    label: str
    value: str
    note: str
    cutoff: Cutoff | None
    is_beyond: bool
    controls: str


def label(measure: str, task: str = INDICES) -> str:
    name = _LABELS.get(measure) or feature_label(measure)
    return name if task == INDICES else f"{name}, {task_name(task)}"


def task_name(task: str) -> str:
    return short(task_label(task), 16)


def number(measure: str, value: float, sign: str = "") -> str:
    return f"{value:{sign}z.{_DECIMALS[measure]}f}" if np.isfinite(value) else DASH


def short(text: str, most: int) -> str:
    """Text of at most so many characters. Its middle goes, since names tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[len(text) - (most - 1) // 3 :]}"


def first_reasons(reasons: str, most: int) -> str:
    """As many whole reasons as fit in so many characters."""
    if len(reasons) <= most:
        return reasons
    kept, _, _ = reasons[:most].rpartition("; ")
    return f"{kept}; and more" if kept else f"{reasons[:most]}…"


def some(names: list[str], most: int) -> str:
    """The first few names, and the number of the others."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def lead_rows(measured: VisitMeasures, language: str | None, peers: Peers | None) -> list[Lead]:
    """What a clinician reads first."""
    vowel, speech = next(iter(measured.vowels), A), measured.speech
    longest = max([vowel, *measured.vowels], key=lambda name: np.nan_to_num(measured.of(name).value(PHONATION)))
    wanted = [(INDICES, "avqi"), (INDICES, "abi"), (vowel, CPPS), (speech, CPPS), (vowel, F0), (speech, F0)]
    wanted += [(speech if speech in measured.tasks else vowel, F0_RANGE), (longest, PHONATION)]
    return [_lead(measured, task, measure, language, peers) for task, measure in wanted]


def caution_about_indices(measured: VisitMeasures) -> str:
    """How much voiced speech the indices rest on, which moves them."""
    seconds = measured.of(INDICES).value("seconds")
    if np.isnan(seconds):
        return ""
    is_usual = _USUAL_VOICED_S[0] <= seconds <= _USUAL_VOICED_S[1]
    caution = "" if is_usual else "; they were made for about 3 s, and the amount can move them by over a point"
    return f"AVQI 03.01 and ABI rest on {seconds:.1f} s of voiced speech{caution}."


def task_row(measured: VisitMeasures, task: str, columns: list[str], peers: Peers | None) -> dict[str, object]:
    """A task's takes, each measure, and the share of the controls that lie below it."""
    own = measured.of(task)
    places = [peers.place(measured, task, measure) if peers else None for measure in columns]
    count = f"{len(own.takes)} \u00d7 " if len(own.takes) > 1 and not is_speech(task) else ""
    return {
        "name": task_name(task),
        "length": f"{count}{own.value('seconds'):.1f} s" if own.takes else "",
        "cells": [
            number(name, own.value(name)) if name in own.values or not is_speech(task) else "" for name in columns
        ],
        "places": [f"{place.below}/{place.n}" if place else "" for place in places] if any(places) else [],
    }


def span_times(measured: VisitMeasures, task: str) -> str:
    """Where a task lies in the recording. Speech is summarised."""
    spans = [(start, end) for _, start, end in measured.of(task).spans]
    if len(measured.visit.files) > 1 or not spans:
        return f"{len(spans)} span{'s' * (len(spans) != 1)}"
    if is_speech(task) and len(spans) > 1:
        return f"{len(spans)} spans from {spans[0][0]:.2f} to {spans[-1][1]:.2f} s"
    return some([f"{start:.2f} to {end:.2f} s" for start, end in spans], _MOST_TIMES)


def change_row(difference: Difference) -> dict[str, str]:
    show = {"before": difference.before, "after": difference.after, "error": difference.error}
    better = {1: "higher", -1: "lower", 0: "longer, if maximal" if difference.measure == PHONATION else "neither"}
    is_judged = np.isfinite(difference.error)
    return {name: number(difference.measure, value) for name, value in show.items()} | {
        "label": label(difference.measure, difference.task),
        "change": number(difference.measure, difference.change, "+"),
        "better": better[difference.better],
        "source": difference.source,
        "verdict": difference.verdict,
        "otherwise": "within error" if is_judged else "not judged",
    }


def answer_in_words(model: VoiceModel, answer: Answer) -> tuple[str, str]:
    """A model's answer, and what it means."""
    values, problem = answer.values, first_reasons(answer.problem, 220)
    if not values:
        return "No answer.", f"It abstained: {problem}."
    if "low" in values:
        lowest, highest = model.estimator_.scale_
        digits = 0 if highest - lowest >= 20 else 1
        target = short(str(model.training_.get("target", "rating")), 30)
        said = f"{target} {values['predicted']:.{digits}f}"
        said += f" (90% interval {values['low']:.{digits}f} to {values['high']:.{digits}f})."
        meaning = f"Its scale is {lowest:.{digits}f} to {highest:.{digits}f}."
        meaning += " The interval holds in clinics like those of training."
    else:
        ranked = pd.Series(values).sort_values(ascending=False)
        shares = [f"{short(name.removeprefix('p_'), 24)} {share:.2f}" for name, share in ranked.items()]
        said = f"Probability: {some(shares, _MOST_CLASSES)}."
        meaning = "It has no interval, and takes the classes as equally likely: it is not this patient's risk."
        if model.threshold_ is not None:
            meaning += f" Over {model.threshold_:.2f} for a disorder counts as a finding."
    meaning = f"From {some([short(task, 16) for task in answer.tasks], 4)}. {meaning}"
    if model.training_.get("synthetic"):
        meaning += " It was trained on synthetic voices, so this means nothing for a real one."
    return said, f"{meaning} Caution: {problem}." if problem else meaning


def _lead(measured: VisitMeasures, task: str, measure: str, language: str | None, peers: Peers | None) -> Lead:
    own = measured.of(task)
    value = own.value(measure)
    if np.isnan(value):
        return Lead(label(measure, task), DASH, first_reasons(own.problem or "no pitch found", 90), None, False, "")
    found = find_cutoff(measured, task, measure, language)
    note, cutoff = (short(found, 40), None) if isinstance(found, str) else ("", found)
    is_beyond = cutoff is not None and (value > cutoff.value if cutoff.dysphonic_above else value < cutoff.value)
    controls = _among(measure, peers.place(measured, task, measure)) if peers else ""
    return Lead(label(measure, task), number(measure, value), note, cutoff, is_beyond, controls)


def _among(measure: str, place: Place | None) -> str:
    if place is None:
        return DASH
    low, median, high = (number(measure, value) for value in (place.low, place.median, place.high))
    return f"above {place.below} of {place.n}; {median} ({low} to {high})"
