"""What a patient's figure stands beside: a published cut-off, and the clinic's own healthy voices."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio.inputs import AudioInput
from voicepath.clinical.fitness import same_band
from voicepath.clinical.profile import INDICES, Profile, measure_profile
from voicepath.clinical.published import CUTOFFS, Cutoff, cutoffs_for
from voicepath.clinical.sittings import SPEECH, A, Sitting, find_spans, read_sittings
from voicepath.clinical.takes import CPPS, F0, F0_SD, PRESET_RANGE, is_outside_preset
from voicepath.datasets.labels import negative_class
from voicepath.dsp.cepstrum import RATE_HZ
from voicepath.engines.praat import PitchSettings
from voicepath.errors import ManifestError
from voicepath.extraction.resources import current
from voicepath.models.adaptation import FEWEST_CONTROLS
from voicepath.progress import progress
from voicepath.workers import run_in_parallel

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

    profiles: list[Profile]
    sex: str

    def like(self, patient: Profile, task: str) -> list[Profile]:
        """Those who did a task, in the patient's band."""
        band = patient.of(task).band_hz
        did_task = [control for control in self.profiles if not control.of(task).takes.empty]
        return [control for control in did_task if same_band(band, control.of(task).band_hz) and band > 0]

    def place(self, patient: Profile, task: str, measure: str) -> Place | None:
        """None with too few controls, and for a measure that depends on a sex which is not known."""
        value = patient.of(task).value(measure)
        controls = self.like(patient, task)
        by_visit = pd.Series([control.of(task).value(measure) for control in controls], dtype=float)
        people = by_visit.groupby(np.array([_person(control.sitting) for control in controls], str)).mean().dropna()
        if np.isnan(value) or len(people) < FEWEST_CONTROLS or (not self.sex and measure.startswith(_SET_BY_SEX)):
            return None
        return Place(int((people < value).sum()), len(people), *people.quantile([0.1, 0.5, 0.9]))


class Controls:
    """A clinic's healthy voices. Each is measured when a patient first needs it."""

    def __init__(self, data: AudioInput, pitch: PitchSettings) -> None:
        self.sittings = _healthy(read_sittings(data))
        self.pitch = pitch
        self._profiles: dict[Sitting, Profile] = {}

    def peers_of(self, patient: Sitting, sex: str) -> Peers:
        """The controls of that sex, less the patient."""
        sex = sex if any(control.says("sex") for control in self.sittings) else ""
        files = {file.origin for file in patient.files}
        chosen = [
            control
            for control in self.sittings
            if sex in ("", control.says("sex"))
            and _person(control) != _person(patient)
            and files.isdisjoint(file.origin for file in control.files)
        ]
        if new := [control for control in chosen if control not in self._profiles]:
            results = run_in_parallel([partial(_measure, control, self.pitch) for control in new], current().n_jobs)
            self._profiles.update(zip(new, progress(results, "Measuring controls", "visit", len(new)), strict=True))
        return Peers([self._profiles[control] for control in chosen], sex)


def check_language(language: str | None) -> None:
    if language is not None and not _LANGUAGE_CODE.fullmatch(language.strip()):
        known = ", ".join(sorted({cutoff.language for cutoff in CUTOFFS}))
        raise ValueError(f"language must be a two-letter code; got {language!r}. These have cut-offs: {known}.")


def find_cutoff(profile: Profile, task: str, measure: str, language: str | None) -> Cutoff | str:
    """The published cut-off that applies to a figure, or why none does. The text is empty if the measure has none."""
    if all(cutoff.measure != measure for cutoff in CUTOFFS):
        return ""
    if task not in _CUTOFF_TASKS or (task == INDICES and profile.speech != SPEECH):
        return f"none for {profile.speech if task == INDICES else task}"
    figures = profile.of(task)
    if measure == CPPS and figures.band_hz < RATE_HZ / 2:
        return f"none without the band to {RATE_HZ / 2000:g} kHz"
    if measure == CPPS and is_outside_preset(figures.value(F0)):
        return f"none for F0 outside {PRESET_RANGE}"
    candidates = cutoffs_for(language or "")
    if task == A:  # a vowel has no words, so the cut-off of another language's speakers serves if there is no other
        candidates += CUTOFFS
    for cutoff in candidates:
        if (cutoff.measure, cutoff.task) == (measure, _CUTOFF_TASKS[task]):
            return cutoff
    return f"none known for {language.strip()}" if language else "no language given"


def _healthy(sittings: list[Sitting]) -> list[Sitting]:
    """Those labelled as controls, or all of them if none has a label."""
    labels = sorted({sitting.says("label") for sitting in sittings} - {""})
    if not labels:
        return sittings
    if (healthy := negative_class(labels)) is None:
        raise ManifestError(
            f"Among the controls' labels {labels[:6]}, it is unclear which means healthy. Label them 'healthy', or "
            "give healthy voices with no label."
        )
    return [sitting for sitting in sittings if sitting.says("label") == healthy]


def _person(sitting: Sitting) -> str:
    return sitting.says("speaker") or f"visit {id(sitting.rows)}"


def _measure(sitting: Sitting, pitch: PitchSettings) -> Profile:
    return measure_profile(sitting, find_spans(sitting), pitch)
