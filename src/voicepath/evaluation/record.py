"""A study as plain data: what `metrics.json` holds, and what the report is made from."""

from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.labels import is_synthetic
from voicepath.evaluation.attribution.pipelines import NotAttributableError
from voicepath.evaluation.audit.transfer import describe_sets
from voicepath.models.recipes.describing import outline, settings_of
from voicepath.versions import library_versions


def describe_study(result: Any, robustness: pd.DataFrame | None) -> dict[str, Any]:
    """See `Result.to_dict`."""
    design, found = result.design, result.audit
    important_features = _important_features(result)  # first, since it shows which families need no shuffling
    content = {
        "format": 1,
        "synthetic": is_synthetic(design.cohort.rows),
        **(_of_ratings(result) if result.classes is None else _of_classes(result)),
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
        "importance": result.importance("family").to_dict("index") if result.held_out.columns else {},
        "important_features": important_features,
        "robustness": {} if robustness is None else robustness.to_dict("index"),
        "strongest_features": result.feature_statistics().head(15).to_dict("index"),
        "date": design.date,
        "data_digest": design.data_digest,
        "from_table": design.cohort.table is not None,
        "n_without_audio": np.sum(~design.cohort.quality.measured),
        "sample_rate": getattr(design.model, "sample_rate", None),
        "recipe": getattr(design.model, "built_from", None) or {"name": "custom"},
        "parts": outline(design.model),
        "model": settings_of(design.model),
        "versions": library_versions(),
    }
    if len(design.cohort.sets) > 1:
        content["sets"] = describe_sets(design, found)
    return as_plain_data(content)


def _important_features(result: Any) -> dict[Any, Any]:
    """The first of those that any model used; none if the model cannot be followed."""
    try:
        ranking = result._ranking if result.held_out.columns else None
    except NotAttributableError:
        ranking = None
    return {} if ranking is None else ranking[ranking["mean_abs"] > 0].head(15).to_dict("index")


def _of_classes(result: Any) -> dict[str, Any]:
    found = result.audit
    return {
        "label": result.design.target.name,
        "classes": list(map(str, result.classes)),
        "positive": result.positive,
        "prevalence": result.prevalence,
        "confusion": result.confusion().to_numpy().tolist(),
        "calibration": result.calibration(),
        "matched_auc": found.matched_auc and found.matched_auc._asdict() | {"matched_patients": found.matched_patients},
        "added_auc": found.added_auc and found.added_auc._asdict(),
    }


def _of_ratings(result: Any) -> dict[str, Any]:
    target, partial = result.design.target, result.audit.partial_correlation
    return {
        "target": target.name,
        "halves": target.as_classes.classes.tolist(),
        "partial_correlation": partial and partial._asdict(),
    }


def as_plain_data(value: Any) -> Any:
    """What JSON can hold, with None for a number that is not finite."""
    if isinstance(value, dict):
        return {str(key): as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain_data(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value
