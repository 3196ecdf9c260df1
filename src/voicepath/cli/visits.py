"""The commands for a clinic's visits."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import voicepath as vp
from voicepath.cli.inputs import listed, load, measuring, name_problems
from voicepath.cli.options import (
    INPUT_HELP,
    Encoding,
    Inputs,
    Jobs,
    OutputFile,
    Scheduler,
    Sheet,
    SvdTask,
    Visits,
)

if TYPE_CHECKING:
    import pandas as pd


def measure(
    inputs: Inputs,
    output: OutputFile,
    visits: Visits = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    svd_task: SvdTask = "a_n",
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Write the measures of each vowel and of speech, with AVQI and ABI, one row per visit.

    A recording that names no task is segmented. What cannot be measured is left empty, and the last column says why.

    Example: voicepath measure visit.wav -o visits.csv
    """
    from voicepath.clinical.table import visit_table
    from voicepath.features.catalog import is_feature
    from voicepath.files import check_table_name

    check_table_name(output)
    data = load(inputs, [output], svd_task, sheet, encoding)
    with measuring(output.parent, jobs, scheduler):
        table = visit_table(data.assign(path=_absolute(data["path"])), listed(visits) or None)
    _write_visits(table, list(filter(is_feature, table)), "measures", output)


def segment(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=INPUT_HELP)],
    output: OutputFile,
    textgrid: Annotated[
        bool, typer.Option("--textgrid", help="Read the spans from the TextGrid beside each file.")
    ] = False,
    tier: Annotated[str | None, typer.Option(help="The TextGrid's tier, if it has several.")] = None,
    min_pause: Annotated[float, typer.Option(help="The seconds of pause that end a span of speech.")] = 0.5,
    jobs: Jobs = -1,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Propose a manifest of the vowels and the speech in long recordings. Check and edit it before using it.

    Example: voicepath segment visit.wav -o segments.csv
    """
    from voicepath.audio.inputs import as_recordings
    from voicepath.cli.guards import protect
    from voicepath.files import check_table_name, keep_a_copy, write_table
    from voicepath.screening.textgrids import textgrid_beside

    check_table_name(output)
    data = load(files, [output], "a_n", sheet, encoding)
    protect([output], map(textgrid_beside, as_recordings(data)))
    spans = vp.segment(data, min_pause=min_pause, textgrid=textgrid or bool(tier), tier=tier, n_jobs=jobs)
    if output.exists():  # it may hold hours of corrections
        print(f"Kept the earlier {output} as {keep_a_copy(output)}")
    write_table(spans.assign(path=_absolute(spans["path"])), output)
    print(f"Wrote {spans['task'].count()} spans to {output}")


def indices(
    inputs: Inputs, output: OutputFile, jobs: Jobs = -1, sheet: Sheet = None, encoding: Encoding = None
) -> None:
    """Write AVQI and ABI with their parts, one row per visit.

    Give a manifest with rows for a sustained /a/ and for speech, or files that each hold a whole visit. What cannot be
    measured is left empty, and the last column says why.

    Example: voicepath indices segments.csv -o indices.csv
    """
    from voicepath.clinical.table import indices_table
    from voicepath.extraction.resources import using
    from voicepath.files import check_table_name

    check_table_name(output)
    data = load(inputs, [output], "a_n", sheet, encoding)
    with using(jobs):
        table = indices_table(data)
    _write_visits(table, ["avqi", "abi"], "indices", output)


def _absolute(paths: pd.Series) -> list[str]:
    """So that a table can be read as a manifest from any folder."""
    return [str(Path(path).absolute()) for path in paths]


def _write_visits(table: pd.DataFrame, measures: list[str], what: str, output: Path) -> None:
    from voicepath.files import write_table

    write_table(table, output)
    failed = table[measures].isna().all(axis=1)
    name_problems(table["path"], table["problem"], failed, output, "visits")
    print(f"Wrote the {what} of {(~failed).sum()} of {len(table)} visits to {output}")
    if failed.all():
        raise ValueError("No visit could be measured.")
