"""`load_result`: a saved study, without its audio or its models."""

import copy
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from voicepath.evaluation.audit.confounds import Audit
from voicepath.evaluation.audit.finding import Finding
from voicepath.evaluation.printing import finding_lines, wrapped
from voicepath.evaluation.result import DISCLAIMER, Result
from voicepath.evaluation.saved import read_predictions, read_record, rebuild
from voicepath.files import PathLike
from voicepath.targets.resampling import Estimate

_SAME_SCORE = 1e-4  # a spreadsheet that saves the predictions again rounds them


def load_result(folder: PathLike) -> Result:
    """Reopen a study that `Result.save` or `voicepath evaluate` wrote, with this version or an earlier one.

    It needs `metrics.json` and `predictions.csv`, and no audio. The result can be printed, summarised, plotted and
    compared. What needs the models or the features, such as attributions or a permutation test, is refused.

    Parameters
    ----------
    folder : path
        The study's folder, or a file in it.

    Returns
    -------
    Result
        Its summary and findings are those that were saved. Its classes and speakers are text.

    Examples
    --------
    >>> result = vp.evaluate(vp.models.make_classifier("logistic"), data, X=data[["true_hnr"]], cv=2, repeats=1)
    >>> _ = result.save("study")
    >>> saved = vp.load_result("study")
    >>> saved.summary().equals(result.summary())
    True
    >>> vp.compare({"then": saved, "now": result})["auc_difference"].tolist()
    [0.0]
    """
    folder = Path(folder).parent if Path(folder).is_file() else Path(folder)
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder}: there is no such folder.")
    if not (folder / "metrics.json").is_file() and (folder / "benchmark.json").is_file():
        raise ValueError(f"{folder}: holds a benchmark, and not a study. Its table is leaderboard.csv.")
    for name in ("metrics.json", "predictions.csv"):
        if not (folder / name).is_file():
            raise FileNotFoundError(f"{folder}: has no {name}. Reopening needs metrics.json and predictions.csv.")
    return SavedResult(folder)


class NotSavedError(ValueError, AttributeError):
    """Something was asked of a reopened study that its files do not hold."""


class SavedResult(Result):
    """A `Result` from its files. Tables are as they were saved; plots and comparisons come from the predictions."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._record = folder.absolute(), read_record(folder / "metrics.json")
        try:
            self.predictions = read_predictions(folder / "predictions.csv", self._record)
            self.design, self.held_out = rebuild(self._record, self.predictions, folder)
            self.classes, self.positive = self.design.target.classes, self.design.target.positive_name
            self.outcomes = self.design.outcomes(self.held_out)
            self._check_scores()
            self.findings = [Finding(each["topic"], each["alarm"], each["text"]) for each in self._record["findings"]]
        except KeyError as error:
            raise ValueError(f"{folder / 'metrics.json'}: is damaged, and lacks {error}.") from error
        except ValueError as error:
            raise ValueError(f"{folder / 'predictions.csv'}: cannot be reopened: {error}.") from error
        self.audit = self._audit()

    def summary(self) -> pd.DataFrame:
        table = self._table("metrics").astype(float)
        about = self.design.target.caption(self.outcomes)
        return table.rename_axis(index="metric", columns="synthetic; " * self._record["synthetic"] + about)

    def cohort(self) -> pd.DataFrame:
        return self._table("cohort")

    def importance(self, by: str = "feature", **settings: Any) -> pd.DataFrame:
        if by != "family" or settings or not self._record.get("importance"):
            self._refuse("Importance, other than that by family which a report shows,")
        return self._table("importance")

    def robustness(self) -> pd.DataFrame:
        if not self._record.get("robustness"):
            self._refuse("Robustness was not tested before saving. Testing it")
        return self._table("robustness")

    def attributions(self, *arguments: Any, **settings: Any) -> NoReturn:
        self._refuse("`attributions`")

    def feature_statistics(self) -> NoReturn:
        self._refuse("`feature_statistics`")

    def permutation_test(self, *arguments: Any, **settings: Any) -> NoReturn:
        self._refuse("`permutation_test`")

    @property
    def features(self) -> NoReturn:
        self._refuse("`features`")

    @property
    def models(self) -> NoReturn:
        self._refuse("`models`")

    @property
    def explanation(self) -> NoReturn:  # type: ignore[override]
        """The plots of attributions come here."""
        self._refuse("This")

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._record)

    def to_html(self) -> str:
        if not (self._folder / "report.html").is_file():
            self._refuse("The folder has no report.html, and making one")
        return (self._folder / "report.html").read_text("utf-8")

    def save(self, folder: PathLike) -> NoReturn:
        raise NotSavedError(f"A reopened study cannot be saved again. Copy its folder, {self._folder}.")

    def _refuse(self, what: str) -> NoReturn:
        raise NotSavedError(
            f"{what} needs the models or the features, which a saved study does not hold. Run evaluate again for that."
        )

    def _table(self, name: str) -> pd.DataFrame:
        return _with_nan(pd.DataFrame.from_dict(self._record.get(name, {}), orient="index"))

    def _check_scores(self) -> None:
        for name, score in self.outcomes.point().items():
            saved = self._record["metrics"][name]["estimate"] if name in self.design.target.compared else None
            if saved is not None and not np.isclose(score, saved, rtol=_SAME_SCORE, atol=_SAME_SCORE):
                raise ValueError(
                    f"it gives {name} {score:.4f}, and metrics.json has {saved:.4f}. One is edited or of another run"
                )

    def _audit(self) -> Audit:
        """The predictions of age and sex alone are not saved, so there is no `baseline`; `summary` has their scores."""

        def estimate(name: str) -> Estimate | None:
            saved = self._record.get(name)
            return saved and Estimate(*(np.nan if saved[part] is None else saved[part] for part in Estimate._fields))

        return Audit(
            confounds=self._table("confounds").rename_axis("confound"),
            subgroups=_with_nan(pd.DataFrame(self._record.get("subgroups", []))),
            baseline=None,
            matched_auc=estimate("matched_auc"),
            matched_patients=(self._record.get("matched_auc") or {}).get("matched_patients", 0),
            added_auc=estimate("added_auc"),
            partial_correlation=estimate("partial_correlation"),
            checks=(),
        )

    def _repr_html_(self) -> str:
        return super()._repr_html_() if (self._folder / "report.html").is_file() else self.summary().to_html()

    def __repr__(self) -> str:
        summary, version = self.summary(), self._record.get("versions", {}).get("voicepath", "")
        recipe = (self._record.get("recipe") or {}).get("name", "custom")
        table = summary.rename(index=self.design.target.metrics).rename_axis(index=None, columns=None)
        lines = [
            "Findings",
            *finding_lines(self.findings),
            "",
            wrapped(f"Model: recipe {recipe}. Saved by voicepath {version}."),
            f"{self.design.protocol.description.capitalize()}; {summary.columns.name}.",
            table.dropna(axis=1, how="all").to_string(float_format="{:.3f}".format),
            "",
            DISCLAIMER,
        ]
        return "\n".join(lines)


def _with_nan(table: pd.DataFrame) -> pd.DataFrame:
    """JSON has null for NaN."""
    return table.map(lambda value: np.nan if value is None else value)
