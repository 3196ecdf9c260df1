"""Several models on the same decisions: whether two differ, and what picking the best of many is worth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from voicepath.targets.resampling import Estimate, Outcomes

_ROUNDING = 1e-12
# In cross-validation each of two speakers helps to predict the other. Resampling finished predictions treats those two
# terms as independent, and so misses half of the variance where a model knows little.
_CROSS_VALIDATED_VARIANCE = 2.0


def scored_by_both[R: Outcomes](first: R, second: R) -> tuple[R, R]:
    """Two models' outcomes for the same rows, less what either left unscored."""
    both = first.scored & second.scored
    if both.all():
        return first, second
    if not both.any():
        raise ValueError("These models have no scored recording or visit in common, so they cannot be compared.")
    a, b = (replace(side, outputs=np.where(both[..., None], side.outputs, np.nan)) for side in (first, second))
    return a.subset(both.any(axis=0)), b.subset(both.any(axis=0))


def paired_difference(first: Outcomes, second: Outcomes, metric: str, *, refitted: bool) -> tuple[Estimate, float]:
    """The first score less the second, with its interval and two-sided p. Both need the same rows and seed.

    Counting the draws that cross zero gives no p under 2 / 1001, which Holm's correction of 28 pairs lifts over 0.05.
    So the draws give a standard error, from which Student's t gives both the p and the interval. `refitted` says that
    tested speakers were trained on in other folds, and the error then allows for that.
    """
    own, other = first.draws[metric], second.draws[metric]
    difference = float(own[0] - other[0])
    draws = own - other
    if metric == "rmse":  # a root hides the variance that a few large errors bring, so the squares are compared
        draws = (own**2 - other**2) / max(own[0] + other[0], _ROUNDING)
    known = draws[1:][np.isfinite(draws[1:])]
    if len(known) < 2 or np.isnan(difference):
        return Estimate(difference, np.nan, np.nan), np.nan
    freedom = first.degrees_of_freedom()
    variance = known.var() * (freedom + 1) / freedom * (_CROSS_VALIDATED_VARIANCE if refitted else 1)
    unanimous = 2 * 0.5 ** len(np.unique(first.speakers))  # the chance that every speaker favours the same model
    least_error = abs(difference) / stats.t.isf(np.clip(unanimous / 2, 1e-30, 0.499), freedom)  # no p is under that
    error = max(np.sqrt(variance), least_error)
    p = 2 * stats.t.sf(abs(difference) / error, freedom) if abs(difference) > _ROUNDING else 1.0
    half_width = float(stats.t.isf(0.025, freedom) * error)
    return Estimate(difference, difference - half_width, difference + half_width), float(p)


def corrected_for_choice(candidates: Sequence[Outcomes], metric: str, *, lowest_wins: bool) -> Estimate:
    """What picking the best candidate is expected to score: bootstrap bias correction (Tsamardinos et al. 2018).

    Each draw of speakers picks its own winner, which is scored on the speakers whom that draw left out. The estimate is
    the mean of those scores, and the interval holds 95% of them. All must have the same rows, speakers and seed.
    """
    in_bag = np.array([candidate.draws[metric][1:] for candidate in candidates])
    losses = np.nan_to_num(in_bag if lowest_wins else -in_bag, nan=np.inf)
    winners = losses.round(12).argmin(axis=0)
    weights = candidates[0].weights()
    everyone, left_out = weights[:1], (weights[1:] == 0).astype(weights.dtype)
    out_of_bag = np.empty(len(winners))
    for winner in np.unique(winners):
        won = winners == winner
        out_of_bag[won] = candidates[winner].metrics(np.vstack([everyone, left_out[won]]))[metric][1:]
    known = out_of_bag[np.isfinite(out_of_bag) & np.isfinite(in_bag).any(axis=0)]
    if len(known) == 0:
        return Estimate(np.nan, np.nan, np.nan)
    low, high = np.quantile(known, [0.025, 0.975])
    return Estimate(float(known.mean()), float(low), float(high))
