"""The rows of a study, and what is known of them before any model is fitted."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from voicepath.audio.inputs import as_manifest, as_recordings, describe_rows
from voicepath.datasets.keys import counting_columns, key_columns
from voicepath.datasets.speakers import speakers_of
from voicepath.datasets.visits import check_one_label_per_decision, with_visits
from voicepath.errors import ManifestError
from voicepath.evaluation.audit.duplicates import Excerpt, find_duplicates, merge_speakers
from voicepath.extraction.measurements import Measurements
from voicepath.extraction.resources import StudyCache
from voicepath.features import FeatureExtractor, Quality
from voicepath.models.training import labelled


@dataclass(frozen=True)
class Cohort:
    """The labelled rows, numbered from 0, with those of an external test set last.

    `index` has their labels in the user's manifests, and `unlabelled` names the rows that were left out. `quality`
    describes each recording as it is stored. `table` holds the features if they were given, less `ignored_columns`.
    """

    rows: pd.DataFrame
    index: pd.Index
    n_training: int
    unlabelled: tuple[str, ...]
    quality: Measurements
    duplicates: list[tuple[int, int]]
    table: pd.DataFrame | None
    ignored_columns: tuple[str, ...]

    @cached_property
    def groups(self) -> np.ndarray:
        """Each row's speaker, where speakers who share a recording are one."""
        return merge_speakers(self.rows["speaker"].to_numpy(str), self.duplicates)

    @cached_property
    def identifiers(self) -> pd.DataFrame:
        """The columns that name each recording."""
        return _identifiers(self.rows)

    def has(self, column: str) -> bool:
        """Whether the manifest has any value in a column."""
        return column in self.rows and bool(self.rows[column].notna().any())

    def digest(self, label: str, cache: StudyCache) -> str:
        """A SHA-256 of the audio or table, the labels and who is who. Moving the files does not change it."""
        facts = self.rows.filter([label, "speaker", "task", "visit", "age", "sex"]).astype(str)
        content = hashlib.sha256(facts.to_csv(index=False, lineterminator="\n").encode(errors="replace"))
        if self.table is not None:
            content.update(repr(list(self.table)).encode())
            content.update(pd.util.hash_pandas_object(self.table.select_dtypes("number")).to_numpy().tobytes())
        else:
            for recording, readable in zip(as_recordings(self.rows), self.quality.measured, strict=True):
                content.update(f"{readable and cache.digest(recording.origin)} {recording.steps_key}".encode())
        return content.hexdigest()


def gather(data: pd.DataFrame, test: pd.DataFrame | None, X: pd.DataFrame | np.ndarray | None, label: str) -> Cohort:
    """Check the manifests, and read each recording for its quality and for duplicates."""
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"data must be a manifest, as from read_manifest; got {type(data).__name__}.")
    parts = [labelled(data, label)] + ([] if test is None else [labelled(test, label, least=1)])
    if unknown := set(parts[-1][label]) - set(parts[0][label]):
        raise ManifestError(f"The test set has the class {unknown.pop()!r}, which the training set lacks.")
    stacked = pd.concat([part.assign(speaker=speakers_of(part)) for part in parts])
    rows = with_visits(stacked.reset_index(drop=True), label)
    check_one_label_per_decision(rows, rows[label].to_numpy())
    if "age" in rows:
        try:
            rows["age"] = pd.to_numeric(rows["age"])
        except ValueError as error:
            raise ManifestError(f"The column 'age' must hold numbers: {error}.") from error
    unlabelled = [_identifiers(each[each[label].isna()])["path"] for each in (data, test) if each is not None]

    table, ignored = None, []
    if X is None:
        as_manifest(rows)
    else:
        table = _aligned(X, data)[data[label].notna().to_numpy()].reset_index(drop=True)
        keys = [name for name in table if name == label] + key_columns(table)
        ignored = [name for name in keys if name not in ("path", "start", "end", "task", "problem", label)]
        table = table.drop(columns=keys)
        counters = counting_columns(table, rows["speaker"].to_numpy())
        table, ignored = table.drop(columns=counters), ignored + counters
    quality, duplicates = _inspect(rows)
    return Cohort(
        rows=rows,
        index=stacked.index,
        n_training=len(parts[0]),
        unlabelled=tuple(pd.concat(unlabelled)),
        quality=quality,
        duplicates=duplicates,
        table=table,
        ignored_columns=tuple(map(str, dict.fromkeys(ignored))),
    )


def _identifiers(rows: pd.DataFrame) -> pd.DataFrame:
    return describe_rows(rows) if "path" in rows else pd.DataFrame({"path": [f"row {row}" for row in rows.index]})


def _aligned(X: pd.DataFrame | np.ndarray, data: pd.DataFrame) -> pd.DataFrame:
    """The table in the order of the manifest's rows."""
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(np.asarray(X), index=data.index if len(X) == len(data) else None).add_prefix("x_")
    if not X.index.equals(data.index):
        if not (X.index.is_unique and data.index.isin(X.index).all()):
            raise ValueError(
                f"X must have a row for each row of data, under the same index; it has {len(X)} for {len(data)}."
            )
        X = X.loc[data.index]
    if "path" in X and "path" in data and not describe_rows(X)["path"].equals(describe_rows(data)["path"]):
        raise ValueError("The 'path' columns of X and data differ, so their rows may not be the same recordings.")
    return X


def _inspect(rows: pd.DataFrame) -> tuple[Measurements, list[tuple[int, int]]]:
    if "path" not in rows:
        return Measurements(Quality().tabulate([None] * len(rows)), [()] * len(rows)), []
    FeatureExtractor([Quality(), Excerpt()]).extract(rows)  # one pass over the files serves both of the next calls
    return Quality().extract(rows), find_duplicates(rows)
