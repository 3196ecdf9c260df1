"""How irregular the waveform is."""

import numpy as np

from voicepath.audio.activity import find_sounds
from voicepath.dsp import complexity
from voicepath.errors import check_range
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.limits import DEMANDING

_DFA_SCALES_S = np.linspace(0.002, 0.008, 7)
_EMBEDDING_DELAY_S, _LONGEST_RETURN_S = 0.0014, 0.04
_LONGEST_LAG_S = 0.05
_KNOWN = "signals with known truth"


class Complexity(Family):
    """Entropies, detrended fluctuation and fractal dimension of the sound, with pauses left out.

    Parameters
    ----------
    sample_rate : int, default 8000
        The analysis rate in hertz, on which the measures depend strongly. The default is one that even telephone audio
        can supply. A recording that has a lower rate, and lacks the band, gets NaN.

    Examples
    --------
    >>> breathy = vp.datasets.synthesize(hnr=5).recording
    >>> clear, noisy = Complexity().transform([voice, breathy])["complexity_sample_entropy"]
    >>> clear < noisy
    True
    """

    name = "complexity"
    limit = DEMANDING

    def __init__(self, *, sample_rate: int = 8000) -> None:
        self.sample_rate = sample_rate

    def validate(self) -> None:
        check_range("sample_rate", self.sample_rate, 8000, 50000, "Hz", whole=True)

    def features(self) -> list[Feature]:
        return [
            Feature(
                "sample_entropy", "", "Sample entropy (m 2, r 0.2 SD) within 50 ms", "Richman and Moorman 2000", _KNOWN
            ),
            Feature(
                "permutation_entropy", "", "Entropy of orderings of 4 samples, 0 to 1", "Bandt and Pompe 2002", _KNOWN
            ),
            Feature("dfa_exponent", "", "Detrended fluctuation exponent over 2-8 ms", "Peng et al. 1994", _KNOWN),
            Feature("rpde", "", "Recurrence period density entropy, 0 to 1", "Little et al. 2007", _KNOWN),
            Feature("fractal_dimension", "", "Fractal dimension over lags of 1-8 samples", "Higuchi 1988", _KNOWN),
        ]

    def measure(self, analysis: Analysis) -> dict[str, float]:
        if not analysis.reaches(self.sample_rate / 2) and analysis.sample_rate < self.sample_rate:
            analysis.note(f"lacks the band that complexity at {self.sample_rate} Hz measures")
            return {}
        samples, rate = analysis.at_rate(self.sample_rate)
        sounds = np.round(find_sounds(samples, rate, range_db=40, min_pause=0.05) * rate).astype(int)
        sound = np.concatenate([samples[start:stop] for start, stop in sounds]) if len(sounds) else samples
        delay, longest = round(_EMBEDDING_DELAY_S * rate), round(_LONGEST_RETURN_S * rate)
        return {
            "sample_entropy": complexity.sample_entropy(sound, longest_lag=round(_LONGEST_LAG_S * rate)),
            "permutation_entropy": complexity.permutation_entropy(sound),
            "dfa_exponent": complexity.detrended_fluctuation(sound, np.round(_DFA_SCALES_S * rate).astype(np.int64)),
            "rpde": complexity.recurrence_entropy(sound, delay=delay, longest=longest),
            "fractal_dimension": complexity.fractal_dimension(sound),
        }
