"""`benchmark`: feature sets, selectors and classifiers, compared in one table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from voicepath.errors import ManifestError, check_choice
from voicepath.evaluation.audit.steps import unchanged_by_steps
from voicepath.evaluation.design import at_one_rate, plan
from voicepath.evaluation.folds import Runner
from voicepath.evaluation.grid.cells import NOTHING, Cell, make_grid
from voicepath.evaluation.grid.resuming import FoldFiles
from voicepath.evaluation.grid.sharing import measure_feature_sets, share_work
from voicepath.evaluation.leaderboard import AGE_SEX, Leaderboard, rank
from voicepath.extraction.cache import CACHE_FOLDER
from voicepath.extraction.resources import StudyCache, current, using
from voicepath.files import PathLike
from voicepath.models.training import column_for
from voicepath.targets.choosing import TargetColumn


def benchmark(
    data: pd.DataFrame,
    *,
    features: Any = None,
    selector: Any = None,
    classifier: Any = None,
    preprocess: Any = None,
    tune: Any = False,
    output: PathLike | None = None,
    baseline: str | Sequence[Any] | None = None,
    metric: str | None = None,
    label: str = "label",
    target: str | None = None,
    positive: Any = None,
    negative: Any = None,
    cv: Any = 5,
    repeats: int | None = None,
    paired: bool = False,
    adjust: Sequence[str] | None = None,
    n_jobs: int | None = None,
    memory: PathLike | None = None,
    random_state: int = 0,
) -> Leaderboard:
    """Test every combination of some feature sets, selectors and classifiers on the same folds.

    Each scores as it would in `evaluate`. Each recording is measured once, and each selector is fitted once for each
    feature set and training set.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker` and the labels.
    features : list, optional
        The feature sets. Each is a family, or several as a list or as "acoustic+cpp". The default is the one set
        "acoustic+cepstral+cpp".
    selector : list, optional
        The selectors, as `make_model` takes them. None or "none" is no selector, which is the default.
    classifier : list, optional
        The classifiers, as `make_model` takes them; with `target`, their regressors. The default is "svm".
    preprocess : list, optional
        The preprocessing, such as `[None, "wiener"]` for with and without. Each is a step, or several as a list or as
        "wiener+trim_silence". It comes before the name of the features, as in "wiener:cpp".
    tune : bool, dict or list of those, default False
        Tuning in inner folds, as `make_model` takes it. `[False, True]` tests each classifier both ways, as "svm" and
        "svm:tuned".
    output : path, optional
        A folder for `report.html`, `leaderboard.csv` and `benchmark.json`. Measurements and finished folds, which are
        patient data, are kept in its `.voicepath-cache`, so that a rerun resumes.
    baseline : str or tuple, optional
        The model that the others are tested against, as "acoustic/none/svm" or as a tuple of those three; or "age_sex"
        for age and sex alone. The default is the first of each list.
    metric : str, optional
        What ranks the models: "auc" (the default) or "uar"; for ratings, "rmse" (the default) or "pearson".
    label : str, default "label"
        The column that holds the classes.
    target : str, optional
        In place of `label`: the column that holds the ratings.
    positive, negative : label or list of labels, optional
        The classes of patients, or those of controls, as in `evaluate`.
    cv : int, float, str, splitter or list of splits, default 5
        The folds, as in `evaluate`.
    repeats : int, optional
        How often to repeat k-fold (3) or holdout (1).
    paired : bool, default False
        True if people are meant to be in both classes, as before and after treatment.
    adjust : list of str, optional
        Weigh every model's training rows so that these columns, such as age and sex, tell nothing.
    n_jobs : int, optional
        Workers for files and for folds, as in joblib. Folds that take only seconds are run without them.
    memory : path, optional
        A folder in which to keep measurements between runs, in place of that in `output`.
    random_state : int, default 0
        The seed of the folds and the intervals.

    Returns
    -------
    Leaderboard
        A DataFrame with a row for each model, best first. Its `corrected` is the winner's score, corrected for having
        been picked.

    Examples
    --------
    >>> board = vp.benchmark(data, features=["cpp", "quality"], classifier=["logistic", "nb"], cv=2, repeats=1)
    >>> len(board), board.winner.features, str(board.baseline)
    (4, 'cpp', 'cpp/none/logistic')
    >>> bool(board.corrected.low > 0.5)
    True
    """
    column = TargetColumn.named(label, target, positive, negative)
    axes = {
        "preprocess": preprocess,
        "features": features,
        "selector": selector,
        "classifier": classifier,
        "tune": tune,
    }
    grid = make_grid(axes, adjust, column.kind)
    first = next(iter(grid.values()))
    column = column_for(first, column)
    metric = metric or column.kind.compared[0]
    check_choice("metric", metric, column.kind.compared)
    reference = _baseline(baseline, list(grid))
    if output is not None and Path(output).exists() and not Path(output).is_dir():
        raise ValueError(f"{output}: is a file, and output must be a folder.")
    if output is not None and Path(output, "metrics.json").exists():
        raise ValueError(f"{output}: holds a study, whose report this would replace. Choose another folder.")
    if output is not None and memory is None:
        memory = Path(output, CACHE_FOLDER)

    with using(n_jobs, memory, StudyCache()):
        design = plan(first, data, column, cv=cv, repeats=repeats, paired=paired, random_state=random_state)
        cohort = design.cohort
        if reference == AGE_SEX and not (cohort.has("age") or cohort.has("sex")):
            raise ManifestError(f"The baseline {AGE_SEX!r} needs an 'age' or a 'sex' column.")
        for model in grid.values():
            at_one_rate(model, cohort)
        measured = measure_feature_sets(grid, cohort.manifest)
        unchanged = unchanged_by_steps({cell.features: model for cell, model in grid.items()}.values(), cohort)
        runner = Runner(grid, cohort.manifest.drop(columns=column.name), cohort.groups, current(), share_work)
    store = None if output is None else FoldFiles(output, design, grid, measured)
    held_out = dict(zip(grid, runner.run(design.target, design.protocol.repeats, store), strict=True))
    for cell, held in held_out.items():
        held.columns = measured[cell.features].table.notna().any().to_dict()
    board = rank(design, grid, held_out, metric, reference)
    board.findings += unchanged
    if output is not None:
        board.save(output)
    return board


def _baseline(given: str | Sequence[Any] | None, cells: list[Cell]) -> Cell | str:
    if given is None:
        return cells[0]
    if not isinstance(given, str):
        names = ["+".join(map(str, part)) if isinstance(part, list | tuple) else part for part in given]
        given = "/".join(str(name or NOTHING) for name in names)
    choices: dict[str, Cell | str] = {str(cell): cell for cell in cells}
    choices[AGE_SEX] = AGE_SEX
    check_choice("baseline", given, list(choices))
    return choices[given]
