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
from voicepath.datasets.splits import hashed
from voicepath.datasets.tasks import written_names
from voicepath.datasets.visits import check_one_label_per_decision, count, warn_of_merged_visits, with_visits
from voicepath.errors import ManifestError
from voicepath.evaluation.audit.duplicates import Excerpt, find_duplicates, merge_speakers
from voicepath.extraction.family import Family
from voicepath.extraction.loop import Request, extract_together
from voicepath.extraction.measurements import Measurements
from voicepath.extraction.resources import StudyCache, current
from voicepath.features import Quality
from voicepath.screening.chain.rooms import Chain
from voicepath.screening.chain.traces import CodecTraces
from voicepath.screening.distribution import Content
from voicepath.screening.segmentation import name_no_task
from voicepath.screening.sentence import Sounds
from voicepath.screening.spans import Spans
from voicepath.stats.inputs import aligned_table, repeated_columns
from voicepath.targets.choosing import TargetColumn

TRAINING, TEST = "training", "test"
CODEC_SPEAKERS = 100
"""In each class. With that many, the difference that an alarm needs is five standard errors."""


class StudySet(NamedTuple):
    """The training or the test set, or all of an ordinary study, whose name is empty. `rows` is a mask."""

    name: str
    rows: np.ndarray
    unlabelled: tuple[str, ...]


class Inspection(NamedTuple):
    """What the audio of a study shows, as the fields of `Cohort` describe it."""

    quality: Measurements
    chain: pd.DataFrame
    codecs_sought: np.ndarray
    duplicates: list[tuple[int, int]]


@dataclass(frozen=True)
class Cohort:
    """The labelled rows, numbered from 0, with those of an external test set last.

    `index` has their labels in the user's manifests. `quality` describes each recording as it is stored, and `chain`
    its background, room and codec; the last only where `codecs_sought`. `table`
    holds the features if they were given, less `ignored_columns`.
    """

    manifest: pd.DataFrame
    index: pd.Index
    n_training: int
    sets: tuple[StudySet, ...]
    quality: Measurements
    chain: pd.DataFrame
    codecs_sought: np.ndarray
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
        return merge_speakers(self.manifest["speaker"].to_numpy(str), self.duplicates)

    @cached_property
    def identifiers(self) -> pd.DataFrame:
        """The columns that name each recording."""
        return _identifiers(self.manifest)

    @cached_property
    def row_noun(self) -> str:
        """What a row is, in the singular: a recording, or a span if any recording is cut into several."""
        return "recording" if count(self.manifest).recordings == len(self.manifest) else "span"

    def counts(self, rows: np.ndarray | slice = slice(None)) -> dict[str, int]:
        """`n_speakers`, `n_visits` and `n_recordings`, for the study or for some rows of it."""
        return {f"n_{name}": size for name, size in count(self.manifest[rows])._asdict().items()}

    def has(self, column: str, rows: np.ndarray | slice = slice(None)) -> bool:
        """Whether the manifest, or some rows of it, has any value in a column."""
        return column in self.manifest and bool(self.manifest[column].notna().to_numpy()[rows].any())

    def digest(self, label: str) -> str:
        """A SHA-256 of the audio or table, the labels and who is who. Moving the files does not change it."""
        facts = self.manifest.filter([label, "speaker", "task", "item", "visit", "age", "sex"]).astype(str)
        content = hashlib.sha256(facts.to_csv(index=False, lineterminator="\n").encode(errors="replace"))
        if self.table is not None:
            content.update(repr(list(self.table)).encode())
            content.update(pd.util.hash_pandas_object(self.table.select_dtypes("number")).to_numpy().tobytes())
        else:
            cache = current().study or StudyCache()
            for recording, readable in zip(as_recordings(self.manifest), self.quality.measured, strict=True):
                content.update(f"{readable and cache.digest(recording.origin)} {recording.steps_key}".encode())
        return content.hexdigest()


def gather(
    data: pd.DataFrame,
    column: TargetColumn,
    test: pd.DataFrame | None = None,
    X: pd.DataFrame | np.ndarray | None = None,
    keep_columns: Sequence[str] = (),
) -> Cohort:
    """Check the manifests, and read each recording for its quality and for duplicates."""
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"data must be a manifest, as from read_manifest; got {type(data).__name__}.")
    label, parts = column.name, [column.labelled(data)]
    if test is not None:
        parts = _with_the_same_tasks(parts[0], column.labelled(test, least=1))
        trained, tested = (column.kind.of(part[label]).output_names for part in parts)
        if unknown := [name.removeprefix("p_") for name in tested if name not in trained]:
            raise ManifestError(f"The test set has the class {unknown[0]!r}, which the training set lacks.")
    stacked = pd.concat([part.assign(speaker=speakers_of(part)) for part in parts])
    manifest = with_visits(stacked.reset_index(drop=True), label)
    check_one_label_per_decision(manifest, manifest[label].to_numpy())
    warn_of_merged_visits(manifest)
    if "age" in manifest:
        ages = read_numbers(stacked["age"])
        warn_of_far_values(ages)
        manifest["age"] = manifest["age"] if pd.api.types.is_numeric_dtype(manifest["age"]) else ages.to_numpy()
    in_training = np.arange(len(manifest)) < len(parts[0])
    sets = [StudySet("" if test is None else TRAINING, in_training, _unlabelled(data, label))]
    if test is not None:
        sets.append(StudySet(TEST, ~in_training, _unlabelled(test, label)))

    table, ignored = None, []
    if X is None:
        as_manifest(manifest)
    else:
        table = aligned_table(X, data)[data[label].notna().to_numpy()].reset_index(drop=True)
        keys = [name for name in table if name == label] + key_columns(table)
        ignored = [name for name in keys if name not in ("path", "start", "end", "task", "item", "problem", label)]
        table = table.drop(columns=keys)
        counters = counting_columns(table, manifest["speaker"].to_numpy())
        table, ignored = table.drop(columns=counters), ignored + counters
        repeated = repeated_columns(table, data, keep_columns)
        table, ignored = table.drop(columns=repeated), ignored + repeated
    strata = [in_training, column.kind.of(manifest[label]).as_classes.y]
    quality, chain, codecs_sought, duplicates = inspect_recordings(manifest, label, strata, for_models=X is None)
    return Cohort(
        manifest=manifest,
        index=stacked.index,
        n_training=len(parts[0]),
        sets=tuple(sets),
        quality=quality,
        chain=chain,
        codecs_sought=codecs_sought,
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


def _identifiers(manifest: pd.DataFrame) -> pd.DataFrame:
    return (
        describe_rows(manifest)
        if "path" in manifest
        else pd.DataFrame({"path": [f"row {row}" for row in manifest.index]})
    )


def _unlabelled(manifest: pd.DataFrame, label: str) -> tuple[str, ...]:
    return tuple(_identifiers(manifest[manifest[label].isna()])["path"])


def inspect_recordings(manifest: pd.DataFrame, label: str, strata: list[np.ndarray], *, for_models: bool) -> Inspection:
    """Read each recording once. Codecs are slow to find, so they are sought in a sample of each stratum's speakers.

    With `for_models`, what every `VoiceModel` will ask is measured from the same reading.
    """
    hashes = pd.Series(hashed(map(repr, manifest["speaker"])))
    is_sampled = (hashes.groupby(strata).rank(method="dense") <= CODEC_SPEAKERS).to_numpy()
    if "path" not in manifest:
        nothing: list[np.ndarray | None] = [None] * len(manifest)
        chain = pd.concat([family.tabulate(nothing) for family in (Chain(), CodecTraces())], axis=1)
        return Inspection(Measurements(Quality().tabulate(nothing), [()] * len(manifest)), chain, is_sampled, [])
    ahead: list[Family] = [Excerpt()]
    if for_models:
        ahead += [Content(), Sounds(), Chain(), *([Spans()] if name_no_task(manifest).any() else [])]
    files = _whole_files(manifest, label)
    requests = [Request([Quality()], manifest), Request([Chain()], files), Request([CodecTraces()], files, is_sampled)]
    quality, rooms, traces, _ = extract_together([*requests, Request(ahead, manifest)])
    chain = rooms.table.join(traces.table)
    chain.loc[~quality.measured] = np.nan
    return Inspection(quality, chain, is_sampled & quality.measured, find_duplicates(manifest))


def _whole_files(manifest: pd.DataFrame, label: str) -> pd.DataFrame:
    """The rows, with the whole file for each span of a file that holds one speaker and one class.

    The pauses and the sentences around a vowel show the chain that it went through.
    """
    limits = manifest.filter(["start", "end"])
    if not limits.notna().to_numpy().any():
        return manifest
    owners = manifest[["speaker", label]].groupby(_identifiers(manifest)["path"]).transform("nunique")
    shared = (owners > 1).any(axis=1)
    return manifest.assign(**limits.where(shared, axis=0))
