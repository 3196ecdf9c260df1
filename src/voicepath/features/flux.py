"""How much each band's level changes from one frame to the next."""

from functools import cache

import numpy as np

from voicepath.extraction.analysis import Analysis, check_frames
from voicepath.extraction.family import Family, Feature, check_analysis_rate

N_BANDS = 24
PERCENTILES = (25, 50, 75, 95)
_ORDERS = {"change": "change", "bend": "second difference"}


class Flux(Family):
    """Percentiles of the size of the frame-to-frame change in 24 mel bands, in dB. A steady voice changes little.

    Both the first and the second difference are measured. A band that the recording does not reach is NaN.

    Parameters
    ----------
    frame_length, frame_step : float, default 0.025 and 0.01
        In seconds.
    sample_rate : int or None, default 8000
        The analysis rate in hertz; the bands reach half of it. None is the recording's own.

    Examples
    --------
    >>> rough = vp.datasets.synthesize(jitter=3, shimmer=15).recording
    >>> steady, unsteady = Flux().transform([voice, rough])["flux_band6_change_p50_db"]
    >>> steady < unsteady
    True
    """

    name = "flux"

    def __init__(
        self, *, frame_length: float = 0.025, frame_step: float = 0.01, sample_rate: int | None = 8000
    ) -> None:
        self.frame_length = frame_length
        self.frame_step = frame_step
        self.sample_rate = sample_rate

    def validate(self) -> None:
        check_frames(self.frame_length, self.frame_step)
        check_analysis_rate(self.sample_rate)

    def features(self) -> list[Feature]:
        return _features()

    def measure(self, analysis: Analysis) -> np.ndarray | dict[str, float]:
        spectrogram = analysis.spectrogram(self.sample_rate, self.frame_length, self.frame_step)
        level = spectrogram.bands_db(N_BANDS)
        if len(level) < 3:
            return {}
        values = np.vstack([np.percentile(np.abs(np.diff(level, n, axis=0)), PERCENTILES, axis=0) for n in (1, 2)])
        values[:, analysis.missing_bands(self.name, spectrogram.sample_rate, spectrogram.length, N_BANDS)] = np.nan
        return values.ravel()


@cache
def _features() -> list[Feature]:
    meaning, known = "{}th percentile of the absolute {} in the level of mel band {}", "signals with known truth"
    return [
        Feature(f"band{n}_{order}_p{share}_db", "dB", meaning.format(share, words, n), "voicepath", known)
        for order, words in _ORDERS.items()
        for share in PERCENTILES
        for n in range(1, N_BANDS + 1)
    ]
