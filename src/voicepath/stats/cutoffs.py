"""The value of each measure that best tells patients from controls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

from voicepath.datasets.labels import positive_classes
from voicepath.errors import ManifestError
from voicepath.features import Family
from voicepath.files import PathLike
from voicepath.stats.inputs import (
    CLINICAL,
    for_each_task,
    in_one_group,
    manifest_rows,
    measure_table,
    speaker_means,
)
from voicepath.stats.univariate import FEWEST_TESTED, auc_interval, without_gaps

N_RESAMPLES, N_FOLDS, N_REPEATS = 1000, 10, 5


def cutoffs(
    data: pd.DataFrame,
    features: Sequence[Family | str] = CLINICAL,
    *,
    label: str = "label",
    positive: Any = None,
    negative: Any = None,
    X: pd.DataFrame | None = None,
    keep_columns: Sequence[str] = (),
    n_jobs: int | None = None,
    memory: PathLike | None = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """Each measure's Youden cut-off, and how well it does on speakers who had no part in choosing it.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker`. A person's recordings are averaged, and those who are both patient and control
        are left out. Several tasks or vowels are reported apart, under a first index level `task`.
    features : list of str or Family, default ("acoustic", "cpp")
        The families to measure in each visit, as `measure_visits` does. Visits with /a/ and speech add AVQI and ABI.
    label : str, default "label"
        The column that holds the classes.
    positive, negative : label or list of labels, optional
        The classes of patients, or those of controls. Not needed where the controls have a usual name, such as HC.
    X : DataFrame, optional
        A finished table with the index of `data`, in place of `features`. Its keys are left out. So are columns that
        the manifest has too, with a warning, unless the table holds nothing else.
    keep_columns : list of str, optional
        Columns of `X` that are measures although the manifest has them too.
    n_jobs : int, optional
        Workers for extraction, as in joblib.
    memory : path, optional
        A folder in which to keep measurements between runs.
    random_state : int, default 0
        The seed of the folds and the resamples.

    Returns
    -------
    DataFrame
        A row for each measure. `cutoff` has the highest sensitivity plus specificity among all `n_patients` and
        `n_controls`, and lies midway between two people. `direction` says whether patients, whose classes are in
        `positive`, are "higher" or "lower". `sensitivity` and `specificity` come from five repeats of ten folds, each
        of which chooses its own direction and cut-off. `auc` is for `direction`, so it is never under 0.5. Each of
        the four has a 95% interval in `_low` and `_high`: from 1,000 resamples of speakers for the cut-off, Wilson's
        for the two rates, widened by how far the folds' cut-offs stray, and DeLong's for the AUC. All are NaN for a
        measure that does not vary, or that fewer than three patients or controls have.

    Examples
    --------
    >>> cpps = vp.cutoffs(data, ["cpp"]).loc["cpp_cpps_db"]
    >>> cpps["direction"], bool(cpps["cutoff_low"] < cpps["cutoff"] < cpps["cutoff_high"]), bool(cpps["auc"] > 0.8)
    ('lower', True, True)
    """
    rows = manifest_rows(data, label)
    patients = patient_classes(rows[label], positive, negative)
    rows = in_one_group(rows, rows[label].isin(patients).where(rows[label].notna()))
    rows, table = measure_table(
        rows, data, features, X, studied=label, keep_columns=keep_columns, n_jobs=n_jobs, memory=memory
    )

    def analyse(part: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
        side = part[label].isin(patients)
        groups = [speaker_means(measures, own).to_numpy() for own in (part[side], part[~side])]
        if min(map(len, groups)) < FEWEST_TESTED:
            raise ManifestError(
                f"A cut-off needs {FEWEST_TESTED} patients and as many controls; there are {len(groups[0])} and "
                f"{len(groups[1])}."
            )
        return _cutoffs(groups[0], groups[1], random_state).set_axis(measures.columns)

    return for_each_task(rows, table, analyse).assign(positive=" or ".join(map(str, patients)))


def patient_classes(labels: pd.Series, positive: Any = None, negative: Any = None) -> list[Any]:
    """The classes of patients, where there must be controls too."""
    classes = pd.Categorical(labels).remove_unused_categories().categories.tolist()
    if len(classes) < 2:
        raise ManifestError(f"A cut-off needs patients and controls, and the column {labels.name!r} has one class.")
    patients = positive_classes(classes, positive, negative, str(labels.name))
    if not patients:
        raise ManifestError("A cut-off needs controls. Say which class holds them, with negative= or --negative.")
    return patients


def _cutoffs(patients: np.ndarray, controls: np.ndarray, seed: int) -> pd.DataFrame:
    from statsmodels.stats.proportion import proportion_confint

    areas = auc_interval(patients, controls)
    is_lower = (areas["auc"] < 0.5).to_numpy()
    areas.loc[is_lower] = 1 - areas.loc[is_lower, ["auc", "auc_high", "auc_low"]].to_numpy()
    sign = np.where(is_lower, -1, 1)
    found = np.full((len(sign), 7), np.nan)
    for columns, (ill, well) in without_gaps([sign * patients, sign * controls]):
        if min(len(ill), len(well)) >= FEWEST_TESTED:
            found[columns] = _estimates(ill, well, seed)
    found[:, :3] *= sign[:, None]
    found[:, 1:3].sort(axis=1)

    table = pd.DataFrame(found[:, :3], columns=["cutoff", "cutoff_low", "cutoff_high"])
    is_known = table["cutoff"].notna()
    table["direction"] = np.where(is_known, np.where(is_lower, "lower", "higher"), "")
    for name, (rate, worth) in {"sensitivity": found[:, 3:5].T, "specificity": found[:, 5:].T}.items():
        table[name] = rate
        table[f"{name}_low"], table[f"{name}_high"] = proportion_confint(rate * worth, worth, method="wilson")
    n_patients, n_controls = np.isfinite(patients).sum(axis=0), np.isfinite(controls).sum(axis=0)
    return table.join(areas.where(is_known, axis=0)).assign(n_patients=n_patients, n_controls=n_controls)


def _estimates(patients: np.ndarray, controls: np.ndarray, seed: int) -> np.ndarray:
    """For each column of sorted values, higher in patients: the cut-off, its limits, and two `_held_out` rates."""
    sizes, random = (len(patients), len(controls)), np.random.default_rng(seed)
    everyone = _Samples(*(np.ones((1, n), int) for n in sizes))
    resamples = _Samples(*(random.multinomial(n, np.full(n, 1 / n), N_RESAMPLES) for n in sizes))
    in_training = _training_sets(*sizes, seed)
    folds, mirrored_folds = _Samples(*in_training), _Samples(*(each[:, ::-1] for each in in_training))
    found = np.full((patients.shape[1], 7), np.nan)
    for column, (ill, well) in enumerate(zip(patients.T, controls.T, strict=True)):
        if min(ill[0], well[0]) == max(ill[-1], well[-1]):
            continue
        found[column, 0] = np.mean(everyone.best_gaps(ill, well))
        bottom, top = resamples.best_gaps(ill, well)  # any value in a gap is as good, so the interval spans gaps
        found[column, 1] = min(np.sort(bottom)[N_RESAMPLES // 40], found[column, 0])
        found[column, 2] = max(np.sort(top)[-1 - N_RESAMPLES // 40], found[column, 0])

        is_higher = folds.aucs(ill, well)[:, None] >= 0.5
        upward = np.mean(folds.best_gaps(ill, well), axis=0)[:, None]
        downward = np.mean(mirrored_folds.best_gaps(-ill[::-1], -well[::-1]), axis=0)[:, None]
        sign, cut = np.where(is_higher, 1, -1), np.where(is_higher, upward, downward)
        found[column, 3:5] = _held_out(sign * ill >= cut, in_training[0], np.mean(ill >= found[column, 0]))
        found[column, 5:] = _held_out(sign * well < cut, in_training[1], np.mean(well < found[column, 0]))
    return found


def _held_out(is_right: np.ndarray, in_training: np.ndarray, final_rate: float) -> tuple[float, float]:
    """The share of held-out people whom their fold's cut-off gets right, and how many people that estimate is worth.

    It is worth fewer than there are by as much as the folds' cut-offs stray from the final one, which gets
    `final_rate` of them right. Without that, a 95% interval would cover about 87%.
    """
    rate, n_people = is_right[in_training == 0].mean(), is_right.shape[1]
    sampling = max(rate * (1 - rate), 1 / n_people) / n_people
    straying = np.mean((is_right.mean(axis=1) - final_rate) ** 2)
    return rate, n_people * sampling / (sampling + straying)


def _training_sets(n_patients: int, n_controls: int, seed: int) -> list[np.ndarray]:
    """For patients and for controls, a row for each fold: 1 for those who choose its cut-off, 0 for those held out."""
    y = np.repeat([1, 0], [n_patients, n_controls])
    n_folds = min(N_FOLDS, n_patients, n_controls)
    in_training = np.zeros((n_folds * N_REPEATS, len(y)), int)
    splitter = RepeatedStratifiedKFold(n_splits=n_folds, n_repeats=N_REPEATS, random_state=seed)
    for fold, (training, _) in enumerate(splitter.split(y, y)):
        in_training[fold, training] = 1
    return np.hsplit(in_training, [n_patients])


class _Samples:
    """Many samples of the same people. A row of counts says how often each is in a sample, from lowest to highest.

    The counts go by rank, so their running sums serve every measure. Methods take one measure's sorted values.
    """

    def __init__(self, patient_counts: np.ndarray, control_counts: np.ndarray) -> None:
        self.patient_counts = patient_counts
        n_patients, n_controls = (counts.sum(axis=1, keepdims=True) for counts in (patient_counts, control_counts))
        self.n_pairs = (n_patients * n_controls).ravel()
        # Shares are kept as whole numbers of pairs, so that equal sums of sensitivity and specificity tie exactly.
        self.controls_below = np.pad(control_counts.cumsum(axis=1), ((0, 0), (1, 0)))
        self.cleared = self.controls_below * n_patients
        missed = (patient_counts.cumsum(axis=1) - patient_counts) * n_controls
        self.missed = np.where(patient_counts > 0, missed, 3 * self.n_pairs.max())  # no cut is made at an absent person
        present = np.where(control_counts > 0, np.arange(control_counts.shape[1]), -1)
        self.last_control = np.pad(np.maximum.accumulate(present, axis=1), ((0, 0), (1, 0)), constant_values=-1)

    def best_gaps(self, patients: np.ndarray, controls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The control and the patient between whom Youden's J is highest in each sample. Of equals, the lowest."""
        n_below = np.searchsorted(controls, patients)
        patient = (self.cleared.take(n_below, axis=1) - self.missed).argmax(axis=1)
        control = self.last_control[np.arange(len(patient)), n_below[patient]]
        return np.where(control >= 0, controls[control], patients[patient]), patients[patient]

    def aucs(self, patients: np.ndarray, controls: np.ndarray) -> np.ndarray:
        """Each sample's AUC."""
        below, up_to = (self.controls_below[:, np.searchsorted(controls, patients, side)] for side in ("left", "right"))
        return (self.patient_counts * (below + up_to)).sum(axis=1) / (2 * self.n_pairs)
