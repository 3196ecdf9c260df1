"""The result of a study."""

import html
import json
import textwrap
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from voicepath.datasets.labels import is_synthetic
from voicepath.errors import check_choice, check_range
from voicepath.evaluation.audit.confounds import audit
from voicepath.evaluation.audit.findings import findings
from voicepath.evaluation.audit.steps import unchanged_by_steps
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut, Runner
from voicepath.evaluation.importance.features import feature_statistics, feature_table
from voicepath.evaluation.importance.study import Importance
from voicepath.evaluation.permutation import PermutationTest, permutation_test
from voicepath.evaluation.printing import finding_lines
from voicepath.evaluation.record import describe_study
from voicepath.evaluation.robustness import robustness
from voicepath.explanation.groups import GROUPINGS
from voicepath.explanation.table import Attributions as Attributions
from voicepath.explanation.table import tabulate
from voicepath.files import PathLike, write_if_any, write_table, write_text
from voicepath.models.describing import one_line
from voicepath.ownership import check_replaceable
from voicepath.stats.participants import cohort_by_set
from voicepath.stats.participants import cohort_table as cohort_table
from voicepath.targets.calibration import calibration
from voicepath.targets.class_metrics import ClassOutcomes

STUDY_FILES = ("report.html", "metrics.json", "predictions.csv", "findings.csv")
DISCLAIMER = "This is research software, not a diagnosis."


class Result:
    """Held-out predictions, their metrics, and the audit, as `evaluate` returns them.

    `print(result)` gives the findings and the summary, and a notebook shows the whole report.

    Attributes
    ----------
    findings : list of Finding
        The audit in plain sentences, alarms first.
    audit : Audit
        The figures behind them: `confounds`, `subgroups`, `matched_auc` and `added_auc`; or for ratings,
        `partial_correlation`.
    classes : ndarray or None
        The labels, in the order of the probabilities; None for ratings.
    positive : str
        The positive class or classes, in words.

    Examples
    --------
    >>> result = vp.evaluate(vp.models.make_classifier("logistic"), data, X=data[["true_hnr"]], cv=2, repeats=1)
    >>> result.positive, result.prevalence
    ('pathological', 0.5)
    >>> result.confusion().sum(axis=1).to_dict()
    {'healthy': 20.0, 'pathological': 20.0}
    >>> here, where_rare = result.summary(), result.predictive_values(prevalence=0.02)
    >>> bool(where_rare.loc["ppv", "estimate"] < 0.5 < here.loc["ppv", "estimate"])
    True
    """

    def __init__(self, design: Design, held_out: HeldOut, runner: Runner) -> None:
        self.design, self.held_out, self._runner = design, held_out, runner
        self.classes: Any = design.target.classes
        self.positive = design.target.positive_name
        self.outcomes = design.outcomes(held_out)
        if not self.outcomes.scored.any():
            raise ValueError(f"No test recording could be scored. The first problem: {held_out.problems.max()}.")
        self.audit = audit(design, self.outcomes, design.deciding_rows(held_out))
        self.findings = findings(design, held_out, self.outcomes, self.audit, held_out.notes)
        if design.cohort.table is None:
            with runner.running():
                self.findings += unchanged_by_steps([design.model], design.cohort)
        self.explanation = Importance(design, held_out, runner)
        self._importances: dict[tuple[str, int, str], pd.DataFrame] = {}
        self._robustness: pd.DataFrame | None = None

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row for each tested recording and repeat, in input order. Repeats and folds count from 1."""
        cohort, target, held, tables = self.design.cohort, self.design.target, self.held_out, []
        for repeat, folds in enumerate(held.folds):
            decisions = target.decode(held.decisions[repeat], held.outputs[repeat])
            table = cohort.identifiers.assign(
                **target.prediction_columns(held.outputs[repeat], decisions, held.problems[repeat]),
                **{target.words.argument: target.labels},
                **cohort.manifest.filter(["speaker", "visit", "synthetic"]),
                repeat=repeat + 1,
                fold=folds + 1,
            )
            tables.append(table[folds >= 0])
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def features(self) -> pd.DataFrame:
        """The numeric features of each labelled recording, under the manifest's index. With `test`, the test set's.

        A recording that was not tested in the first repeat, as in a holdout, has NaN.
        """
        return self._features.set_axis(self.design.cohort.index).iloc[self._reported]

    @property
    def _reported(self) -> slice:
        """Every row, or those of an external test set."""
        cohort = self.design.cohort
        return slice(cohort.n_training if cohort.n_training < len(cohort.manifest) else 0, None)

    @cached_property
    def _features(self) -> pd.DataFrame:
        table = self.design.cohort.table
        return feature_table(self.held_out) if table is None else table.select_dtypes("number")

    @property
    def models(self) -> list[Any]:
        """The fitted model of each fold in the first repeat; none is kept if there are more than 10 folds."""
        return [model[-1] if isinstance(model, Pipeline) else model for model, _ in self.held_out.models]

    @property
    def prevalence(self) -> float:
        """The share of scored decisions that are truly positive, at which `summary` states PPV and NPV."""
        return self._of_classes("Prevalence").prevalence()

    def summary(self) -> pd.DataFrame:
        """Each metric with its 95% interval, beside chance and a model of age and sex alone on the same folds.

        Returns
        -------
        DataFrame
            The rows are uar, accuracy, sensitivity, specificity, ppv, npv, f1, youden_j, auc and eer, averaged over
            repeats. The columns are `estimate`, `ci_low`, `ci_high`, `chance` and `age_sex`. The last is never
            under chance in AUC or r, and is NaN if the manifest has neither age nor sex. So is a metric that is
            undefined, such as PPV with no positive decision.

            With over two classes, sensitivity to youden_j take the positive classes as one. There are also macro_f1,
            and for each class against the rest, rows such as recall_of_polyp, precision_of_polyp and auc_of_polyp.

            For ratings, the rows are rmse, mae, bias (the prediction less the truth), pearson, spearman, Lin's
            concordance, weighted_kappa (quadratic, for whole-number grades only), and the coverage of the 90%
            intervals. Chance is guessing the training mean.
        """
        names = list(self.design.target.metrics)
        table = pd.DataFrame([self.outcomes.estimate(name) for name in names], names)
        table.columns = pd.Index(["estimate", "ci_low", "ci_high"])
        table["chance"] = pd.Series(self.design.guessed(self.held_out).point())
        table["age_sex"] = pd.Series(self.audit.baseline.point()) if self.audit.baseline else np.nan
        caption = "synthetic; " * is_synthetic(self.design.cohort.manifest) + self.design.target.caption(self.outcomes)
        return table.rename_axis(index="metric", columns=caption)

    def confusion(self) -> pd.DataFrame:
        """The confusion matrix.

        Returns
        -------
        DataFrame
            Counts of true class (rows) by decision (columns), averaged over repeats.
        """
        counts = self._of_classes("A confusion matrix").confusion()
        return pd.DataFrame(counts, pd.Index(self.classes, name="true"), pd.Index(self.classes, name="predicted"))

    def calibration(self) -> dict[str, float]:
        """How far the probabilities can be taken at their word, with the classes weighted equally.

        Returns
        -------
        dict
            The Brier score as `brier`, and the calibration `slope`. A slope under 1 is overconfidence.
        """
        return calibration(self._of_classes("Calibration"))

    def predictive_values(self, prevalence: float) -> pd.DataFrame:
        """PPV and NPV at another prevalence than the study's.

        Parameters
        ----------
        prevalence : float
            The share of people who are positive, between 0 and 1.

        Returns
        -------
        DataFrame
            The rows ppv and npv, with `estimate`, its 95% interval as `ci_low` and `ci_high`, and `prevalence`. NaN if
            the model never made that decision.
        """
        check_range("prevalence", prevalence, 1e-9, 1 - 1e-9)
        draws = self._of_classes("A predictive value").draws
        sensitivity, specificity = draws["sensitivity"], draws["specificity"]
        found, cleared = sensitivity * prevalence, specificity * (1 - prevalence)
        with np.errstate(invalid="ignore"):
            ppv = found / (found + 1 - prevalence - cleared)
            npv = cleared / (cleared + prevalence - found)
        estimates = [self.outcomes.interval(ppv), self.outcomes.interval(npv)]
        table = pd.DataFrame(estimates, ["ppv", "npv"]).set_axis(["estimate", "ci_low", "ci_high"], axis=1)
        return table.assign(prevalence=prevalence)

    def cohort(self) -> pd.DataFrame:
        """Who is in the study.

        Returns
        -------
        DataFrame
            Counts, age, sex, duration in seconds, site and device by class, with tests, as from `cohort_table`.
            With `test`, each set has its own rows, whose names begin "training set: " or "test set: ". Ratings
            are divided into their lower and their higher half.
        """
        design, groups = self.design, self.design.target.as_classes
        rows = design.cohort.manifest.assign(duration_s=design.cohort.quality.table["quality_duration_s"])
        rows[groups.name] = groups.labels
        sets = {part.name: rows[part.rows] for part in design.cohort.sets}
        positive = groups.classes[groups.positive].tolist()
        return cohort_by_set(sets, ("age", "sex", "duration_s", "site", "device"), groups.name, positive)

    def feature_statistics(self) -> pd.DataFrame:
        """How each feature relates to the classes, over all tested recordings and with no adjustment for age.

        Returns
        -------
        DataFrame
            A row for each feature, by falling `information_gain` in bits. `selected` is the share of folds that kept
            it, and NaN with no selector. `p` is over all the classes (Mann-Whitney or Kruskal-Wallis; if paired,
            Wilcoxon or Friedman), and `q` is Benjamini-Hochberg's. If a class is negative, there are also
            `effect_size` (Hedges' g of all patients, over speakers) and `direction`. For
            ratings, the order is by the size of Spearman's `rho` over speakers, and the gain is about their halves.
        """
        table = feature_statistics(self.design, self.held_out, self._features)
        strength = "rho" if "rho" in table else "information_gain"
        return table.sort_values(strength, ascending=False, kind="stable", key=abs)

    def attributions(self, positive: Any = None) -> Attributions:
        """What each feature adds to each recording's held-out score, in the first repeat.

        With more than 10 folds no model was kept, so the first call fits them again.

        Parameters
        ----------
        positive : label or list of labels, optional
            The classes whose probability is the score. The default is the study's positive classes, or if it has none,
            each recording's likeliest class. A regressor's score is its rating.

        Returns
        -------
        Attributions
            A DataFrame with the index of `features`, and a column for each feature or track of pooled frames. Its
            `baseline` plus each row's sum is its `score`, and `to_shap()` suits the plots of `shap`. NaN for a
            recording that was not scored. With tasks, every row of a visit has that visit's score and attributions.
        """
        target = self.design.target if positive is None else self.design.target.with_positive(positive)
        contributions = self.explanation.contributions.of_rows(self._reported)
        return tabulate(contributions, target.positive, self.design.cohort.index[self._reported])

    def importance(self, by: str = "feature", *, positive: Any = None, n_permutations: int = 2) -> pd.DataFrame:
        """What the model relies on, in the first repeat's held-out folds. Five new folds stand in for more than 10.

        Parameters
        ----------
        by : {"feature", "family", "descriptor", "descriptor_family", "functional"}, default "feature"
            Single features are ranked by their `attributions`. A larger group is shuffled between rows, and scored
            again. The last three divide openSMILE's features.
        positive : label or list of labels, optional
            The class to tell from all the others, in a study of several. The default is the study's positive classes.
        n_permutations : int, default 2
            How often each feature or group is shuffled.

        Returns
        -------
        DataFrame
            By feature, most important first and unused last. `importance` is its mean attribution in the positives less
            that in the negatives; for ratings, the rise in its attribution for one SD of the true rating. `ci_low` and
            `ci_high` are its 95% interval over speakers. `top_ten` is the share of folds that rank it so high, and it
            is `stable` if that is 80% or more and its importance is beyond chance. `direction` says whether "higher" or
            "lower" values raise the score, and `mean_abs` is the mean size of its attributions. Features whose ranks
            correlate above 0.8 have one `group`. `auc_drop` is the AUC lost when its attributions are shuffled.

            By a larger group: `auc_drop`, largest first. `selected` is the mean number of its features that were, and
            the rest describe its best feature.

            Both have the SD over shuffles as `auc_drop_sd`, and columns of `feature_statistics`. For ratings, the loss
            is `rmse_rise` and `rmse_rise_sd`.
        """
        check_choice("grouping", by, GROUPINGS)
        check_range("n_permutations", n_permutations, 1, 1000, whole=True)
        key = by, n_permutations, repr(positive)
        if key not in self._importances:
            own = self.explanation if positive is None else self.explanation.for_classes(positive)
            found = own.of_features(n_permutations) if by == "feature" else own.of_groups(by, n_permutations)
            self._importances[key] = found
        return self._importances[key].copy()

    def robustness(self) -> pd.DataFrame:
        """The first repeat's held-out scores, with the test recordings in simulated clinics. Nothing is refitted.

        Once this has been asked for, the report shows it too. The default is augmented by the same simulation,
        so a real clinic may cost it more.

        Returns
        -------
        DataFrame
            The rows are clean; room (0.25-0.55 s, direct sound 6-14 dB above it); noise (pink, 30 dB down); microphone
            (3 dB SD by octave, high-pass at 80-200 Hz); codec (AAC, MP3 or Opus at 32 kbit/s); and all together, with
            pauses and noise 30-40 dB down. The columns are `n_scored`; and `uar`, `sensitivity`, `specificity` and
            `auc`, each with its 95% interval as `_low` and `_high`. For ratings, those are `rmse`, `mae`, `bias`,
            `pearson` and `coverage`.
        """
        if self._robustness is None:
            self._robustness = robustness(self.design, self.held_out, self._runner)
        return self._robustness.copy()

    def permutation_test(self, n_permutations: int = 99, *, metric: str | None = None) -> PermutationTest:
        """Refit the first repeat on labels shuffled between speakers, or within each person who is in both classes.

        Parameters
        ----------
        n_permutations : int, default 99
            The number of shuffles. The smallest possible p is 1 / (n_permutations + 1).
        metric : str, optional
            Any row of `summary` but "eer", "bias" and "coverage". The default is "auc", or "rmse" for ratings.

        Returns
        -------
        score : float
            The first repeat's score on the true labels.
        shuffled : ndarray of shape (n_permutations,)
            The scores on shuffled labels; NaN where the metric is undefined.
        p : float
            The share of the defined scores, the true one among them, that are at least as good as it. NaN if `score` is
            undefined, or every shuffled one is.
        """
        return permutation_test(self.design, self._runner, n_permutations, metric)

    def to_dict(self) -> dict[str, Any]:
        """What `metrics.json` holds.

        Returns
        -------
        dict
            Every number in the report, as plain data, with no speaker's name or path. What is undefined is None.
        """
        return describe_study(self, self.explanation, self._robustness)

    def save(self, folder: PathLike) -> Path:
        """Write the study's files.

        `report.html` and `metrics.json` name no speaker or file, and can be shared. `predictions.csv` does, and so does
        `findings.csv`, which is written if a finding is about particular speakers or files.

        Parameters
        ----------
        folder : path
            Where to write them.

        Returns
        -------
        Path
            The report's path.

        Raises
        ------
        FileExistsError
            If the folder has a file of one of those names that voicepath did not write.
        """
        check_replaceable(Path(folder, name) for name in STUDY_FILES)
        details = [(finding.topic, detail) for finding in self.findings for detail in finding.details]
        write_if_any(pd.DataFrame(details, columns=["finding", "about"]), Path(folder, "findings.csv"))
        write_table(self.predictions, Path(folder, "predictions.csv"))
        study = self.to_dict()
        write_text(json.dumps(study, indent=1, ensure_ascii=False, allow_nan=False), Path(folder, "metrics.json"))
        write_text(self._render(study), Path(folder, "report.html"))
        return Path(folder, "report.html")

    def to_html(self) -> str:
        """The report.

        Returns
        -------
        str
            One HTML page that needs no network.
        """
        return self._render(self.to_dict())

    def _render(self, study: dict[str, Any]) -> str:
        from voicepath.reporting.study import render_study

        return render_study(self, study)

    def _of_classes(self, what: str) -> ClassOutcomes:
        if not isinstance(self.outcomes, ClassOutcomes):
            raise ValueError(f"{what} is for classes, and this study is of a rating. See summary and plot_ratings.")
        return self.outcomes

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        return f'<iframe srcdoc="{page}" title="voicepath study" style="width:100%;height:720px;border:0"></iframe>'

    def __repr__(self) -> str:
        summary = self.summary()
        heading = f"{self.design.protocol.description.capitalize()}; {summary.columns.name}."
        table = (
            summary.rename(index=self.design.target.metrics)
            .rename_axis(index=None, columns=None)
            .dropna(axis=1, how="all")
        )
        return "\n".join(
            [
                "Findings",
                *finding_lines(self.findings),
                "",
                textwrap.fill(one_line(self.design.model, self.design.covariates), 110),
                heading,
                table.to_string(float_format="{:.3f}".format),
                "",
                DISCLAIMER,
            ]
        )
