"""Spans of vowels and speech within one long recording."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.inputs import AudioInput, as_recordings
from voicepath.datasets.folders import as_visits_manifest
from voicepath.datasets.tasks import Kind, parse_task, tasks_of
from voicepath.datasets.visits import with_a_visit_for_each_file
from voicepath.errors import AudioError, ManifestError, VoicepathWarning, check_range
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.resources import using
from voicepath.files import PathLike
from voicepath.screening.spans import MIN_PAUSE_S, Span, Spans, name_vowel
from voicepath.screening.sustained import BREAK_S
from voicepath.screening.textgrids import read_textgrid, textgrid_beside

SEGMENTED = "segmented automatically into vowels and speech"


def segment(
    X: AudioInput,
    *,
    min_pause: float = MIN_PAUSE_S,
    textgrid: PathLike | bool = False,
    tier: str | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Propose a manifest of the spans of vowels and speech within recordings.

    Parameters
    ----------
    X : Recording, path, list of them, or DataFrame
        One recording or several, a manifest or a folder. A manifest's other columns are repeated on each span.
    min_pause : float, default 0.5
        Speech runs on through pauses shorter than this, in seconds from 0.2 to 60.
    textgrid : path or bool, default False
        Take the spans and their tasks instead from the labelled intervals of a Praat TextGrid: the file named, or with
        True the one beside each recording.
    tier : str, optional
        The name or number of the tier, where several have labels.
    n_jobs : int, optional
        The number of workers, as in joblib.

    Returns
    -------
    DataFrame
        `path`, `start` and `end` in seconds, and `task` as vowel, speech or the interval's label. `item` is "a", "i" or
        "u" where the task is a vowel; or "glide" or "examiner" for one that is no take of the patient's. A recording
        with no span, or one among several with a bad TextGrid, keeps one row with NaN for those four, and is named in
        a warning. Where a speaker has several files and nothing says when, `visit` keeps them apart.

    Examples
    --------
    >>> pause = np.zeros(voice.sample_rate)
    >>> visit = vp.Recording(np.concatenate([pause, voice.samples, pause, voice.samples, pause]), voice.sample_rate)
    >>> vp.segment(visit)[["start", "end", "task", "item"]].round(1)
       start  end   task item
    0    1.0  2.0  vowel    a
    1    3.0  4.0  vowel    a
    """
    check_range("min_pause", min_pause, BREAK_S, 60, "s")
    manifest = with_a_visit_for_each_file(as_visits_manifest(X).reset_index(drop=True))
    with using(n_jobs):
        return cut_into_spans(manifest, min_pause=min_pause, textgrid=textgrid, tier=tier).reset_index(drop=True)


def cut_into_spans(
    manifest: pd.DataFrame,
    *,
    min_pause: float = MIN_PAUSE_S,
    textgrid: PathLike | bool = False,
    tier: str | None = None,
    warn: bool = True,
) -> pd.DataFrame:
    """A row for each span in each row of a manifest, under that row's index. See `segment`."""
    if not isinstance(textgrid, bool) and len(manifest) > 1:
        raise ValueError(
            "One TextGrid fits one recording. For several, put each beside its audio and give textgrid=True."
        )
    recordings = as_recordings(manifest)
    found, failures = _from_textgrids(recordings, textgrid, tier) if textgrid else _from_audio(manifest, min_pause)
    if failures and warn:
        warnings.warn("Found no spans in:\n  " + "\n  ".join(failures), VoicepathWarning, stacklevel=3)
    nothing: Sequence[tuple] = [(np.nan, np.nan, None, None)]
    rows = [(row, *span) for row, spans in enumerate(found) for span in spans or nothing]
    table = pd.DataFrame(rows, columns=["row", *Span._fields])
    others = manifest.drop(columns=list(Span._fields), errors="ignore").iloc[table.pop("row")]
    spans = pd.concat([others[["path"]].reset_index(drop=True), table], axis=1).set_axis(others.index)
    spans = pd.concat([spans, others.drop(columns="path")], axis=1)
    if textgrid:
        spans["item"] = list(map(_vowel_in, as_recordings(spans), spans["task"], strict=True))
    return spans


def with_spans(manifest: pd.DataFrame, to_cut: np.ndarray, *, warn: bool) -> pd.DataFrame:
    """A manifest in which the marked rows are replaced by their spans. Its index holds each row's former position.

    A row in which nothing is found keeps one row with no task. With `warn`, a warning names it.
    """
    rows = manifest.reset_index(drop=True)
    if not to_cut.any():
        return rows
    spans = cut_into_spans(rows[to_cut], warn=warn)
    return spans if to_cut.all() else pd.concat([rows[~to_cut], spans]).sort_index(kind="stable")


def name_no_task(manifest: pd.DataFrame) -> np.ndarray:
    """Which rows do not say what they hold."""
    return np.array([task.kind is Kind.UNSTATED for task in tasks_of(manifest)], bool)


def note_segmented(n_recordings: int) -> None:
    """Say that recordings were cut without the user having seen the spans."""
    message = (
        f"{n_recordings} of the recordings name no task, and were {SEGMENTED}. To check or correct the spans, "
        "run segment."
    )
    warnings.warn(message, VoicepathWarning, stacklevel=3)


def _from_audio(manifest: pd.DataFrame, min_pause: float) -> tuple[list[list[Span]], list[str]]:
    """Each row's spans in seconds from the start of its file, and the reason for each row that has none."""
    table, problems = Spans(min_pause, check_takes=True).extract(manifest)
    offsets = manifest["start"].fillna(0) if "start" in manifest else np.zeros(len(manifest))
    found = [
        [
            span._replace(start=round(offset + span.start, 4), end=round(offset + span.end, 4))
            for span in Spans.read(cell)
        ]
        for cell, offset in zip(table.iloc[:, 0], offsets, strict=True)
    ]
    failures = [
        f"{recording.source}: {problem or 'no span found'}"
        for recording, spans, problem in zip(as_recordings(manifest), found, problems, strict=True)
        if not spans
    ]
    return found, failures


def _from_textgrids(
    recordings: list[Recording], textgrid: PathLike | bool, tier: str | None
) -> tuple[list[list[Span]], list[str]]:
    found: list[list[Span]] = []
    failures = []
    for recording in recordings:
        grid = textgrid_beside(recording) if isinstance(textgrid, bool) else Path(textgrid)
        try:
            intervals = read_textgrid(grid, recording, tier)
        except ManifestError as error:
            if len(recordings) == 1:
                raise
            intervals = []
            failures.append(str(error))
        found.append([Span(round(start, 9), round(end, 9), label) for start, end, label in intervals])
    return found, failures


def _vowel_in(recording: Recording, task: object) -> str | None:
    try:
        return name_vowel(Analysis(recording)) if parse_task(str(task)).is_unnamed_vowel else None
    except AudioError:  # the interval stays, and whatever measures it gives the reason
        return None
