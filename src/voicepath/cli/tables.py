"""The commands that make tables of a cohort."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import voicepath as vp
from voicepath.cli.inputs import column_named, load, measuring, name_problems
from voicepath.cli.options import (
    Encoding,
    Input,
    Inputs,
    Jobs,
    Negative,
    OnePerSpeaker,
    OutputFile,
    OutputFolder,
    Positive,
    Scheduler,
    Sheet,
    SvdTask,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from voicepath.features import FeatureExtractor

Features = Annotated[
    str,
    typer.Option(
        help="Families, with commas between: acoustic, cepstral, cpp, glottal, spectral, noise, complexity, vmd, "
        "modulation, periodicity, flux, quality, compare, egemaps."
    ),
]
_KINDS = ("svg", "pdf")


def extract(
    inputs: Inputs,
    output: OutputFile,
    features: Features = "acoustic,cepstral,cpp",
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Put the manifest's other columns beside the features.")
    ] = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    svd_task: SvdTask = "a_n",
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Write a table of features, one row per recording.

    What cannot be measured is left empty, and the reasons go to a .problems.csv beside the table. The settings and
    versions go to a .settings.json. Run the same command again to resume after an interruption.

    Example: voicepath extract cohort.csv -o features.csv --features acoustic,cpp
    """
    from voicepath.audio.inputs import describe_rows
    from voicepath.cli.provenance import describe_extraction
    from voicepath.files import check_table_name, write_if_any, write_table, write_text
    from voicepath.ownership import check_replaceable

    check_table_name(output)
    problems_file, settings_file = output.with_suffix(".problems.csv"), output.with_suffix(".settings.json")
    data = load(inputs, [output, problems_file, settings_file], svd_task, sheet, encoding)
    check_replaceable([problems_file, settings_file])
    extractor = _extractor(features)
    with measuring(output.parent, jobs, scheduler):
        table, problems = extractor.extract(data)
    rows = describe_rows(data)
    others = data.drop(columns=[*rows, *table], errors="ignore")  # a manifest may hold an earlier run's features
    write_table(rows.join([others, table] if keep_columns else table), output)
    write_if_any(rows.join(problems)[problems != ""], problems_file)
    write_text(json.dumps(describe_extraction(extractor, data), indent=1), settings_file)
    name_problems(rows["path"], problems, table.isna().all(axis=1), problems_file)
    print(f"Wrote {table.shape[1]} features of {len(table)} recordings to {output}")
    if table.isna().to_numpy().all():
        raise ValueError("No recording could be measured.")


def stats(
    input: Input,
    output: OutputFolder,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of groups (label) or, with --change, of visits.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A rating or questionnaire to correlate the measures with.")
    ] = None,
    change: Annotated[
        bool, typer.Option("--change", help="Follow people over visits, in place of comparing groups.")
    ] = False,
    visits: Annotated[
        str | None, typer.Option(metavar="NAMES", help="The visits from first to last, such as pre,post,followup.")
    ] = None,
    features: Features = "acoustic,cpp",
    plot: Annotated[
        str | None, typer.Option(metavar="FEATURES", help="The features to draw, such as cpp_cpps_db,acoustic_hnr_db.")
    ] = None,
    adjust: Annotated[
        str | None, typer.Option(metavar="COLUMNS", help="The columns to adjust for (age,sex), or none.")
    ] = None,
    positive: Positive = None,
    negative: Negative = None,
    one_file_per_speaker: OnePerSpeaker = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    svd_task: SvdTask = "a_n",
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Compare groups, find cut-offs, correlate with a rating or follow visits, with no model.

    Writes report.html, a CSV for each table, and each figure as PDF and SVG at a journal's column width.

    Example: voicepath stats cohort.csv -o stats --label diagnosis --target vhi
    """
    from voicepath.audio.inputs import describe_rows
    from voicepath.cli.guards import files_read, protect
    from voicepath.cli.provenance import describe_extraction
    from voicepath.clinical.timeline import visit_column
    from voicepath.errors import check_choice
    from voicepath.files import write_if_any, write_table, write_text
    from voicepath.reporting.statistics import TABLES, StatisticsReport

    page, problems_file, settings_file = (output / name for name in ("report.html", "problems.csv", "settings.json"))
    outputs = [page, problems_file, settings_file, *(output / f"{name}.csv" for name in TABLES)]
    data = load([input], outputs, svd_task, sheet, encoding, one_file_per_speaker)
    extractor, order, plotted = _extractor(features), _listed(visits) or None, _listed(plot)
    for name in plotted:
        check_choice("feature", name, extractor.get_feature_names_out().tolist())
    change = change or order is not None
    label, target = (name and _studied_column(data, name) for name in (label, target))
    if change:
        label = _studied_column(data, visit_column(data, label, order))
    elif label is None and (target is None or ("label" in data and data["label"].nunique() > 1)):
        label = _studied_column(data, "label")
    adjusted = None if adjust is None else [_studied_column(data, name) for name in _listed(adjust) if name != "none"]

    with measuring(output, jobs, scheduler):
        table, problems = extractor.extract(data)
    rows, failed, settings = describe_rows(data), table.isna().all(axis=1), describe_extraction(extractor, data)
    write_if_any(rows.join(problems)[problems != ""], problems_file)
    name_problems(rows["path"], problems, failed, problems_file)
    if failed.all():
        raise ValueError("No recording could be measured.")

    report = StatisticsReport(data, table, plotted)
    if label and change:
        report.add_change(label, order)
    elif label:
        report.add_groups(label, positive, negative, adjusted)
    if target:
        report.add_correlations(target, adjusted)
    for note in dict.fromkeys(report.notes):
        print(f"Note: {note}", file=sys.stderr)
    report.add_recordings(int(failed.sum()), settings["files_by_sample_rate"], settings["files_by_lossy_codec"])

    files = {output / "figures" / f"{name}.{kind}": each for name, each in report.figures.items() for kind in _KINDS}
    protect(files, files_read([input], data))
    write_text(report.to_html(), page)
    write_text(json.dumps(settings, indent=1), settings_file)
    for name, spreadsheet in report.spreadsheets().items():
        write_table(spreadsheet, output / f"{name}.csv")
    _save_figures(files)
    print(f"Wrote {page}, {len(report.figures)} figures, and {', '.join(f'{name}.csv' for name in report.tables)}")
    earlier = [path for path in [*outputs[3:], *output.glob("figures/*")] if path.exists() and path not in files]
    if n_earlier := sum(path.stem not in report.tables for path in earlier):
        print(f"Note: {n_earlier} other tables or figures in {output} are not from this run.", file=sys.stderr)


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def _extractor(features: str) -> "FeatureExtractor":
    from voicepath.extraction.family import SequenceFamily

    extractor = vp.features.FeatureExtractor(_listed(features.lower()))
    if any(isinstance(family, SequenceFamily) for family in extractor.families()):
        raise ValueError("Frames do not fit in a table. In Python, use Frames(...).track(path).")
    return extractor


def _studied_column(data: "pd.DataFrame", name: str) -> str:
    """A column of the manifest, checked before anything is measured."""
    from voicepath.clinical.measures import manifest_rows

    column = column_named(data, name)
    if column in ("speaker", "path"):
        raise ValueError(f"The column {name!r} says who spoke, so it is no group, visit or rating.")
    manifest_rows(data, column)
    return column


def _save_figures(files: "dict[Path, Figure]") -> None:
    from voicepath.reporting.saving import MissingFontError, save_figure

    refusals = []
    for path, figure in files.items():
        try:
            save_figure(figure, path)
        except MissingFontError as error:
            refusals.append(error)
    if refusals:
        print(f"Note: {len(refusals)} figures are saved as SVG only. {refusals[0]}", file=sys.stderr)
