"""The commands for a clinic's visits."""

from pathlib import Path
from typing import Annotated

import typer

import voicepath as vp
from voicepath.cli.inputs import load, name_problems
from voicepath.cli.options import (
    INPUT_HELP,
    Encoding,
    Inputs,
    Jobs,
    OutputFile,
    Sheet,
)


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
    from voicepath.clinical.textgrids import textgrid_beside
    from voicepath.files import check_table_name, keep_a_copy, write_table

    check_table_name(output)
    data = load(files, [output], "a_n", sheet, encoding)
    protect([output], map(textgrid_beside, as_recordings(data)))
    spans = vp.segment(data, min_pause=min_pause, textgrid=textgrid or bool(tier), tier=tier, n_jobs=jobs)
    if output.exists():  # it may hold hours of corrections
        print(f"Kept the earlier {output} as {keep_a_copy(output)}")
    write_table(spans.assign(path=[str(Path(path).absolute()) for path in spans["path"]]), output)
    print(f"Wrote {spans['task'].count()} spans to {output}")


def indices(
    inputs: Inputs, output: OutputFile, jobs: Jobs = -1, sheet: Sheet = None, encoding: Encoding = None
) -> None:
    """Write AVQI and ABI with their parts, one row per visit.

    Give a manifest with rows for a sustained /a/ and for speech, or files that each hold a whole visit. What cannot be
    measured is left empty, and the last column says why.

    Example: voicepath indices segments.csv -o indices.csv
    """
    from voicepath.clinical.indices import measure_visits
    from voicepath.files import check_table_name, write_table

    check_table_name(output)
    table = measure_visits(load(inputs, [output], "a_n", sheet, encoding), jobs)
    write_table(table, output)
    failed = table[["avqi", "abi"]].isna().all(axis=1)
    name_problems(table["path"], table["problem"], failed, output)
    print(f"Wrote the indices of {(~failed).sum()} of {len(table)} visits to {output}")
    if failed.all():
        raise ValueError("No visit could be measured.")
