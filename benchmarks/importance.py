"""The figures in docs/importance.md. Usage: python -m benchmarks.importance CACHE_FOLDER PART...

The parts are speed, planted and shuffled.
"""

import sys
import time
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

import voicepath as vp
from tests.references.corpora import corpus
from voicepath.models.estimators.catalog import CLASSIFIERS

NAMES = (*CLASSIFIERS, "kernel_mean")


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def speed(memory):
    """The default on the SVD phrases. The peer is shuffling whole families. Only the first repeat is used by either."""
    result = vp.evaluate(vp.make_model(), corpus("phrase"), repeats=1, memory=memory)
    ours, peer = timed(result.importance, "feature"), timed(result.importance, "family")
    print(f"By feature {ours:.1f} s, by family {peer:.1f} s, ratio {ours / peer:.2f}")
    print(result.importance().iloc[:10, :7].round(4).to_string())


def voiced_table(memory):
    data = corpus("voiced")
    return data[["speaker", "label"]], vp.features.FeatureExtractor(memory=memory).extract(data).table


def importance_of(name, data, table, labels):
    model = vp.models.make_classifier(name)
    return vp.evaluate(model, data.assign(label=labels), X=table, repeats=1).importance()


def planted(memory, n_trials=8):
    """Labels from the sum of three VOICED features, drawn from the 15 that correlate least with any other.

    The three correlate under 0.1 with one another, so that none cancels another.
    """
    data, table = voiced_table(memory)
    varied = table.loc[:, (table.nunique() > 100) & table.notna().all()]
    closest = (table.corr("spearman").abs() - np.eye(table.shape[1])).max()
    candidates, rows = closest[varied.columns].nsmallest(15).index, []
    are_apart = table[candidates].corr().abs() < 0.1
    triples = [list(three) for three in combinations(candidates, 3) if are_apart.loc[three, three].sum(axis=None) == 6]
    for three in np.random.default_rng(0).choice(triples, n_trials, replace=False):
        total = stats.zscore(table[three]) @ [1, 1, -1]
        labels = np.where(total > np.median(total), "pathological", "healthy")
        for name in NAMES:
            found = importance_of(name, data, table, labels)
            in_top_five, stable = found.index[:5].isin(three).sum(), found.loc[three, "stable"].sum()
            rows.append({"name": name, "in top five": in_top_five, "stable": stable})
    print(f"Of {3 * n_trials} planted among {table.shape[1]} features:")
    print(pd.DataFrame(rows).groupby("name").sum().T.to_string())


def shuffled(memory, n_trials=5):
    data, table = voiced_table(memory)
    labels = [np.random.default_rng(trial).permutation(data["label"]) for trial in range(n_trials)]
    alarms = [importance_of(name, data, table, each)["stable"].any() for name in NAMES for each in labels]
    print(f"With shuffled labels, {sum(alarms)} of {len(alarms)} studies call any feature stable")


if __name__ == "__main__":
    warnings.simplefilter("ignore", vp.errors.VoicepathWarning)
    for part in sys.argv[2:]:
        {"speed": speed, "planted": planted, "shuffled": shuffled}[part](sys.argv[1])
