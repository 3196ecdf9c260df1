"""Held-out predictions of any kind, with intervals from resampling speakers.

Each metric takes weights in shape (draws, rows) and gives a value per draw, so that one piece of code makes the
estimate (a single row of ones) and its bootstrap.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

N_DRAWS = 1000
ALARM_Z = 3.0  # several confounds are tried in every study, so an alarm needs 3 standard errors, and a useful size


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:z.2f} (95% CI {self.low:z.2f} to {self.high:z.2f})"


@dataclass(frozen=True)
class Outcomes:
    """Held-out predictions beside the truth, for a set of decisions.

    `outputs` has shape (repeats, rows, outputs), and is NaN where a row was not scored. `is_guess` says that they come
    from a model that knows nothing, whose scores are those of chance.
    """

    truth: np.ndarray
    outputs: np.ndarray
    decisions: np.ndarray
    speakers: np.ndarray
    is_guess: bool = field(default=False, kw_only=True)

    random_state = 0

    def subset(self, rows: np.ndarray) -> Self:
        """The outcomes of some rows."""
        outputs, decisions = self.outputs[:, rows], self.decisions[:, rows]
        return replace(self, truth=self.truth[rows], outputs=outputs, decisions=decisions, speakers=self.speakers[rows])

    def with_outputs(self, outputs: np.ndarray, *, is_guess: bool = False) -> Self:
        """Another model's outcomes for the same rows. It is scored only where this one is."""
        masked = np.where(self.scored[..., None], outputs, np.nan)
        return replace(self, outputs=masked, decisions=np.nan_to_num(masked).argmax(axis=2), is_guess=is_guess)

    @property
    def scored(self) -> np.ndarray:
        """Which rows have an output, in shape (repeats, rows)."""
        return ~np.isnan(self.outputs).any(axis=2)

    def weights(self, draws: int = N_DRAWS) -> np.ndarray:
        """A row of ones, then how often each row's speaker comes up in each draw. All repeats share the draws."""
        names, speaker = np.unique(self.speakers, return_inverse=True)
        return _drawn_speakers(len(names), draws, self.random_state)[:, speaker].astype(np.float32)

    @cached_property
    def draws(self) -> dict[str, np.ndarray]:
        """For each metric, its estimate followed by its bootstrap draws."""
        return self.metrics(self.weights())

    def metrics(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Every metric for each row of weights, averaged over repeats."""
        repeats = [self._of_repeat(repeat, kept, weights[:, kept]) for repeat, kept in enumerate(self.scored)]
        found = {name: np.mean([repeat[name] for repeat in repeats], axis=0) for name in repeats[0]}
        by_chance = self.chance() if self.is_guess else {}
        return found | {name: np.full(len(weights), value) for name, value in by_chance.items()}

    def point(self) -> dict[str, float]:
        """The metrics, with no intervals."""
        return {name: float(values[0]) for name, values in self.metrics(np.ones((1, len(self.truth)))).items()}

    def interval(self, values: np.ndarray) -> Estimate:
        """From an estimate followed by its draws, less those that are undefined.

        Plain percentiles are too narrow with few speakers, so they are widened as Student's t is (Hesterberg 2015).
        """
        n = max(len(np.unique(self.speakers)), 2)
        tail = stats.norm.cdf(np.sqrt(n / (n - 1)) * stats.t.ppf(0.025, n - 1))
        draws = values[1:][np.isfinite(values[1:])]
        low, high = np.quantile(draws, [tail, 1 - tail]) if len(draws) else (np.nan, np.nan)
        return Estimate(float(values[0]), float(low), float(high))

    def degrees_of_freedom(self) -> float:
        """Those of a bootstrap's variance."""
        return max(len(np.unique(self.speakers)) - 1, 1)

    def estimate(self, metric: str) -> Estimate:
        """One metric with its interval."""
        return self.interval(self.draws[metric])

    def chance(self) -> dict[str, float]:
        """The scores of guessing, for those metrics in which they do not depend on the guesses."""
        raise NotImplementedError

    def partial_correlation(self, covariates: np.ndarray) -> Estimate | None:
        """Pearson's r of ratings and the truth, once each has lost what some columns explain of it."""
        return None

    def as_confound(self) -> dict[str, float | bool]:
        """If these are the outcomes of a confound alone: its scores, and as `alarm`, whether it clearly predicts."""
        raise NotImplementedError

    def _of_repeat(self, repeat: int, rows: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        raise NotImplementedError


@lru_cache(maxsize=1)  # the metrics and each part of the audit ask for the same
def _drawn_speakers(count: int, draws: int, seed: int) -> np.ndarray:
    times_drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), draws)
    return np.pad(times_drawn.astype(np.uint8), ((1, 0), (0, 0)), constant_values=1)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where the denominator is not above 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
