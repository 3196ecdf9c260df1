"""What a patient's figure stands beside: a published cut-off, and the clinic's own healthy voices."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio.inputs import AudioInput
from voicepath.clinical.measures import CPPS, F0, F0_SD, PRESET_RANGE, is_outside_preset
from voicepath.clinical.measuring import INDICES, Panel, VisitMeasures, measure_each
from voicepath.clinical.published import CUTOFFS, Cutoff, cutoffs_for
from voicepath.clinical.visits import Visit, read_visits
from voicepath.datasets.folders import as_visits_manifest
from voicepath.datasets.labels import healthy_rows
from voicepath.datasets.tasks import SPEECH, A, task_label
from voicepath.dsp.cepstrum import RATE_HZ
from voicepath.models.adaptation import FEWEST_CONTROLS
from voicepath.screening.faults import same_band

_CUTOFF_TASKS = {A: "vowel", SPEECH: "speech", INDICES: "both"}
_LANGUAGE_CODE = re.compile(r"[a-z]{2}([-_][a-z0-9]{2,8})*", re.IGNORECASE)
_SET_BY_SEX = (F0, F0_SD, "acoustic_f1", "acoustic_f2")


class Place(NamedTuple):
    """How many of `n` healthy people lie below a value, and their median with their 10th and 90th percentiles."""

    below: int
    n: int
    low: float
    median: float
    high: float


class Peers(NamedTuple):
    """The controls for one patient, and their sex: empty where the patient's or the controls' is not known."""

    visits: list[VisitMeasures]
    sex: str

    def like(self, patient: VisitMeasures, task: str) -> list[VisitMeasures]:
        """Those who did a task, in the patient's band."""
        band = patient.band_hz(task)
        did_task = [control for control in self.visits if control.of(task).takes]
        return [control for control in did_task if same_band(band, control.band_hz(task)) and band > 0]

    def place(self, patient: VisitMeasures, task: str, measure: str) -> Place | None:
        """None with too few controls, and for a measure that depends on a sex which is not known."""
        value = patient.of(task).value(measure)
        controls = self.like(patient, task)
        by_visit = pd.Series([control.of(task).value(measure) for control in controls], dtype=float)
        people = by_visit.groupby(np.array([_person(control.visit) for control in controls], str)).mean().dropna()
        if np.isnan(value) or len(people) < FEWEST_CONTROLS or (not self.sex and measure.startswith(_SET_BY_SEX)):
            return None
        return Place(int((people < value).sum()), len(people), *people.quantile([0.1, 0.5, 0.9]))


class Controls:
    """A clinic's healthy voices. Each is measured when a patient first needs it."""

    def __init__(self, data: AudioInput, panel: Panel) -> None:
        self.visits = read_visits(healthy_rows(as_visits_manifest(data)))
        self.panel = panel
        self._measured: dict[Visit, VisitMeasures] = {}

    def peers_of(self, patient: Visit, sex: str) -> Peers:
        """The controls of that sex, less the patient."""
        sex = sex if any(control.says("sex") for control in self.visits) else ""
        files = {file.origin for file in patient.files}
        chosen = [
            control
            for control in self.visits
            if sex in ("", control.says("sex"))
            and _person(control) != _person(patient)
            and files.isdisjoint(file.origin for file in control.files)
        ]
        if new := [control for control in chosen if control not in self._measured]:
            self._measured.update(zip(new, measure_each(new, self.panel), strict=True))
        return Peers([self._measured[control] for control in chosen], sex)


def check_language(language: str | None) -> None:
    if language is not None and not _LANGUAGE_CODE.fullmatch(language.strip()):
        known = ", ".join(sorted({cutoff.language for cutoff in CUTOFFS}))
        raise ValueError(f"language must be a two-letter code; got {language!r}. These have cut-offs: {known}.")


def find_cutoff(measured: VisitMeasures, task: str, measure: str, language: str | None) -> Cutoff | str:
    """The published cut-off that applies to a figure, or why none does. The text is empty if the measure has none."""
    if all(cutoff.measure != measure for cutoff in CUTOFFS):
        return ""
    if task not in _CUTOFF_TASKS or (task == INDICES and measured.speech != SPEECH):
        return f"none for {task_label(measured.speech if task == INDICES else task)}"
    if measure == CPPS and measured.band_hz(task) < RATE_HZ / 2:
        return f"none without the band to {RATE_HZ / 2000:g} kHz"
    if measure == CPPS and is_outside_preset(measured.of(task).value(F0)):
        return f"none for F0 outside {PRESET_RANGE}"
    candidates = cutoffs_for(language or "")
    if task == A:  # a vowel has no words, so the cut-off of another language's speakers serves if there is no other
        candidates += CUTOFFS
    for cutoff in candidates:
        if (cutoff.measure, cutoff.task) == (measure, _CUTOFF_TASKS[task]):
            return cutoff
    return f"none known for {language.strip()}" if language else "no language given"


def _person(visit: Visit) -> str:
    return visit.says("speaker") or f"visit {id(visit.rows)}"
