"""Every step, family, selector and classifier, on small and large inputs. Usage: python -m benchmarks.parts [PART]

Audio is real, at 44.1 kHz; tables are synthetic. The peers are Praat's pitch track for audio, and scikit-learn's plain
SVC for tables.
"""

import sys
import time
import timeit

import numpy as np
import pandas as pd
from librosa.feature import delta
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import QuantileTransformer
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import voicepath as vp
from benchmarks.measuring import Stopwatch, real_audio
from tests.references import praat
from voicepath import features, preprocessing
from voicepath.dsp.spectra import with_deltas
from voicepath.models.estimators.background_model import fit_background_model
from voicepath.models.estimators.catalog import CLASSIFIERS
from voicepath.models.estimators.normal_scores import learn_scaling, normal_scores
from voicepath.models.estimators.svm import KernelSVM


def instances(module, base):
    found = (getattr(module, name) for name in module.__all__)
    return {
        kind.__name__: kind()
        for kind in found
        if isinstance(kind, type) and issubclass(kind, base) and kind is not base
    }


def audio():
    jobs = {"Praat's pitch": lambda batch: [praat.sound(*each.read()).to_pitch() for each in batch]}
    for name, step in instances(preprocessing, preprocessing.Step).items():
        jobs[name] = lambda batch, step=step: [each.read() for each in step.transform(batch)]
    jobs |= {name: family.extract for name, family in instances(features, features.Family).items()}
    long = real_audio(60, seed=1)
    inputs = {
        "warm": [real_audio(1, 2)],
        "1 s": [vp.Recording(part, 44100) for part in np.split(long.samples, 60)],
        "60 s": [long],
    }
    watches = {size: Stopwatch() for size in inputs}
    for name, job in jobs.items():
        for size, batch in inputs.items():
            watches[size].time(name, job, batch)
    table = pd.DataFrame({f"ms per second, {size} files": pd.Series(watches[size]) / 0.06 for size in ("1 s", "60 s")})
    return table.assign(growth=table.iloc[:, 1] / table.iloc[:, 0], against_peer=table.iloc[:, 0] / table.iloc[0, 0])


def tables():
    models = {"plain SVC": SVC(), **{name: vp.models.make_classifier(name) for name in (*CLASSIFIERS, "kernel_mean")}}
    models |= {"CFS": vp.selection.CFS(), "InformationGain": vp.selection.InformationGain()}
    columns, random = {}, np.random.default_rng(0)
    for rows, width in ((50, 10), (40, 120), (2000, 120), (500, 6373)):
        y, watch = np.arange(rows) % 2, Stopwatch()
        X = random.standard_normal((rows, width)) + np.outer(y, np.arange(width) < 10)
        for name, model in models.items():
            watch.time(name, model.fit, X, y, clock=time.process_time)
        columns[f"ms, {rows} x {width}"] = 1000 * pd.Series(watch)
    table = pd.DataFrame(columns).iloc[:, 1:]
    return table.assign(against_peer=table.sum(axis=1) / table.iloc[0].sum())


def pieces():
    """Why some pieces are voicepath's own, although a library has them."""
    random = np.random.default_rng(0)
    frames, table = random.standard_normal((200, 20), np.float32), random.standard_normal((800, 500), np.float32)
    wide, y = random.standard_normal((800, 6373)), np.arange(800) % 2
    sounds = random.standard_normal((6000, 40), np.float32)
    quantiles = QuantileTransformer(n_quantiles=200, output_distribution="normal")
    pairs = {
        "deltas of 200 frames": (lambda: with_deltas(frames), lambda: [delta(frames, order=n, axis=0) for n in (1, 2)]),
        "normal scores, 800 x 500": (
            lambda: normal_scores(table, learn_scaling(table)),
            lambda: quantiles.fit_transform(table),
        ),
        "a mixture of 32 on 6,000 x 40": (
            lambda: fit_background_model(sounds, 32, 0),
            lambda: GaussianMixture(32, covariance_type="diag", max_iter=12, tol=0, init_params="k-means++").fit(
                sounds
            ),
        ),
        "RBF SVM, 800 x 6,373": (
            lambda: KernelSVM().fit(wide, y).predict(wide),
            lambda: SVC().fit(wide, y).predict(wide),
        ),
    }
    ratios = {}
    for name, functions in pairs.items():
        ours, theirs = (min(timeit.repeat(function, number=1, repeat=5)) for function in functions)
        ratios[name] = theirs / ours
    return pd.DataFrame({"times faster than the library's": ratios})


if __name__ == "__main__":
    with threadpool_limits(1):
        parts = {part.__name__: part for part in (audio, tables, pieces)}
        for name in sys.argv[1:] or parts:
            print(parts[name]().round(2).to_string(), end="\n\n", flush=True)
