"""The visits of some input, each cut into spans, with each person's in the order of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.inputs import AudioInput, as_recordings
from voicepath.datasets.folders import as_visits_manifest
from voicepath.datasets.order import visit_ranks
from voicepath.datasets.tasks import Kind, Task, task_label, tasks_of, text_of
from voicepath.datasets.times import UNNAMED, time_columns
from voicepath.datasets.visits import files_of, visit_numbers, warn_of_merged_visits, with_a_visit_for_each_file
from voicepath.files import PathLike
from voicepath.screening.segmentation import cut_into_spans, name_no_task, note_segmented, with_spans

OF_A_SPAN = ("path", "start", "end", "channel", "task", "item")


class Part(NamedTuple):
    """Some audio of one task, with its `item`, its row among the visit's, and where it starts in its file."""

    recording: Recording
    task: Task
    item: str
    row: int
    start: float
    is_whole_file: bool


@dataclass(frozen=True, eq=False)
class Visit:
    """One visit's rows of a manifest, numbered from 0.

    `rank` counts the speaker's earlier visits, and is NaN if their order is not known.
    """

    rows: pd.DataFrame
    rank: float = 0
    is_segmented: bool = False

    def says(self, column: str) -> str:
        """The first value in a column, as text; empty if there is none."""
        return next(filter(None, text_of(self.rows, column)), "").removesuffix(" 00:00:00")

    @property
    def name(self) -> str:
        """What the manifest calls it; empty if nothing."""
        return "" if self.says("visit").startswith(UNNAMED) else self.says("visit")

    @property
    def date(self) -> str:
        """The date as it is written; empty if there is none."""
        dates = (column for column in time_columns(self.rows) if column.holds_dates)
        return next((cell for column in dates for cell in column.cells if cell), "")

    @property
    def files(self) -> list[Recording]:
        """The recordings that its spans lie in, each once."""
        first_rows = np.unique(files_of(self.rows), return_index=True)[1]
        return as_recordings(self.rows.filter(["path", "channel"]).iloc[first_rows])

    @property
    def path(self) -> str:
        """The names of those recordings."""
        return " + ".join(sorted({file.source for file in self.files}))

    @property
    def parts(self) -> list[Part]:
        """The audio to measure, in the order of its files and times. No stretch of one task is in it twice."""
        return self._tidied[0]

    @property
    def notes(self) -> list[str]:
        """What was wrong with its rows."""
        return self._tidied[1]

    @cached_property
    def _tidied(self) -> tuple[list[Part], list[str]]:
        return _tidy(self.rows)


def read_visits(
    data: AudioInput, *, textgrid: PathLike | bool = False, tier: str | None = None, visits: Sequence[Any] | None = None
) -> list[Visit]:
    """The visits of a manifest, a folder or some recordings. People stay in the order in which they first appear.

    Rows that name no task are segmented, and a warning says so. With `textgrid`, all are cut as their TextGrids say.
    """
    manifest = as_visits_manifest(data).reset_index(drop=True)
    warn_of_merged_visits(manifest)
    manifest = with_a_visit_for_each_file(manifest)
    numbers, ranks = visit_numbers(manifest), visit_ranks(manifest, visits)
    is_cut = name_no_task(manifest)
    if textgrid:
        is_first = ~pd.DataFrame({"file": files_of(manifest), "visit": numbers}).duplicated()
        rows = cut_into_spans(manifest[is_first], textgrid=textgrid, tier=tier)
    else:
        rows = with_spans(manifest, is_cut, warn=False)  # a visit's problem says if nothing was found
        if is_cut.any():
            note_segmented(is_cut.sum())
    found = [
        Visit(own.reset_index(drop=True), ranks[own.index[0]], bool(is_cut[own.index].any()) and not textgrid)
        for _, own in rows.groupby(numbers[rows.index])
    ]
    return [visit for own in by_person(found) for visit in sorted(own, key=lambda visit: np.nan_to_num(visit.rank))]


def by_person(visits: list[Visit]) -> list[list[Visit]]:
    """The visits of each speaker. A visit with no speaker is a person of its own."""
    people: dict[object, list[Visit]] = {}
    for visit in visits:
        people.setdefault(visit.says("speaker") or visit, []).append(visit)
    return list(people.values())


def facts_of(visits: list[Visit]) -> pd.DataFrame:
    """A row for each visit: `speaker`, `visit`, `path`, and the manifest's other columns that no visit varies in."""
    rows = pd.concat([visit.rows for visit in visits], keys=range(len(visits)))
    others = rows.drop(columns=list(OF_A_SPAN), errors="ignore").groupby(level=0)
    facts = others.first().loc[:, others.nunique().max() <= 1]
    keys = facts.reindex(columns=["speaker", "visit"]).assign(path=[visit.path for visit in visits])
    return keys.join(facts.drop(columns=list(keys), errors="ignore"))


def _tidy(rows: pd.DataFrame) -> tuple[list[Part], list[str]]:
    limits = rows.reindex(columns=["start", "end"]).astype(float)
    is_blank = limits.isna().all(axis=1)
    spans = pd.DataFrame({"source": [each.source for each in as_recordings(rows)], "file": files_of(rows)})
    spans = spans.join(limits.fillna({"start": 0, "end": np.inf}))
    spans["file_has_spans"] = (~is_blank).groupby(spans["file"]).transform("any")
    tasks, items, notes = tasks_of(rows), text_of(rows, "item"), []
    kept: dict[int, list[float]] = {}  # the start and the end, by row
    last: dict[tuple[int, Task], int] = {}
    for span in spans.sort_values(["source", "file", "start"], kind="stable").itertuples():
        task, earlier = tasks[span.Index], last.get((span.file, tasks[span.Index]))
        label = task_label(task.name)
        if task.kind is Kind.UNSTATED:  # segmentation found nothing in it
            continue
        if is_blank[span.Index] and span.file_has_spans:
            notes.append(
                f"{label}: left out a row with a blank start and end, since other rows cut its file into spans"
            )
        elif earlier is None or span.start >= kept[earlier][1] or span.end <= span.start:
            kept[span.Index], last[span.file, task] = [span.start, span.end], span.Index
        else:
            is_copy = kept[earlier] == [span.start, span.end]
            notes.append(f"{label}: {'a row is listed twice' if is_copy else 'two spans overlap'}, and counts once")
            kept[earlier][1] = max(kept[earlier][1], span.end)
    times = pd.DataFrame(kept.values(), list(kept), ["start", "end"], dtype=float)
    written = times.replace({"end": {np.inf: np.nan}}).mask(is_blank[times.index], axis=0)
    recordings = as_recordings(rows.loc[times.index].assign(**written))
    parts = [
        Part(recording, tasks[row], items[row], row, kept[row][0], bool(is_blank[row]))
        for recording, row in zip(recordings, kept, strict=True)
    ]
    return parts, notes + _shared_audio(times.join(spans["file"]).drop(spans.index[is_blank], errors="ignore"), tasks)


def _shared_audio(spans: pd.DataFrame, tasks: list[Task]) -> list[str]:
    """A note for each two tasks whose spans overlap by more than a rounding of their times."""
    notes = []
    for first, second in zip(spans.itertuples(), spans[1:].itertuples(), strict=False):
        if first.file == second.file and min(first.end, second.end) - second.start > 0.1:
            labels = " and ".join(task_label(tasks[span.Index].name) for span in (first, second))
            notes.append(f"the spans of {labels} overlap, from {second.start:.1f} s")
    return notes
