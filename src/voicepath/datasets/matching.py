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
    """The rows of speakers who pair one to one, patient with control, by sex and within `years` of age.

    As many pairs as possible are made, and then the closest. Speakers who are in both classes are left out.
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
