"""Cohorts in which age and sex cannot tell the classes apart."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from voicepath.datasets.labels import positive_classes
from voicepath.datasets.speakers import speakers_of
from voicepath.errors import ManifestError

MATCH_WITHIN_YEARS = 5.0


def match_cohort(
    data: pd.DataFrame,
    *,
    years: float = MATCH_WITHIN_YEARS,
    label: str = "label",
    positive: Any = None,
    negative: Any = None,
) -> pd.DataFrame:
    """Keep the speakers who pair one to one, patient with control, by sex and age.

    As many pairs as possible are made, and then the closest. Speakers who are in both classes, or who have no age, sex
    or label, are left out.

    Parameters
    ----------
    data : DataFrame
        A manifest with `speaker`, `age`, `sex` and labels. A speaker's age is the mean over their rows.
    years : float, default 5
        The largest difference in age within a pair.
    label : str, default "label"
        The column of labels.
    positive, negative : label or list of labels, optional
        The classes of patients, or those of controls. With neither, the controls are known by their name.

    Returns
    -------
    DataFrame
        Every row of those speakers, with the index and order of `data`.

    Raises
    ------
    ManifestError
        If a column is missing, or no pair can be made.

    Examples
    --------
    >>> people = pd.DataFrame({"speaker": ["a", "b", "c", "d"], "age": [22, 48, 50, 75], "sex": "female"})
    >>> match_cohort(people.assign(label=["healthy", "healthy", "polyp", "polyp"]))
      speaker  age     sex    label
    1       b   48  female  healthy
    2       c   50  female    polyp
    """
    if missing := [name for name in ("age", "sex", label) if name not in data]:
        raise ManifestError(f"Matching needs the column {missing[0]!r}.")
    rows = data.assign(speaker=speakers_of(data)).dropna(subset=["age", "sex", label])
    is_patient = rows[label].isin(positive_classes(sorted(rows[label].unique()), positive, negative, label))
    people = rows.assign(patient=is_patient).groupby("speaker").agg({"age": "mean", "sex": "first", "patient": "mean"})
    kept: list[str] = []
    for _, same_sex in people.groupby("sex"):
        patients, controls = (same_sex.loc[same_sex["patient"] == side, "age"] for side in (1, 0))
        gap = np.abs(patients.to_numpy()[:, None] - controls.to_numpy())
        patient, control = linear_sum_assignment(np.where(gap <= years, gap, 1e9))
        close = gap[patient, control] <= years
        kept += [*patients.index[patient[close]], *controls.index[control[close]]]
    if not kept:
        raise ManifestError(f"No patient has a control of the same sex within {years:g} years of age.")
    return data[np.isin(speakers_of(data), kept)]
