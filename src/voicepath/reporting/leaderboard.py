"""The page of a benchmark: its heat map, its leaderboard and its audit, in one HTML file that works offline."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from voicepath.evaluation.leaderboard import Leaderboard
from voicepath.evaluation.result import DISCLAIMER
from voicepath.reporting.style import template
from voicepath.targets.base import LOWER_IS_BETTER
from voicepath.targets.choosing import saved_target

_DARK_FROM = 0.68  # the shade from which white text has the better contrast


def render_leaderboard(board: Leaderboard) -> str:
    """The page's HTML. The heat map is a table, so that it has room for any number of names of any length."""
    study = board.record()
    metric, rows = study["metric"], study["leaderboard"]
    scores = [row[metric] for row in rows] + ([study["age_sex"][metric]["value"]] if study["age_sex"] else [])
    known = [study["chance"][metric], *(score for score in scores if score is not None)]
    scale = study["chance"][metric], min(known) if metric in LOWER_IS_BETTER else max(known)
    return template("leaderboard.html").render(
        study=study,
        target=saved_target(study),
        cells={(row["features"], row["selector"], row["classifier"]): row for row in rows},
        scale=scale,
        shade=lambda score: _shade(score, *scale),
        steps=np.linspace(*scale, 6),
        disclaimer=DISCLAIMER,
    )


def _shade(score: Any, chance: float, best: float) -> str:
    """A cell's style: palest at chance or worse, and darkest at the best score."""
    share = 0.0 if score is None or best == chance else float(np.clip((score - chance) / (best - chance), 0, 1))
    return f"background: {to_hex(colormaps['Blues'](share))}; color: {'#fff' if share >= _DARK_FROM else '#000'}"
