"""Which takes of a vowel are the patient's own at a steady pitch, and in which octave their F0 lies."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from voicepath.datasets.tasks import EXAMINER, GLIDE
from voicepath.dsp.contours import semitones
from voicepath.engines.praat import PitchSettings
from voicepath.extraction.analysis import Analysis

AN_OCTAVE_ST = 9.0
"""Two pitches that are this many semitones apart may be one, of which the lower was tracked at a subharmonic."""
GLIDE_ST = 6.0

_OTHER_VOICE_ST = 2.5  # one person's takes of a vowel lie within about a semitone
_JUMP_ST, _CONTOUR_FRAMES = 1.5, 15
_FEWEST_FRAMES = 20
_HALF_OCTAVE = np.sqrt(2)
_KEPT_SHARE = 0.6  # of the voiced frames


def median_f0(analysis: Analysis, pitch: PitchSettings) -> float:
    """In hertz; NaN if too few frames are voiced to tell."""
    f0 = analysis.pitch(pitch).f0
    voiced = f0[np.isfinite(f0)]
    return float(np.median(voiced)) if len(voiced) >= _FEWEST_FRAMES else np.nan


def glide_span(analysis: Analysis, pitch: PitchSettings) -> float:
    """How many semitones the pitch moves through smoothly. Its jumps, as to a subharmonic, do not count."""
    f0 = analysis.pitch(pitch).f0
    contour = semitones(f0[np.isfinite(f0)], 100)
    if len(contour) < _FEWEST_FRAMES:
        return 0.0
    steps = np.diff(contour)
    without_jumps = np.cumsum(np.where(abs(steps) > _JUMP_ST, 0, steps))
    smooth = (ndimage.median_filter(each, _CONTOUR_FRAMES, mode="nearest") for each in (contour, without_jumps))
    return float(min(np.ptp(np.percentile(each, [5, 95])) for each in smooth))


def settle_octave(analysis: Analysis, pitch: PitchSettings, other_f0: float) -> bool:
    """Track a voice again if it lies an octave under the same person's other pitch, and keep that track if it holds.

    A rough voice repeats at two periods a little better than at one, so its track can follow the subharmonic. With
    the floor raised above that, it is still voiced, an octave higher. A voice that is truly low is not. The result says
    whether the floor was raised. A range that the user set is left as it is.
    """
    f0 = median_f0(analysis, pitch)
    if pitch.floor is not None or not semitones(other_f0, f0) >= AN_OCTAVE_ST:
        return False
    usual = analysis.settle(pitch)
    floor = _HALF_OCTAVE * f0
    raised = usual._replace(floor=floor, ceiling=max(usual.ceiling, 3 * floor))
    is_an_octave_up = abs(semitones(analysis.pitch(raised).f0, 2 * f0)) < 6
    if is_an_octave_up.mean() < _KEPT_SHARE * np.isfinite(analysis.pitch(usual).f0).mean():
        return False
    analysis.use_pitch_range(raised.floor, raised.ceiling)
    return True


def unwanted_takes(
    takes: Sequence[tuple[str, Analysis]], speech_f0: Callable[[], float], pitch: PitchSettings
) -> list[str]:
    """For each take of a named vowel, in the order of time: "glide", "examiner", or empty text if it counts.

    A glide is left out if there is a steady take. Takes of one vowel that lie 2.5 semitones apart are not of one voice,
    and the patient's is the nearest to the speech. With no speech it is the last, since the examiner goes first.
    """
    marks = [""] * len(takes)
    if len(takes) < 2:
        return marks
    glides = [glide_span(analysis, pitch) >= GLIDE_ST for _, analysis in takes]
    if not all(glides):
        marks = [GLIDE if is_glide else "" for is_glide in glides]
    for vowel in dict.fromkeys(name for name, _ in takes):
        own = [number for number, (name, _) in enumerate(takes) if name == vowel and not marks[number]]
        for number, is_other in zip(own, _of_another_voice([takes[n][1] for n in own], speech_f0, pitch), strict=True):
            marks[number] = EXAMINER if is_other else ""
    return marks


def _of_another_voice(takes: list[Analysis], speech_f0: Callable[[], float], pitch: PitchSettings) -> np.ndarray:
    f0 = np.array([median_f0(take, pitch) for take in takes])
    known = f0[np.isfinite(f0)]
    if len(known) < 2 or semitones(known.max(), known.min()) < _OTHER_VOICE_ST:
        return np.zeros(len(takes), bool)
    of_speech = speech_f0()
    for take in takes:
        settle_octave(take, pitch, known.max() if np.isnan(of_speech) else of_speech)
    f0 = np.array([median_f0(take, pitch) for take in takes])
    known = f0[np.isfinite(f0)]
    patient = known[-1] if np.isnan(of_speech) else known[abs(semitones(known, of_speech)).argmin()]
    return abs(semitones(f0, patient)) >= _OTHER_VOICE_ST
