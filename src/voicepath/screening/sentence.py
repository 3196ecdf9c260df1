"""Whether a recording says the one sentence that all the training recordings say.

The sentence is a chain of sounds, each a mean over many speakers. A reading is warped onto the chain, and its mismatch
is how unlikely each frame is to be the sound that it lands on.
"""

from typing import Self

import numpy as np
from scipy import ndimage, sparse
from sklearn.base import BaseEstimator

from voicepath.audio.audibility import periodicity
from voicepath.audio.signals import decibels
from voicepath.dsp.alignment import warping_path
from voicepath.dsp.spectra import cepstral_coefficients, filterbank
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Feature, SequenceFamily
from voicepath.screening.chain.background import RATE_HZ, Envelopes, background_levels, total_level

_FRAME_S, _STEP_S = 0.032, 0.02
_N_BANDS, _N_COEFFICIENTS = 22, 13
_NARROWEST_RANGE_DB, _WIDEST_RANGE_DB, _ABOVE_BACKGROUND_DB = 10, 32, 7
_FADING_FRAMES, _LONG_PAUSE_FRAMES = 4, 25
_PLACE, _VOICING = -2, -1  # the columns that follow the cepstra

_CONTEXT = (-2, 0, 2)  # in frames
_FRAMES_PER_SOUND, _MOST_SOUNDS = 0.8, 300
_FEWEST_READINGS, _MOST_READINGS = 30, 200
_N_ROUNDS = 4
_SHRINKAGE = 0.03
_TEMPER = 0.35  # neighbouring coefficients and frames are far from independent evidence
_HIGHEST_COST, _WARP_COST = 5.0, 0.5

# Mismatches: one's own sentence is near 2, and another near 4.
_HIGHEST_FIXED, _USUAL_LIMIT, _MARGIN = 3.2, 3.38, 0.45
_ENOUGH_READINGS, _ALLOWANCE_FOR_FEW = 100, 0.5
_WHISPERED, _VOICED, _ALLOWANCE_FOR_WHISPER = 0.35, 0.6, 0.5


class Sounds(SequenceFamily):
    """The coarse spectrum of each frame that is not a pause; then its place, and how periodic the voice is."""

    name = "sounds"

    def features(self) -> list[Feature]:
        return [Feature("cepstra")]

    def measure(self, analysis: Analysis) -> np.ndarray:
        spectrogram = analysis.spectrogram(RATE_HZ, _FRAME_S, _STEP_S)
        bands = (spectrogram.power @ filterbank(RATE_HZ, spectrogram.length, _N_BANDS))[:, 1:]
        energy = bands[:, 1:].sum(axis=1)
        loudest = np.argsort(-energy)
        samples = analysis.at_rate(RATE_HZ)[0]
        excerpts = [samples[start : start + 2 * spectrogram.length] for start in spectrogram.starts[loudest[:15]]]
        voicing = np.quantile([periodicity(excerpt, RATE_HZ) for excerpt in excerpts], 0.75)
        depth = decibels(energy[loudest[:5]].min()) - decibels(energy)
        near_voice = ndimage.binary_dilation(depth < _clear_range(samples), iterations=_FADING_FRAMES)
        places = np.flatnonzero(near_voice & (depth < _WIDEST_RANGE_DB))
        bands = bands[places]
        floor = 3e-4 * bands.mean(axis=0) + 1e-4 * bands.mean()  # so that a quiet room and a noisy one look alike
        cepstra = cepstral_coefficients(decibels(bands + floor), _N_COEFFICIENTS)
        return np.column_stack([cepstra, places, np.full(len(places), voicing)])


class Sentence(BaseEstimator):
    """The sentence of the training recordings. `limit_` is infinite if they are few, long, or differ in their words."""

    def fit(self, readings: np.ndarray) -> Self:
        """Learn from one reading by each speaker, as `Sounds` gives them."""
        usable = [reading for reading in readings if _is_usable(reading)]
        usable.sort(key=lambda reading: float(reading[0, 1]))  # an order that owes nothing to the manifest's
        usable = usable[:_MOST_READINGS]
        self.limit_ = np.inf
        if len(usable) < _FEWEST_READINGS:
            return self
        n_sounds = round(np.median(list(map(len, usable))) / _FRAMES_PER_SOUND)
        if n_sounds > _MOST_SOUNDS:  # a passage, in which people skip, repeat and reorder
            return self
        frames = [_stretched(reading, n_sounds) for reading in usable]
        paths = [np.tile(np.arange(n_sounds)[:, None], 2)] * len(frames)
        held_out = np.empty(len(frames))
        for _ in range(_N_ROUNDS):  # each half is aligned by the other, so that no reading vouches for itself
            for half in (0, 1):
                weights = _discriminant(frames[1 - half :: 2], paths[1 - half :: 2])
                for number in range(half, len(frames), 2):
                    paths[number], held_out[number] = _align(frames[number], weights)
        if np.median(held_out) < _HIGHEST_FIXED:
            self.weights_ = _discriminant(frames, paths)
            allowance = np.interp(len(frames), [_FEWEST_READINGS, _ENOUGH_READINGS], [_ALLOWANCE_FOR_FEW, 0])
            self.limit_ = float(max(_USUAL_LIMIT, np.quantile(held_out, 0.95) + _MARGIN) + allowance)
        return self

    def mismatch(self, reading: np.ndarray) -> float:
        """How badly a reading fits; 0 if that cannot be judged.

        The sentence may be said twice, with a pause. A whisper fits any sentence badly, and is allowed for.
        """
        if not _is_usable(reading):
            return 0.0
        found = self._mismatch(reading)
        gaps = np.diff(reading[:, _PLACE])
        takes = np.split(reading, [gaps.argmax() + 1])
        if gaps.max() >= _LONG_PAUSE_FRAMES and all(map(_is_usable, takes)):
            found = min(found, max(map(self._mismatch, takes)))
        return found - float(np.interp(reading[0, _VOICING], [_WHISPERED, _VOICED], [_ALLOWANCE_FOR_WHISPER, 0]))

    def _mismatch(self, reading: np.ndarray) -> float:
        return _align(_stretched(reading, self.weights_.shape[1]), self.weights_)[1]


def _clear_range(samples: np.ndarray) -> float:
    """How far below the loudest frames, in dB, the voice still stands clear of the noise that fills its pauses."""
    envelopes = Envelopes.of(samples)
    if envelopes.silent.any():
        return _WIDEST_RANGE_DB
    snr = envelopes.voice_db - total_level(background_levels(envelopes))
    return float(np.clip(snr - _ABOVE_BACKGROUND_DB, _NARROWEST_RANGE_DB, _WIDEST_RANGE_DB))


def _is_usable(reading: object) -> bool:
    return isinstance(reading, np.ndarray) and len(reading) >= 5


def _stretched(reading: np.ndarray, n_frames: int) -> np.ndarray:
    """That many frames, evenly spaced, each beside its neighbours. Standardising takes out the microphone."""
    cepstra = reading[:, :_PLACE].astype(float)
    cepstra = (cepstra - cepstra.mean(axis=0)) / (cepstra.std(axis=0) + 1e-6)
    centres = np.linspace(0, len(cepstra) - 1, n_frames).round().astype(int)
    return cepstra[np.clip(centres[:, None] + _CONTEXT, 0, len(cepstra) - 1)].reshape(n_frames, -1).astype(np.float32)


def _discriminant(frames: list[np.ndarray], paths: list[np.ndarray]) -> np.ndarray:
    """The linear discriminant of the sounds, in shape (coefficients and 1, sounds)."""
    values = np.vstack([own[path[:, 0]] for own, path in zip(frames, paths, strict=True)])
    sounds = np.concatenate([path[:, 1] for path in paths])
    counts = np.bincount(sounds)[:, None]
    membership = sparse.csc_array((np.ones(len(sounds), np.float32), sounds, np.arange(len(sounds) + 1)))
    means = membership @ values / counts
    scatter = values.T @ values - means.T @ (counts * means)
    covariance = scatter / (len(values) - 1) + _SHRINKAGE * np.eye(values.shape[1])
    slopes = np.linalg.solve(covariance, means.T)
    return _TEMPER * np.vstack([slopes, -0.5 * np.sum(means.T * slopes, axis=0)])


def _align(frames: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The path through frames and sounds, and its cost for each sound."""
    weights = weights.astype(np.float32)
    logs = frames @ weights[:-1] + weights[-1]
    logs -= logs.max(axis=1, keepdims=True)
    costs = np.minimum(np.log(np.exp(logs).sum(axis=1, keepdims=True)) - logs, _HIGHEST_COST)
    path = warping_path(costs, _WARP_COST)
    return path, float(costs[path[:, 0], path[:, 1]].sum() / len(costs))
