"""Who is in a study."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from voicepath.datasets.labels import positive_classes
from voicepath.datasets.speakers import speakers_of


def cohort_table(
    data: pd.DataFrame, columns: Sequence[str] = ("age", "sex"), *, label: str = "label", positive: Any = None
) -> pd.DataFrame:
    """Counts, and each column by class: the median with quartiles, or the count of each value.

    Positive and negative classes are compared by Mann-Whitney and Kolmogorov-Smirnov tests, or by chi-squared for
    categories. A person counts once in each class, and those in several classes are left out of the tests.
    """
    data = data.assign(speaker=speakers_of(data)).dropna(subset=label)
    classes = sorted(data[label].unique())
    by_class = data.groupby(label)
    rows: dict[str, dict[Any, Any]] = {
        "recordings": by_class.size().astype(str).to_dict(),
        "speakers": by_class["speaker"].nunique().astype(str).to_dict(),
    }
    for name in (name for name in columns if name in data and name != label and data[name].notna().any()):
        numeric = pd.api.types.is_numeric_dtype(data[name])
        people = data.groupby([label, "speaker"])[name].agg("mean" if numeric else "first").dropna()
        once = people[~people.index.get_level_values("speaker").duplicated(keep=False)]
        is_patient = once.index.get_level_values(label).isin(positive_classes(classes, positive, column=label))
        testable = is_patient.any() and not is_patient.all() and once.nunique() > 1
        if numeric:
            rows[f"{name}, median (quartiles)"] = people.groupby(label).agg(_quartiles).to_dict() | (
                {
                    "p_mann_whitney": stats.mannwhitneyu(once[is_patient], once[~is_patient]).pvalue,
                    "p_kolmogorov_smirnov": stats.ks_2samp(once[is_patient], once[~is_patient]).pvalue,
                }
                if testable
                else {}
            )
            continue
        test = (
            {"p_chi_squared": stats.chi2_contingency(pd.crosstab(is_patient, once.to_numpy())).pvalue}
            if testable
            else {}
        )
        for value in sorted(people.unique(), key=str):
            shares = (people == value).groupby(label).agg(lambda same: f"{same.sum()} ({same.mean():.0%})")
            rows[f"{name}: {value}"], test = shares.to_dict() | test, {}
    return pd.DataFrame.from_dict(rows, orient="index").reindex(rows)


def _quartiles(values: pd.Series) -> str:
    low, median, high = np.percentile(values, [25, 50, 75])
    return f"{median:.3g} ({low:.3g} to {high:.3g})"
