"""Agreement and speed against the other references. Usage: python -m benchmarks.validation [PART...]"""

import sys

import numpy as np
import pandas as pd
import vmdpy
from threadpoolctl import threadpool_limits

from benchmarks.measuring import Stopwatch
from tests.references import glottis, praat
from tests.references.clips import pvqd_timing
from tests.references.corpora import NAMES, centred, corpus
from tests.references.syllables import count_errors
from voicepath import Recording
from voicepath.features import Acoustic, ComParE, Glottal, Noise, clear_cache, pitch_range, variational_modes
from voicepath.preprocessing import find_endpoints, resample, wiener


def preprocessing():
    random, gains = np.random.default_rng(1), []
    for samples, rate in map(centred, corpus("phrase")["path"]):
        clean = np.pad(samples, (rate // 4, 0))
        noise = random.normal(0, samples.std() * 10 ** (-5 / 20), len(clean))
        gains.append(20 * np.log10(noise.std() / (wiener(clean + noise, rate) - clean).std()))
    print(
        f"Wiener at 5 dB SNR: median gain {np.median(gains):.1f} dB; 6 dB or more on "
        f"{np.mean(np.array(gains) >= 6):.1%}"
    )
    vowels = (centred(path) for name in ("a_n", "voiced") for path in corpus(name)["path"])
    print(
        "Wiener on vowels: largest change "
        f"{max(abs(20 * np.log10(wiener(x, r).std() / x.std())) for x, r in vowels):.2f} dB"
    )
    for name in ("a_n", "phrase"):
        hits = {below: [] for below in (300, 60, 45, 30)}
        for samples, rate in map(centred, corpus(name)["path"]):
            padded = np.pad(samples, rate // 2)
            for below, found in hits.items():
                ends = find_endpoints(padded + random.normal(0, samples.std() * 10 ** (-below / 20), len(padded)), rate)
                found.append(np.abs(np.array(ends) - [0.5, 0.5 + len(samples) / rate]).max() <= 0.03)
        print(
            f"Endpoints within 30 ms, {name}, by dB of noise below the voice:",
            {k: f"{np.mean(v):.1%}" for k, v in hits.items()},
        )


def glottal():
    print(glottis.closure_agreement().round(4))
    for method in ("qcp", "iaif"):
        correlations = glottis.flow_correlations(method).round(3)
        print(f"{method}: median NAQ error {glottis.naq_errors(method).median():.1%} (synthetic); flow {correlations}")
    watch, data = Stopwatch(), corpus("a_n")
    for family in (ComParE(), Glottal()):
        family.extract(corpus("phrase")[:1])
        table = watch.time(family.name, family.extract, data).table
    print(
        f"Glottal measured on {table.notna().all(axis=1).mean():.1%}, in "
        f"{watch['glottal'] / watch['compare']:.2f} of ComParE's CPU"
    )


def gne():
    for name in NAMES:
        watch, paths = Stopwatch(), list(corpus(name)["path"][1::5])
        Noise().extract(paths[:1])
        clear_cache()
        theirs = watch.time("praat", list, (praat.gne(praat.sound(*centred(path))) for path in paths))
        errors = (watch.time("ours", Noise().extract, paths).table["noise_gne"] - theirs).abs()
        print(
            f"GNE, {len(paths)} of {name}: within 0.02 on {(errors <= 0.02).mean():.1%}; "
            f"all of Noise is {watch['praat'] / watch['ours']:.0f} times faster than Praat's GNE"
        )


def vmd():
    watch, errors = Stopwatch(), []
    variational_modes(np.arange(100.0), 8000)
    for path in pd.concat([corpus(name).sample(3, random_state=1) for name in NAMES])["path"]:
        samples = resample(*centred(path), 8000)[:8000]
        samples = samples[: len(samples) // 2 * 2]  # vmdpy drops an odd last sample
        theirs, _, centres = watch.time("vmdpy", vmdpy.VMD, samples, 2000, 0, 5, 0, 1, 1e-7)
        ours = watch.time("ours", variational_modes, samples, 8000).modes
        errors.append(np.abs(ours - theirs[np.argsort(centres[-1])]).max() / np.abs(samples).max())
    print(
        f"VMD: largest error {max(errors):.0e} of the peak; {watch['vmdpy'] / watch['ours']:.0f} times "
        "faster than vmdpy"
    )


def pitch():
    random = np.random.default_rng(2027)
    for name in NAMES:
        paths = list(corpus(name)["path"])
        print(
            f"{name}: another range than 75-600 Hz on {sum(pitch_range(p) != (75, 600) for p in paths)} of {len(paths)}"
        )
    paths = random.choice(corpus("a_n")["path"], 200, replace=False)
    own = Acoustic().extract(paths).table
    steady = own["acoustic_f0_sd_hz"] < 0.05 * own["acoustic_f0_mean_hz"]
    for low, high in ((50, 75), (600, 1000)):
        targets = random.uniform(low, high, len(paths))
        speeds = targets / own["acoustic_f0_mean_hz"]
        usable = np.flatnonzero(steady & speeds.between(0.3, 5))
        moved = [Recording(centred(paths[row])[0], round(50000 * speeds[row])) for row in usable]
        right = np.isclose(Acoustic().extract(moved).table["acoustic_f0_mean_hz"], targets[usable], rtol=0.03)
        print(f"Real vowels played at {low}-{high} Hz: mean F0 within 3% on {right.sum()} of {len(right)}")


def syllables():
    """The settings were chosen on every second visit of those that are not set aside."""
    errors, chosen_on = count_errors(), pvqd_timing().query("not set_aside")["path"].unique()[::2]
    for name, own in (("all visits", errors), ("those that set nothing", errors.drop(chosen_on))):
        print(f"Syllables within 15%, {name}: {np.sum(own.abs() <= 0.15)} of {len(own)}; median {own.median():+.1%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (preprocessing, pitch, glottal, gne, vmd, syllables)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
