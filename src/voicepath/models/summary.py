"""What a model keeps of its training data in words. Counts and ranges only: nothing here may point to a person."""

from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.labels import is_synthetic
from voicepath.datasets.numeric import read_numbers


def summarize_training(manifest: pd.DataFrame, y: np.ndarray, classes: np.ndarray | None) -> dict[str, Any]:
    """The recordings of each class, or their number and the quartiles of their ratings; and who spoke."""
    summary: dict[str, Any]
    if classes is None:
        summary = {"recordings": len(y), "rating_quartiles": np.quantile(y, [0.25, 0.5, 0.75]).round(2).tolist()}
    else:
        summary = {"recordings": {str(label): int(np.sum(y == label)) for label in classes}}
    if "speaker" in manifest:
        summary["speakers"] = int(manifest["speaker"].nunique())
    if "age" in manifest and (ages := read_numbers(manifest["age"])).notna().any():
        summary["age_quartiles"] = ages.quantile([0.25, 0.5, 0.75]).round().tolist()
    if "sex" in manifest:
        summary["sex"] = {str(sex): int(count) for sex, count in manifest["sex"].value_counts().items()}
    return summary | {"synthetic": is_synthetic(manifest)}
