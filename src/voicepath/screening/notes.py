"""What a table with a row for each row of a manifest says of its audio."""

import numpy as np
import pandas as pd

from voicepath.extraction.measurements import join_reasons
from voicepath.screening.faults import check_recordings
from voicepath.screening.spans import are_uncut

HOLDS_BOTH = "holds both vowels and speech, which were measured as one sound: use measure or segment"


def with_faults(manifest: pd.DataFrame, problems: np.ndarray, is_usable: np.ndarray) -> np.ndarray:
    """Each row's problem, and after that of a usable row, the faults of its recording."""
    problems, rows = np.array(problems, object), np.flatnonzero(is_usable)
    for row, quality in zip(rows, check_recordings(manifest.iloc[rows]), strict=True):
        problems[row] = join_reasons([problems[row], quality.faults])
    return problems


def with_row_notes(manifest: pd.DataFrame, problems: pd.Series, is_measured: np.ndarray) -> pd.Series:
    """The problems of a table of features, with the faults of each recording and a note on each uncut visit."""
    notes = np.full(len(manifest), "", object)
    notes[is_measured] = np.where(are_uncut(manifest[is_measured]), HOLDS_BOTH, "")
    noted = np.array(list(map(join_reasons, zip(problems, notes, strict=True))), object)
    return pd.Series(with_faults(manifest, noted, is_measured), problems.index, str, problems.name)
