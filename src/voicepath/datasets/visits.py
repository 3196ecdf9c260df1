"""Which rows of a manifest make one visit. It is worked out here alone, and written to the column `visit`."""

import warnings
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio.recording import Recording
from voicepath.datasets.filenames import avqi_pairs
from voicepath.datasets.tasks import SPEECH, VOWEL, A, Kind, tasks_of, text_of
from voicepath.datasets.times import UNNAMED, TimeColumn, time_columns
from voicepath.errors import ManifestError, VoicepathWarning

VISIT_NUMBER = "visit_number"
"""The column in which a model tells its parts which rows are of one visit, where no speaker is named."""

_OF_A_RECORDING = frozenset("path start end channel task item visit".split())
_NUMBERS_THE_TAKES = frozenset("take trial run rep repeat repetition attempt".split())


class Counts(NamedTuple):
    """How many people, visits and recordings some rows hold. The spans of one file are one recording."""

    speakers: int
    visits: int
    recordings: int


def with_visits(manifest: pd.DataFrame, label: Hashable = "label", inputs: Sequence[int] | None = None) -> pd.DataFrame:
    """A manifest whose `visit` tells apart the visits that its other columns show. It is unchanged if none does.

    A speaker's rows are of different visits if they differ in a date, a time point or the label, or if one task was
    recorded at two ages. A visit that is named already is divided only if one task was recorded in it at two times.
    `inputs` numbers the tables that the rows came from: a task that is in two of them was recorded at two visits.
    """
    manifest = _with_avqi_tasks(manifest)
    speakers = pd.Series(text_of(manifest, "speaker"))
    if not speakers[speakers != ""].duplicated().any():
        return manifest
    names = pd.Series(_visit_names(manifest))
    rows = _Rows(speakers, pd.Series(tasks_of(manifest)), pd.Series(files_of(manifest)))
    is_open = (names == "") | names.str.startswith(UNNAMED)
    before = rows.numbers(names)
    for column in time_columns(manifest):
        if column.name != "visit":
            names = _named_by_time(rows, names, column, is_open)
    labels = rows.filled(names, text_of(manifest, label), always=is_open)
    names = _numbered_apart(rows, names, [labels.where(is_open, "")])
    signs = [text_of(manifest, "age")] + ([] if inputs is None else [list(map(str, inputs))])
    names = _numbered_apart(
        rows, names, [rows.filled(names, cells, always=False).where(is_open, "") for cells in signs]
    )
    if rows.numbers(names).max() == before.max():
        return manifest
    return manifest.assign(visit=names.where(names != "").to_numpy(object))


def with_dated_visits(manifest: pd.DataFrame) -> pd.DataFrame:
    """As `with_visits`, from dates alone. A model must not read any column that could be its label."""
    if "speaker" not in manifest:
        return _with_avqi_tasks(manifest)
    dates = [column.name for column in time_columns(manifest) if column.holds_dates]
    settled = with_visits(manifest.filter(["path", "speaker", "task", "item", "visit", *dates]))
    return manifest.assign(**{name: settled[name].to_numpy() for name in settled.filter(["task", "item", "visit"])})


def with_a_visit_for_each_file(manifest: pd.DataFrame) -> pd.DataFrame:
    """A settled manifest in which a speaker's files with no task are a visit each, unless it says when they were made.

    This is written down before the files are cut into spans, after which they would look like the tasks of one visit.
    """
    speakers = pd.Series(text_of(manifest, "speaker"))
    if not speakers[speakers != ""].duplicated().any():
        return manifest
    names = pd.Series(_visit_names(manifest))
    rows = _Rows(speakers, pd.Series(tasks_of(manifest)), pd.Series(files_of(manifest)))
    is_open = ((names == "") | names.str.startswith(UNNAMED)) & ~_is_timed(manifest)
    is_whole = pd.Series([task.kind is Kind.UNSTATED for task in rows.tasks])
    pairs = pd.Series([name for name, _ in avqi_pairs(_paths(manifest))])
    all_are_paired = (is_whole | (pairs != "")).groupby(rows.numbers(names)).transform("all")
    units = rows.files.astype(str).where(is_whole, pairs.where(all_are_paired, ""))
    numbered = _numbered_apart(rows, names, [units.where(is_open, "")])
    if numbered.equals(names):
        return manifest
    return manifest.assign(visit=numbered.where(numbered != "").to_numpy(object))


def visit_numbers(manifest: pd.DataFrame) -> np.ndarray:
    """A number for each row of a settled manifest, which the rows of one visit share. They count up from the first.

    With no speaker, a visit is one file, or a vowel file and a speech file that belong together.
    """
    speakers = pd.Series(text_of(manifest, "speaker"))
    keys = pd.DataFrame({"speaker": speakers, "visit": _visit_names(manifest), "unit": ""})
    if (is_unknown := (speakers == "").to_numpy()).any():
        keys.loc[is_unknown, "unit"] = _units_without_speakers(manifest[is_unknown])
    return keys.groupby(list(keys), sort=False).ngroup().to_numpy()


def people_numbers(manifest: pd.DataFrame) -> np.ndarray:
    """A number for each row, which the rows of one speaker share. A visit with no speaker is a person of its own."""
    speakers = pd.Series(text_of(manifest, "speaker"))
    visits = pd.Series(visit_numbers(manifest)).where(speakers == "", -1)
    return speakers.groupby([speakers, visits], sort=False).ngroup().to_numpy()


def decision_units(manifest: pd.DataFrame) -> np.ndarray:
    """A number for each row, shared by the rows that make one decision: a speaker's visit, if there are tasks."""
    if VISIT_NUMBER in manifest:
        return pd.factorize(manifest[VISIT_NUMBER])[0]
    if "task" not in manifest or "speaker" not in manifest:
        return np.arange(len(manifest))
    keys = manifest.filter(["speaker", "visit"]).reset_index(drop=True)
    keys["alone"] = np.where(keys["speaker"].isna(), keys.index, -1)
    return keys.groupby(list(keys), dropna=False, sort=False).ngroup().to_numpy()


def each_row_alone(X: pd.DataFrame) -> pd.DataFrame:
    """A manifest or a table in which no two rows are of one visit, so that a model fuses none."""
    X = X.drop(columns="speaker", errors="ignore")
    return X.assign(visit=np.arange(len(X))) if "path" in X and "task" in X else X


def files_of(manifest: pd.DataFrame) -> np.ndarray:
    """A number for each row, which the rows of one file and channel share. Rows with no audio share none."""
    sources = [(path.path or path.origin) if isinstance(path, Recording) else path for path in _paths(manifest)]
    names = [str(source) if hasattr(source, "__fspath__") else source for source in sources]
    keys = np.fromiter(zip(names, text_of(manifest, "channel"), strict=True), object, len(manifest))
    return pd.factorize(keys)[0]


def count(manifest: pd.DataFrame) -> Counts:
    """The people, visits and recordings of a settled manifest."""
    visits = visit_numbers(with_a_visit_for_each_file(manifest))
    speakers = set(text_of(manifest, "speaker")) - {""}
    return Counts(len(speakers), len(set(visits)), len(set(zip(visits, files_of(manifest), strict=True))))


def warn_of_merged_visits(manifest: pd.DataFrame) -> None:
    """Warn where one task is in several files of a speaker, and nothing says that they are of one visit."""
    if "speaker" not in manifest or "task" not in manifest or manifest.empty:
        return
    rows = manifest.reset_index(drop=True)
    names = pd.Series(_visit_names(rows))
    is_open = ((names == "") | names.str.startswith(UNNAMED)) & rows["speaker"].notna()
    takes = [name for name in rows if str(name).casefold() in _NUMBERS_THE_TAKES]
    keys = [visit_numbers(rows), *(np.array(text_of(rows, name)) for name in ("task", "item", *takes))]
    is_repeated = is_open & (pd.Series(files_of(rows)).groupby(keys).transform("nunique") > 1)
    if not is_repeated.any():
        return
    repeats = rows[is_repeated].drop(columns=list(_OF_A_RECORDING), errors="ignore").select_dtypes(exclude="float")
    n_values = repeats.astype(str).groupby([key[is_repeated] for key in keys]).nunique()
    differing = [repr(name) for name in n_values if n_values[name].max() > 1]
    if differing or not _is_timed(rows)[is_repeated].all():
        n_people = rows["speaker"][is_repeated].nunique()
        evidence = f", although they differ in {', '.join(differing[:5])}" if differing else ""
        message = (
            f"For {n_people} of the speakers, several files of one task were taken for repeats within one visit"
            f"{evidence}. If they are from different visits, name each in a 'visit' column."
        )
        warnings.warn(message, VoicepathWarning, stacklevel=3)


def check_one_label_per_decision(manifest: pd.DataFrame, y: np.ndarray) -> None:
    """Refuse rows that would be fused although their labels differ."""
    mixed = pd.Series(y).groupby(decision_units(manifest)).transform("nunique").to_numpy() > 1
    if mixed.any():
        speaker = manifest["speaker"].iloc[mixed.argmax()]
        raise ManifestError(
            f"Speaker {speaker} has two labels in one visit. Tell them apart in a 'visit' column or, if each task has "
            "a rating of its own, study one task at a time."
        )


class _Rows(NamedTuple):
    """Each row's speaker, task and file, numbered from 0."""

    speakers: pd.Series
    tasks: pd.Series
    files: pd.Series

    def numbers(self, names: pd.Series) -> pd.Series:
        """A number for each speaker's visit of that name. A row with no speaker has its own."""
        alone = np.where(self.speakers == "", self.speakers.index, -1)
        return names.groupby([self.speakers, names, alone], sort=False).ngroup()

    def filled(self, names: pd.Series, cells: list[str], always: pd.Series | bool) -> pd.Series:
        """The cells that divide a visit, and empty text elsewhere. A blank cell goes with its file or its visit.

        Unless `always`, a visit is divided only if one task is on both sides.
        """
        visits, values = self.numbers(names), pd.Series(cells)
        values = values.where(values != "")
        for group in ([visits, self.files], visits):
            own = values.groupby(group)
            values = values.fillna(own.transform("first").where(own.transform("nunique") == 1))
        is_repeated = (values.groupby([visits, self.tasks], sort=False).transform("nunique") > 1).groupby(visits)
        return values.where(is_repeated.transform("any") | always).fillna("").astype(str)


def _visit_names(manifest: pd.DataFrame) -> list[str]:
    return [name.removesuffix(" 00:00:00").removesuffix(".0") for name in text_of(manifest, "visit")]


def _paths(manifest: pd.DataFrame) -> list:
    return manifest["path"].tolist() if "path" in manifest else list(range(len(manifest)))


def _named_by_time(rows: _Rows, names: pd.Series, column: TimeColumn, is_open: pd.Series) -> pd.Series:
    """A visit with no name takes that of its time. Where a time divides a named one, it follows in brackets."""
    times = rows.filled(names, column.cells, always=is_open)
    divides = times.groupby(rows.numbers(names)).transform("nunique") > 1
    names = names.mask(divides & (names != "") & (times != ""), names + " (" + times + ")")
    return names.mask(names == "", times)


def _numbered_apart(rows: _Rows, names: pd.Series, marks: list[pd.Series]) -> pd.Series:
    """The names, with a number for each part of a visit that the marks divide."""
    visits = rows.numbers(names)
    parts = names.groupby([visits, *marks], sort=False).ngroup()
    is_divided = parts.groupby(visits).transform("nunique") > 1
    if not is_divided.any():
        return names
    is_unnamed = (names == "") | names.str.startswith(UNNAMED)
    in_speaker = parts.where(is_unnamed).groupby(rows.speakers).rank(method="dense").fillna(0).astype(int)
    in_visit = parts.groupby(visits).rank(method="dense").astype(int)
    names = names.mask(is_divided & ~is_unnamed, names + " (" + in_visit.astype(str) + ")")
    return names.mask(is_unnamed & (rows.speakers != ""), f"{UNNAMED} " + in_speaker.astype(str))


def _is_timed(manifest: pd.DataFrame) -> np.ndarray:
    """Which rows say when they were recorded, in another column than `visit`."""
    columns = [column.cells for column in time_columns(manifest) if column.name != "visit"]
    return np.array([any(cells) for cells in zip([""] * len(manifest), *columns, strict=True)], bool)


def _with_avqi_tasks(manifest: pd.DataFrame) -> pd.DataFrame:
    """The manifest with the tasks of files that are named as the AVQI script names them, where it states none."""
    is_unstated = np.array([task.kind is Kind.UNSTATED for task in tasks_of(manifest)], bool)
    if not is_unstated.any():
        return manifest
    marks = np.array([task for _, task in avqi_pairs(_paths(manifest))])
    is_vowel, is_speech = (is_unstated & (marks == mark) for mark in ("sv", "cs"))
    if not (is_vowel | is_speech).any():
        return manifest
    cells = manifest.reindex(columns=["task", "item"]).astype(object)
    return manifest.assign(
        task=cells["task"].mask(is_vowel, VOWEL).mask(is_speech, SPEECH), item=cells["item"].mask(is_vowel, A)
    )


def _units_without_speakers(manifest: pd.DataFrame) -> list[str]:
    files = pd.Series(files_of(manifest))
    kinds = pd.Series([task.kind for task in tasks_of(manifest)])
    names = pd.Series(_visit_names(manifest))
    units = files.astype(str)
    for _, own in files.groupby(names):
        vowels, speech = (set(own[kinds == kind]) for kind in (Kind.VOWEL, Kind.SPEECH))
        if len(vowels) == len(speech) == 1 and own.nunique() == len(vowels | speech) == 2:
            units[own.index] = "the only pair"
    return [pair or unit for (pair, _), unit in zip(avqi_pairs(_paths(manifest)), units, strict=True)]
