"""The methods paragraph of the page of statistics."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from voicepath.datasets.visits import Counts
from voicepath.stats.cutoffs import N_FOLDS, N_REPEATS, N_RESAMPLES

_TIMING = (
    "Timing was measured with the pauses in place. A pause lasted 0.25 s or more, and syllables were counted as voiced "
    "peaks of intensity."
)


def methods(counts: Counts, tables: Mapping[str, pd.DataFrame], about: Mapping[str, Any]) -> str:
    """A paragraph to paste into a paper, on the analyses in `tables`.

    `about` has the `version` of voicepath, the `families`, and whether the voices are `synthetic`, were `segmented`,
    include `speech` and have the `indices`.
    """
    recordings = f"{'synthetic ' * about['synthetic']}recordings"
    sentences = [
        f"We analysed {counts.recordings} {recordings} from {counts.visits} visits of {counts.speakers} speakers with "
        f"voicepath {about['version']}.",
        about["families"] and f"The feature families were {', '.join(about['families'])}.",
        about["segmented"] and "Recordings that named no task were segmented automatically into vowels and speech.",
        "A vowel's value was the mean over its takes, less the silence around them.",
        about["speech"] and "The speech of a visit was joined, less its pauses.",
        _TIMING if "timing" in about["families"] else "",
        about["indices"] and "AVQI (03.01 and 02.03) and ABI were taken from the longest /a/ and the speech.",
        "Tasks were analysed apart, and each person counted once in each test.",
    ]
    if "groups" in tables:
        table = tables["groups"]
        tests = " or ".join(table["test"].unique())
        sentences.append(
            f"Groups of three or more people were compared by the {tests} test, with Hedges' g and Cliff's delta as "
            "effect sizes."
        )
        if "pairs" in tables:
            sentences.append("Pairs of groups were compared by the Mann-Whitney test, with Holm's correction.")
        sentences.append(_adjusted(table, "Differences were also adjusted for {} by least squares."))
    if "cutoffs" in tables:
        sentences.append(
            f"Cut-offs maximised Youden's index, with intervals from {N_RESAMPLES:,} bootstrap samples of speakers. "
            f"Their sensitivity and specificity came from {N_REPEATS} repeats of up to {N_FOLDS} folds, and the "
            "intervals of AUCs from DeLong's method."
        )
    if "correlations" in tables:
        sentences.append("Correlations were Spearman's.")
        sentences.append(_adjusted(tables["correlations"], "Partial correlations of ranks allowed for {}."))
    if "change" in tables:
        sentences.append("Each later visit was compared with the first by the paired t test.")
    if "change" in tables and tables["change"]["smallest_change"].notna().any():
        sentences.append(
            "A person's change counted as beyond the repeat error if it exceeded Student's 95% limit for the means of "
            "their takes, with the SD of takes pooled within visits."
        )
    sentences.append("Intervals are for 95%, and q values are Benjamini and Hochberg's over the measures of each task.")
    return " ".join(filter(None, sentences))


def _adjusted(table: pd.DataFrame, sentence: str) -> str:
    columns = max(table["adjusted_for"], key=len)
    return columns and sentence.format(columns.replace(", ", " and "))
