"""Wrappers that make more rows from each recording: windows, and augmented copies."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings, describe_rows, with_recordings
from voicepath.datasets.speakers import optional_speakers
from voicepath.errors import check_range
from voicepath.features.quality import Quality
from voicepath.models.base import mean_probabilities, take
from voicepath.models.measuring import Route
from voicepath.models.scoring import score
from voicepath.models.wrappers.base import Wrapper
from voicepath.preprocessing import AddNoise, Gain, Step, TimeShift


class Windowed(Wrapper):
    """Train on windows of `length` seconds that overlap by the share `overlap`, and average them per recording."""

    def __init__(self, estimator: Any, length: float = 0.96, *, overlap: float = 0.5) -> None:
        self.estimator = estimator
        self.length = length
        self.overlap = overlap

    def fit(self, X: AudioInput, y: Any, groups: Any = None) -> Self:
        """Fit. `groups` has each row's speaker, and is by default the `speaker` column of `X`."""
        windows, rows, _ = self._windows(X)
        return self._fit_inner(windows, np.asarray(y)[rows], take(optional_speakers(X, groups), rows))

    def routes(self, X: AudioInput) -> Iterator[Route]:
        """The fitted model, with the windows that it is asked about."""
        windows, rows, _ = self._windows(X)
        yield Route(self.estimator_, windows, rows)

    def predict_proba(self, X: AudioInput) -> np.ndarray:
        """The mean over each recording's windows."""
        windows, rows, _ = self._windows(X)
        return mean_probabilities(super().predict_proba(windows), rows, len(as_manifest(X)))

    def predict_windows(self, X: AudioInput) -> pd.DataFrame:
        """Each window's `path`, `start` and `end` in seconds, and `p_<class>`, under its row's index."""
        windows, _, spans = self._windows(X)
        table = describe_rows(windows)[["path"]].assign(start=spans[:, 0], end=spans[:, 1])
        table[[f"p_{label}" for label in self.classes_]] = score(self.estimator_, windows, self.classes_).probabilities
        return table

    def _windows(self, X: AudioInput) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        check_range("length", self.length, 0.2, 600, "s")
        check_range("overlap", self.overlap, 0, 0.95)
        durations = Quality().extract(X).table["quality_duration_s"]
        rows, spans, windows = [], [], []
        for row, (recording, duration) in enumerate(zip(as_recordings(X), durations, strict=True)):
            several = duration > self.length
            for start in (
                np.arange(0, duration - self.length + 1e-9, self.length * (1 - self.overlap)) if several else [0]
            ):
                rows.append(row)
                spans.append((round(float(start), 6), round(float(start) + self.length, 6) if several else duration))
                windows.append(recording.span(*spans[-1]) if several else recording)
        return with_recordings(as_manifest(X).iloc[rows], windows), np.array(rows), np.array(spans)


class Augmented(Wrapper):
    """Train on each recording and `copies` randomly changed copies of it. What is scored is never changed.

    `steps` defaults to a time shift, a gain and added noise.
    """

    def __init__(
        self, estimator: Any, steps: Sequence[Step] | None = None, *, copies: int = 2, random_state: int = 0
    ) -> None:
        self.estimator = estimator
        self.steps = steps
        self.copies = copies
        self.random_state = random_state

    def fit(self, X: AudioInput, y: Any, groups: Any = None) -> Self:
        """Fit. `groups` has each row's speaker, and is by default the `speaker` column of `X`."""
        check_range("copies", self.copies, 1, 100, whole=True)
        versions = [with_recordings(X, as_recordings(X))]
        for copy in range(self.copies):
            changed = versions[0]
            for position, step in enumerate(map(clone, self.steps or (TimeShift(), Gain(), AddNoise()))):
                if "random_state" in step.get_params():
                    seed = np.random.SeedSequence([self.random_state or 0, step.random_state, copy, position])
                    step.set_params(random_state=int(seed.generate_state(1)[0]))
                changed = step.transform(changed)
            versions.append(changed)
        rows = np.tile(np.arange(len(y)), len(versions))
        return self._fit_inner(pd.concat(versions), take(np.asarray(y), rows), take(optional_speakers(X, groups), rows))
