"""The rows of a study, and what is known of them before any model is fitted."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio.inputs import as_manifest, as_recordings, describe_rows
from voicepath.datasets.keys import counting_columns, key_columns
from voicepath.datasets.numeric import read_numbers, warn_of_far_values
from voicepath.datasets.speakers import speakers_of
from voicepath.datasets.tasks import written_names
from voicepath.datasets.visits import check_one_label_per_decision, count, warn_of_merged_visits, with_visits
from voicepath.errors import ManifestError
from voicepath.evaluation.audit.duplicates import Excerpt, find_duplicates, merge_speakers
from voicepath.extraction.family import Family
from voicepath.extraction.measurements import Measurements
from voicepath.extraction.resources import StudyCache
from voicepath.features import FeatureExtractor, Quality
from voicepath.models.training import labelled
from voicepath.screening.chain.rooms import Chain
from voicepath.screening.chain.traces import CodecTraces
from voicepath.screening.distribution import Content
from voicepath.screening.segmentation import name_no_task
from voicepath.screening.sentence import Sounds
from voicepath.screening.spans import Spans
from voicepath.stats.inputs import aligned_table, repeated_columns

TRAINING, TEST = "training", "test"
CODEC_SPEAKERS = 100
"""In each class. With that many, the difference that an alarm needs is five standard errors."""


class StudySet(NamedTuple):
    """The training or the test set, or all of an ordinary study, whose name is empty. `rows` is a mask."""

    name: str
    rows: np.ndarray
    unlabelled: tuple[str, ...]


@dataclass(frozen=True)
class Cohort:
    """The labelled rows, numbered from 0, with those of an external test set last.

    `index` has their labels in the user's manifests. `quality` describes each recording as it is stored, and `chain`
    its background, room and codec. `table` holds the features if they were given, less `ignored_columns`.
    """

    rows: pd.DataFrame
    index: pd.Index
    n_training: int
    sets: tuple[StudySet, ...]
    quality: Measurements
    chain: pd.DataFrame
    duplicates: list[tuple[int, int]]
    table: pd.DataFrame | None
    ignored_columns: tuple[str, ...]

    @property
    def unlabelled(self) -> tuple[str, ...]:
        """The names of the rows that were left out."""
        return tuple(name for part in self.sets for name in part.unlabelled)

    @cached_property
    def groups(self) -> np.ndarray:
        """Each row's speaker, where speakers who share a recording are one."""
        return merge_speakers(self.rows["speaker"].to_numpy(str), self.duplicates)

    @cached_property
    def identifiers(self) -> pd.DataFrame:
        """The columns that name each recording."""
        return _identifiers(self.rows)

    @cached_property
    def row_noun(self) -> str:
        """What a row is, in the singular: a recording, or a span if any recording is cut into several."""
        return "recording" if count(self.rows).recordings == len(self.rows) else "span"

    def counts(self, rows: np.ndarray | slice = slice(None)) -> dict[str, int]:
        """`n_speakers`, `n_visits` and `n_recordings`, for the study or for some rows of it."""
        return {f"n_{name}": size for name, size in count(self.rows[rows])._asdict().items()}

    def has(self, column: str, rows: np.ndarray | slice = slice(None)) -> bool:
        """Whether the manifest, or some rows of it, has any value in a column."""
        return column in self.rows and bool(self.rows[column].notna().to_numpy()[rows].any())

    def digest(self, label: str, cache: StudyCache) -> str:
        """A SHA-256 of the audio or table, the labels and who is who. Moving the files does not change it."""
        facts = self.rows.filter([label, "speaker", "task", "item", "visit", "age", "sex"]).astype(str)
        content = hashlib.sha256(facts.to_csv(index=False, lineterminator="\n").encode(errors="replace"))
        if self.table is not None:
            content.update(repr(list(self.table)).encode())
            content.update(pd.util.hash_pandas_object(self.table.select_dtypes("number")).to_numpy().tobytes())
        else:
            for recording, readable in zip(as_recordings(self.rows), self.quality.measured, strict=True):
                content.update(f"{readable and cache.digest(recording.origin)} {recording.steps_key}".encode())
        return content.hexdigest()


def gather(
    data: pd.DataFrame,
    test: pd.DataFrame | None,
    X: pd.DataFrame | np.ndarray | None,
    label: str,
    keep_columns: Sequence[str],
    *,
    ratings: bool,
) -> Cohort:
    """Check the manifests, and read each recording for its quality and for duplicates."""
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"data must be a manifest, as from read_manifest; got {type(data).__name__}.")
    parts = [labelled(data, label, ratings=ratings)]
    parts += [] if test is None else [labelled(test, label, least=1, ratings=ratings)]
    if not ratings and (unknown := set(parts[-1][label]) - set(parts[0][label])):
        raise ManifestError(f"The test set has the class {unknown.pop()!r}, which the training set lacks.")
    if test is not None:
        parts = _with_the_same_tasks(*parts)
    stacked = pd.concat([part.assign(speaker=speakers_of(part)) for part in parts])
    rows = with_visits(stacked.reset_index(drop=True), label)
    check_one_label_per_decision(rows, rows[label].to_numpy())
    warn_of_merged_visits(rows)
    if "age" in rows:
        ages = read_numbers(stacked["age"])
        warn_of_far_values(ages)
        rows["age"] = rows["age"] if pd.api.types.is_numeric_dtype(rows["age"]) else ages.to_numpy()
    in_training = np.arange(len(rows)) < len(parts[0])
    sets = [StudySet("" if test is None else TRAINING, in_training, _unlabelled(data, label))]
    if test is not None:
        sets.append(StudySet(TEST, ~in_training, _unlabelled(test, label)))

    table, ignored = None, []
    if X is None:
        as_manifest(rows)
    else:
        table = aligned_table(X, data)[data[label].notna().to_numpy()].reset_index(drop=True)
        keys = [name for name in table if name == label] + key_columns(table)
        ignored = [name for name in keys if name not in ("path", "start", "end", "task", "item", "problem", label)]
        table = table.drop(columns=keys)
        counters = counting_columns(table, rows["speaker"].to_numpy())
        table, ignored = table.drop(columns=counters), ignored + counters
        repeated = repeated_columns(table, data, keep_columns)
        table, ignored = table.drop(columns=repeated), ignored + repeated
    strata = [in_training] if ratings else [in_training, rows[label].to_numpy()]
    quality, chain, duplicates = inspect_recordings(rows, label, strata, ratings=ratings, for_models=X is None)
    return Cohort(
        rows=rows,
        index=stacked.index,
        n_training=len(parts[0]),
        sets=tuple(sets),
        quality=quality,
        chain=chain,
        duplicates=duplicates,
        table=table,
        ignored_columns=tuple(map(str, dict.fromkeys(ignored))),
    )


def _with_the_same_tasks(training: pd.DataFrame, test: pd.DataFrame) -> list[pd.DataFrame]:
    """Where only one set names its task, the other is taken to have that task too."""
    if ("task" in training) == ("task" in test):
        return [training, test]
    name, named = (TRAINING, training) if "task" in training else (TEST, test)
    tasks = np.unique(written_names(named)).tolist()
    if len(tasks) > 1:
        raise ManifestError(
            f"The {name} set has the tasks {tasks}, and the other set has no 'task' column. Keep the rows of one task, "
            "or give both sets that column."
        )
    return [part.drop(columns=["task", "item"], errors="ignore") for part in (training, test)]


def _identifiers(rows: pd.DataFrame) -> pd.DataFrame:
    return describe_rows(rows) if "path" in rows else pd.DataFrame({"path": [f"row {row}" for row in rows.index]})


def _unlabelled(manifest: pd.DataFrame, label: str) -> tuple[str, ...]:
    return tuple(_identifiers(manifest[manifest[label].isna()])["path"])


def inspect_recordings(
    rows: pd.DataFrame, label: str, strata: list[np.ndarray], *, ratings: bool = False, for_models: bool = False
) -> tuple[Measurements, pd.DataFrame, list[tuple[int, int]]]:
    """The `quality`, `chain` and `duplicates` of a `Cohort`. Codecs are sought in a sample of each stratum."""
    for_codecs = _sample_for_codecs(rows["speaker"], strata, CODEC_SPEAKERS * (2 if ratings else 1))
    if "path" not in rows:
        nothing: list[np.ndarray | None] = [None] * len(rows)
        chain = pd.concat([family.tabulate(nothing) for family in (Chain(), CodecTraces())], axis=1)
        return Measurements(Quality().tabulate(nothing), [()] * len(rows)), chain, []
    files = _whole_files(rows, label)
    together: list[Family] = [Quality(), Excerpt()]
    together += [Content(), Sounds()] if for_models else []  # a model declines by these and by `Chain`
    together += [Spans()] if for_models and name_no_task(rows).any() else []
    together += [Chain()] if for_models or files is rows else []
    # One pass over the files serves the next calls.
    if files is rows:
        FeatureExtractor([*together, CodecTraces()]).extract(rows[for_codecs])
    FeatureExtractor(together).extract(rows)
    quality = Quality().extract(rows)
    traces = FeatureExtractor([Chain(), CodecTraces()]).extract(files[for_codecs]).table.filter(regex="^codec_")
    chain = Chain().extract(files).table.join(traces)
    chain.loc[~quality.measured] = np.nan
    return quality, chain, find_duplicates(rows)


def _sample_for_codecs(speakers: pd.Series, strata: list[np.ndarray], size: int) -> np.ndarray:
    """The rows of that many speakers in each stratum, drawn by their names. The search for a codec is slow."""
    lots = speakers.map(lambda name: int.from_bytes(hashlib.sha256(repr(name).encode()).digest()[:6]))
    return (lots.groupby(strata).rank(method="dense") <= size).to_numpy()


def _whole_files(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    """The rows, with the whole file for each span of a file that holds one speaker and one class.

    The pauses and the sentences around a vowel show the chain that it went through.
    """
    limits = rows.filter(["start", "end"])
    if not limits.notna().to_numpy().any():
        return rows
    owners = rows[["speaker", label]].groupby(_identifiers(rows)["path"]).transform("nunique")
    shared = (owners > 1).any(axis=1)
    return rows.assign(**limits.where(shared, axis=0))
