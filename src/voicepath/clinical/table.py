"""The tables with a row for each visit."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from voicepath.audio.inputs import AudioInput
from voicepath.clinical.indices import Indices
from voicepath.clinical.measures import measure_names
from voicepath.clinical.measuring import INDICES, Panel, VisitMeasures, measure_each
from voicepath.clinical.takes import is_speech
from voicepath.clinical.visits import Visit, facts_of, read_visits
from voicepath.datasets.order import warn_of_unknown_order
from voicepath.datasets.tasks import SPEECH, A
from voicepath.errors import MeasurementWarning
from voicepath.extraction.measurements import summarize_problems
from voicepath.extraction.resources import using
from voicepath.features.catalog import is_feature
from voicepath.files import PathLike

INDEX_NAMES = ("avqi", "avqi_v2", "abi")


def measure_visits(
    data: AudioInput, *, visits: Sequence[Any] | None = None, n_jobs: int | None = None, memory: PathLike | None = None
) -> pd.DataFrame:
    """A table of voice measures with a row for each visit, and each speaker's visits in the order of time.

    A vowel's values are the means over its takes, less the silence around them. Speech is joined, less its pauses.
    `indices`, `change`, the other statistics and a patient's page show the same values.

    Parameters
    ----------
    data : DataFrame, path, Recording, or list of paths or Recordings
        A manifest or its file, a folder, or recordings. A recording with no `task` is segmented, and a warning says so.
    visits : list, optional
        The names of the visits from first to last, where the manifest does not tell their order.
    n_jobs : int, optional
        The number of workers, as in joblib.
    memory : path, optional
        A folder in which to keep measurements between runs. They are patient data.

    Returns
    -------
    DataFrame
        `speaker`, `visit`, `path` and the manifest's other columns that do not vary within a visit. Then each task's
        measures, such as `a_cpp_cpps_db`, `i_acoustic_hnr_db` and `speech_cpp_cpps_db`; `avqi`, `avqi_v2` and `abi`;
        and `problem`, which says why a cell is NaN, what was left out, and what is wrong with the recording.

    Examples
    --------
    >>> takes = pd.DataFrame({"speaker": "Ada", "task": "a", "visit": ["post-op", "pre-op"]})
    >>> takes["path"] = [vp.datasets.synthesize(hnr=hnr).recording for hnr in (20, 10)]
    >>> vp.measure_visits(takes)[["speaker", "visit", "a_acoustic_hnr_db", "problem"]].round()
      speaker    visit  a_acoustic_hnr_db    problem
    0     Ada   pre-op               10.0  no speech
    1     Ada  post-op               20.0  no speech
    """
    with using(n_jobs, memory):
        table = visit_table(data, visits)
    warn_of_visit_problems(table)
    return table


def indices(data: AudioInput, *, n_jobs: int | None = None) -> pd.DataFrame:
    """The Acoustic Voice Quality Index (AVQI) and the Acoustic Breathiness Index (ABI) of each visit, with their parts.

    Both take a sustained /a/ and running speech, recorded with the band up to 10 kHz. Higher is worse.

    Parameters
    ----------
    data : DataFrame, path, Recording, or list of paths or Recordings
        As for `measure_visits`. A visit's speech is joined, and its longest /a/ is taken.
    n_jobs : int, optional
        Worker processes; -1 for every core.

    Returns
    -------
    DataFrame
        A row for each visit: `speaker`, `visit`, `path`, `avqi` (version 03.01), `avqi_v2` (02.03), `abi`, the seconds
        used as `voiced_speech_s` and `vowel_s`, each index's parts, and `problem`. A visit that lacks a task, the band,
        1 s of voiced speech or 0.5 s of vowel has NaN. `problem` says why, and names any fault of the recording.

    Examples
    --------
    Synthetic vowels stand for both tasks here.

    >>> a, b = (vp.datasets.synthesize(duration=3, sample_rate=44100, shimmer=3, hnr=20, f0=f0) for f0 in (120, 140))
    >>> visit = pd.DataFrame({"path": [a.recording, b.recording], "task": ["vowel", "speech"], "speaker": "Ada"})
    >>> vp.indices(visit)[["speaker", "avqi", "abi", "voiced_speech_s"]].round(1)
      speaker  avqi  abi  voiced_speech_s
    0     Ada   3.0  3.2              3.0
    >>> vp.indices(visit[:1])["problem"].tolist()
    ['no speech']
    """
    with using(n_jobs):
        table = indices_table(data)
    warn_of_visit_problems(table)
    return table


def visit_table(data: AudioInput, order: Sequence[Any] | None) -> pd.DataFrame:
    """The table of `measure_visits`, without its summary of the problems."""
    panel, visits = Panel.usual(), read_visits(data, visits=order)
    ask_for_order(visits)
    measured = measure_each(visits, panel)
    found = {name for each in measured for name in each.tasks if each.of(name).takes} - {INDICES}
    tasks = sorted(found | {A, SPEECH}, key=lambda name: (is_speech(name), name not in (A, SPEECH), name))
    columns = {}
    for task in tasks:
        families = panel.of_speech if is_speech(task) else panel.of_vowels
        for name in measure_names(families, of_speech=is_speech(task)):
            columns[f"{task}_{name}"] = [each.of(task).value(name) for each in measured]
    columns |= {name: [each.of(INDICES).value(name) for each in measured] for name in INDEX_NAMES}
    facts = facts_of(visits)
    facts = facts.drop(columns=[name for name in facts if is_feature(name) or name == "problem"])  # of an earlier run
    return pd.concat([facts, pd.DataFrame(columns), _problems(measured, None)], axis=1)


def indices_table(data: AudioInput) -> pd.DataFrame:
    """The table of `indices`, without its summary of the problems."""
    visits = read_visits(data)
    measured = measure_each(visits, Panel())
    values = pd.DataFrame(
        [each.of(INDICES).values for each in measured], columns=list(Indices._fields[:-1]), dtype=float
    )
    return pd.concat([facts_of(visits)[["speaker", "visit", "path"]], values, _problems(measured, [INDICES])], axis=1)


def ask_for_order(visits: list[Visit]) -> None:
    """Warn if anyone has visits that could not be ordered."""
    keys = pd.DataFrame(
        [(each.says("speaker"), each.says("visit"), each.date) for each in visits], columns=["speaker", "visit", "date"]
    )
    warn_of_unknown_order(keys, np.array([visit.rank for visit in visits]))


def warn_of_visit_problems(table: pd.DataFrame) -> None:
    """Give one warning for a table with `path` and `problem`."""
    if summary := summarize_problems(table["path"].tolist(), table["problem"].tolist(), "visits"):
        warnings.warn(summary, MeasurementWarning, stacklevel=3)


def _problems(measured: list[VisitMeasures], first: list[str] | None) -> pd.Series:
    texts = [
        each.problem(first and [*first, *(name for name in (A, each.speech) if name in each.tasks)])
        for each in measured
    ]
    return pd.Series(texts, name="problem", dtype=str)
