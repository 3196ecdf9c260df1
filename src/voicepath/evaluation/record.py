"""A study as plain data: what `metrics.json` holds, and what the report is made from."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.labels import is_synthetic
from voicepath.errors import VoicepathWarning
from voicepath.evaluation.audit.transfer import describe_sets
from voicepath.evaluation.importance.study import Importance
from voicepath.explanation.pipelines import NotAttributableError
from voicepath.models.describing import outline, settings_of, working_rate
from voicepath.versions import library_versions

_FEATURES_SHOWN = 15


def describe_study(result: Any, importance: Importance, robustness: pd.DataFrame | None) -> dict[str, Any]:
    """See `Result.to_dict`."""
    design, found = result.design, result.audit
    content = {
        "format": 1,
        "synthetic": is_synthetic(design.cohort.manifest),
        **design.target.identity(),
        **design.target.record(result.outcomes),
        "matched_auc": found.matched_auc and found.matched_auc._asdict() | {"matched_patients": found.matched_patients},
        "added_auc": found.added_auc and found.added_auc._asdict(),
        "partial_correlation": found.partial_correlation and found.partial_correlation._asdict(),
        "protocol": design.protocol.description,
        "random_state": design.random_state,
        **design.cohort.counts(),
        "n_unlabelled": len(design.cohort.unlabelled),
        "n_decisions": result.outcomes.scored.any(axis=0).sum(),
        "findings": [{"topic": each.topic, "alarm": each.alarm, "text": each.summary} for each in result.findings],
        "metrics": result.summary().to_dict("index"),
        "confounds": found.confounds.to_dict("index"),
        "subgroups": found.subgroups.to_dict("records"),
        "n_duplicate_pairs": len(design.cohort.duplicates),
        "cohort": result.cohort().to_dict("index"),
        **_of_features(result, importance),
        "robustness": {} if robustness is None else robustness.to_dict("index"),
        "date": design.date,
        "data_digest": design.data_digest,
        "from_table": design.cohort.table is not None,
        "n_without_audio": np.sum(~design.cohort.quality.measured),
        "sample_rate": working_rate(design.model),
        "recipe": getattr(design.model, "built_from", None) or {"name": "custom"},
        "parts": outline(design.model) | {"covariates": list(design.covariates)},
        "model": settings_of(design.model),
        "versions": library_versions(),
    }
    if len(design.cohort.sets) > 1:
        content["sets"] = describe_sets(design, found)
    return as_plain_data(content)


@contextmanager
def optional(section: str, omitted: list[str]) -> Iterator[None]:
    """A section that a report can do without. If it fails, it is added to `omitted`, and the study is not lost."""
    try:
        yield
    except NotAttributableError:
        omitted.append(section)
    except Exception as error:
        omitted.append(section)
        message = f"The report leaves out {section}, because of this error: {error!r}"
        warnings.warn(message, VoicepathWarning, stacklevel=4)


def _of_features(result: Any, importance: Importance) -> dict[str, Any]:
    omitted: list[str] = []
    content: dict[str, Any] = {"importance": {}, "important_features": {}, "strongest_features": {}}
    if result.held_out.columns:
        with optional("the importance of each family", omitted):
            content["importance"] = result.importance("family").to_dict("index")
        with optional("the attributions", omitted):
            used = importance.ranking[importance.ranking["mean_abs"] > 0]
            content["important_features"] = used.head(_FEATURES_SHOWN).to_dict("index")
    with optional("the statistics of single features", omitted):
        content["strongest_features"] = result.feature_statistics().head(_FEATURES_SHOWN).to_dict("index")
    return content | {"omitted": omitted}


def as_plain_data(value: Any) -> Any:
    """What JSON can hold, with None for a number that is not finite."""
    if isinstance(value, dict):
        return {str(key): as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain_data(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value
