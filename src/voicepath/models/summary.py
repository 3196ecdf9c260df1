"""What a model keeps of its training data in words. Counts and ranges only: nothing here may point to a person."""

from typing import Any

import pandas as pd

from voicepath.datasets.labels import is_synthetic
from voicepath.datasets.numeric import read_numbers
from voicepath.targets.base import Target


def summarize_training(manifest: pd.DataFrame, target: Target) -> dict[str, Any]:
    """The recordings of each class, or their number and the quartiles of their ratings; and who spoke."""
    summary = target.summary()
    if "speaker" in manifest:
        summary["speakers"] = int(manifest["speaker"].nunique())
    if "age" in manifest and (ages := read_numbers(manifest["age"])).notna().any():
        summary["age_quartiles"] = ages.quantile([0.25, 0.5, 0.75]).round().tolist()
    if "sex" in manifest:
        summary["sex"] = {str(sex): int(count) for sex, count in manifest["sex"].value_counts().items()}
    return summary | {"synthetic": is_synthetic(manifest)}
