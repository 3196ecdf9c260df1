"""Features of the variational modes."""

from collections.abc import Iterator

import numpy as np

from voicepath.audio.activity import mean_spectrum
from voicepath.dsp.complexity import entropy
from voicepath.dsp.decomposition import Modes, variational_modes
from voicepath.dsp.spectra import filterbank, frame_starts, log_power, power_spectra
from voicepath.errors import check_range
from voicepath.extraction.analysis import Analysis, check_frames
from voicepath.extraction.family import Family, Feature, SequenceFamily
from voicepath.extraction.limits import DEMANDING

_BLOCK_S = 5.0  # one decomposition of a long recording would be slow, and its modes would mean little
_ENTROPY_FRAME_S = 0.064
_SOURCE = "Dragomiretskiy and Zosso 2014"


class VMD(Family):
    """The centre frequency, energy share and spectral entropy of each variational mode, from low to high.

    Recordings are decomposed in blocks of about 5 s; see `variational_modes`.

    Parameters
    ----------
    n_modes : int, default 5
        From 1 to 16.
    alpha : float, default 2000
        The higher it is, the narrower the modes.
    sample_rate : int, default 8000
        The analysis rate in hertz.

    Examples
    --------
    >>> time = np.arange(4000) / 8000
    >>> two_tones = vp.Recording(np.cos(2 * np.pi * 200 * time) + 0.5 * np.cos(2 * np.pi * 1500 * time), 8000)
    >>> row = VMD(2).transform([two_tones]).iloc[0]
    >>> row.filter(like="frequency_hz").round(-1).tolist(), row.filter(like="energy_pct").round().tolist()
    ([200.0, 1500.0], [80.0, 20.0])
    """

    name = "vmd"

    def __init__(self, n_modes: int = 5, *, alpha: float = 2000.0, sample_rate: int = 8000) -> None:
        self.n_modes = n_modes
        self.alpha = alpha
        self.sample_rate = sample_rate

    def validate(self) -> None:
        check_range("n_modes", self.n_modes, 1, 16, whole=True)
        check_range("alpha", self.alpha, 1, 1e6)
        check_range("sample_rate", self.sample_rate, 8000, 50000, "Hz", whole=True)

    def features(self) -> list[Feature]:
        return [
            feature
            for n in range(1, self.n_modes + 1)
            for feature in (
                Feature(f"mode{n}_frequency_hz", "Hz", f"Centre frequency of mode {n}", _SOURCE, "vmdpy"),
                Feature(f"mode{n}_energy_pct", "%", f"Share of the modes' energy in mode {n}", _SOURCE, "vmdpy"),
                Feature(f"mode{n}_entropy", "", f"Spectral entropy of mode {n}, 0 to 1", _SOURCE, "known signals"),
            )
        ]

    def decompose(self, analysis: Analysis) -> Iterator[Modes]:
        """Decompose a recording, one block of about 5 s at a time.

        Parameters
        ----------
        analysis : Analysis
            The recording.

        Yields
        ------
        modes : ndarray of shape (n_modes, samples)
            At the analysis rate, scaled so that the whole recording has unit variance.
        frequencies : ndarray of shape (n_modes,)
            Their centre frequencies in hertz, from low to high.
        """
        samples, rate = analysis.at_rate(self.sample_rate)
        scale = samples.std()  # the tolerance is absolute, so the level would otherwise decide when to stop
        for block in np.array_split(samples, max(round(analysis.duration / _BLOCK_S), 1)):
            yield variational_modes(block / scale, rate, n_modes=self.n_modes, alpha=self.alpha, tol=1e-4)

    def measure(self, analysis: Analysis) -> np.ndarray:
        energy, moment = np.zeros(self.n_modes), np.zeros(self.n_modes)
        spectra = np.zeros((1, 1))
        for modes, frequencies in self.decompose(analysis):
            block_energy = np.square(modes).sum(axis=1)
            energy += block_energy
            moment += block_energy * frequencies
            spectra = spectra + [mean_spectrum(mode, round(_ENTROPY_FRAME_S * self.sample_rate)) for mode in modes]
        return np.column_stack(
            [moment / energy, 100 * energy / energy.sum(), np.apply_along_axis(entropy, 1, spectra)]
        ).ravel()


class ModeSpectrograms(SequenceFamily):
    """Mel spectrograms of the modes in dB, in shape (frames, bands, modes), for models that take images.

    Parameters
    ----------
    n_modes : int, default 3
        The number of variational modes, from 1 to 16.
    n_bands : int, default 64
        The size of the mel filterbank.
    frame_length, frame_step : float, default 0.032 and 0.01
        In seconds.
    sample_rate : int, default 8000
        The analysis rate in hertz.

    Examples
    --------
    >>> ModeSpectrograms().transform([voice]).loc[0, "modes_mel_db"].shape
    (97, 64, 3)
    """

    name = "modes"
    limit = DEMANDING

    def __init__(
        self,
        n_modes: int = 3,
        *,
        n_bands: int = 64,
        frame_length: float = 0.032,
        frame_step: float = 0.01,
        sample_rate: int = 8000,
    ) -> None:
        self.n_modes = n_modes
        self.n_bands = n_bands
        self.frame_length = frame_length
        self.frame_step = frame_step
        self.sample_rate = sample_rate

    def validate(self) -> None:
        VMD(self.n_modes, sample_rate=self.sample_rate).validate()
        check_frames(self.frame_length, self.frame_step)
        filterbank(self.sample_rate, round(self.frame_length * self.sample_rate), self.n_bands)

    def features(self) -> list[Feature]:
        return [Feature("mel_db", "dB", "Mel spectrograms of the variational modes", _SOURCE, "known signals")]

    def measure(self, analysis: Analysis) -> np.ndarray:
        length, step = round(self.frame_length * self.sample_rate), round(self.frame_step * self.sample_rate)
        bank = filterbank(self.sample_rate, length, self.n_bands)
        blocks = []
        for modes, _ in VMD(self.n_modes, sample_rate=self.sample_rate).decompose(analysis):
            starts = frame_starts(modes.shape[1], length, step)
            blocks.append(np.stack([power_spectra(mode, starts, length) @ bank for mode in modes], axis=-1))
        return log_power(np.concatenate(blocks))
