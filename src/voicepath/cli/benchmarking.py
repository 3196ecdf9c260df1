"""The command that compares feature sets, selectors and classifiers."""

from typing import Annotated, Literal

import typer

import voicepath as vp
from voicepath.cli.inputs import column_named, load, measuring
from voicepath.cli.options import (
    Adjust,
    Encoding,
    Input,
    Jobs,
    Label,
    Negative,
    OnePerSpeaker,
    OutputFolder,
    Positive,
    Scheduler,
    Sheet,
    SvdTask,
    Target,
)


def benchmark(
    input: Input,
    output: OutputFolder,
    features: Annotated[
        str, typer.Option(metavar="A,B", help="The feature sets. Join families with +, as in cpp,acoustic+cpp.")
    ] = "acoustic+cepstral+cpp",
    selector: Annotated[str, typer.Option(metavar="A,B", help="From none, cfs and information_gain.")] = "none",
    classifier: Annotated[str, typer.Option(metavar="A,B", help="Such as svm,rf,logistic.")] = "svm",
    preprocess: Annotated[str, typer.Option(metavar="A,B", help="Such as none,wiener. Join steps with +.")] = "none",
    tune: Annotated[
        Literal["no", "yes", "both"], typer.Option(help="Whether to tune each classifier in inner folds.")
    ] = "no",
    baseline: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Test against this: as in cpp/none/svm, or age_sex. By default, the first."),
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Rank by auc or uar; with --target, by rmse or pearson.")
    ] = None,
    label: Label = "label",
    target: Target = None,
    positive: Positive = None,
    negative: Negative = None,
    cv: Annotated[
        str, typer.Option(help="A number of folds, loso, holdout or its share, or a column such as site or fold.")
    ] = "5",
    repeats: Annotated[int | None, typer.Option(help="How often to repeat the folds (3).")] = None,
    paired: Annotated[bool, typer.Option("--paired", help="People are in both classes on purpose.")] = False,
    adjust: Adjust = None,
    one_file_per_speaker: OnePerSpeaker = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    svd_task: SvdTask = "a_n",
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Test every feature set, selector and classifier on the same folds, and write a leaderboard. A rerun resumes.

    Example: voicepath benchmark cohort.csv -o grid --features cpp,acoustic+cpp --selector none,cfs --classifier svm,rf
    """
    from voicepath.evaluation.leaderboard import BENCHMARK_FILES
    from voicepath.ownership import check_replaceable

    outputs = [output / name for name in BENCHMARK_FILES]
    data = load([input], outputs, svd_task, sheet, encoding, one_file_per_speaker)
    check_replaceable(outputs)
    with measuring(output, jobs, scheduler):
        board = vp.benchmark(
            data,
            features=features.split(","),
            selector=selector.split(","),
            classifier=classifier.split(","),
            preprocess=preprocess.split(","),
            tune={"no": [False], "yes": [True], "both": [False, True]}[tune],
            output=output,
            baseline=baseline,
            metric=metric,
            label=column_named(data, label),
            target=target and column_named(data, target),
            positive=positive,
            negative=negative,
            cv=cv,
            repeats=repeats,
            paired=paired,
            adjust=[column_named(data, name.strip()) for name in adjust.split(",")] if adjust else None,
        )
    print(f"{board}\n\nThe report is {outputs[0]}")
