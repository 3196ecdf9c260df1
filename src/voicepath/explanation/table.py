"""Attributions as users get them: a table, with its baseline and score beside it."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from voicepath.explanation.contributions import Contributions


class Attributions(pd.DataFrame):
    """A DataFrame of what each feature adds to each recording's score, so that `baseline + sum(axis=1) == score`.

    The score is the probability of the positive class or classes, or the rating. A recording that has no score has NaN
    throughout. A slice or a copy is a plain DataFrame, without the attributes.

    Attributes
    ----------
    baseline : Series
        The score of a typical training voice. It differs between folds, and between sets of tasks.
    score : Series
        The model's score.
    data : DataFrame
        The features' own values, in the same shape. That of a track of frames is its mean.

    Examples
    --------
    >>> table = data[["true_hnr", "true_f0"]]
    >>> result = vp.evaluate(vp.models.make_classifier("logistic"), data, X=table, cv=2, repeats=1)
    >>> attributions = result.attributions()
    >>> np.allclose(attributions.baseline + attributions.sum(axis=1), result.predictions["p_pathological"])
    True
    >>> attributions.abs().mean().idxmax()
    'true_hnr'
    """

    _metadata: ClassVar = ["baseline", "score", "data"]
    baseline: pd.Series
    score: pd.Series
    data: pd.DataFrame

    def to_shap(self) -> Any:
        """The same for the plots of the `shap` package.

        Returns
        -------
        shap.Explanation
            Of the recordings that have a score, in order. Give it to `shap.plots.beeswarm` or `bar`, and one of its
            rows to `waterfall`.
        """
        from shap import Explanation  # slow to import

        scored = self.score.notna().to_numpy()
        values, baseline, data = (each.to_numpy(float)[scored] for each in (self, self.baseline, self.data))
        return Explanation(values, baseline, data, feature_names=list(map(str, self.columns)))


def tabulate(contributions: Contributions, positive: np.ndarray, index: pd.Index) -> Attributions:
    """The table for a rating, for the classes that `positive` marks, or with none marked, for each row's likeliest."""
    outputs = contributions.outputs
    if positive.any():
        counted = np.tile(positive, (len(outputs), 1))
    else:
        counted = np.eye(outputs.shape[1])[np.nan_to_num(outputs).argmax(axis=1)]
    parts = np.where(contributions.scored[:, None], np.einsum("rfo,ro->rf", contributions.parts, counted), np.nan)
    names = pd.Index(contributions.names.tolist(), tupleize_cols=False)
    table = Attributions(parts, index, names)
    table.baseline = pd.Series((contributions.baseline * counted).sum(axis=1), index, name="baseline")
    table.score = pd.Series((outputs * counted).sum(axis=1), index, name="score")
    table.data = pd.DataFrame(contributions.values[contributions.names].to_numpy(), index, names)
    return table
