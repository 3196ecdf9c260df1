"""From a user's rows to the spans that a model's pipeline is given, and from their scores back to those rows."""

import numpy as np
import pandas as pd

from voicepath.extraction.measurements import join_reasons
from voicepath.models.routes import Route, mean_by_row
from voicepath.models.scoring import Scores
from voicepath.models.tasks import ModelInput
from voicepath.preprocessing import RemoveOffset, Resample, Step


def steps_to_rate(sample_rate: int) -> list[tuple[str, Step]]:
    """The named steps that every model puts before its pipeline."""
    return [("zero_mean", RemoveOffset()), ("working_rate", Resample(sample_rate))]


def at_rate(manifest: pd.DataFrame, sample_rate: int) -> pd.DataFrame:
    """The manifest less its labels, with lazy Recordings that hold their span and are at that rate in hertz."""
    prepared = manifest.drop(columns=["label", "diagnosis"], errors="ignore")
    for _, step in steps_to_rate(sample_rate):
        prepared = step.transform(prepared)
    # The columns stay, now empty, so that a pipeline may select them as it must outside a VoiceModel.
    spans = [name for name in ("start", "end") if name in manifest and manifest[name].notna().any()]
    return prepared.assign(**dict.fromkeys(spans, np.nan))


def scores_of_rows(scores: Scores, spans: ModelInput) -> Scores:
    """The scores of the user's rows, from those of their spans. The decisions hold only if each row is one span."""
    n_rows = len(spans.notes)
    if np.array_equal(spans.rows, np.arange(n_rows)):
        return scores._replace(problems=join_by_row(spans.notes, scores.problems))
    problems, unfamiliar = spans.notes.astype(object), np.full(n_rows, "", object)
    for row, own in pd.Series(spans.rows).groupby(spans.rows).indices.items():
        problems[row] = join_reasons([problems[row], problem_of_spans(scores.problems[own], scores.outputs[own])])
        unfamiliar[row] = join_reasons(scores.unfamiliar[own]) if all(scores.unfamiliar[own]) else ""
    outputs = mean_by_row([Route(None, spans.manifest, spans.rows)], [scores.outputs], n_rows)
    return Scores(outputs, scores.decisions, problems, unfamiliar)


def problem_of_spans(problems: np.ndarray, outputs: np.ndarray) -> str:
    """The problem of one answer that is the mean over some spans, of which a few may have no output."""
    is_scored = ~np.isnan(outputs).any(axis=1)
    if is_scored.all() or not is_scored.any():
        return join_reasons(problems)
    reasons = join_reasons(problems[~is_scored]).replace("; ", ", ")
    return join_reasons(
        [*problems[is_scored], f"{(~is_scored).sum()} of {len(problems)} spans were not scored ({reasons})"]
    )


def join_by_row(*columns: np.ndarray) -> np.ndarray:
    """For each row, one line with its reasons from every column."""
    return np.array(list(map(join_reasons, zip(*columns, strict=True))), object)
