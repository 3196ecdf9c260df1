"""Spans of vowels and speech within one long recording."""

import os
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings
from voicepath.clinical.proposal import propose_spans
from voicepath.clinical.sustained import BREAK_S
from voicepath.clinical.textgrids import read_textgrid, textgrid_beside
from voicepath.datasets.visits import is_vowel_task
from voicepath.errors import AudioError, ManifestError, VoicepathWarning, check_range
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.resources import current
from voicepath.features.tasks import which_vowel
from voicepath.files import PathLike
from voicepath.progress import progress
from voicepath.workers import one_blas_thread, run_in_parallel

_COLUMNS = ["start", "end", "task", "item"]
_NamedSpan = tuple[float, float, str, str | None]


def segment(
    X: AudioInput,
    *,
    min_pause: float = 0.5,
    textgrid: PathLike | bool = False,
    tier: str | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Propose a manifest of the spans of vowels and speech within recordings.

    Parameters
    ----------
    X : Recording, path, list of them, or DataFrame
        One recording or several. A manifest's other columns are repeated on each span.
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
        "u" where the task is vowel, and otherwise empty. A recording with no span, or one among several with a bad
        TextGrid, keeps one row with NaN for those four, and is named in a warning.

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
    manifest = as_manifest([X] if isinstance(X, str | os.PathLike | Recording) else X).reset_index(drop=True)
    if not isinstance(textgrid, bool) and len(manifest) > 1:
        raise ValueError(
            "One TextGrid fits one recording. For several, put each beside its audio and give textgrid=True."
        )
    offsets = manifest["start"].fillna(0) if "start" in manifest and not textgrid else np.zeros(len(manifest))
    digits = 9 if textgrid else 4
    jobs = [partial(_spans_or_error, recording, min_pause, textgrid, tier) for recording in as_recordings(manifest)]
    results = progress(run_in_parallel(jobs, n_jobs or current().n_jobs), "Segmenting", "file", len(jobs))
    rows: list[tuple[int, float, float, str | None, str | None]] = []
    failures = []
    for row, (spans, offset) in enumerate(zip(results, offsets, strict=True)):
        if isinstance(spans, ManifestError) and len(manifest) == 1:
            raise spans
        if isinstance(spans, Exception):
            failures.append(str(spans))
            rows.append((row, np.nan, np.nan, None, None))
            continue
        for start, end, task, item in spans:
            rows.append((row, round(offset + start, digits), round(offset + end, digits), task, item))
    if failures:
        warnings.warn("Found no spans in:\n  " + "\n  ".join(failures), VoicepathWarning, stacklevel=2)
    table = pd.DataFrame(rows, columns=["row", *_COLUMNS])
    others = manifest.drop(columns=_COLUMNS, errors="ignore").loc[table.pop("row")].reset_index(drop=True)
    found = pd.concat([others.pop("path"), table, others], axis=1)
    if textgrid:
        found["item"] = list(map(_vowel_in, as_recordings(found), found["task"]))
    return found


@one_blas_thread()
def _spans_or_error(
    recording: Recording, min_pause: float, textgrid: PathLike | bool, tier: str | None
) -> list[_NamedSpan] | AudioError | ManifestError:
    try:
        grid = textgrid_beside(recording) if textgrid is True else textgrid
        spans = _from_textgrid(recording, Path(grid), tier) if grid else _from_audio(recording, min_pause)
    except (AudioError, ManifestError) as error:
        return error.with_traceback(None)  # which would hold on to the audio
    return spans or AudioError("no span found", recording.source)


def _from_audio(recording: Recording, min_pause: float) -> list[_NamedSpan]:
    analysis = Analysis(recording)
    return [
        (start, end, task, which_vowel(analysis, start, end) if task == "vowel" else None)
        for start, end, task in propose_spans(analysis, min_pause)
    ]


def _from_textgrid(recording: Recording, grid: Path, tier: str | None) -> list[_NamedSpan]:
    return [(start, end, task, None) for start, end, task in read_textgrid(grid, recording, tier)]


def _vowel_in(recording: Recording, task: object) -> str | None:
    try:
        return which_vowel(Analysis(recording)) if is_vowel_task(str(task)) else None
    except AudioError:  # the interval stays, and whatever measures it gives the reason
        return None
