"""How steady F0 is."""

import numpy as np

from voicepath.audio.signals import runs
from voicepath.dsp.contours import modulation_depths, pitch_period_entropy, semitones, without_jumps
from voicepath.dsp.noise import MIN_TREMOR_S
from voicepath.extraction.analysis import Analysis, pitch_settings
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.limits import DEMANDING

BANDS_HZ = ((1, 3), (3, 6), (6, 9), (9, 14), (14, 20))
_USUAL_NAMES = {(1, 3): " (wow)", (3, 6): " (tremor)", (6, 9): " (tremor)", (9, 14): " (flutter)"}
_FEWEST_FRAMES = 10
_KNOWN = "synthetic voices with known truth"


class Stability(Family):
    """The steadiness of F0: its SD and range in semitones, pitch period entropy, and its modulation in five bands.

    Octave jumps are left out. Modulation is that of the longest voiced stretch, and is NaN without one of 0.75 s.

    Parameters
    ----------
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz, as in `Acoustic`.

    Examples
    --------
    >>> fluttering = vp.datasets.synthesize(tremor=2, tremor_rate=11.5, duration=2).recording
    >>> row = Stability().transform([fluttering]).iloc[0]
    >>> round(row["stability_modulation_9_14_pct"]), round(row["stability_modulation_3_6_pct"])
    (2, 0)
    """

    name = "stability"
    limit = DEMANDING

    def __init__(self, *, pitch_floor: float | None = None, pitch_ceiling: float | None = None) -> None:
        self.pitch_floor = pitch_floor
        self.pitch_ceiling = pitch_ceiling

    def validate(self) -> None:
        pitch_settings(self.pitch_floor, self.pitch_ceiling)

    def features(self) -> list[Feature]:
        features = [
            Feature("spread_st", "semitones", "SD of F0", "usual definition", _KNOWN),
            Feature("range_st", "semitones", "From the 5th to the 95th percentile of F0", "usual definition", _KNOWN),
            Feature("ppe", "", "Pitch period entropy, 0 to 1", "after Little et al. 2009", _KNOWN),
        ]
        for low, high in BANDS_HZ:
            meaning = f"Peak deviation of F0 at {low}-{high} Hz{_USUAL_NAMES.get((low, high), '')}"
            features.append(Feature(f"modulation_{low}_{high}_pct", "%", meaning, "voicepath", _KNOWN))
        return features

    def measure(self, analysis: Analysis) -> dict[str, float]:
        settings = pitch_settings(self.pitch_floor, self.pitch_ceiling)
        if not analysis.check_voicing(settings):
            return {}
        times, tracked = analysis.pitch(settings)
        f0 = without_jumps(tracked)
        if max(np.diff(runs(np.isfinite(f0))).ravel()) < _FEWEST_FRAMES:
            return {}
        pitch = semitones(f0, np.nanmedian(f0))
        low, high = np.nanpercentile(pitch, [5, 95])
        values = {"spread_st": np.nanstd(pitch, ddof=1), "range_st": high - low, "ppe": pitch_period_entropy(pitch)}

        longest = slice(*max(runs(np.isfinite(tracked)), key=lambda run: run[1] - run[0]))
        is_kept, step = np.isfinite(f0[longest]), times[1] - times[0]
        if is_kept.sum() * step < MIN_TREMOR_S:
            analysis.note(f"no voiced stretch of {MIN_TREMOR_S} s to measure modulation in")
            return values
        contour = np.interp(times[longest], times[longest][is_kept], f0[longest][is_kept])
        depths = modulation_depths(contour, step, BANDS_HZ)
        names = [f"modulation_{low}_{high}_pct" for low, high in BANDS_HZ]
        return values | dict(zip(names, depths, strict=True))
