"""How each measure differs between groups of people."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.labels import negative_class, positive_classes
from voicepath.errors import ManifestError
from voicepath.features import Family
from voicepath.files import PathLike
from voicepath.stats.adjustment import GroupModel, covariates, with_covariates
from voicepath.stats.inputs import (
    CLINICAL,
    for_each_task,
    in_one_group,
    manifest_rows,
    measure_table,
    speaker_means,
)
from voicepath.stats.univariate import (
    auc_interval,
    false_discovery,
    hedges_g,
    holm,
    rank_test,
    without_gaps,
    without_small_groups,
)

_MOST_GROUPS = 100


def compare_groups(
    data: pd.DataFrame,
    features: Sequence[Family | str] = CLINICAL,
    *,
    label: str = "label",
    positive: Any = None,
    negative: Any = None,
    adjust: Sequence[str] | None = None,
    pairs: bool = False,
    X: pd.DataFrame | None = None,
    keep_columns: Sequence[str] = (),
    n_jobs: int | None = None,
    memory: PathLike | None = None,
) -> pd.DataFrame:
    """How each measure differs between groups. A person's recordings are averaged, so a person counts once.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker`. Rows with no group are left out, and so are people who are in several. Several
        tasks or vowels are reported apart, under a first index level `task`.
    features : list of str or Family, default ("acoustic", "cpp")
        The families to measure in each visit, as `measure_visits` does. Visits with /a/ and speech add AVQI and ABI.
    label : str, default "label"
        The column that holds the groups.
    positive, negative : label or list of labels, optional
        The groups of patients, or those of controls, from which differences are taken. Not needed where the controls
        have a usual name, such as HC.
    adjust : list of str, optional
        The columns to adjust for. The default is age and sex, as far as the manifest has them.
    pairs : bool, default False
        Give a row for each measure and pair of groups instead.
    X : DataFrame, optional
        A finished table with the index of `data`, in place of `features`. Its keys are left out. So are columns that
        the manifest has too, with a warning, unless the table holds nothing else.
    keep_columns : list of str, optional
        Columns of `X` that are measures although the manifest has them too.
    n_jobs : int, optional
        Workers for extraction, as in joblib.
    memory : path, optional
        A folder in which to keep measurements between runs.

    Returns
    -------
    DataFrame
        A row for each measure, with `n_speakers` and these columns. Intervals, in `_low` and `_high`, are for 95%.

        - `n_<group>`, `mean_<group>`, `sd_<group>`, `median_<group>`, `q1_<group>` and `q3_<group>`.
        - `test`, `p` and `q` (Benjamini-Hochberg): Mann-Whitney's for two groups, and Kruskal-Wallis's for more. For
          more, each pair's Mann-Whitney test follows as `p_<group>_vs_<other>`, with Holm's correction.
        - `effect_size` (Hedges' g), `cliffs_delta`, `difference` (of means) and `adjusted_difference` (by least
          squares, with `adjusted_low` and `adjusted_high`). They are for what `contrast` names: the second of two
          groups less the first or, with more, all patients less the controls. With more and no controls they are NaN.
        - `adjusted_p` and `adjusted_q`: the F test of all groups, over the `n_adjusted` people who have the columns
          in `adjusted_for`. With nothing to adjust for, the adjusted values are NaN.

        A group in which fewer than three people have a measure takes no part in its tests and effects.

        With `pairs`, the index ends in `feature`, `group` and `reference`. Each row has the effects and differences
        of `group` less `reference`, and `p` and `adjusted_p`, both with Holm's correction over that measure's pairs.

    Examples
    --------
    >>> cpps = vp.compare_groups(data, ["cpp"]).loc["cpp_cpps_db"]
    >>> cpps["test"], cpps["contrast"], bool(cpps["q"] < 0.01), bool(cpps["adjusted_high"] < 0)
    ('Mann-Whitney', 'pathological - healthy', True, True)
    """
    rows = manifest_rows(data, label)
    groups, controls = ordered_groups(rows[label], positive, negative)
    if not 2 <= len(groups) <= _MOST_GROUPS:
        raise ManifestError(
            f"A comparison needs from 2 to {_MOST_GROUPS} groups, and the column {label!r} has {len(groups)}. For a "
            "rating or another number, use correlate."
        )
    rows, adjusted_for = with_covariates(rows, adjust, label)
    rows = in_one_group(rows, rows[label])
    rows, table = measure_table(
        rows, data, features, X, studied=label, keep_columns=keep_columns, n_jobs=n_jobs, memory=memory
    )

    def compare(part: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
        comparison = _Comparison(measures, part, label, groups, adjusted_for)
        return comparison.pairs() if pairs else comparison.summary(controls)

    return for_each_task(rows, table, compare)


def ordered_groups(labels: pd.Series, positive: Any = None, negative: Any = None) -> tuple[list[Any], list[Any]]:
    """The groups with the controls first, and the controls, if any are known. A categorical column keeps its order."""
    groups = pd.Categorical(labels).remove_unused_categories().categories.tolist()
    if positive is None and negative is None:
        usual = negative_class(groups, str(labels.name))
        controls = [] if usual is None else [usual]
    else:
        patients = positive_classes(groups, positive, negative, str(labels.name))
        controls = [name for name in groups if name not in patients]
    return sorted(groups, key=lambda name: name not in controls), controls


class _Comparison:
    """The people of one task, with a row each."""

    def __init__(
        self, table: pd.DataFrame, rows: pd.DataFrame, label: str, groups: list[Any], adjusted_for: list[str]
    ) -> None:
        labels = rows[label].groupby(rows["speaker"]).first()
        self.groups = [name for name in groups if (labels == name).any()]
        if len(self.groups) < 2:
            raise ManifestError(f"There is nothing to compare: everyone is in the group {self.groups[0]!r}.")
        self.features = table.columns
        self.values = speaker_means(table, rows).to_numpy()
        self.members = np.column_stack([(labels == name).to_numpy(bool) for name in self.groups])
        self.samples = self._samples(self.members)
        self.adjusted_for = [name for name in adjusted_for if rows[name].notna().any()]
        self.covariates = covariates(rows, self.adjusted_for)
        self.pair_numbers = [(second, first) for first, second in combinations(range(len(self.groups)), 2)]
        self.model = self._model(self.members)

    def summary(self, controls: list[Any]) -> pd.DataFrame:
        p = rank_test(self.samples)
        tests = {"test": "Mann-Whitney" if len(self.groups) == 2 else "Kruskal-Wallis", "p": p, "q": false_discovery(p)}
        adjusted = {
            "adjusted_p": self.model.p,
            "adjusted_q": false_discovery(self.model.p),
            "n_adjusted": self.model.n_speakers,
            "adjusted_for": ", ".join(self.adjusted_for),
        }
        parts = [
            pd.DataFrame({"n_speakers": np.isfinite(self.values).sum(axis=0)}),
            *(
                _described(self.values[member]).add_suffix(f"_{name}")
                for name, member in zip(self.groups, self.members.T, strict=True)
            ),
            pd.DataFrame(tests),
            self._main_contrast(controls).drop(columns="adjusted_p"),
            pd.DataFrame(adjusted),
        ]
        if len(self.groups) > 2:
            names = [f"p_{self.groups[group]}_vs_{self.groups[reference]}" for group, reference in self.pair_numbers]
            parts.append(pd.DataFrame(self._pair_p(), columns=names))
        return pd.concat(parts, axis=1).set_axis(self.features).copy()  # in one piece, however many groups

    def pairs(self) -> pd.DataFrame:
        contrasts = [_contrast(self.samples, self.model, *pair) for pair in self.pair_numbers]
        table = pd.concat(contrasts).sort_index(kind="stable")
        table.insert(0, "p", self._pair_p().ravel())
        table["adjusted_p"] = np.apply_along_axis(
            holm, 1, table["adjusted_p"].to_numpy().reshape(-1, len(contrasts))
        ).ravel()
        names = [(self.groups[group], self.groups[reference]) for group, reference in self.pair_numbers]
        index = [(feature, *pair) for feature in self.features for pair in names]
        return table.set_axis(pd.MultiIndex.from_tuples(index, names=["feature", "group", "reference"]))

    def _pair_p(self) -> np.ndarray:
        p = [rank_test([self.samples[group], self.samples[reference]]) for group, reference in self.pair_numbers]
        return np.apply_along_axis(holm, 1, np.column_stack(p))

    def _main_contrast(self, controls: list[Any]) -> pd.DataFrame:
        is_control = np.array([name in controls for name in self.groups])
        if len(self.groups) == 2:
            name, table = f"{self.groups[1]} - {self.groups[0]}", _contrast(self.samples, self.model, 1, 0)
        elif is_control.any() and not is_control.all():
            sides = np.column_stack([self.members[:, side].any(axis=1) for side in (is_control, ~is_control)])
            name = f"all other groups - {' and '.join(map(str, controls))}"
            table = _contrast(self._samples(sides), self._model(sides), 1, 0)
        else:
            name, table = "", _contrast(self.samples, self.model, 1, 0) * np.nan
        table.insert(0, "contrast", name)
        return table

    def _samples(self, members: np.ndarray) -> list[np.ndarray]:
        return without_small_groups([self.values[member] for member in members.T])

    def _model(self, members: np.ndarray) -> GroupModel:
        """With nothing to adjust for, nothing is fitted, so that no plain difference passes for an adjusted one."""
        values = np.full_like(self.values, np.nan)
        for member in members.T & np.isfinite(self.covariates).all(axis=1) if self.adjusted_for else ():
            [values[member]] = without_small_groups([self.values[member]])
        return GroupModel(values, members.astype(float), self.covariates)


def _described(sample: np.ndarray) -> pd.DataFrame:
    quartiles = np.full((sample.shape[1], 3), np.nan)
    for columns, (values,) in without_gaps([sample]):
        if len(values):
            quartiles[columns] = np.percentile(values, [50, 25, 75], axis=0).T
    people = pd.DataFrame(sample)
    moments = pd.DataFrame({"n": people.count(), "mean": people.mean(), "sd": people.std()})
    return moments.join(pd.DataFrame(quartiles, columns=["median", "q1", "q3"]))


def _contrast(samples: list[np.ndarray], model: GroupModel, group: int, reference: int) -> pd.DataFrame:
    a, b = samples[group], samples[reference]
    delta = (2 * auc_interval(a, b) - 1).rename(columns=lambda name: name.replace("auc", "cliffs_delta"))
    difference = (pd.DataFrame(a).mean() - pd.DataFrame(b).mean()).rename("difference")
    return pd.concat([hedges_g(a, b), delta, difference, model.difference(group, reference)], axis=1)
