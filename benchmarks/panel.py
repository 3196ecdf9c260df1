"""Acoustic + Cepstral + CPP against the usual Praat and librosa script. Usage: python -m benchmarks.panel [EVERY_NTH]

Both read each file and take its mean off. Times are CPU time with one worker, a cold cache and compiled code warm; the
two take turns in batches of 25 files.
"""

import sys
import time
from functools import partial

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measuring import Stopwatch
from tests.references import praat
from tests.references.corpora import NAMES, centred, corpus
from voicepath.dsp.harmonicity import harmonicity
from voicepath.features import CPP, FeatureExtractor, clear_cache


def script(path, watch):
    samples, rate = centred(path)
    sound, row = praat.sound(samples, rate), praat.cepstral(samples, rate)
    for measure in (praat.perturbation, praat.formants, praat.hnr, praat.cpps):
        row |= watch.time(f"praat_{measure.__name__}", measure, sound, clock=time.process_time)
    return row


def run(paths, watch):
    theirs, ours = [], []
    for batch in (paths[start : start + 25] for start in range(0, len(paths), 25)):
        theirs += watch.time("script", list, map(partial(script, watch=watch), batch))
        clear_cache()
        ours.append(watch.time("panel", FeatureExtractor().extract, batch).table)
        watch.time("cpps", CPP(voiced=False).extract, batch)
        for audio in map(centred, batch):
            watch.time("hnr", harmonicity, *audio, clock=time.process_time)
    return pd.DataFrame(theirs), pd.concat(ours, ignore_index=True)


def agreement(theirs, ours):
    ours = ours[theirs.columns]
    error = (ours - theirs).abs().mask(ours.isna() & theirs.isna(), 0)
    relative = error / theirs.abs().fillna(1)
    return {
        "files": len(ours),
        "F0, jitter, shimmer within 0.1%": (relative.filter(regex="f0|jitter|shimmer") <= 0.001).all(axis=1).mean(),
        "CPPS within 0.1 dB": (error["cpp_cpps_db"] <= 0.1).mean(),
        "HNR within 0.2 dB": (error["acoustic_hnr_db"] <= 0.2).mean(),
        "F1-F4 means within 1%": (relative.filter(regex="f[1-4]_mean") <= 0.01).all(axis=1).mean(),
        "MFCC within 0.01": (error.filter(like="mfcc") <= 0.01).all(axis=1).mean(),
        "largest CPPS error, dB": error["cpp_cpps_db"].max(),
    }


def ratios(watch, files):
    return {
        "CPPS, times faster": watch["praat_cpps"] / watch["cpps"],
        "HNR, times faster": watch["praat_hnr"] / watch["hnr"],
        "panel, times faster": watch["script"] / watch["panel"],
        "script, ms per file": 1000 * watch["script"] / files,
        "panel, ms per file": 1000 * watch["panel"] / files,
        "Praat's pitch to shimmer, ms": 1000 * watch["praat_perturbation"] / files,
    }


if __name__ == "__main__":
    step, total, tables, columns = int(sys.argv[1]) if sys.argv[1:] else 1, Stopwatch(), [], {}
    with threadpool_limits(1):
        for name in NAMES:
            paths, watch = list(corpus(name)["path"][::step]), Stopwatch()
            run(paths[:1], Stopwatch())
            tables.append(run(paths, watch))
            total.update(watch)
            columns[name] = agreement(*tables[-1]) | ratios(watch, len(paths))
    theirs, ours = (pd.concat(side, ignore_index=True) for side in zip(*tables, strict=True))
    columns["all"] = agreement(theirs, ours) | ratios(total, len(ours))
    print(pd.DataFrame(columns).round(3).to_string())
