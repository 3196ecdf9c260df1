"""The program, and its commands in the order of its help."""

import typer

from voicepath.cli import benchmarking, corpora, modelling, patient, stats, tables, visits

app = typer.Typer(
    help="Measure voices, and test how well they reveal a disorder. New here? Run: voicepath demo\n\n"
    "A manifest is a table with one row per recording, and the columns path, label, speaker, age and sex.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    modelling.demo,
    visits.measure,
    tables.extract,
    stats.stats,
    modelling.evaluate,
    benchmarking.benchmark,
    modelling.train,
    modelling.predict,
    visits.segment,
    visits.indices,
    patient.inspect,
    corpora.fetch,
    modelling.recipes,
):
    app.command()(command)
