"""The command that makes a table of features."""

import json
from typing import Annotated

import typer

from voicepath.cli.inputs import extractor_of, load, measuring, name_problems
from voicepath.cli.options import Encoding, Features, Inputs, Jobs, OutputFile, Scheduler, Sheet, SvdTask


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
    from voicepath.screening.notes import with_row_notes

    check_table_name(output)
    problems_file, settings_file = output.with_suffix(".problems.csv"), output.with_suffix(".settings.json")
    data = load(inputs, [output, problems_file, settings_file], svd_task, sheet, encoding)
    check_replaceable([problems_file, settings_file])
    extractor = extractor_of(features)
    with measuring(output.parent, jobs, scheduler):
        table, problems = extractor.extract(data)
        problems = with_row_notes(data, problems, table.notna().any(axis=1).to_numpy())
    rows = describe_rows(data)
    others = data.drop(columns=[*rows, *table], errors="ignore")  # a manifest may hold an earlier run's features
    write_table(rows.join([others, table] if keep_columns else table), output)
    write_if_any(rows.join(problems)[problems != ""], problems_file)
    write_text(json.dumps(describe_extraction(extractor, data), indent=1), settings_file)
    name_problems(rows["path"], problems, table.isna().all(axis=1), problems_file)
    print(f"Wrote {table.shape[1]} features of {len(table)} recordings to {output}")
    if table.isna().to_numpy().all():
        raise ValueError("No recording could be measured.")
