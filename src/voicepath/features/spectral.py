"""The shape of the spectrum."""

from functools import cache

import librosa
import numpy as np

from voicepath.audio.signals import blocks, decibels
from voicepath.dsp.spectra import frame_starts, loud_frames, power_spectra
from voicepath.dsp.summaries import WORDS, summarize
from voicepath.extraction.analysis import Analysis, Spectrogram, check_frames
from voicepath.extraction.family import Family, Feature, check_analysis_rate

BANDS_HZ = ((0, 500), (500, 1000), (1000, 2000), (2000, 3000), (3000, 4000), (4000, 6000), (6000, 8000))
# Flatness and slope weigh every bin alike, so an empty band would swamp them. Every recording holds this one.
COMMON_BAND_HZ = (100, 3400)
ROLL_OFF = 0.85
_RANGE_DB = 40
_CHROMA_FRAME_S, _CHROMA_BAND_HZ = 0.128, (65, 3400)
_NOTES = ("c", "c_sharp", "d", "d_sharp", "e", "f", "f_sharp", "g", "g_sharp", "a", "a_sharp", "b")
_SHAPES = {  # name: the suffix of its unit, the unit, the meaning
    "centroid": ("_hz", "Hz", "the power spectrum's centre of gravity"),
    "spread": ("_hz", "Hz", "the power spectrum's SD about its centroid"),
    "skewness": ("", "", "the power spectrum's skewness"),
    "rolloff": ("_hz", "Hz", "the frequency below which 85% of the power lies"),
    "flatness": ("", "", "the geometric over the arithmetic mean of power, 100-3,400 Hz"),
    "slope": ("_db_per_khz", "dB/kHz", "the slope of the log spectrum, 100-3,400 Hz"),
    "flux": ("", "", "the distance between consecutive unit-length magnitude spectra"),
    "zero_crossings": ("_per_s", "1/s", "the rate of zero crossings"),
}
_LOW_HIGH_RATIO = Feature(
    "low_high_ratio_db", "dB", "Power below 4 kHz over power in 4-8 kHz", "usual definition", "signals with known truth"
)


class Spectral(Family):
    """Spectral moments, tilt, band levels, zero crossings and chroma.

    Means and SDs are over the frames within 40 dB of the loud ones; band levels and chroma are of the whole recording.
    A measure of a band that the recording does not contain is NaN.

    Parameters
    ----------
    frame_length, frame_step : float, default 0.025 and 0.01
        In seconds.
    sample_rate : int or None, default 16000
        The analysis rate in hertz. None is the recording's own.
    low_high_ratio : bool, default True
        Whether to give the ratio of the power below 4 kHz to that in 4-8 kHz.

    Examples
    --------
    >>> tone = vp.Recording(np.sin(2 * np.pi * 440 * np.arange(16000) / 16000), 16000)
    >>> row = Spectral().extract([tone]).table.iloc[0]
    >>> round(row["spectral_centroid_mean_hz"]), row.filter(like="chroma").idxmax()
    (440, 'spectral_chroma_a_pct')
    """

    version = 2
    name = "spectral"

    def __init__(
        self,
        *,
        frame_length: float = 0.025,
        frame_step: float = 0.01,
        sample_rate: int | None = 16000,
        low_high_ratio: bool = True,
    ) -> None:
        self.frame_length = frame_length
        self.frame_step = frame_step
        self.sample_rate = sample_rate
        self.low_high_ratio = low_high_ratio

    def validate(self) -> None:
        check_frames(self.frame_length, self.frame_step)
        check_analysis_rate(self.sample_rate)

    def features(self) -> list[Feature]:
        return [*_features(), _LOW_HIGH_RATIO] if self.low_high_ratio else _features()

    def measure(self, analysis: Analysis) -> dict[str, float]:
        spectrogram = analysis.spectrogram(self.sample_rate, self.frame_length, self.frame_step)
        samples, rate = analysis.at_rate(self.sample_rate)
        loud = np.flatnonzero(loud_frames(spectrogram.power, _RANGE_DB))
        parts = [_shapes(spectrogram, samples, loud[block]) for block in blocks(len(loud), 1024)]
        values = {
            f"{name}_{statistic}{suffix}": summarize(np.concatenate([part[name] for part in parts]), statistic)
            for name, (suffix, *_) in _SHAPES.items()
            for statistic in ("mean", "sd")
        }
        chroma = dict(zip((f"chroma_{note}_pct" for note in _NOTES), 100 * _chroma(samples, rate), strict=True))
        return values | chroma | _long_term(analysis, spectrogram, self.low_high_ratio)


def _shapes(spectrogram: Spectrogram, samples: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    frequency, power = spectrogram.frequencies, spectrogram.power[rows].astype(float)
    share = power / power.sum(axis=1, keepdims=True)
    centroid, second, third = (share @ frequency**order for order in (1, 2, 3))
    spread = np.sqrt(second - centroid**2)
    before = spectrogram.power[np.maximum(rows - 1, 0)].astype(float) + 1e-300
    flux = np.linalg.norm(np.sqrt(share) - np.sqrt(before / before.sum(axis=1, keepdims=True)), axis=1)
    common = (frequency >= COMMON_BAND_HZ[0]) & (frequency <= COMMON_BAND_HZ[1])
    level = decibels(power[:, common])
    khz = (frequency[common] - frequency[common].mean()) / 1000
    starts = spectrogram.starts[rows] - spectrogram.starts[rows[0]]
    signs = samples[spectrogram.starts[rows[0]] : spectrogram.starts[rows[-1]] + spectrogram.length] > 0
    crossings = np.cumsum(np.diff(signs, prepend=signs[0]))
    count = crossings[starts + spectrogram.length - 1] - crossings[starts]
    return {
        "centroid": centroid,
        "spread": spread,
        "skewness": (third - 3 * centroid * spread**2 - centroid**3) / spread**3,
        "rolloff": frequency[(np.cumsum(share, axis=1) >= ROLL_OFF).argmax(axis=1)],
        "flatness": 10 ** ((level.mean(axis=1) - decibels(power[:, common].mean(axis=1))) / 10),
        "slope": level @ khz / (khz @ khz),
        "flux": np.where(rows > 0, flux, np.nan),
        "zero_crossings": count * spectrogram.sample_rate / (spectrogram.length - 1),
    }


def _long_term(analysis: Analysis, spectrogram: Spectrogram, low_high_ratio: bool) -> dict[str, float]:
    frequency, spectrum = spectrogram.frequencies, spectrogram.power.mean(axis=0, dtype=float)

    def band(low: float, high: float) -> np.ndarray:
        if high > spectrogram.sample_rate / 2 or not analysis.reaches(high):
            analysis.note("lacks the band that some spectral features measure")
            return np.array([np.nan])
        return spectrum[(frequency >= low) & (frequency < high)]

    ratios = {f"band_{low}_{high}_db": band(low, high).sum() / spectrum.sum() for low, high in BANDS_HZ}
    ratios["alpha_ratio_db"] = band(1000, 5000).sum() / band(50, 1000).sum()
    ratios["hammarberg_db"] = band(0, 2000).max() / band(2000, 5000).max()
    if low_high_ratio:
        ratios[_LOW_HIGH_RATIO.name] = band(0, 4000).sum() / band(4000, 8000).sum()
    return {name: float(decibels(ratio)) for name, ratio in ratios.items()}


def _chroma(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """The share of power in each pitch class. It needs longer frames than the rest, to resolve semitones."""
    length = min(round(_CHROMA_FRAME_S * sample_rate), len(samples))
    starts, size = frame_starts(len(samples), length, length // 2), 2 * length
    spectrum = sum(
        power_spectra(samples, starts[block], length, size).sum(axis=0) for block in blocks(len(starts), 256)
    )
    frequency = np.fft.rfftfreq(size, 1 / sample_rate)
    used = (frequency >= _CHROMA_BAND_HZ[0]) & (frequency <= _CHROMA_BAND_HZ[1])
    nearest_note = librosa.filters.chroma(sr=sample_rate, n_fft=size, dtype=float).argmax(axis=0)
    power = np.bincount(nearest_note[used], np.asarray(spectrum)[used], 12)
    return power / power.sum()


@cache
def _features() -> list[Feature]:
    known = "signals with known truth"
    features = [
        Feature(f"{name}_{statistic}{suffix}", unit, f"{WORDS[statistic]} of {meaning}", "usual definition", known)
        for name, (suffix, unit, meaning) in _SHAPES.items()
        for statistic in ("mean", "sd")
    ]
    features += [
        Feature("alpha_ratio_db", "dB", "Power in 1-5 kHz over power in 50-1,000 Hz", "usual definition", known),
        Feature(
            "hammarberg_db", "dB", "Highest peak below 2 kHz over that in 2-5 kHz", "Hammarberg et al. 1980", known
        ),
    ]
    for low, high in BANDS_HZ:
        meaning = f"Share of the long-term spectrum in {low}-{high} Hz"
        features.append(Feature(f"band_{low}_{high}_db", "dB", meaning, "usual definition", known))
    for note in _NOTES:
        meaning = f"Share of power in the pitch class {note.replace('_sharp', '#').upper()}"
        features.append(Feature(f"chroma_{note}_pct", "%", meaning, "usual definition", known))
    return features
