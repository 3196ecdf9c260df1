"""What else, besides the voice, could explain a score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.labels import groups_lacking
from voicepath.datasets.visits import decision_units
from voicepath.evaluation.audit.baselines import added_auc, baseline
from voicepath.evaluation.audit.chain import CUES, check_chain, cue_table, searched
from voicepath.evaluation.audit.separation import Check, by_speaker, separations, significant
from voicepath.evaluation.cohort import TRAINING, StudySet
from voicepath.evaluation.design import Design
from voicepath.evaluation.metrics.matched import matched_auc
from voicepath.models.wrappers.covariates import categories_of, encode
from voicepath.targets.class_metrics import ALARM_AUC
from voicepath.targets.resampling import Estimate, Outcomes

AGE_AND_SEX = "age and sex"
AGE_BANDS = {"under 30": 0, "30 to 44": 30, "45 to 59": 45, "60 and over": 60}
_OF_THE_RECORDING = {
    "duration": "quality_duration_s",
    "sample rate": "quality_sample_rate_hz",
    "bandwidth": "quality_bandwidth_hz",
    "level": "quality_level_db",
}
_VOICE_BAND_HZ = 8000  # above this, bandwidth says more of a voice's breathiness than of its recorder
_MOST_SUBGROUPS = 15


@dataclass(frozen=True)
class Audit:
    """`confounds` has what each achieves alone, and `subgroups` the results within each.

    `checks` has the verdict on each confound in each set, or that it could not be judged. The rest need age and sex:
    the AUCs are for classes, and `partial_correlation` is for ratings.
    """

    confounds: pd.DataFrame
    subgroups: pd.DataFrame
    baseline: Outcomes | None
    matched_auc: Estimate | None
    matched_patients: int
    added_auc: Estimate | None
    partial_correlation: Estimate | None
    checks: tuple[Check, ...]


def audit(design: Design, outcomes: Any, rows: np.ndarray) -> Audit:
    """Audit the outcomes, which belong to the manifest's `rows`."""
    candidates = _candidates(design)
    chain_checks, cues = _chain(design, taken=set(candidates))
    alone = {}
    for name, values in (candidates | cues).items():
        if values.reindex(rows).notna().to_numpy().any():
            alone[name] = baseline(design, outcomes, rows, values)
    scores = {name: found.as_confound() for name, found in alone.items()}
    confounds = pd.DataFrame.from_dict(scores, orient="index").rename_axis("confound")
    checks = [
        _check(design, name, values, part, confounds)
        for part in design.cohort.sets
        for name, values in candidates.items()
        if values[part.rows].notna().to_numpy().any()
    ]
    checks += chain_checks
    confounds["alarm"] = confounds.index.isin([check.confound for check in checks if check.alarm])
    of_age_and_sex = alone.get(AGE_AND_SEX)
    matched, n_matched = None, 0
    added, partial = None, None
    if design.target.positive.any() and "age" in design.known(["age"], design.cohort.sets[-1]):
        sex = (
            design.cohort.manifest["sex"].to_numpy()
            if design.cohort.has("sex", rows)
            else np.zeros(len(design.target.y))
        )
        age = design.cohort.manifest["age"].to_numpy(float, na_value=np.nan)
        matched, n_matched = matched_auc(outcomes, age[rows], sex[rows])
    if design.target.positive.any() and of_age_and_sex is not None:
        added = added_auc(design, outcomes, rows, candidates[AGE_AND_SEX])
    if of_age_and_sex is not None:
        partial = outcomes.partial_correlation(candidates[AGE_AND_SEX].to_numpy(float)[rows])
    subgroups = _subgroups(design, outcomes, rows)
    return Audit(confounds, subgroups, of_age_and_sex, matched, n_matched, added, partial, tuple(checks))


def known_demographics(design: Design, part: StudySet) -> list[str]:
    """Which of age and sex can be checked in a set."""
    return design.known([name for name in ("age", "sex") if name != design.target.name], part)


def _candidates(design: Design) -> dict[str, pd.DataFrame]:
    """Each possible confound as a numeric table, with one value for the rows of one decision."""
    rows = design.cohort.manifest
    known = {name for part in design.cohort.sets for name in known_demographics(design, part)}
    found = {AGE_AND_SEX: rows[sorted(known)]}
    found |= {name: design.cohort.quality.table[[column]] for name, column in _OF_THE_RECORDING.items()}
    found["bandwidth"] = found["bandwidth"].clip(upper=_VOICE_BAND_HZ)
    found["sample rate"] = found["sample rate"].map(str, na_action="ignore")  # kinds of recorder, not a scale
    others_read = [name for name in design.covariates if name not in ("age", "sex")]
    found |= {
        name: rows[[name]]
        for name in ("site", "device", *design.confounds, *others_read)
        if design.cohort.has(name) and name != design.target.name
    }
    tables = {
        name: encode(values, categories_of(values)) for name, values in found.items() if values.notna().to_numpy().any()
    }
    return {name: table.groupby(decision_units(rows)).transform("mean") for name, table in tables.items()}


def _chain(design: Design, taken: set[str]) -> tuple[list[Check], dict[str, pd.DataFrame]]:
    """The verdicts on codec, noise and room, and for each that could be judged, the ranks of its most telling cue."""
    cohort, table = design.cohort, cue_table(design.cohort.chain, design.cohort.codecs_sought)
    if not cohort.quality.measured.any():
        return [], {}
    checks, cues = [], {}
    for part in cohort.sets:
        people = by_speaker(table[part.rows], design.target.as_classes.labels[part.rows], cohort.groups[part.rows])
        for topic in CUES:
            check, column = check_chain(topic, people, part.name)
            name = f"{topic} in the audio" if topic in taken else topic  # the user has a column of that name
            checks.append(check._replace(confound=name))
            if check.judged and part.name != TRAINING:
                ranks = searched(table, column).rank(pct=True).to_frame()
                cues[name] = ranks.groupby(decision_units(cohort.manifest)[ranks.index]).transform("mean")
    return checks, cues


def _check(design: Design, name: str, values: pd.DataFrame, part: StudySet, confounds: pd.DataFrame) -> Check:
    """The verdict on a confound in one set.

    A regression that is trained on one set and tested on another misses what only one of them has. So each of two sets
    is also judged on its own.
    """
    labels = design.target.as_classes.labels[part.rows]
    tested = part.name != TRAINING and name in confounds.index and len(np.unique(labels)) > 1
    if tested and confounds.loc[name, "alarm"]:
        metric = design.target.ranking
        reached = f"{design.target.metrics[metric]} {confounds.loc[name, metric]:.2f}"
        return Check(name, part.name, True, True, f"that alone reaches {reached}")
    if not part.name:
        return Check(name, part.name, tested and not groups_lacking(values.max(axis=1), labels))
    people = by_speaker(values[part.rows], labels, design.cohort.groups[part.rows])
    found = [each for column in people for each in separations(people[column])]
    strongest = max((each.strength for each in significant(found)), default=0)
    if strongest >= ALARM_AUC:
        return Check(name, part.name, True, True, f"that alone ranks the speakers at AUC {strongest:.2f}")
    return Check(name, part.name, judged=bool(found))


def _subgroups(design: Design, outcomes: Any, rows: np.ndarray) -> pd.DataFrame:
    data = design.cohort.manifest.iloc[rows].reset_index(drop=True)
    names = [name for name in dict.fromkeys(("sex", "site", "device", *design.confounds)) if design.cohort.has(name)]
    names = [name for name in names if name not in ("speaker", "path", "visit")]  # their values name people
    groupings = {
        name: data[name].dropna().astype(str)
        for name in names
        if name in ("site", "device") or data[name].nunique() <= _MOST_SUBGROUPS
    }
    if design.cohort.has("age"):
        groupings["age"] = pd.cut(
            data["age"], [*AGE_BANDS.values(), np.inf], labels=list(AGE_BANDS), right=False
        ).dropna()
    if design.cohort.has("diagnosis"):
        diagnoses = data["diagnosis"].dropna().astype(str).str.split(", ").explode()
        common = diagnoses.value_counts().index[:_MOST_SUBGROUPS]
        groupings["diagnosis"] = diagnoses.where(diagnoses.isin(common), "all other diagnoses")
    records, labels = [], design.target.as_classes.labels[rows]
    for grouping, values in groupings.items():
        for value, members in values.groupby(values, observed=True):
            inside = np.isin(np.arange(len(rows)), members.index) & outcomes.scored.any(axis=0)
            part = outcomes.subset(inside)
            point, once = part.point(), np.ones((1, len(rows)))
            if grouping == "diagnosis" and "auc" in point and part.is_patient.all():  # it has no controls of its own
                point["auc"] = outcomes.auc_draws(design.target.positive, once * (inside | ~outcomes.is_patient))[0]
            counts = {f"n_{label}": int(np.sum(labels[inside] == label)) for label in design.target.as_classes.classes}
            scores = {name: point[name] for name in design.target.in_parts}
            records.append({"by": grouping, "group": value, "speakers": len(set(part.speakers)), **counts, **scores})
    return pd.DataFrame(records)
