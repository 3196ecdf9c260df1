"""What commands share: reading their inputs, measuring them, and naming what failed."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from voicepath.features import FeatureExtractor


def load(
    inputs: list[Path],
    outputs: list[Path],
    svd_task: str,
    sheet: str | None,
    encoding: str | None,
    one_file_per_speaker: bool = False,
) -> pd.DataFrame:
    """The manifest of the inputs, once it is certain that none of the outputs would replace a file that is read."""
    from voicepath.audio.inputs import describe_rows
    from voicepath.cli.guards import files_read, protect
    from voicepath.datasets.filenames import avqi_pairs
    from voicepath.datasets.folders import load_inputs

    protect(outputs, inputs)
    data = load_inputs(inputs, svd_task=svd_task, sheet=sheet, encoding=encoding)
    protect(outputs, files_read(inputs, data))
    if one_file_per_speaker and "speaker" in data:
        raise ValueError("This manifest has a speaker column, so --one-file-per-speaker would hide who is who.")
    if not one_file_per_speaker:
        return data
    pairs = [name for name, _ in avqi_pairs(data["path"].tolist())]
    return data.assign(speaker=[pair or path for pair, path in zip(pairs, describe_rows(data)["path"], strict=True)])


def listed(names: str | None) -> list[str]:
    """The names in an option that has commas between them."""
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def extractor_of(features: str) -> FeatureExtractor:
    """The extractor of the families that an option lists, which must fit in a table."""
    from voicepath.extraction.family import SequenceFamily
    from voicepath.features import FeatureExtractor

    extractor = FeatureExtractor(listed(features.lower()))
    if any(isinstance(family, SequenceFamily) for family in extractor.families()):
        raise ValueError("Frames do not fit in a table. In Python, use Frames(...).track(path).")
    return extractor


def column_named(data: pd.DataFrame, name: str) -> str:
    """A column by the header that the user knows, which reading may have put in lower case or renamed."""
    from voicepath.datasets.headers import standard_name

    matches = [column for column in data if column.casefold() in (name.casefold(), standard_name(name))]
    return matches[0] if matches and name not in data else name


@contextlib.contextmanager
def measuring(folder: Path, jobs: int, scheduler: str | None) -> Iterator[None]:
    """Measure with these workers, and keep the cache beside the output so that a rerun resumes."""
    from voicepath.extraction.cache import CACHE_FOLDER
    from voicepath.extraction.resources import using

    with contextlib.ExitStack() as stack:
        if scheduler:
            import joblib

            try:
                from distributed import Client
            except ImportError as error:
                raise ImportError(
                    '--scheduler needs Dask. From voicepath\'s folder, run: pip install ".[dask]"'
                ) from error
            stack.enter_context(Client(scheduler, timeout=15))
            stack.enter_context(joblib.parallel_config(backend="dask"))
        stack.enter_context(using(n_jobs=-1 if scheduler else jobs, memory=folder / CACHE_FOLDER))
        yield


def name_problems(
    paths: pd.Series, problems: pd.Series, failed: pd.Series, listed_in: Path, unit: str = "recordings"
) -> None:
    """Print the recordings or visits that failed, and count those with a note."""
    for path, problem in zip(paths[failed][:50], problems[failed], strict=False):
        print(f"Failed: {path}: {problem}", file=sys.stderr)
    if count := (problems != "").sum():
        print(
            f"{failed.sum()} {unit} failed, and {count - failed.sum()} more have a note. See {listed_in}",
            file=sys.stderr,
        )
