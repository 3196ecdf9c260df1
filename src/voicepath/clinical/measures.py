"""The measures of one take: those of some families, with F0 freed of octave jumps."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voicepath.audio.activity import find_sounds
from voicepath.audio.quality import clipped_share
from voicepath.dsp.cepstrum import PRESETS
from voicepath.dsp.contours import semitones, without_jumps
from voicepath.engines.praat import PitchSettings
from voicepath.extraction.analysis import FEW_VOICED_FRAMES, Analysis
from voicepath.extraction.family import Family
from voicepath.extraction.jobs import measure_family
from voicepath.extraction.measurements import Kind, Problem
from voicepath.features import Acoustic
from voicepath.features.quality import MAX_CLIPPED_PCT
from voicepath.features.timing import PAUSE_S
from voicepath.screening.sources.rules import other_source
from voicepath.screening.takes import GLIDE_ST, glide_span

CPPS, F0, F0_SD = "cpp_cpps_db", "acoustic_f0_mean_hz", "acoustic_f0_sd_hz"
F0_RANGE, PHONATION = "f0_range_st", "phonation_s"
F0_MEASURES = (F0, F0_SD, "acoustic_f0_median_hz", "acoustic_f0_min_hz", "acoustic_f0_max_hz", F0_RANGE)
PRESET = "maryn"  # that of the published cut-offs
PRESET_RANGE = f"{PRESETS[PRESET].pitch_floor:g}-{PRESETS[PRESET].pitch_ceiling:g} Hz"

# In speech these measure the words: its periods and formants are meant to change, and its consonants to be unvoiced.
_OF_VOWELS_ONLY = re.compile(
    rf"acoustic_(jitter|shimmer|voice_breaks|unvoiced|f[1-4]_).*|noise_.*tremor.*|stability_modulation.*|{PHONATION}"
)
_OF_SPEECH_ONLY = re.compile(r"timing_.*")
_MANY_JUMPS = 0.2  # of the voiced frames


class Measured(NamedTuple):
    """A take's values by name, the reasons for caution, and the reasons for any that are NaN."""

    values: dict[str, float]
    cautions: list[str]
    gaps: list[str]


def measure_names(families: Sequence[Family], *, of_speech: bool) -> list[str]:
    """The measures that some families give for a vowel, or for speech."""
    names = [name for family in families for name in family.get_feature_names_out()]
    names += [F0_RANGE, PHONATION] if F0 in names else []
    meaningless = _OF_VOWELS_ONLY if of_speech else _OF_SPEECH_ONLY
    return [name for name in names if not meaningless.fullmatch(name)]


def measure_take(analysis: Analysis, families: Sequence[Family], *, of_speech: bool) -> Measured:
    """The measures of a sustained vowel, or of joined speech."""
    values: dict[str, float] = {}
    problems: list[Problem] = []
    for family in families:
        entry = measure_family(analysis, family)
        problems += entry.problems
        if entry.values is None:
            continue
        values |= dict(zip(family.get_feature_names_out(), entry.values.tolist(), strict=True))
        if isinstance(family, Acoustic):
            analysis.problems[:] = entry.problems
            values |= _pitch_measures(analysis, family.pitch_settings(), of_speech)
            problems += analysis.problems
    cautions = [problem.reason for problem in problems if problem.kind is not Kind.MISSING]
    if 100 * clipped_share(analysis.samples) > MAX_CLIPPED_PCT:
        cautions.append("clipped")
    if source := other_source(analysis):
        cautions.append(f"it sounds like {source}, not a voice")
    values = {name: values.get(name, np.nan) for name in measure_names(families, of_speech=of_speech)}
    has_gaps = np.isnan(list(values.values())).any()
    return Measured(
        values, cautions, [problem.reason for problem in problems if problem.kind is Kind.MISSING] * bool(has_gaps)
    )


def is_outside_preset(f0: float) -> bool:
    """Whether a pitch lies where CPPS does not look for its peak. NaN does not."""
    return f0 < PRESETS[PRESET].pitch_floor or f0 > PRESETS[PRESET].pitch_ceiling


def _pitch_measures(analysis: Analysis, pitch: PitchSettings, of_speech: bool) -> dict[str, float]:
    """The range of F0 and the longest phonation. Where the track jumps, Praat's statistics of F0 are replaced too."""
    track = analysis.pitch(pitch).f0
    n_voiced = np.isfinite(track).sum()
    if not n_voiced or any(problem.reason == FEW_VOICED_FRAMES for problem in analysis.problems):
        return dict.fromkeys(F0_MEASURES, np.nan)  # in a whisper, the few frames with a pitch follow a formant
    f0 = without_jumps(track)
    f0 = f0[np.isfinite(f0)]
    low, high = np.percentile(f0, [5, 95])
    values = {F0_RANGE: float(semitones(high, low))}
    if len(f0) < n_voiced:
        statistics = f0.mean(), f0.std(ddof=1), np.median(f0), f0.min(), f0.max()
        values |= dict(zip(F0_MEASURES, map(float, statistics), strict=False))
    if len(f0) < (1 - _MANY_JUMPS) * n_voiced:
        analysis.doubt(f"over {_MANY_JUMPS:.0%} of the pitch track is octave jumps or creak, left out of F0")
    if of_speech:
        return values
    if (span := glide_span(analysis, pitch)) >= GLIDE_ST:
        analysis.doubt(f"its pitch moves through {span:.0f} semitones, as in a glide")
    sounds = find_sounds(analysis.samples, analysis.sample_rate, min_pause=PAUSE_S)
    return values | {PHONATION: float(np.diff(sounds).max()) if len(sounds) else analysis.duration}
