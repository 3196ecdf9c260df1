"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

INPUT_HELP = "A manifest (CSV, TSV or xlsx), a folder (VOICED, SVD, BIDS, or one subfolder per class) or audio files."


def _some_workers(jobs: int) -> int:
    if jobs == 0:
        raise ValueError("--jobs must be 1 or more, or -1 for every core.")
    return jobs


Input = Annotated[Path, typer.Argument(metavar="INPUT", help=INPUT_HELP)]
Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help=INPUT_HELP)]
OutputFile = Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The file to write.")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="The folder to write into.")]
Jobs = Annotated[
    int, typer.Option(callback=_some_workers, help="Worker processes; -1 for every core. A small job starts none.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Measure on a Dask cluster that sees the same files.")
]
RecipeName = Annotated[
    str, typer.Option(metavar="NAME|FILE", help="A built-in recipe (see: voicepath recipes) or a YAML file.")
]
Label = Annotated[str, typer.Option(metavar="COLUMN", help="The column that holds the classes.")]
Target = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="In place of --label: a column of ratings or scores to predict.")
]
Positive = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LABEL", help="A class of patients. Not needed if the controls have a usual name, such as HC."
    ),
]
Negative = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL", help="A class of controls, in place of --positive. Can be repeated."),
]
Adjust = Annotated[
    str | None,
    typer.Option(metavar="COLUMNS", help="Weigh the training rows so that these, such as age,sex, tell nothing."),
]
OnePerSpeaker = Annotated[
    bool,
    typer.Option(
        "--one-file-per-speaker", help="Declare that each file, or each _sv and _cs pair, is a different person."
    ),
]
SvdTask = Annotated[str, typer.Option(metavar="TASK", help="For an SVD folder: phrase, a vowel such as a_n, or aiu.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook, if several hold a manifest.")]
Features = Annotated[
    str,
    typer.Option(
        help="Families, with commas between: acoustic, cepstral, cpp, glottal, spectral, noise, stability, "
        "timing, complexity, vmd, modulation, periodicity, flux, quality, compare, egemaps."
    ),
]
Visits = Annotated[
    str | None, typer.Option(metavar="NAMES", help="The visits from first to last, such as pre,post,followup.")
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The encoding of a CSV manifest, such as cp1250.")]
