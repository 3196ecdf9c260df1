"""How a study's held-out scores hold up in other clinics."""

from dataclasses import replace

import numpy as np
import pandas as pd

from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut, Runner
from voicepath.models.scoring import score
from voicepath.preprocessing import AddPauses, Codec, ColouredNoise, Microphone, Room, Step
from voicepath.progress import progress

_ROOM = Room((0.25, 0.55), direct_db=(6, 14))
_MICROPHONE = Microphone(3, high_pass=(80, 200))
_CODEC = Codec(kbit_per_s=32)
CONDITIONS: dict[str, list[Step]] = {
    "clean": [],
    "room": [_ROOM],
    "noise": [ColouredNoise(30, exponent=1)],
    "microphone": [_MICROPHONE],
    "codec": [_CODEC],
    "all together": [AddPauses((0.2, 0.6)), _ROOM, ColouredNoise((30, 40), exponent=1), _MICROPHONE, _CODEC],
}


def robustness(design: Design, held_out: HeldOut, runner: Runner) -> pd.DataFrame:
    """See `Result.robustness`."""
    if design.cohort.table is not None:
        raise ValueError("Robustness changes the audio and measures it again, so it needs a model of audio, not X=.")
    held_out = runner.with_models(design.target, held_out, design.random_state)
    rows: dict[str, dict[str, float]] = {}
    for name, steps in progress(CONDITIONS.items(), "Simulating", "condition"):
        X = runner.X
        for step in steps:
            X = step.transform(X)
        outcomes = design.outcomes(_scored_again(design, held_out, runner, X))
        rows[name] = {"n_scored": int(outcomes.scored.sum())}
        for metric in design.target.in_parts:
            rows[name] |= zip((metric, f"{metric}_low", f"{metric}_high"), outcomes.estimate(metric), strict=True)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("condition")


def _scored_again(design: Design, held_out: HeldOut, runner: Runner, X: pd.DataFrame) -> HeldOut:
    """The first repeat, with each fold's model asked about these recordings in place of its own."""
    outputs = design.target.no_outputs(1, len(X))
    decisions = np.zeros_like(held_out.decisions[:1])
    with runner.running():
        for model, rows in held_out.models:
            scores = score(model, X.iloc[rows], design.target, screen=False)
            outputs[0, rows] = scores.outputs
            decisions[0, rows] = design.target.encode(scores.decisions)
    return replace(held_out, outputs=outputs, decisions=decisions, folds=held_out.folds[:1])
