"""Whether the classes went through different recording chains: a codec, noise or a room."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.evaluation.audit.separation import Check, Separation, separations, significant
from voicepath.screening.chain.traces import CodecTraces

_SHORTEST_SILENCE_S = 0.08  # a codec's delay is shorter
_CONFIRMING_AUC = 0.65


class Cue(NamedTuple):
    """A measure of the chain.

    `least_auc` is what an alarm needs, and is high where the voice moves the measure too. A cue that `clears` can show
    that the classes are alike; the others can only show that they differ. `confirmed_by` must differ the same way.
    """

    column: str
    words: str
    unit: str
    least_auc: float
    clears: bool = True
    confirmed_by: str | None = None


CUES = {
    "codec": (
        Cue("codec_grid", "the trace of an AAC, MP3 or Opus frame grid", " standard errors", 0.7),
        Cue("codec_cliff_pct", "the low-pass edge of a codec or a resampler", "% of the band", 0.75),
        Cue("codec_edge_db", "the level at the top of the band", " dB", 0.8),
        Cue("codec_holes_pct", "the share of holes in the spectrogram", "%", 0.8),
    ),
    "noise": (
        # A soft voice lowers the SNR, and a high gain raises the background. Only noise does both.
        Cue(
            "chain_relative_background_db",
            "the background relative to the voice",
            " dB",
            0.8,
            confirmed_by="chain_background_db",
        ),
        Cue("silenced_pct", "digital silence in place of a background", "% of recordings", 0.75, clears=False),
        Cue(
            "codec_hiss_smoothness_db",
            "the smoothness of the hiss above 8 kHz",
            " dB",
            0.8,
            clears=False,
            confirmed_by="codec_hiss_level_db",
        ),
    ),
    "room": (
        Cue("chain_reverberation_db", "the sound that lingers after an offset", " dB", 0.8),
        Cue("chain_tail_s", "the time that the last sound takes to die away", " s", 0.85, clears=False),
    ),
}


def cue_table(chain: pd.DataFrame, codecs_sought: np.ndarray | bool = True) -> pd.DataFrame:
    """The measures of `Chain` and `CodecTraces`, the cues that follow from them, and where the second was measured."""
    silence = chain["chain_silence_s"]
    silenced = (100.0 * (silence >= _SHORTEST_SILENCE_S)).where(silence.notna())
    return chain.assign(silenced_pct=silenced, codecs_sought=codecs_sought)


def searched(table: pd.DataFrame, column: str) -> pd.Series:
    """A cue, for those in whom it was sought. In a large study, `CodecTraces` measures a sample."""
    is_sampled = column in CodecTraces().get_feature_names_out()
    return table[column][table["codecs_sought"] > 0] if is_sampled else table[column]


def check_chain(topic: str, people: pd.DataFrame, set_name: str = "") -> tuple[Check, str]:
    """The verdict on a topic of `CUES`, from `cue_table` by speaker, and the column that tells most."""
    cues = {cue.column: cue for cue in CUES[topic]}
    found = [each for column in cues for each in separations(searched(people, column))]
    for each in significant(found):
        cue = cues[each.measure]
        if each.strength >= cue.least_auc and _is_confirmed(cue, each, people):
            return Check(topic, set_name, True, True, _evidence(cue, each)), cue.column
    clearing = [each for each in found if cues[each.measure].clears]
    return Check(topic, set_name, judged=bool(clearing)), CUES[topic][0].column


def _is_confirmed(cue: Cue, found: Separation, people: pd.DataFrame) -> bool:
    if cue.confirmed_by is None:
        return True
    others = [each for each in separations(searched(people, cue.confirmed_by)) if each.label == found.label]
    return any(each.strength >= _CONFIRMING_AUC and (each.auc > 0.5) == (found.auc > 0.5) for each in others)


def _evidence(cue: Cue, found: Separation) -> str:
    return (
        f"{cue.words} alone ranks the speakers at AUC {found.strength:.2f} (median "
        f"{found.inside:.3g}{cue.unit} for {found.label} and {found.outside:.3g}{cue.unit} for the rest)"
    )
