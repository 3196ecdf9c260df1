"""What is wrong with the recordings of a visit, and which band they hold."""

import contextlib
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voicepath.audio import Recording
from voicepath.audio.decoding import read_header
from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings
from voicepath.dsp.ltas import TOP_HZ, cut_off_at
from voicepath.dsp.sounds import as_sound
from voicepath.errors import AudioError
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.measurements import join_reasons
from voicepath.features.quality import MOSTLY_SILENCE, NARROW_BAND, Quality
from voicepath.screening.chain import codecs
from voicepath.screening.chain.traces import first_sound

LOSSY = "lossy"
"""Begins the fault of a recording that went through a codec."""

_EMPTY_BAND_DB = 77  # below the spectrum's peak
_ALIKE_SHARE = 0.85  # filters for one band differ by less
_COMMON_SHARE = 0.85  # of the narrower band: one filter then sets the edge of both recordings
_CODEC_SEARCH_S = 6.0
_CODEC_EVIDENCE = 16.0  # in standard errors; speech that was never coded reaches about 12


class RecordingQuality(NamedTuple):
    """The worst of some recordings. `band_hz` is how far up the equipment let the sound through, to 10 kHz at most."""

    rate_hz: float = np.nan
    band_hz: float = np.nan
    snr_db: float = np.nan
    clipped_pct: float = np.nan
    faults: str = ""


class Faults(Family):
    """The numbers of `RecordingQuality`, and the trace of a codec. The faults are its reasons."""

    name = "faults"

    def features(self) -> list[Feature]:
        return [Feature(name) for name in (*RecordingQuality._fields[:-1], "codec_evidence")]

    def measure(self, analysis: Analysis) -> np.ndarray:
        samples, rate = analysis.samples, analysis.sample_rate
        quality = Quality().measure(analysis)
        band = min(rate / 2, TOP_HZ)
        if any(problem.reason == NARROW_BAND for problem in analysis.problems):
            band = quality["bandwidth_hz"]
        elif band == TOP_HZ:
            band = cut_off_at(as_sound(samples, rate), _EMPTY_BAND_DB) or band
        evidence = codecs.grid_evidence(samples, rate, first_sound(analysis), _CODEC_SEARCH_S)
        return np.array([rate, band, quality["snr_db"], quality["clipped_pct"], evidence])


def check_recordings(X: AudioInput) -> list[RecordingQuality]:
    """The quality of the whole file that each row lies in, since its pauses show the noise.

    A file that cannot be read has only its fault. One that is too long to check whole is checked span by span.
    """
    manifest = as_manifest(X)
    whole = manifest.filter(["path", "channel"])
    checks = _checks(whole)
    is_too_long = np.array(["longer than the limit" in check.faults for check in checks], bool)
    spans = manifest[is_too_long]
    for row, check in zip(np.flatnonzero(is_too_long), _checks(spans), strict=True):
        checks[row] = check
    return checks


def worst_of(checks: Sequence[RecordingQuality]) -> RecordingQuality:
    """The lowest rate, band and SNR, the most clipping, and every fault."""
    rates, bands, ratios, clipped, faults = zip(*checks, strict=True)
    rate, band, ratio = np.fmin.reduce([rates, bands, ratios], axis=1)
    return RecordingQuality(rate, band, ratio, np.fmax.reduce(clipped), join_reasons(faults))


def same_band(first: float, second: float) -> bool:
    """Whether two bandwidths are alike enough to compare measures across them."""
    return bool(min(first, second) >= _ALIKE_SHARE * max(first, second))


def common_rate(first: RecordingQuality, second: RecordingQuality) -> int | None:
    """The rate at which two recordings hold the same band. None if they can be compared as they are."""
    if np.isnan([first.band_hz, second.band_hz]).any():
        return None
    if not same_band(first.band_hz, second.band_hz):
        rate = 2 * _COMMON_SHARE * min(first.band_hz, second.band_hz)
        return max(100 * math.floor(rate / 100), 4000)
    return None if first.rate_hz == second.rate_hz else int(min(first.rate_hz, second.rate_hz))


def file_name(recording: Recording) -> str:
    """What to call a recording, without its folder."""
    if recording.path is not None and Path(recording.source).absolute() != recording.path:  # it was given a name
        return recording.source
    return " + ".join(path.name for path in recording.origin.paths()) or recording.source


def without_folders(text: str, recordings: Sequence[Recording]) -> str:
    """A message less the folders of these recordings."""
    for path in (path for recording in recordings for path in recording.origin.paths()):
        text = text.replace(f"{path.parent}{os.sep}", "")
    return text


def _checks(X: AudioInput) -> list[RecordingQuality]:
    table, problems = Faults().extract(X)
    return list(map(_check, as_recordings(X), table.to_numpy(), problems, strict=True))


def _check(recording: Recording, values: np.ndarray, problems: str) -> RecordingQuality:
    rate, band, ratio, clipped, codec_evidence = values.tolist()
    if np.isnan(rate):
        return RecordingQuality(faults=f"{file_name(recording)}: {without_folders(problems, [recording])}")
    faults = [fault for fault in problems.split("; ") if fault != MOSTLY_SILENCE]  # only the spans are measured
    coded: list[str] = []
    for path in recording.origin.paths():
        with contextlib.suppress(AudioError):
            coded += filter(None, [read_header(path).lossy_codec])
    faults += [f"{LOSSY} {codec} coding, which moves the measures" for codec in coded]
    if not coded and codec_evidence > _CODEC_EVIDENCE:
        faults.append(f"{LOSSY} coding before it was saved in this format, which moves the measures")
    return RecordingQuality(rate, band, ratio, clipped, join_reasons(faults))
