"""Wrappers that make more rows from each recording: windows, and augmented copies."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings, describe_rows, with_recordings
from voicepath.datasets.speakers import optional_speakers
from voicepath.errors import check_range
from voicepath.extraction.loop import Request, extract_together
from voicepath.extraction.measurements import join_reasons
from voicepath.features.extractor import FeatureExtractor, request_of
from voicepath.features.quality import Quality
from voicepath.models.base import classes_of, take
from voicepath.models.fitting import reweighted
from voicepath.models.measuring import Route
from voicepath.models.ordering import audio_digests
from voicepath.models.outputs import mean_outputs, output_columns
from voicepath.models.scoring import score
from voicepath.models.wrappers.base import Wrapper
from voicepath.preprocessing import AddNoise, Gain, Step, TimeShift
from voicepath.screening.chain.rooms import Chain
from voicepath.screening.distribution import OutOfDistributionCheck

_FEWEST_COPIED = 200


class Windowed(Wrapper):
    """Train on windows of each recording, and average their probabilities or ratings.

    Parameters
    ----------
    estimator : estimator
        A classifier or a regressor of recordings.
    length : float, default 0.96
        The length of a window in seconds, from 0.2 to 600. A shorter recording is one window.
    overlap : float, default 0.5
        The share of a window that the next one covers too, from 0 to 0.95.

    Attributes
    ----------
    estimator_ : estimator
        The copy that was fitted on the windows.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> pipeline = make_pipeline(vp.features.CPP(), vp.models.make_classifier())
    >>> model = vp.models.Windowed(pipeline, length=0.5).fit(data[:10], data["label"][:10])
    >>> model.predict_windows(["voice.wav"])[["start", "end"]].to_numpy().tolist()
    [[0.0, 0.5], [0.25, 0.75], [0.5, 1.0]]
    """

    version = 2

    def __init__(self, estimator: Any, length: float = 0.96, *, overlap: float = 0.5) -> None:
        self.estimator = estimator
        self.length = length
        self.overlap = overlap

    def fit(self, X: AudioInput, y: Any, groups: Any = None) -> Self:
        windows, rows, _ = self._windows(X)
        self.familiarity_: OutOfDistributionCheck | None = OutOfDistributionCheck().fit(windows)
        return self._fit_inner(windows, np.asarray(y)[rows], take(optional_speakers(X, groups), rows))

    def routes(self, X: AudioInput) -> Iterator[Route]:
        """What this wrapper asks of the model inside it.

        Parameters
        ----------
        X : DataFrame, or list of paths or Recordings
            The recordings.

        Yields
        ------
        Route
            The fitted model, the windows, and the place in `X` of each window's recording.
        """
        windows, rows, _ = self._windows(X)
        yield Route(self.estimator_, windows, rows)

    def _outputs(self, X: AudioInput) -> np.ndarray:
        windows, rows, _ = self._windows(X)
        return mean_outputs(super()._outputs(windows), rows, len(as_manifest(X)))

    def predict_windows(self, X: AudioInput, *, decline: bool = True) -> pd.DataFrame:
        """The probabilities or the rating of each window.

        Parameters
        ----------
        X : DataFrame, or list of paths or Recordings
            The recordings.
        decline : bool, default True
            Whether to give no probability for a window of another task, or one that is not a voice.

        Returns
        -------
        DataFrame
            Each window's `path`, `start` and `end`, a `p_<class>` for each class or the `predicted` rating, and
            `problem`, under its recording's index. Times are in seconds from the start of the recording or span. NaN
            for a window that has no score.
        """
        windows, _, spans = self._windows(X)
        table = describe_rows(windows)[["path"]].assign(start=spans[:, 0], end=spans[:, 1])
        outputs, _, problems, reasons = score(self.estimator_, windows, classes_of(self))
        if self.familiarity_ is not None:
            reasons = self.familiarity_.reasons(windows)
        if decline:
            outputs[reasons != ""] = np.nan
        table = table.assign(**output_columns(outputs, classes_of(self))).drop(columns=["low", "high"], errors="ignore")
        return table.assign(problem=list(map(join_reasons, zip(reasons, problems, strict=True))))

    def _windows(self, X: AudioInput) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        check_range("length", self.length, 0.2, 600, "s")
        check_range("overlap", self.overlap, 0, 0.95)
        durations = Quality().extract(X).table["quality_duration_s"]
        rows, spans, windows = [], [], []
        for row, (recording, duration) in enumerate(zip(as_recordings(X), durations, strict=True)):
            several = duration > self.length
            hop = self.length * (1 - self.overlap)
            starts = np.arange(0, duration - self.length + 1e-9, hop) if several else [0]
            for start in starts:
                rows.append(row)
                spans.append((round(float(start), 6), round(float(start) + self.length, 6) if several else duration))
                windows.append(recording.span(*spans[-1]) if several else recording)
        return with_recordings(as_manifest(X).iloc[rows], windows), np.array(rows), np.array(spans)


class Augmented(Wrapper):
    """Train on each recording and on randomly changed copies of it. What is scored is never changed.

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

    def fit(self, X: AudioInput, y: Any, groups: Any = None) -> Self:
        copies = self.make_copies(X)
        if isinstance(self.estimator, Pipeline) and isinstance(self.estimator[0], FeatureExtractor):
            # A VoiceModel asks for the copies' rooms too, and they are slow to make twice.
            extract_together([Request([Chain()], copies), request_of(self.estimator[0], copies)])
        inputs = pd.concat([with_recordings(X, as_recordings(X)), copies])
        copied = self._copied_rows(X)
        rows = np.r_[np.arange(len(y)), np.tile(copied, self.copies)]
        check_range("weight", self.weight, 0.01, 1)
        if (weight := self.weight * (len(y) / len(copied))) < 1:
            inputs = reweighted(inputs, np.where(np.arange(len(rows)) < len(y), 1, weight))
        return self._fit_inner(inputs, take(np.asarray(y), rows), take(optional_speakers(X, groups), rows))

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
            for position, step in enumerate(map(clone, self.steps or (TimeShift(), Gain(), AddNoise()))):
                if "random_state" in step.get_params():
                    seed = np.random.SeedSequence([self.random_state or 0, step.random_state, copy, position])
                    step.set_params(random_state=int(seed.generate_state(1)[0]))
                changed = step.transform(changed)
            versions.append(changed)
        return pd.concat(versions)

    def _copied_rows(self, X: AudioInput) -> np.ndarray:
        """Each recording's lot comes from its audio, so the folds of a study copy nearly the same ones."""
        check_range("share", self.share, 0.05, 1)
        manifest = as_manifest(X)
        count = max(round(self.share * len(manifest)), _FEWEST_COPIED)
        if count >= len(manifest):
            return np.arange(len(manifest))
        seeded = [f"{self.random_state} {audio}".encode() for audio in audio_digests(manifest)]
        lots = [hashlib.sha256(text).hexdigest() for text in seeded]
        return np.sort(np.argsort(lots, kind="stable")[:count])
