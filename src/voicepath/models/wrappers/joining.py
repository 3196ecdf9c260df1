"""Measuring all the speech of a visit as one recording."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings, with_recordings
from voicepath.datasets.tasks import Kind, parse_task, written_tasks
from voicepath.datasets.visits import decision_units
from voicepath.models.fitting import TrainingSet
from voicepath.models.routes import Route
from voicepath.models.wrappers.base import Description, Wrapper


class Joined(Wrapper):
    """Join the spans of speech of each visit and task, in the order of their files and times, before measuring them.

    So a passage gets the same answer whether it is one row or a row for each sentence. Vowels are not joined, nor is
    anything without a `task` that names speech and a `speaker`. Where spans overlap, the overlap counts once.

    Parameters
    ----------
    estimator : estimator
        A classifier or a regressor of recordings.

    Attributes
    ----------
    estimator_ : estimator
        The copy that was fitted on the joined recordings.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> sentences = vp.datasets.make_cohort(4, recordings_per_speaker=3, duration=0.3).assign(task="sentences")
    >>> model = vp.models.Joined(make_pipeline(vp.features.CPP(), vp.models.make_classifier("knn")))
    >>> model.fit(sentences, sentences["label"]).estimator_[-1].estimator_.n_samples_fit_
    4
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit_parts(self, training: TrainingSet) -> None:
        joined, first_rows = join_speech(training.X)
        rows = np.unique(first_rows)
        super().fit_parts(training.take(rows, joined.iloc[rows]))

    def routes(self, X: AudioInput) -> Iterable[Route]:
        joined, first_rows = join_speech(X)
        kept, places = np.unique(first_rows, return_inverse=True)
        return [Route(part, joined.iloc[kept], np.arange(len(places)), places) for part in self.parts()]

    def description(self) -> Description:
        return Description("the speech of each visit joined")


def join_speech(X: AudioInput) -> tuple[pd.DataFrame, np.ndarray]:
    """The manifest with each visit's speech in the row of its first span, and for each row, the place of that one."""
    manifest, recordings = as_manifest(X), as_recordings(X)
    first_rows = np.arange(len(manifest))
    tasks = written_tasks(manifest)
    for (_, task), rows in pd.Series(first_rows).groupby([decision_units(manifest), tasks]).indices.items():
        if len(rows) > 1 and parse_task(task).kind is Kind.SPEECH:
            places = {row: (recordings[row].source, getattr(recordings[row].origin, "start", 0) or 0) for row in rows}
            first, *others = sorted(rows, key=places.__getitem__)
            start, *rest = _without_overlaps([recordings[row] for row in (first, *others)])
            recordings[first] = start.join(*rest)
            first_rows[rows] = first
    return with_recordings(manifest, recordings), first_rows


def _without_overlaps(recordings: list[Recording]) -> Iterator[Recording]:
    """Spans that are in the order of time, each less what an earlier one holds."""
    reached: dict[tuple, float] = {}  # in seconds, by file and channel
    for recording in recordings:
        origin = recording.origin
        file = (recording.path, getattr(origin, "channel", None)) if recording.path else (origin, recording.steps_key)
        start, end = getattr(origin, "start", None) or 0.0, getattr(origin, "end", None) or np.inf
        earlier = reached.get(file, 0.0)
        if end > earlier or end <= start:  # reading refuses a span that ends before it starts
            yield recording.span(earlier - start) if start < earlier < end else recording
        reached[file] = max(earlier, end)
