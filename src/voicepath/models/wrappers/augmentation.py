"""Data augmentation."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings, with_recordings
from voicepath.datasets.splits import hashed
from voicepath.errors import check_range
from voicepath.extraction.loop import Request, extract_together
from voicepath.features.extractor import FeatureExtractor, request_of
from voicepath.models.fitting import TrainingSet
from voicepath.models.ordering import audio_digests
from voicepath.models.walking import walk
from voicepath.models.wrappers.base import Description, Wrapper
from voicepath.preprocessing import AddNoise, Gain, Step, TimeShift
from voicepath.screening.chain.rooms import Chain
from voicepath.wording import listed

_FEWEST_COPIED = 200
_IN_WORDS = {
    "AddPauses": "pauses",
    "Room": "a room",
    "ColouredNoise": "coloured noise",
    "Microphone": "another microphone",
    "Codec": "a lossy codec",
    "TimeShift": "a delay",
    "Gain": "a gain",
    "AddNoise": "white noise",
}


class Augmented(Wrapper):
    """Data augmentation: train on each recording and on randomly changed copies of it. What is scored is not changed.

    Parameters
    ----------
    estimator : estimator
        A classifier or a regressor of recordings.
    steps : list of Step, optional
        The changes that each copy goes through. The default is a time shift, a gain and added noise.
    copies : int, default 2
        The number of copies of each recording, from 1 to 100. They keep its speaker.
    weight : float, default 1
        How much a copy counts beside its original, from 0.01 to 1, in a Pipeline whose classifier takes weights.
    share : float, default 1
        The share of the recordings that are copied, from 0.05 to 1; but 200 at the least, or all if there are fewer.
        Their copies stand for those that are not made, and so count for more, up to as much as an original.
    random_state : int, default 0
        The seed of the changes.

    Attributes
    ----------
    estimator_ : estimator
        The copy of `estimator` that was fitted on the recordings and their copies.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> pipeline = make_pipeline(vp.features.CPP(), vp.models.make_classifier("knn"))
    >>> model = vp.models.Augmented(pipeline, copies=2).fit(data[:6], data["label"][:6])
    >>> model.estimator_[-1].estimator_.n_samples_fit_
    18
    """

    version = 3

    def __init__(
        self,
        estimator: Any,
        steps: Sequence[Step] | None = None,
        *,
        copies: int = 2,
        weight: float = 1.0,
        share: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.steps = steps
        self.copies = copies
        self.weight = weight
        self.share = share
        self.random_state = random_state

    def fit_parts(self, training: TrainingSet) -> None:
        check_range("weight", self.weight, 0.01, 1)
        X, n_originals = training.X, len(training.y)
        copied, copies = self._copied_rows(X), self.make_copies(X)
        self._measure_ahead(copies)
        rows = np.r_[np.arange(n_originals), np.tile(copied, self.copies)]
        weight = self.weight * (n_originals / len(copied))
        weights = np.where(np.arange(len(rows)) < n_originals, 1, weight) if weight < 1 else None
        super().fit_parts(training.take(rows, pd.concat([with_recordings(X, as_recordings(X)), copies]), weights))

    def description(self) -> Description:
        names = list(dict.fromkeys(type(step).__name__ for step in self._steps()))
        changes = listed(_IN_WORDS.get(name, name) for name in names)
        sentence = (
            f"The augmented copies simulated {changes}, drawn alike for every recording and kept in their speaker's "
            "fold."
        )
        return Description("data augmentation", sentence, {"augment": names})

    def make_copies(self, X: AudioInput) -> pd.DataFrame:
        """The copies that training adds. Their draws depend on the audio and the seed, and never on the class.

        Parameters
        ----------
        X : DataFrame, or list of paths or Recordings
            The recordings.

        Returns
        -------
        DataFrame
            The rows of `X` that are copied, `copies` times over, with lazy Recordings in its `path` column.
        """
        check_range("copies", self.copies, 1, 100, whole=True)
        originals = with_recordings(X, as_recordings(X)).iloc[self._copied_rows(X)]
        versions = []
        for copy in range(self.copies):
            changed = originals
            for position, step in enumerate(map(clone, self._steps())):
                if "random_state" in step.get_params():
                    seed = np.random.SeedSequence([self.random_state or 0, step.random_state, copy, position])
                    step.set_params(random_state=int(seed.generate_state(1)[0]))
                changed = step.transform(changed)
            versions.append(changed)
        return pd.concat(versions)

    def _steps(self) -> Sequence[Step]:
        return self.steps or (TimeShift(), Gain(), AddNoise())

    def _copied_rows(self, X: AudioInput) -> np.ndarray:
        """They are sampled by a hash of their audio, so the folds of a study copy nearly the same ones."""
        check_range("share", self.share, 0.05, 1)
        manifest = as_manifest(X)
        count = max(round(self.share * len(manifest)), _FEWEST_COPIED)
        if count >= len(manifest):
            return np.arange(len(manifest))
        hashes = hashed(f"{self.random_state} {audio}" for audio in audio_digests(manifest))
        return np.sort(np.argsort(hashes, kind="stable")[:count])

    def _measure_ahead(self, copies: pd.DataFrame) -> None:
        """A `VoiceModel` asks for the rooms of the copies too, and the copies are slow to make twice."""
        with suppress(AttributeError):  # a part that must be fitted before it can say what it measures
            routes = [route for route in walk(self.estimator, copies) if isinstance(route.part, FeatureExtractor)]
            if routes:
                requests = [Request([Chain()], copies), *(request_of(route.part, route.X) for route in routes)]
                extract_together(requests, n_jobs=routes[0].part.n_jobs, memory=routes[0].part.memory)
