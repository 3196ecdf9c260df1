"""The command for statistics without a model."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voicepath.cli.inputs import column_named, extractor_of, listed, load, measuring, name_problems
from voicepath.cli.options import (
    Encoding,
    Features,
    Input,
    Jobs,
    Negative,
    OnePerSpeaker,
    OutputFolder,
    Positive,
    Scheduler,
    Sheet,
    SvdTask,
    Visits,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from voicepath.features import FeatureExtractor
    from voicepath.reporting.stats_page import StatisticsReport

_KINDS = ("svg", "pdf")
_ALWAYS_WRITTEN = ("report.html", "problems.csv", "settings.json", "findings.csv")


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
    visits: Visits = None,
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
    from voicepath.cli.guards import files_read
    from voicepath.cli.provenance import describe_extraction
    from voicepath.files import write_if_any
    from voicepath.ownership import check_replaceable
    from voicepath.reporting.stats_page import TABLES, StatisticsReport
    from voicepath.stats.inputs import check_measured

    outputs = [output / name for name in (*_ALWAYS_WRITTEN, *(f"{name}.csv" for name in TABLES))]
    data = load([input], outputs, svd_task, sheet, encoding, one_file_per_speaker)
    extractor, order = extractor_of(features), listed(visits) or None
    change = change or order is not None
    label, target = (name and _studied_column(data, name) for name in (label, target))
    if label is None and not change and (target is None or ("label" in data and data["label"].nunique() > 1)):
        label = _studied_column(data, "label")
    adjusted = None if adjust is None else [_studied_column(data, name) for name in listed(adjust) if name != "none"]
    tables = ["change", "change-by-speaker"] if change else ["participants", "groups", "cutoffs"] if label else []
    check_replaceable([*outputs[: len(_ALWAYS_WRITTEN)], *(output / f"{name}.csv" for name in tables)])

    report = StatisticsReport(data, _plotted(listed(plot), extractor))
    if change:
        report.order_visits(label, order)
    report.read_numbers(target, adjusted, adjusts=bool(target or not change))
    with measuring(output, jobs, scheduler):
        problems = report.measure(extractor.families())
        write_if_any(problems[problems["problem"] != ""].drop(columns="failed"), output / "problems.csv")
        name_problems(problems["path"], problems["problem"], problems["failed"], output / "problems.csv", "visits")
        check_measured(problems)
        if change:
            report.add_change(label, order)
        elif label:
            report.add_groups(label, positive, negative, adjusted)
        if target:
            report.add_correlations(target, adjusted)
    for finding in report.findings():
        print(f"{'Caution' if finding.alarm else 'Note'}: {finding.summary}", file=sys.stderr)
    settings = describe_extraction(extractor, data)
    report.add_formats(settings["files_by_sample_rate"], settings["files_by_lossy_codec"])
    _write(report, settings, output, list(files_read([input], data)))


def _write(report: StatisticsReport, settings: dict, output: Path, read: list[Path]) -> None:
    import pandas as pd

    from voicepath.cli.guards import protect
    from voicepath.files import write_if_any, write_table, write_text
    from voicepath.ownership import check_replaceable, is_own
    from voicepath.reporting.stats_page import TABLES

    figures = {output / "figures" / f"{name}.{kind}": each for name, each in report.figures.items() for kind in _KINDS}
    sheets = {output / f"{name}.csv": sheet for name, sheet in report.spreadsheets().items()}
    protect(figures, read)
    check_replaceable([*figures, *sheets])
    write_text(report.to_html(), output / "report.html")
    write_text(json.dumps(settings, indent=1), output / "settings.json")
    details = [(finding.topic, detail) for finding in report.findings() for detail in finding.details]
    write_if_any(pd.DataFrame(details, columns=["finding", "about"]), output / "findings.csv")
    for path, sheet in sheets.items():
        write_table(sheet, path)
    _save_figures(figures)
    print(
        f"Wrote {output / 'report.html'}, {len(report.figures)} figures, and {', '.join(path.name for path in sheets)}"
    )
    others = {*(output / f"{name}.csv" for name in TABLES), *output.glob("figures/*")} - {*figures, *sheets}
    if n_earlier := sum(map(is_own, others)):
        print(f"Note: {n_earlier} other tables or figures in {output} are not from this run.", file=sys.stderr)


def _plotted(names: list[str], extractor: FeatureExtractor) -> list[str]:
    from voicepath.clinical.measures import measure_names
    from voicepath.clinical.table import INDEX_NAMES
    from voicepath.errors import check_choice

    known = [*measure_names(extractor.families(), of_speech=False), *INDEX_NAMES]
    for name in names:
        check_choice("feature", name, known)
    return names


def _studied_column(data: pd.DataFrame, name: str) -> str:
    """A column of the manifest, checked before anything is measured."""
    from voicepath.stats.inputs import manifest_rows

    column = column_named(data, name)
    if column in ("speaker", "path"):
        raise ValueError(f"The column {name!r} says who spoke, so it is no group, visit or rating.")
    manifest_rows(data, column)
    return column


def _save_figures(files: dict[Path, Figure]) -> None:
    from voicepath.reporting.saving import MissingFontError, save_figure

    refusals = []
    for path, figure in files.items():
        try:
            save_figure(figure, path)
        except MissingFontError as error:
            refusals.append(error)
    if refusals:
        print(f"Note: {len(refusals)} figures are saved as SVG only. {refusals[0]}", file=sys.stderr)
