"""The same audio under another name, gain, rate or format."""

import numpy as np
from scipy import fft, sparse
from sklearn.neighbors import NearestNeighbors

from voicepath.audio.activity import loud_level, mean_spectrum
from voicepath.audio.audibility import FRAME_S
from voicepath.audio.inputs import AudioInput
from voicepath.audio.signals import decibels, frame_levels
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Feature, SequenceFamily

SAME_WAVEFORM = 0.85  # even compressed and trimmed copies correlate more than this, and different real vowels far less
SAME_DETAIL = 0.3  # for a long excerpt; a short one matches better by chance
_RATE_HZ, _EXCERPT_S = 4000, 6
_SHORTLIST = 4
_BAND_HZ = (100, 1750)  # every codec keeps this
_SPECTRUM_LENGTH = 256
_SPECTRUM_BINS = slice(*(edge * _SPECTRUM_LENGTH // _RATE_HZ for edge in _BAND_HZ))


class Excerpt(SequenceFamily):
    """The first seconds of sound at 4 kHz, with unit energy."""

    name = "excerpt"
    audible = True

    def features(self) -> list[Feature]:
        return [Feature("waveform")]

    def measure(self, analysis: Analysis) -> np.ndarray:
        samples = analysis.at_rate(_RATE_HZ)[0]
        levels = frame_levels(samples, _RATE_HZ, FRAME_S)
        loud = np.flatnonzero(levels > loud_level(levels) - 30) * round(FRAME_S * _RATE_HZ)
        excerpt = samples[loud[0] : max(loud[-1], loud[0] + 2 * _SPECTRUM_LENGTH)][: _EXCERPT_S * _RATE_HZ]
        return excerpt / np.linalg.norm(excerpt)


def find_duplicates(X: AudioInput) -> list[tuple[int, int]]:
    """Find the same audio under another name, gain, rate or format.

    Mean spectra give each recording a few nearest neighbours, and only those waveforms are compared, over their first
    6 s of sound. Spectra alone would confuse different people's vowels.

    Parameters
    ----------
    X : DataFrame, or list of paths or Recordings
        The recordings. Those that are unreadable or silent are passed over.

    Returns
    -------
    list of (int, int)
        Pairs of row positions that hold the same audio, in order.

    Examples
    --------
    >>> quieter = vp.Recording(0.5 * voice.samples, voice.sample_rate)
    >>> vp.evaluation.find_duplicates(["voice.wav", data["path"][0], quieter])
    [(0, 2)]
    """
    excerpts = Excerpt().extract(X).table.iloc[:, 0].tolist()
    rows = [row for row, excerpt in enumerate(excerpts) if isinstance(excerpt, np.ndarray)]
    if len(rows) < 2:
        return []
    spectra = np.array([decibels(mean_spectrum(excerpts[row], _SPECTRUM_LENGTH)[_SPECTRUM_BINS]) for row in rows])
    spectra = np.maximum(spectra - spectra.max(axis=1, keepdims=True), -40)
    nearest = (
        NearestNeighbors(n_neighbors=min(_SHORTLIST, len(rows) - 1)).fit(spectra).kneighbors(return_distance=False)
    )
    pairs = {(rows[min(i, j)], rows[max(i, j)]) for i, near in enumerate(nearest) for j in near}
    return sorted(pair for pair in pairs if _same_audio(excerpts[pair[0]], excerpts[pair[1]]))


def merge_speakers(speakers: np.ndarray, duplicates: list[tuple[int, int]]) -> np.ndarray:
    """A group for each row: its speaker, or the first of the speakers who are linked to them by duplicates."""
    names, index = np.unique(speakers, return_inverse=True)
    first, second = index[np.array(duplicates, int).reshape(-1, 2)].T
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(len(names), len(names)))
    component = sparse.csgraph.connected_components(links, directed=False)[1]
    return names[np.unique(component, return_index=True)[1]][component][index]


def _same_audio(first: np.ndarray, second: np.ndarray) -> bool:
    if _peak_correlation(first, second) < SAME_WAVEFORM:
        return False
    # Two very steady voices of one pitch have the same waveform. Only copies share the noise between the harmonics too.
    needed = np.clip(22 / np.sqrt(min(len(first), len(second))), SAME_DETAIL, 0.8)
    return _peak_correlation(_whitened(first), _whitened(second)) >= needed


def _whitened(excerpt: np.ndarray) -> np.ndarray:
    spectrum = fft.rfft(excerpt * np.hanning(len(excerpt)))
    frequency = fft.rfftfreq(len(excerpt), 1 / _RATE_HZ)
    flat = fft.irfft(np.exp(1j * np.angle(spectrum)) * ((frequency > _BAND_HZ[0]) & (frequency < _BAND_HZ[1])))
    return flat / np.linalg.norm(flat)


def _peak_correlation(first: np.ndarray, second: np.ndarray) -> float:
    size = fft.next_fast_len(len(first) + len(second), real=True)
    product = fft.rfft(first, size) * fft.rfft(second, size).conj()
    return float(3 * np.abs(fft.irfft(product, 3 * size)).max())  # interpolated: a codec's delay is no whole sample
