"""The commands that test, train and use models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import voicepath as vp
from voicepath.cli.inputs import column_named, load, measuring, name_problems
from voicepath.cli.options import (
    Adjust,
    Encoding,
    Input,
    Inputs,
    Jobs,
    Label,
    Negative,
    OnePerSpeaker,
    OutputFile,
    OutputFolder,
    Positive,
    RecipeName,
    Scheduler,
    Sheet,
    SvdTask,
    Target,
)

if TYPE_CHECKING:
    import pandas as pd


def demo(output: OutputFolder = Path("voicepath-demo")) -> None:
    """Make a synthetic cohort and evaluate the default model on it. Nothing is downloaded."""
    from voicepath.evaluation.result import STUDY_FILES
    from voicepath.ownership import check_replaceable

    check_replaceable(output / name for name in (*STUDY_FILES, "synthetic-cohort/manifest.csv"))
    vp.datasets.make_cohort(folder=output / "synthetic-cohort")
    data = vp.read_manifest(output / "synthetic-cohort" / "manifest.csv")
    _report(vp.evaluate(vp.make_model(), data, repeats=1), output)
    print(f"For your own study, lay out a manifest like {output / 'synthetic-cohort' / 'manifest.csv'}, and run:")
    print("  voicepath evaluate manifest.csv -o study")


def evaluate(
    input: Input,
    output: OutputFolder,
    recipe: RecipeName = "default",
    label: Label = "label",
    target: Target = None,
    positive: Positive = None,
    negative: Negative = None,
    test: Annotated[Path | None, typer.Option(metavar="INPUT", help="An external test set, in place of folds.")] = None,
    cv: Annotated[
        str | None,
        typer.Option(help="A number of folds (5), loso, holdout or its share, or a column such as site or fold."),
    ] = None,
    repeats: Annotated[int | None, typer.Option(help="How often to repeat the folds (3).")] = None,
    paired: Annotated[bool, typer.Option("--paired", help="People are in both classes on purpose.")] = False,
    match: Annotated[bool, typer.Option("--match", help="Keep only speakers who pair by age and sex.")] = False,
    confound: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Audit this column too.")] = None,
    adjust: Adjust = None,
    robustness: Annotated[
        bool, typer.Option("--robustness", help="Also test in a simulated room, noise, microphone and codec.")
    ] = False,
    one_file_per_speaker: OnePerSpeaker = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    svd_task: SvdTask = "a_n",
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Cross-validate a model by speaker, audit the study, and write report.html, metrics.json and predictions.csv.

    Example: voicepath evaluate cohort.csv -o study --jobs 2
    """
    from voicepath.cli.guards import protect
    from voicepath.evaluation.result import STUDY_FILES
    from voicepath.ownership import check_replaceable

    outputs = [output / name for name in STUDY_FILES]
    protect(outputs, [Path(recipe)])
    plan = vp.load_recipe(recipe)
    data = load([input], outputs, svd_task, sheet, encoding, one_file_per_speaker)
    test_data = None if test is None else load([test], outputs, svd_task, sheet, encoding, one_file_per_speaker)
    check_replaceable(outputs)
    model = _model(plan, adjust, target, data)
    label = column_named(data, label)
    if match and target:
        raise ValueError("--match pairs patients with controls, so it is not for a --target. Try --adjust age,sex.")
    if match:
        matched = vp.datasets.match_cohort(data, label=label, positive=positive, negative=negative)
        data = data[data.index.isin(matched.index) | data[label].isna()]  # the report counts the unlabelled rows
    with measuring(output, jobs, scheduler):
        result = vp.evaluate(
            model,
            data,
            label=label,
            target=target and column_named(data, target),
            positive=positive,
            negative=negative,
            cv=cv,
            repeats=repeats,
            test=test_data,
            paired=paired or None,
            confounds=[column_named(data, name) for name in confound or []],
        )
        simulated = result.robustness() if robustness else None
        _report(result, output)
    if simulated is not None:
        scores = simulated[list(result.design.target.in_parts)].rename_axis(None)
        print(f"\nIn simulated clinics:\n{scores.to_string(float_format='{:.2f}'.format)}")


def train(
    input: Input,
    output: OutputFile,
    recipe: RecipeName = "default",
    label: Label = "label",
    target: Target = None,
    positive: Positive = None,
    negative: Negative = None,
    adjust: Adjust = None,
    one_file_per_speaker: OnePerSpeaker = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    svd_task: SvdTask = "a_n",
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Fit a model on all the data, and save it. Use evaluate to learn how good it is.

    Example: voicepath train cohort.csv -o model.skops
    """
    from voicepath.cli.guards import protect
    from voicepath.models.describing import one_line

    protect([output], [Path(recipe)])
    plan = vp.load_recipe(recipe)
    data = load([input], [output], svd_task, sheet, encoding, one_file_per_speaker)
    model = _model(plan, adjust, target, data)
    with measuring(output.parent, jobs, scheduler):
        label, target = column_named(data, label), target and column_named(data, target)
        fitted = vp.train(model, data, label=label, target=target, positive=positive, negative=negative)
    vp.save_model(fitted, output)
    print(one_line(fitted))
    kind = "synthetic recordings" if fitted.training_["synthetic"] else "recordings"
    print(f"Wrote {output}: {kind} {fitted.training_['recordings']}, at {fitted.sample_rate_} Hz")


def predict(
    model: Annotated[Path, typer.Argument(help="A file from voicepath train.")],
    inputs: Inputs,
    output: OutputFile,
    controls: Annotated[
        Path | None, typer.Option(metavar="INPUT", help="Set the threshold from this clinic's own healthy voices.")
    ] = None,
    specificity: Annotated[
        float | None, typer.Option(help="The specificity to reach on those; by default, as in the model's own study.")
    ] = None,
    negative: Negative = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    svd_task: SvdTask = "a_n",
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Score recordings with a saved model. One that cannot be scored keeps its row, with the reason.

    A recording of a whole visit is segmented, and gets one answer.

    Example: voicepath predict model.skops new_patient.wav -o predictions.csv
    """
    from voicepath.cli.guards import protect
    from voicepath.datasets.visits import warn_of_merged_visits
    from voicepath.evaluation.result import DISCLAIMER
    from voicepath.files import check_table_name, write_table
    from voicepath.models.describing import one_line
    from voicepath.models.scoring import prediction_table, score
    from voicepath.targets.choosing import target_of

    check_table_name(output)
    if controls is None and (specificity is not None or negative):
        raise ValueError("--specificity and --negative set a threshold from healthy voices, so they need --controls.")
    protect([output], [model])
    fitted = vp.load_model(model)
    target = target_of(fitted)
    data = load(inputs, [output], svd_task, sheet, encoding)
    healthy = None if controls is None else load([controls], [output], svd_task, sheet, encoding)
    with measuring(output.parent, jobs, scheduler):
        if healthy is not None:
            fitted = vp.adapt(fitted, healthy, specificity=specificity, negative=negative)
        table = prediction_table(data, score(fitted, data), target)
    if "" not in getattr(fitted, "tasks_", [""]):
        warn_of_merged_visits(data)
    meaning = target.words.meaning
    if "low" in table and not hasattr(fitted, "scores"):
        table[["low", "high"]] = float("nan")
        meaning = "This pipeline was not fitted by train, so its ratings have no interval."
    write_table(table, output)
    name_problems(table["path"], table["problem"], table["predicted"].isna() | (table["predicted"] == ""), output)
    if getattr(fitted, "training_", {}).get("synthetic"):
        print("This model was trained on synthetic voices, so its scores mean nothing for real ones.")
    print(one_line(fitted))
    if getattr(fitted, "threshold_", None) is not None:
        print(f"From the controls, a probability of disorder over {fitted.threshold_:.2f} counts as a finding.")
    print(f"Wrote {len(table)} rows to {output}. {meaning} {DISCLAIMER}")


def recipes() -> None:
    """List the built-in recipes."""
    from voicepath.models.recipes.recipe import recipe_names

    for name in recipe_names():
        print(f"{name:14} {vp.load_recipe(name).description}")


def _model(recipe: vp.Recipe, adjust: str | None, target: str | None, data: pd.DataFrame) -> vp.models.VoiceModel:
    make = vp.make_model if target is None else vp.make_regressor
    if adjust is None:
        return make(recipe)
    return make(recipe, adjust=[column_named(data, name.strip()) for name in adjust.split(",")])


def _report(result: vp.Result, output: Path) -> None:
    report = result.save(output)
    print(f"{result}\n\nThe report is {report}")
