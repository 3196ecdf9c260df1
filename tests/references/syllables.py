"""Counts of syllables in PVQD's six sentences, against those of their text."""

import numpy as np
import pandas as pd

from tests.references.clips import pvqd_timing
from voicepath.clinical.measuring import Panel, measure_each
from voicepath.clinical.visits import read_visits
from voicepath.features import Timing

SYLLABLES = {"blue": 9, "hard": 6, "away": 8, "egg": 7, "lemon": 8, "peter": 7}


def count_errors(step=1):
    """The relative error of each visit's count, as the table of visits makes it, by its file."""
    sentences = pvqd_timing().query("task == 'speech'")
    sentences = sentences[sentences["path"].isin(sentences["path"].unique()[::step])]
    visits = read_visits(sentences.assign(visit=sentences["path"]), visits=list(sentences["path"].unique()))
    measured = measure_each(visits, Panel(of_speech=[Timing()], with_indices=False))
    counts = [each.of("speech").value("timing_syllables_count") for each in measured]
    truth = [each.visit.rows["item"].map(SYLLABLES).sum() for each in measured]
    return pd.Series(np.divide(counts, truth) - 1, [each.visit.name for each in measured])
