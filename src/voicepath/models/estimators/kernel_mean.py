"""The default classifier and regressor: kernel ridge experts, each on a mean of kernels over some feature families."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import optimize
from scipy.special import log_softmax, softmax

from voicepath.audio.signals import blocks
from voicepath.datasets.speakers import optional_speakers
from voicepath.errors import check_choice, check_range
from voicepath.models.base import take
from voicepath.models.estimators.base import TableClassifier, TableModel, TableRegressor, balanced_weights
from voicepath.models.estimators.kernel_ridge import exact_ridge, low_rank_ridge
from voicepath.models.estimators.normal_scores import WIDEST_RANKED, learn_scaling, normal_scores

MOST_EXACT_ROWS = 4000
_N_ROWS_AS_CENTRES, _N_MEANS_AS_CENTRES = 1500, 500
_TESTED_SHARE = 0.2  # of the speakers, in a low-rank fit
_BLOCK_ROWS = 1024
_GAMMA = 0.5  # at the mean squared distance, the kernel is exp(-0.5)
_USUAL_RIDGE = 0.3


class KernelTerm(NamedTuple):
    """One kernel's part of the vote, which is `rbf_kernel(rows, centres, gamma) @ weights`, on some `columns`."""

    columns: np.ndarray
    rows: np.ndarray
    centres: np.ndarray
    weights: np.ndarray
    gamma: float


class KernelExperts(TableModel):
    """What `KernelMean` and `KernelMeanRegressor` share: ridge fits on means of kernels, and their weighted vote."""

    _dtype = (np.float64, np.float32)
    splits_by_speaker = "if known"

    def __init__(self, experts: Mapping[str, Mapping[str, Any]] | None = None, *, skip_absent: bool = False) -> None:
        self.experts = experts
        self.skip_absent = skip_absent

    def kernel_terms(self, X: Any) -> tuple[list[KernelTerm], np.ndarray]:
        """The vote on some rows as a sum of kernels, with each taken once for all the experts that share it.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The features that it was fitted on.

        Returns
        -------
        terms : list of KernelTerm
            Each has its columns, their normal scores, and its centres, weights and gamma.
        offset : ndarray
            What is added to their sum.
        """
        values = self._values(X, reset=False)
        weights: dict[str, np.ndarray] = {}
        for share, kernels, dual, _ in self._voters():
            for pattern, count in Counter(kernels).items():
                weights[pattern] = weights.get(pattern, 0) + share * count / len(kernels) * dual
        terms = []
        for pattern, own in weights.items():
            rows, centres = self._scaled(values, pattern), self.training_rows_[pattern]
            terms.append(KernelTerm(self.members_[pattern], rows, centres, own, self._gamma(pattern)))
        return terms, np.sum([share * offset for share, _, _, offset in self._voters()], axis=0)

    def _fit_experts(
        self, values: np.ndarray, targets: np.ndarray, weights: np.ndarray, speakers: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit each expert to the columns of `targets`. Return some rows, and the vote on each without its speaker."""
        columns = tuple(map(str, getattr(self, "feature_names_in_", [f"x_{n}" for n in range(values.shape[1])])))
        experts = self._experts(columns)
        people = np.arange(len(values)) if speakers is None else speakers
        self.members_ = {pattern: _matching(columns, pattern) for kernels, _ in experts.values() for pattern in kernels}
        is_exact = len(values) <= MOST_EXACT_ROWS
        if is_exact:
            tested = np.arange(len(values))
            self._learn_scalings(values)
        else:
            tested = self._choose_centres(values, targets, people)

        self.fits_, held_out = {}, []
        for name, (kernels, ridge) in experts.items():
            between_centres = self._kernel(self.training_rows_, kernels)
            if is_exact:
                fit = exact_ridge(between_centres, targets, weights, ridge, people)
            else:
                kernel = np.empty((len(values), len(between_centres)), np.float32)
                for block in blocks(len(values), _BLOCK_ROWS):
                    kernel[block] = self._kernel_of_values(values[block], kernels)
                fit = low_rank_ridge(kernel, between_centres, targets, weights, ridge, people, tested)
            self.fits_[name] = list(kernels), fit.dual, fit.offset
            held_out.append(fit.left_out)
        shares = np.full(len(experts), 1 / len(experts))
        if speakers is not None:
            errors = np.square(np.array(held_out) - targets[tested]).sum(axis=2) @ weights[tested]
            log_likelihoods = -len(set(speakers[tested])) / 2 * np.log(errors + 1e-12)  # for normal errors
            shares = softmax(log_likelihoods)
        self.expert_weights_ = dict(zip(experts, shares.tolist(), strict=True))
        return tested, np.tensordot(shares, held_out, 1)

    def _learn_scalings(self, values: np.ndarray) -> None:
        """Learn each kernel's scale from these rows, and keep them as its centres."""
        self.scalings_, self.training_rows_, self.spreads_ = {}, {}, {}
        for pattern in self.members_:
            part = self._part(values, pattern)
            self.scalings_[pattern] = learn_scaling(part)
            self.training_rows_[pattern] = rows = normal_scores(part, self.scalings_[pattern])
            self.spreads_[pattern] = float(2 * rows.var(axis=0).sum()) or 1.0  # the mean squared distance

    def _choose_centres(self, values: np.ndarray, targets: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Keep some rows as centres, and the means of groups of rows with like targets. Return the rows to test.

        In a wide table, a few rows span little of the difference between the classes, and the means span all of it.
        They owe something to the targets, so the speakers who are tested have no part in any centre.
        """
        random = np.random.RandomState(0)
        speaker = pd.factorize(people)[0]
        n_speakers = speaker.max() + 1
        is_tested = random.permutation(n_speakers)[speaker] < _TESTED_SHARE * n_speakers
        others = random.permutation(len(values) if is_tested.all() else np.flatnonzero(~is_tested))
        self._learn_scalings(values[others[:MOST_EXACT_ROWS]])
        by_target = others[np.lexsort(targets[others].T)]
        groups = np.array_split(by_target, min(_N_MEANS_AS_CENTRES, len(others)))
        batches = np.array_split(np.arange(len(groups)), -(-len(others) // _BLOCK_ROWS))
        for pattern, rows in self.training_rows_.items():
            means = []
            for batch in filter(len, batches):  # scaling costs as much for a few rows as for hundreds
                members = [groups[number] for number in batch]
                scores = self._scaled(values[np.concatenate(members)], pattern)
                means += [part.mean(axis=0) for part in np.split(scores, np.cumsum(list(map(len, members)))[:-1])]
            self.training_rows_[pattern] = np.vstack([rows[:_N_ROWS_AS_CENTRES], *means])
        return np.flatnonzero(is_tested)

    def _vote(self, values: np.ndarray) -> np.ndarray:
        votes = []
        for share, kernels, dual, offset in self._voters():
            sums = [self._kernel_of_values(values[block], kernels) @ dual for block in blocks(len(values), _BLOCK_ROWS)]
            votes.append(share * (np.vstack(sums) + offset))
        return np.sum(votes, axis=0)

    def _voters(self) -> list[tuple[float, list[str], np.ndarray, np.ndarray]]:
        """The share, the kernels, the dual weights and the offset of each expert that has a say."""
        return [(share, *self.fits_[name]) for name, share in self.expert_weights_.items() if share > 1e-6]

    def _part(self, values: np.ndarray, pattern: str) -> np.ndarray:
        members = self.members_[pattern]
        are_adjacent = members[-1] - members[0] == len(members) - 1
        return np.asarray(values[:, members[0] : members[-1] + 1] if are_adjacent else values[:, members], np.float32)

    def _scaled(self, values: np.ndarray, pattern: str) -> np.ndarray:
        return normal_scores(self._part(values, pattern), self.scalings_[pattern])

    def _gamma(self, pattern: str) -> float:
        return _GAMMA / self.spreads_[pattern]

    def _experts(self, columns: tuple[str, ...]) -> dict[str, tuple[list[str], float]]:
        """Each expert's kernels and ridge. A family that no expert names, such as the covariates, joins them all."""
        if not self.skip_absent:
            check_patterns(self.experts, pd.Index(columns))
        experts, read = {}, np.zeros(len(columns), bool)
        for name, settings in (self.experts or {}).items():
            for key in settings:
                check_choice("setting of an expert", key, ("kernels", "ridge"))
            ridge = settings.get("ridge", _USUAL_RIDGE)
            check_range("ridge", ridge, 1e-4, 1e4)
            named = list(Counter(settings.get("kernels", ())).elements())
            if kernels := [pattern for pattern in named if len(_matching(columns, pattern))]:
                experts[name] = kernels, ridge
                read[np.concatenate([_matching(columns, pattern) for pattern in kernels])] = True
        families = np.array([name.partition("_")[0] for name in columns])
        added = [f"{re.escape(family)}(?:_|$)" for family in np.setdiff1d(families, families[read]).tolist()]
        experts = experts or {"all": ([], _USUAL_RIDGE)}
        return {name: (kernels + added, ridge) for name, (kernels, ridge) in experts.items()}

    def _kernel_of_values(self, values: np.ndarray, kernels: Sequence[str]) -> np.ndarray:
        return self._kernel({pattern: self._scaled(values, pattern) for pattern in set(kernels)}, kernels)

    def _kernel(self, rows: dict[str, np.ndarray], kernels: Sequence[str]) -> np.ndarray:
        total = np.zeros((len(rows[kernels[0]]), len(self.training_rows_[kernels[0]])))
        for pattern, count in Counter(kernels).items():
            first, second = rows[pattern], self.training_rows_[pattern]
            if first.shape[1] <= WIDEST_RANKED:  # double precision is cheap here, and the same in any batch
                first = first.astype(float)
                second = first if rows is self.training_rows_ else second.astype(float)  # BLAS halves a square's work
            gamma = self._gamma(pattern)
            exponents = first @ second.T
            exponents *= 2 * gamma
            exponents -= gamma * np.einsum("ij,ij->i", first, first)[:, None] - math.log(count / len(kernels))
            exponents -= gamma * np.einsum("ij,ij->i", second, second)
            total += np.exp(exponents, out=exponents)
        return total


class KernelMean(KernelExperts, TableClassifier):
    """Class-weighted kernel ridge regression on a mean of RBF kernels, so that each family has one vote however wide.

    If the speakers are known, from `fit(..., groups=)` or a `speaker` column, each expert's exact leave-one-speaker-out
    error on the training data sets its weight and calibrates the probabilities. Otherwise no split is made, and the
    experts vote equally.

    Above 4,000 rows, the kernels are centred on 1,500 of the rows and on 500 means of rows, and a fifth of the speakers
    are left out in turn. Time and memory then grow in proportion to the rows.

    Parameters
    ----------
    experts : dict, optional
        For each expert's name, a dict of its `kernels` and its `ridge` penalty (0.3). A kernel is a regular expression
        that matches the start of column names; one named twice counts twice, and a dict gives each its count. A family
        that no expert names joins them all. The default is one expert with a kernel for each family, which is a
        column's name up to its first `_`.
    skip_absent : bool, default False
        Whether to leave out a kernel that matches no column, as after a selector. Otherwise it is refused.

    Attributes
    ----------
    expert_weights_ : dict
        Each expert's share of the vote.
    slope_ : float
        The scale that makes scores into log probabilities.

    Examples
    --------
    >>> table = vp.features.CPP().transform(data).assign(random_number=np.random.default_rng(0).normal(size=len(data)))
    >>> experts = {"voice": {"kernels": ["cpp"]}, "chance": {"kernels": ["random"]}}
    >>> classifier = vp.models.KernelMean(experts).fit(table, data["label"], groups=data["speaker"])
    >>> {name: round(weight, 2) for name, weight in classifier.expert_weights_.items()}
    {'voice': 1.0, 'chance': 0.0}
    """

    version = 2

    def fit(self, X: Any, y: Any, groups: Any = None, row_weights: Any = None) -> Self:
        values, codes, measured = self._training_rows(X, y)
        speakers = take(optional_speakers(X, groups), measured)
        n_classes = len(self.classes_)
        weights = balanced_weights(codes, take(row_weights, measured))
        tested, held_out = self._fit_experts(values, np.eye(n_classes)[codes] - 1 / n_classes, weights, speakers)
        self.slope_ = float(n_classes) if speakers is None else _fit_slope(held_out, codes[tested], weights[tested])
        return self

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return softmax(self.slope_ * self._vote(values), axis=1)


class KernelMeanRegressor(KernelExperts, TableRegressor):
    """`KernelMean` for ratings: kernel ridge regression on a mean of RBF kernels, with one vote for each family.

    Parameters
    ----------
    experts : dict, optional
        As in `KernelMean`. If the speakers are known, each expert's leave-one-speaker-out error sets its weight.
    skip_absent : bool, default False
        Whether to leave out a kernel that matches no column, as after a selector. Otherwise it is refused.

    Attributes
    ----------
    expert_weights_ : dict
        Each expert's share of the vote.

    Examples
    --------
    >>> table = vp.features.CPP().transform(data)
    >>> regressor = vp.models.KernelMeanRegressor().fit(table[:30], data["true_hnr"][:30])
    >>> bool(regressor.score(table[30:], data["true_hnr"][30:]) > 0.2)
    True
    """

    def fit(self, X: Any, y: Any, groups: Any = None, row_weights: Any = None) -> Self:
        values, ratings, measured = self._training_rows(X, y)
        weights = np.ones(len(ratings)) if row_weights is None else take(row_weights, measured)
        self._fit_experts(values, ratings[:, None], weights, take(optional_speakers(X, groups), measured))
        return self

    def _ratings(self, values: np.ndarray) -> np.ndarray:
        return self._vote(values)[:, 0]


def kernel_patterns(experts: Mapping[str, Mapping[str, Any]] | None) -> list[str]:
    """Every pattern that some experts name, with those of the form a|b taken apart."""
    patterns = [pattern for settings in (experts or {}).values() for pattern in settings.get("kernels", ())]
    return [part for pattern in patterns for part in re.split(r"\|(?![^()]*\))", pattern)]


def check_patterns(
    experts: Mapping[str, Mapping[str, Any]] | None, columns: pd.Index, allowed: Sequence[str] = ()
) -> None:
    """Refuse a pattern that matches no column, unless it is `allowed`, and suggest the nearest family."""
    for pattern in kernel_patterns(experts):
        if pattern not in allowed and not columns.str.match(pattern).any():
            check_choice("kernel pattern, which matches no column:", pattern, columns.str.split("_").str[0].unique())


@lru_cache(maxsize=32)  # a table of embeddings has thousands of columns, and comes back in every fold
def _matching(columns: tuple[str, ...], pattern: str) -> np.ndarray:
    return np.flatnonzero(pd.Index(columns, dtype=str).str.match(pattern))


def _fit_slope(scores: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> float:
    """The scale that makes scores into log probabilities. For n classes, least squares implies n."""

    def loss(slope: float) -> float:
        return -weights @ log_softmax(slope * scores, axis=1)[np.arange(len(codes)), codes]

    n_classes = scores.shape[1]
    return float(optimize.minimize_scalar(loss, bounds=(0.75 * n_classes, 3 * n_classes), method="bounded").x)
