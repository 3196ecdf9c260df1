"""Synthetic recordings whose answers a model file stores, so that loading can tell whether they have moved.

Stored files depend on these recordings staying as they are. Another set needs a new format.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from voicepath.audio import Recording
from voicepath.datasets.synthesis import synthesize
from voicepath.datasets.visits import each_row_alone
from voicepath.extraction.resources import StudyCache, using
from voicepath.models.measuring import Extraction, measure, with_extractions
from voicepath.models.parts import parts_of
from voicepath.models.scoring import score
from voicepath.models.wrappers.covariates import Covariates
from voicepath.models.wrappers.fusion import TaskFusion

_VOWELS = ((120, 0.4, 2.0, 28), (210, 0.8, 4.0, 20), (160, 2.0, 8.0, 12))  # F0, jitter, shimmer and HNR
_SYLLABLES = ((135, "a"), (160, "i"), (125, "u"), (105, "a"))  # F0 and vowel
_UNREAD = ("speaker", "visit")  # with these, the probes would be fused as one person's
_PROBABILITY_TOLERANCE, _FEATURE_TOLERANCE = 2e-3, 1e-2
_N_NUDGES = 12


def probe_recordings(sample_rate: int, file_format: int) -> list[Recording]:
    """Three vowels; and from format 2, a vowel between pauses and a run of syllables, with hiss and an offset."""
    vowels = [
        synthesize(f0=f0, jitter=jitter, shimmer=shimmer, hnr=hnr, tremor=1, sample_rate=sample_rate, random_state=seed)
        for seed, (f0, jitter, shimmer, hnr) in enumerate(_VOWELS)
    ]
    recordings = [vowel.recording for vowel in vowels]
    if file_format == 1:
        return recordings
    random = np.random.RandomState(0)  # its stream is frozen
    pause, speech = np.zeros(sample_rate // 2), []
    for f0, vowel in _SYLLABLES:
        voice = synthesize(
            f0=f0, vowel=vowel, jitter=1, hnr=18, duration=0.24, sample_rate=sample_rate
        ).recording.samples
        fricative = 0.02 * np.diff(random.standard_normal(sample_rate // 12))
        speech += [fricative, voice * np.sqrt(np.hanning(len(voice))), pause[: sample_rate // 20]]
    for parts in ([pause, 0.3 * recordings[1].samples, pause], [pause, *speech, pause]):
        samples = np.concatenate(parts)
        recordings.append(Recording(samples + 0.01 + 3e-4 * random.standard_normal(len(samples)), sample_rate))
    return recordings


def answers(model: Any, file_format: int) -> dict[str, Any]:
    """Probabilities or ratings for the probes; and their features, since the first can stay put while those move."""
    probes = _probes_for(model, file_format)
    with using(study=StudyCache(isolated=True)):
        extractions = measure(model, probes)
        outputs = _outputs(model, probes, extractions)
    features = {}
    for extraction in extractions:
        for name, column in extraction.measurements.table.items():
            sizes = [np.nanmean(np.abs(cell)) for cell in column if np.isfinite(cell).any()]
            features[name] = float(np.mean(sizes)) if sizes else np.nan
    return {"probabilities": outputs.tolist(), "features": features}


def effect_of_rounding(model: Any, file_format: int) -> float:
    """How far a change in the last digit of the frames, as between processors, can move a model's answers.

    That is next to nothing, unless the model learned from features that are constant up to rounding error.
    """
    probes, random = _probes_for(model, file_format), np.random.RandomState(0)
    with using(study=StudyCache(isolated=True)):
        extractions = measure(model, probes)
        trials = [_outputs(model, probes, [_nudged(each, random) for each in extractions]) for _ in range(_N_NUDGES)]
    return float(np.nanmax(np.ptp(trials, axis=0), initial=0))


def _outputs(model: Any, probes: pd.DataFrame, extractions: list[Extraction]) -> np.ndarray:
    return score(with_extractions(model, extractions), probes, screen=False).outputs


def _nudged(extraction: Extraction, random: np.random.RandomState) -> Extraction:
    def nudge(cell: Any) -> Any:
        if not isinstance(cell, np.ndarray):
            return cell
        return np.nextafter(cell, random.choice([-np.inf, np.inf], cell.shape).astype(cell.dtype))

    def change(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(**{name: table[name].map(nudge) for name in table.select_dtypes(exclude="number")})

    return extraction.changed(change)


def _probes_for(model: Any, file_format: int) -> pd.DataFrame:
    probes = pd.DataFrame({"path": probe_recordings(max(getattr(model, "sample_rate_", 0), 16000), file_format)})
    for part in parts_of(model):
        if isinstance(part, Covariates):
            probes[list(part.columns)] = np.nan
        if isinstance(part, TaskFusion) and hasattr(part, "estimators_") and "task" not in probes:
            probes = pd.concat([probes.assign(task=task) for task in part.estimators_], ignore_index=True)
            probes = each_row_alone(probes)
    return probes.assign(**{name: value for name, value in _other_columns(model).items() if name not in probes})


def _other_columns(model: Any) -> dict[str, Any]:
    """A value that the model accepts for each column of the manifest that a ColumnTransformer reads."""
    values: dict[str, Any] = {}
    for part in parts_of(model):
        names = list(getattr(part, "feature_names_in_", ()))
        if isinstance(part, ColumnTransformer) and "path" in names:
            values |= {name: np.nan if name in ("start", "end") else 0.0 for name in names if name not in _UNREAD}
        elif isinstance(part, OneHotEncoder | OrdinalEncoder | SimpleImputer) and names:
            known = part.statistics_ if isinstance(part, SimpleImputer) else [each[0] for each in part.categories_]
            values |= {name: value for name, value in zip(names, known, strict=True) if name in values}
    return values


def agree(stored: dict[str, Any], found: dict[str, Any], allowance: float = 0.0) -> bool:
    """Whether two sets of answers are the same, but for rounding. `allowance` is for the outputs alone."""
    features = [found["features"].get(name, np.inf) for name in stored["features"]]
    same_features = np.allclose(features, list(stored["features"].values()), _FEATURE_TOLERANCE, 1e-3, equal_nan=True)
    scale = np.nanmax(np.abs(stored["probabilities"]), initial=1)  # above 1 for ratings only
    tolerance = _PROBABILITY_TOLERANCE * scale + allowance
    same_scores = np.allclose(found["probabilities"], stored["probabilities"], 0, tolerance, equal_nan=True)
    return same_features and same_scores
