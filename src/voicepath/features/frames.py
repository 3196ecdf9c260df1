"""Frame-level output, for plots and for models that read sequences."""

from itertools import pairwise

import numpy as np
import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.inputs import as_recordings
from voicepath.dsp.spectra import cepstral_coefficients, filterbank, log_power, with_deltas
from voicepath.engines.praat import PitchSettings
from voicepath.errors import AudioError, check_choice, check_range
from voicepath.extraction.analysis import Analysis, check_frames, pitch_settings
from voicepath.extraction.family import Feature, SequenceFamily, check_analysis_rate
from voicepath.extraction.limits import DEMANDING
from voicepath.features.cpp import CPP
from voicepath.features.modulation import roughness
from voicepath.features.periodicity import EDGES_HZ, bridged, periodicity_tracks, tracks_along_pitch
from voicepath.files import PathLike

_KINDS = {
    "spectrum": "Power spectrum in dB",
    "filterbank": "Mel band levels in dB",
    "mfcc": "MFCC",
    "f0": "F0 in Hz, NaN where unvoiced",
    "cpp": "Smoothed cepstral peak prominence in dB",
    "roughness": "Local fluctuation of 12 mel bands at three speeds, in dB",
    "harmonics": "Band-wise HNR, harmonic levels and the movement of pitch",
    "voicing": "Band-wise HNR, harmonic levels, CPPS and the movement of pitch",
}
_PERIODIC_PARTS = [*(f"hnr_{low}_{high}_db" for low, high in pairwise(EDGES_HZ)), *(f"h{n}_db" for n in range(1, 5))]
_MELODY = ["voiced", "log2_f0", "relative_pitch", "pitch_slope", "log_pitch_bend"]
_TRACK_NAMES = {
    "f0": ["f0_hz"],
    "cpp": ["cpps_db"],
    "harmonics": [*_PERIODIC_PARTS, *_MELODY],
    "voicing": [*_PERIODIC_PARTS, "cpps_db", *_MELODY],
}
_HARMONICS_STEP_S = 0.02  # its window is over 50 ms long, so a finer step adds nothing
_STEEPEST_OCTAVES = 0.05  # in a frame; a steeper step is the tracker's mistake
_WITH_PITCH = ("f0", "harmonics", "voicing")


class Frames(SequenceFamily):
    """A track of frames, as an array of shape (frames, values) per recording.

    The table has one column, whose cells are these arrays. `track` gives one recording as a table with times. A
    setting that has no effect on the kind of frame is refused.

    Parameters
    ----------
    kind : {"spectrum", "filterbank", "mfcc", "f0", "cpp", "roughness", "harmonics", "voicing"}, default "mfcc"
        F0 is in hertz, and NaN where a frame is unvoiced. The spectrum, the mel filterbank and CPPS are in dB.
        "roughness" is the fluctuation of 12 mel bands at three speeds. "harmonics" is band-wise HNR, harmonic levels
        and the movement of pitch, renewed every 20 ms. "voicing" has those at every frame, and CPPS.
    deltas : bool, default False
        Whether to append first and second deltas.
    n_coefficients : int, optional
        The number of MFCC; 13 by default.
    n_bands : int, optional
        The size of the filterbank, for "filterbank" and "mfcc"; 40 by default.
    frame_length, frame_step : float, default 0.025 and 0.01
        In seconds. Frame i is centred at `frame_length / 2 + i * frame_step`, for every kind.
    sample_rate : int or None, default 16000
        The analysis rate in hertz. None is the recording's own. Pitch and CPPS have rates of their own.
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz for "f0", "harmonics" and "voicing", as in `Acoustic`.

    Examples
    --------
    >>> Frames("mfcc", deltas=True).transform([voice]).loc[0, "frames_mfcc"].shape
    (98, 39)
    >>> round(Frames("f0").track(voice)["f0_hz"].median())
    120
    """

    version = 2
    name = "frames"
    limit = DEMANDING

    def __init__(
        self,
        kind: str = "mfcc",
        *,
        deltas: bool = False,
        n_coefficients: int | None = None,
        n_bands: int | None = None,
        frame_length: float = 0.025,
        frame_step: float = 0.01,
        sample_rate: int | None = 16000,
        pitch_floor: float | None = None,
        pitch_ceiling: float | None = None,
    ) -> None:
        self.kind = kind
        self.deltas = deltas
        self.n_coefficients = n_coefficients
        self.n_bands = n_bands
        self.frame_length = frame_length
        self.frame_step = frame_step
        self.sample_rate = sample_rate
        self.pitch_floor = pitch_floor
        self.pitch_ceiling = pitch_ceiling

    def validate(self) -> None:
        check_choice("kind of frame", self.kind, _KINDS)
        check_frames(self.frame_length, self.frame_step)
        check_analysis_rate(self.sample_rate)
        if self._pitch_settings().floor is not None and self.kind not in _WITH_PITCH:
            raise ValueError(f"The pitch range has no effect on {self.kind!r} frames.")
        if self.n_bands is not None:
            check_range("n_bands", self.n_bands, 1, 256, whole=True)
            if self.kind not in ("filterbank", "mfcc"):
                raise ValueError(f"n_bands has no effect on {self.kind!r} frames.")
        if self.n_coefficients is not None:
            check_range("n_coefficients", self.n_coefficients, 1, self._bands(), whole=True)
            if self.kind != "mfcc":
                raise ValueError(f"n_coefficients has no effect on {self.kind!r} frames.")
        if self.kind in ("cpp", *_WITH_PITCH) and self.sample_rate not in (None, 16000):
            raise ValueError(f"sample_rate has no effect on {self.kind!r} frames, which have rates of their own.")
        if self.sample_rate and self.kind in ("filterbank", "mfcc"):
            filterbank(self.sample_rate, round(self.frame_length * self.sample_rate), self._bands())

    def features(self) -> list[Feature]:
        return [Feature(self.kind, "", f"{_KINDS[self.kind]}, frame by frame", "voicepath")]

    def measure(self, analysis: Analysis) -> np.ndarray:
        spectrogram = analysis.spectrogram(self.sample_rate, self.frame_length, self.frame_step)
        if self.kind == "f0":
            analysis.check_voicing(self._pitch_settings())
            series = analysis.pitch(self._pitch_settings()).at(spectrogram.times)[:, None]
        elif self.kind == "cpp":
            series = _cpps(analysis, spectrogram.times)[:, None]
        elif self.kind == "roughness":
            series = roughness(analysis, spectrogram.sample_rate, spectrogram.times)
        elif self.kind == "harmonics":
            series = _harmonics(analysis, spectrogram.times, analysis.settle(self._pitch_settings()))
        elif self.kind == "voicing":
            series = _voicing(analysis, spectrogram.times, analysis.settle(self._pitch_settings()))
        elif self.kind == "spectrum":
            series = log_power(spectrogram.power)
        else:
            series = spectrogram.bands_db(self._bands())
        if self.kind == "mfcc":
            series = cepstral_coefficients(series, self.n_coefficients or 13)
        return with_deltas(series) if self.deltas else series

    def track(self, recording: Recording | PathLike) -> pd.DataFrame:
        """One recording's frames, as a table.

        Parameters
        ----------
        recording : Recording or path
            The voice.

        Returns
        -------
        DataFrame
            Indexed by time in seconds. A spectrum's columns are its frequencies in hertz.

        Raises
        ------
        AudioError
            If nothing can be measured in the recording.
        """
        self.validate()
        analysis = Analysis(as_recordings([recording])[0])
        values = self.measure(analysis)
        spectrogram = analysis.spectrogram(self.sample_rate, self.frame_length, self.frame_step)
        columns = track_names_of(
            self, values.shape[1], list(spectrogram.frequencies) if self.kind == "spectrum" else None
        )
        return pd.DataFrame(values, index=pd.Index(spectrogram.times, name="time_s"), columns=columns)

    def _pitch_settings(self) -> PitchSettings:
        return pitch_settings(self.pitch_floor, self.pitch_ceiling)

    def _bands(self) -> int:
        return self.n_bands or 40


def track_names_of(frames: Frames, width: int, names: list | None = None) -> list:
    """The name of each of that many columns of frames, such as "mfcc3" or "mfcc3_delta"."""
    numbered = [f"{frames.kind}{n}" for n in range(width // (3 if frames.deltas else 1))]
    names = names or _TRACK_NAMES.get(frames.kind, numbered)
    return [f"{name}{order}" for order in ("", "_delta", "_delta2") for name in names] if frames.deltas else names


def _cpps(analysis: Analysis, times: np.ndarray) -> np.ndarray:
    prominence = CPP().track(analysis)
    return np.interp(times, prominence.times, prominence.cpps)


def _harmonics(analysis: Analysis, times: np.ndarray, settings: PitchSettings) -> np.ndarray:
    """Each frame has the values of the nearest pitch frame. `Periodicity` at the same step shares the work."""
    settings = settings._replace(step=_HARMONICS_STEP_S)
    pitch = analysis.pitch(settings)
    if len(pitch.times) < 2:
        raise AudioError("too short to follow its pitch")
    tracks = analysis.shared(tracks_along_pitch, settings)[:, : len(_PERIODIC_PARTS)]
    return np.column_stack([np.nan_to_num(tracks), *_melody(*pitch)])[pitch.nearest(times)]


def _voicing(analysis: Analysis, times: np.ndarray, settings: PitchSettings) -> np.ndarray:
    f0 = analysis.pitch(settings).at(times)
    tracks = periodicity_tracks(analysis, times, bridged(times, f0), settings.floor)[:, : len(_PERIODIC_PARTS)]
    return np.column_stack([np.nan_to_num(tracks), _cpps(analysis, times), *_melody(times, f0)])


def _melody(times: np.ndarray, f0: np.ndarray) -> list[np.ndarray]:
    octaves = np.log2(bridged(times, f0))
    slope = np.gradient(octaves)
    bend = np.log(np.abs(np.gradient(slope)) + 1e-3)
    slope = np.clip(slope, -_STEEPEST_OCTAVES, _STEEPEST_OCTAVES)
    return [np.isfinite(f0), octaves, octaves - np.median(octaves), slope, bend]
