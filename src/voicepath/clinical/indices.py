"""AVQI and ABI of a vowel and some speech, with the checks that both need."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voicepath.audio.audibility import unusable
from voicepath.clinical.formulas import ABI_RATE_HZ, VOWEL_S, abi, avqi
from voicepath.clinical.takes import Take
from voicepath.dsp.ltas import TOP_HZ, cut_off_at
from voicepath.dsp.sounds import Sound, as_sound, resampled
from voicepath.dsp.voiced_speech import voiced_speech
from voicepath.errors import AudioError

LEAST_VOICED_S = 1.0  # about 3 s are intended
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


def measure_indices(vowel: Take, speech: Sequence[Take]) -> Indices:
    """The indices of a sustained /a/ and of speech, which is joined.

    What is wrong with the recordings is not raised: it gives NaN and a `problem`.
    """
    try:
        sustained, sentences = _sound(vowel, "vowel"), [_sound(take, "speech") for take in speech]
        rate = min(sound.rate for sound in (sustained, *sentences))
        samples = np.concatenate([resampled(sentence, rate).samples for sentence in sentences])
        return _from_sounds(resampled(sustained, rate), as_sound(samples, rate))
    except AudioError as error:
        return Indices(problem=error.cause)


def _sound(take: Take, task: str) -> Sound:
    if take.sample_rate < 2 * TOP_HZ:
        raise AudioError(f"{task}: lacks the band up to 10 kHz, since its sample rate is {take.sample_rate} Hz")
    return as_sound(take.samples, take.sample_rate)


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

    values = avqi(voiced, vowel)
    if speech.rate != ABI_RATE_HZ:
        voiced = voiced_speech(resampled(speech, ABI_RATE_HZ))
    values |= abi(voiced, resampled(vowel, ABI_RATE_HZ))
    is_complete = np.isfinite(list(values.values())).all()
    return Indices(**seconds, **values, problem="" if is_complete else "too few glottal cycles to measure")
