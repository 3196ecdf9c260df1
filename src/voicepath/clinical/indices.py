"""AVQI and ABI, the two indices of voice quality that clinics use, for each visit."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.inputs import AudioInput, as_manifest
from voicepath.audio.screening import unusable
from voicepath.clinical.formulas import ABI_RATE_HZ, VOWEL_S, abi, avqi
from voicepath.clinical.protocol import Visit, find_visits, vowels_and_speech
from voicepath.datasets.folders import load_inputs
from voicepath.dsp.ltas import TOP_HZ, cut_off_at
from voicepath.dsp.sounds import Sound, as_sound, resampled
from voicepath.dsp.voiced_speech import voiced_speech
from voicepath.errors import AudioError
from voicepath.extraction.measurements import warn_of_problems
from voicepath.extraction.resources import current
from voicepath.progress import progress
from voicepath.workers import one_blas_thread, run_in_parallel

LEAST_VOICED_S = 1.0  # about 3 s are intended
LEAST_VOWEL_S = 0.5
_EMPTY_BAND_DB = {"vowel": 77, "speech": 60}  # below the peak. Speech has fricatives, and a vowel little up there


class Indices(NamedTuple):
    """The indices of one visit, the seconds of sound that they rest on, their parts, and why any is NaN."""

    avqi: float = np.nan
    avqi_v2: float = np.nan
    abi: float = np.nan
    voiced_speech_s: float = np.nan
    vowel_s: float = np.nan
    avqi_cpps_db: float = np.nan
    avqi_hnr_db: float = np.nan
    avqi_shimmer_pct: float = np.nan
    avqi_shimmer_db: float = np.nan
    avqi_slope_db: float = np.nan
    avqi_tilt_db: float = np.nan
    abi_cpps_db: float = np.nan
    abi_jitter_pct: float = np.nan
    abi_gne: float = np.nan
    abi_hfno: float = np.nan
    abi_hnrd_db: float = np.nan
    abi_h1h2_db: float = np.nan
    abi_shimmer_db: float = np.nan
    abi_shimmer_pct: float = np.nan
    abi_period_sd_s: float = np.nan
    problem: str = ""


def indices(data: AudioInput, *, n_jobs: int | None = None) -> pd.DataFrame:
    """The Acoustic Voice Quality Index (AVQI) and the Acoustic Breathiness Index (ABI) of each visit.

    Both take a sustained /a/ and running speech, recorded with the band up to 10 kHz. Higher is worse.

    Parameters
    ----------
    data : DataFrame, path, Recording, or list of paths or Recordings
        A manifest whose `task` or `item` tells the vowels from the speech. The rows of one `speaker` and `visit` make a
        visit, and without speakers the rows of one file do. Its speech is joined, and its longest /a/ is taken.
        A file with no task is a whole visit, and is segmented. A path may also name a manifest or a folder.
    n_jobs : int, optional
        Worker processes; -1 for every core.

    Returns
    -------
    DataFrame
        A row for each visit: `speaker`, `visit`, `path`, `avqi` (version 03.01), `avqi_v2` (02.03), `abi`, the seconds
        used as `voiced_speech_s` and `vowel_s`, each index's parts, and `problem`. A visit that lacks a task, the band,
        1 s of voiced speech or 0.5 s of vowel has NaN, and `problem` says why.

    Examples
    --------
    Synthetic vowels stand for both tasks here.

    >>> a, b = (vp.datasets.synthesize(duration=3, sample_rate=44100, shimmer=3, hnr=20, f0=f0) for f0 in (120, 140))
    >>> visit = pd.DataFrame({"path": [a.recording, b.recording], "task": ["vowel", "speech"], "speaker": "Ada"})
    >>> vp.indices(visit)[["speaker", "avqi", "abi", "voiced_speech_s"]].round(1)
      speaker  avqi  abi  voiced_speech_s
    0     Ada   3.0  3.2              3.0
    >>> vp.indices(visit[:1])["problem"].tolist()
    ['no speech']
    """
    table = measure_visits(data, n_jobs)
    warn_of_problems(table["path"], table["problem"])
    return table


def measure_visits(data: AudioInput, n_jobs: int | None) -> pd.DataFrame:
    """The table of `indices`, without its warning."""
    visits = find_visits(_manifest_of(data))
    jobs = [partial(_measure, visit) for visit in visits]
    with one_blas_thread():  # set here too, since worker threads would restore it for one another
        results = run_in_parallel(jobs, n_jobs or current().n_jobs)
        measured = list(progress(results, "Measuring", "visit", len(visits)))
    rows = [(visit.speaker, visit.visit, visit.path, *values) for visit, values in zip(visits, measured, strict=True)]
    return pd.DataFrame(rows, columns=["speaker", "visit", "path", *Indices._fields])


def visit_indices(vowels: Sequence[Recording], speech: Sequence[Recording]) -> Indices:
    """The indices of one visit, from its takes of /a/, of which the longest counts, and its speech, which is joined.

    What is wrong with the recordings is not raised: it gives NaN and a `problem`.
    """
    if not vowels or not speech:
        return Indices(problem="no speech" if vowels else "no sustained /a/")
    try:
        vowel = max((_read(take, "vowel") for take in vowels), key=lambda sound: sound.duration)
        sentences = [_read(sentence, "speech") for sentence in speech]
        rate = min(sound.rate for sound in (vowel, *sentences))
        samples = np.concatenate([resampled(sentence, rate).samples for sentence in sentences])
        with one_blas_thread():  # the matrices are small, so more threads only spin
            return _from_sounds(resampled(vowel, rate), as_sound(samples, rate))
    except AudioError as error:
        return Indices(problem=error.cause)
    except MemoryError:
        return Indices(problem="too long for this machine's memory")


def _manifest_of(data: AudioInput) -> pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        return load_inputs([Path(data)])
    return as_manifest([data] if isinstance(data, Recording) else data)


def _measure(visit: Visit) -> Indices:
    try:
        return visit_indices(*vowels_and_speech(visit))
    except AudioError as error:
        return Indices(problem=error.cause)


def _read(recording: Recording, task: str) -> Sound:
    try:
        samples, rate = recording.read()
    except AudioError as error:
        raise AudioError(f"{task}: {error.cause}") from error
    if rate < 2 * TOP_HZ:
        raise AudioError(f"{task}: lacks the band up to 10 kHz, since its sample rate is {rate} Hz")
    return as_sound(samples, rate)


def _check(sound: Sound, task: str) -> None:
    if reason := unusable(sound.samples, sound.rate):
        raise AudioError(f"{task}: {reason}")
    if edge := cut_off_at(sound, _EMPTY_BAND_DB[task]):
        raise AudioError(f"{task}: lacks the band up to 10 kHz, since it is cut off near {edge / 1000:.0f} kHz")


def _from_sounds(vowel: Sound, speech: Sound) -> Indices:
    _check(speech, "speech")
    _check(vowel, "vowel")
    voiced = voiced_speech(speech)
    seconds = {"voiced_speech_s": voiced.duration, "vowel_s": min(vowel.duration, VOWEL_S)}
    if voiced.duration < LEAST_VOICED_S:
        return Indices(**seconds, problem=f"too little voiced speech: under {LEAST_VOICED_S:g} s, and 3 s are intended")
    if vowel.duration < LEAST_VOWEL_S:
        return Indices(**seconds, problem=f"the vowel is too short: under {LEAST_VOWEL_S:g} s, and 3 s are intended")

    values = avqi(voiced, vowel)
    if speech.rate != ABI_RATE_HZ:
        voiced = voiced_speech(resampled(speech, ABI_RATE_HZ))
    values |= abi(voiced, resampled(vowel, ABI_RATE_HZ))
    is_complete = np.isfinite(list(values.values())).all()
    return Indices(**seconds, **values, problem="" if is_complete else "too few glottal cycles to measure")
