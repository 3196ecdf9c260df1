"""Which preprocessing steps left recordings as they were, so that no report calls those denoised or trimmed."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from voicepath.evaluation.audit.finding import Finding
from voicepath.evaluation.cohort import Cohort
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature
from voicepath.features import FeatureExtractor
from voicepath.models.describing import working_rate
from voicepath.models.spans import at_rate
from voicepath.models.walking import walk
from voicepath.preprocessing import Step

_ROUNDING = 1e-12


class _Unchanged(Family):
    """1 if a step gives back the audio that it was given, and otherwise 0."""

    name = "unchanged"

    def __init__(self, step: Step) -> None:
        self.step = step

    def identity(self) -> str:
        return f"{super().identity()} {self.step.identity()}"

    def features(self) -> list[Feature]:
        return [Feature("audio")]

    def measure(self, analysis: Analysis) -> dict[str, float]:
        before = analysis.samples
        after = self.step.apply(before.copy(), analysis.sample_rate)
        return {"audio": float(len(after) == len(before) and np.allclose(after, before, 0, _ROUNDING))}


def unchanged_by_steps(models: Iterable[Any], cohort: Cohort) -> list[Finding]:
    """A finding for each step of some models that did nothing to some recordings."""
    found: dict[str, Finding] = {}
    for model in models:
        for chain in _chains(model):
            found |= {finding.summary: finding for finding in _of_chain(chain, cohort, working_rate(model))}
    return list(found.values())


def _chains(model: Any) -> Iterator[list[Step]]:
    """The steps that follow one another in each pipeline and extractor."""
    for part, *_ in walk(model):
        if isinstance(part, FeatureExtractor) and part.preprocess:
            yield list(part.preprocess)
        elif isinstance(part, Pipeline) and any(isinstance(step, Step) for _, step in part.steps):
            yield [step for _, step in part.steps if isinstance(step, Step)]


def _of_chain(chain: list[Step], cohort: Cohort, rate: int | None) -> Iterator[Finding]:
    audio: pd.DataFrame = cohort.manifest if rate is None else at_rate(cohort.manifest, rate)
    for step in chain:
        if not step.local:  # resampling changes nothing only where nothing needs it
            is_unchanged = _Unchanged(step).extract(audio).table.iloc[:, 0].to_numpy() == 1
            if is_unchanged.any():
                text = f"{type(step).__name__} left {is_unchanged.sum()} of {len(audio)} {cohort.row_noun}s unchanged."
                yield Finding("unchanged", False, text, tuple(cohort.identifiers["path"][is_unchanged]))
        audio = step.transform(audio)
