"""Whether a recording is surely noise, hum, a tone or music. Whatever may be a voice, however poor, passes.

Each rule rests on something that a voice cannot do. `python -m benchmarks.sources` measures them.
"""

import numpy as np

from voicepath.audio.signals import frame_levels
from voicepath.extraction.analysis import Analysis
from voicepath.screening.sources.partials import FRAME, RATE_HZ, STEP
from voicepath.screening.sources.traits import FEWEST_FRAMES, MAINS_HZ, Traits, measure_traits

EXCERPT_S = 5.0
MOST_EXCERPTS = 3

# Noise has one plain colour throughout. The steeper the filter, the more it resembles the whisper of a dull voice.
NOISE_COLOUR_CHANGE_DB, HUMP_DB = 1.5, 1.5
SLOPE_MISFIT_DB, GENTLE_MISFIT_DB, STEEP_MISFIT_DB = 0.8, 0.45, 0.29

# No living voice holds its pitch as a machine does. A synthetic vowel can, and its formants spare it.
STILL_SHARE = 0.45
MAINS_SHARE, DEEP_HUM_HZ, HIGHEST_HUM_HZ = 0.4, 65.0, 125.0
VOWEL_SHARE = 0.25
SERIES_SHARE, BREATH_FORMANT_DB = 0.9, 4.0
UPPER_FORMANT_DB, HIGHEST_VOICE_HZ = 3.0, 1100.0
STRONGEST_HUM_HZ, HUM_REACH_HZ, HUM_LAST_HARMONIC_DB = 400.0, 2000.0, -35.0
BURIED_HUM_BESIDE_DB, BURIED_HUM_CENTS = -1.5, 10.0
PLUCKED_FADE_DB = 0.4

# Nor is a voice as pure as one or two sines, nor do its harmonics fall by a formula.
BESIDE_TWO_DB = -48.0
BESIDE_ONE_DB, HISS_PEAK_DB = -18.0, 14.0
CLICK_PEAK_DB, LOUD_HISS_DB, BEEP_SPREAD_CENTS = 34.0, -6.0, 1.2
FORMULA_SHARE = 0.45

# These only choose between the names of a tone and of music.
HELD_LIKENESS, NOTES_SHARE = 0.85, 0.15

IN_TUNE_SHARE = 0.06
SURE_VOWEL_SHARE, HELD_FADE_DB = 0.8, 0.2

# A logistic regression, less its intercept, from `python -m benchmarks.music`
MUSIC_WEIGHTS = {
    "scale": 5.9,
    "concert_pitch": 19.0,
    "series": -10.7,
    "vowel": -3.6,
    "partials": -8.4,
    "drift": -3.8,
    "glide": -4.3,
    "change": 4.6,
    "fade": 4.6,
    "bass": 1.4,
    "duration": 4.5,
}
MUSIC_THRESHOLD = -19.9


def other_source(analysis: Analysis) -> str | None:
    """What a recording is if it is surely not a voice: "noise", "hum", "a tone" or "music". Otherwise None.

    It is judged by its loudest 5 s: from 10 s those of each half, and from 15 s of each third. All must be no voice.
    """
    sources = []
    for excerpt in excerpts(analysis.at_rate(RATE_HZ)[0]):
        traits = measure_traits(excerpt)
        source = None if traits is None else name_source(traits)
        if source is None:
            return None
        sources.append(source)
    return max(sources, key=sources.count, default=None)


def excerpts(samples: np.ndarray) -> list[np.ndarray]:
    """The stretches of audio at 8 kHz that are judged. There are none if it is too short."""
    if len(samples) < FRAME + FEWEST_FRAMES * STEP:
        return []
    length = round(EXCERPT_S * RATE_HZ)
    count = min(max(len(samples) // length, 1), MOST_EXCERPTS)
    loudest = [_loudest(part, length) for part in np.array_split(samples, count)]
    return [excerpt for excerpt in loudest if np.ptp(excerpt) > 0]


def name_source(traits: Traits) -> str | None:
    """The source that has these traits, or None if a voice could."""
    if source := source_by_rule(traits):
        return source
    return "music" if may_be_music(traits) and music_score(traits) > MUSIC_THRESHOLD else None


def source_by_rule(traits: Traits) -> str | None:
    """The source by the rules alone, which leave most real music to `music_score`."""
    if _is_hum(traits) or _is_hum_in_hiss(traits):
        return "hum"
    if _is_pure(traits) or _is_beep(traits):
        return "music" if _has_notes(traits) else "a tone"
    if traits.formula_share > FORMULA_SHARE or _is_too_still(traits):
        return "music" if _has_notes(traits) or traits.likeness < HELD_LIKENESS else "a tone"
    return "noise" if _is_noise(traits) else None


def music_terms(traits: Traits) -> dict[str, float]:
    """The terms of the score of music. Each is bounded, so that no one of them can outweigh the rest."""
    return {
        "scale": min(traits.tuning.scale_share, 0.5),
        "concert_pitch": np.clip(traits.tuning.concert_share, 0, 0.5),
        "series": traits.series_share,
        "vowel": traits.vowel_share,
        "partials": np.log10(max(traits.partial_count, 2)),
        "drift": np.log10(np.clip(traits.drift_cents, 0.5, 100)),
        "glide": np.log10(np.clip(traits.glide_cents, 0.5, 30)),
        "change": np.log10(np.clip(1 - traits.likeness, 0.03, 0.5)),
        "fade": np.clip(traits.fade_db, 0, 1),
        "bass": np.clip(traits.bass_db, -30, -5) / 10,
        "duration": np.log10(traits.duration_s),
    }


def may_be_music(traits: Traits) -> bool:
    """Whether the score is asked at all: the partials are more in tune than by chance, and are not held vowels."""
    is_in_tune = max(traits.tuning) > IN_TUNE_SHARE
    is_held_vowel = traits.vowel_share > SURE_VOWEL_SHARE and traits.fade_db < HELD_FADE_DB
    return is_in_tune and not is_held_vowel


def music_score(traits: Traits) -> float:
    """High for steady, fading notes of a scale, several at once; low for one wavering pitch with formants."""
    return float(sum(MUSIC_WEIGHTS[name] * term for name, term in music_terms(traits).items()))


def _loudest(samples: np.ndarray, length: int) -> np.ndarray:
    if len(samples) <= length:
        return samples
    power = 10 ** (frame_levels(samples, RATE_HZ, STEP / RATE_HZ) / 10)
    start = STEP * np.convolve(power, np.ones(length // STEP), "valid").argmax()
    return samples[start : start + length]


def _has_notes(traits: Traits) -> bool:
    is_melody = traits.likeness < HELD_LIKENESS and traits.tuning.concert_share > NOTES_SHARE
    return is_melody or traits.tuning.scale_share > NOTES_SHARE


def _is_noise(traits: Traits) -> bool:
    slope, gentle, steep = traits.misfits
    is_filtered = (gentle < GENTLE_MISFIT_DB or steep < STEEP_MISFIT_DB) and traits.hump_db < HUMP_DB
    is_plain = slope < SLOPE_MISFIT_DB or is_filtered
    return is_plain and traits.colour_change_db < NOISE_COLOUR_CHANGE_DB


def _is_hum(traits: Traits) -> bool:
    """Uneven harmonics can pass for a vowel's, but they have no upper formant, and lie too deep or end abruptly."""
    is_mains = traits.mains_share > MAINS_SHARE and traits.pitch_hz < HIGHEST_HUM_HZ
    ends_abruptly = traits.reach_hz < HUM_REACH_HZ and traits.last_harmonic_db > HUM_LAST_HARMONIC_DB
    is_dull = ends_abruptly and traits.strongest_hz < STRONGEST_HUM_HZ
    is_unlike_vowel = (is_dull or traits.pitch_hz < DEEP_HUM_HZ) and not _has_upper_formant(traits)
    return is_mains and (traits.vowel_share < VOWEL_SHARE or is_unlike_vowel)


def _is_hum_in_hiss(traits: Traits) -> bool:
    """Hiss shakes the partials, but the strongest stays at the frequency of the mains, and has no formants above it."""
    off_cents = min(abs(1200 * np.log2(traits.strongest_hz / mains)) for mains in MAINS_HZ)
    is_mains = max(off_cents, traits.spread_cents) < BURIED_HUM_CENTS and traits.beside_one_db < BURIED_HUM_BESIDE_DB
    is_even = traits.colour_change_db < NOISE_COLOUR_CHANGE_DB and traits.hump_db < HUMP_DB
    return is_mains and is_even and traits.vowel_share < VOWEL_SHARE


def _is_pure(traits: Traits) -> bool:
    is_one_sine = traits.beside_one_db < BESIDE_ONE_DB and traits.next_peak_db < HISS_PEAK_DB
    return (is_one_sine or traits.beside_two_db < BESIDE_TWO_DB) and traits.vowel_share < VOWEL_SHARE


def _is_beep(traits: Traits) -> bool:
    """One sine at one frequency, beside the clicks of its starts and stops, or in loud hiss."""
    has_clicks = traits.beside_one_db < BESIDE_ONE_DB and traits.next_peak_db < CLICK_PEAK_DB
    has_hiss = traits.beside_one_db < LOUD_HISS_DB and traits.next_peak_db < HISS_PEAK_DB
    return (has_clicks or has_hiss) and traits.spread_cents < BEEP_SPREAD_CENTS and not _has_upper_formant(traits)


def _has_upper_formant(traits: Traits) -> bool:
    return traits.upper_formant_db > UPPER_FORMANT_DB and traits.pitch_hz < HIGHEST_VOICE_HZ


def _is_too_still(traits: Traits) -> bool:
    """Breath hides a vowel's harmonics but not its formants. A plucked string has uneven harmonics too, but fades."""
    is_breathy_vowel = traits.still_series_share > SERIES_SHARE and traits.breath_formant_db > BREATH_FORMANT_DB
    is_vowel = traits.vowel_share > VOWEL_SHARE or is_breathy_vowel
    return traits.still_share > STILL_SHARE and (traits.fade_db > PLUCKED_FADE_DB or not is_vowel)
