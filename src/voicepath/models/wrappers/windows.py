"""Scoring a recording window by window."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings, describe_rows, with_recordings
from voicepath.errors import check_range
from voicepath.extraction.measurements import join_reasons
from voicepath.features.quality import Quality
from voicepath.models.fitting import TrainingSet
from voicepath.models.routes import Route
from voicepath.models.scoring import score
from voicepath.models.wrappers.base import Description, Wrapper
from voicepath.screening.distribution import OutOfDistributionCheck
from voicepath.targets.choosing import target_of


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

    version = 3

    def __init__(self, estimator: Any, length: float = 0.96, *, overlap: float = 0.5) -> None:
        self.estimator = estimator
        self.length = length
        self.overlap = overlap

    def fit_parts(self, training: TrainingSet) -> None:
        windows, rows, _ = self._windows(training.X)
        self.check_: OutOfDistributionCheck | None = OutOfDistributionCheck().fit(windows)
        super().fit_parts(training.take(rows, windows))

    def routes(self, X: AudioInput) -> Iterable[Route]:
        windows, rows, _ = self._windows(X)
        return [Route(part, windows, rows) for part in self.parts()]

    def description(self) -> Description:
        return Description("scores averaged over windows")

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
        target = target_of(self)
        outputs, _, problems, reasons = score(self.estimator_, windows, target)
        if self.check_ is not None:
            reasons = self.check_.reasons(windows)
        if decline:
            outputs[reasons != ""] = np.nan
        table = table.assign(**dict(zip(target.score_names, outputs.T, strict=False)))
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
