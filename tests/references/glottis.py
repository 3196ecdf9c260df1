"""The truth about the glottis: the electroglottograph, simulated flow, and the synthesiser's own pulses."""

import itertools

import numpy as np
import pandas as pd
from scipy import signal

import voicepath as vp
from tests.references.corpora import ROOT, centred, corpus
from voicepath.features import Glottal, glottal_closures, glottal_flow


def egg_closures(path):
    """The peaks of the EGG's derivative, or None unless 95% of adjacent periods are within 20%."""
    egg, rate = vp.Recording(path, channel=1).read()
    egg = signal.sosfiltfilt(signal.butter(2, [40, 6000], "bandpass", fs=rate, output="sos"), egg)
    correlation = signal.correlate(egg, egg)[len(egg) - 1 :]
    period = rate // 500 + correlation[rate // 500 : rate // 70].argmax()
    slope = np.gradient(egg)
    slope *= np.sign(np.mean(slope**3))
    closures = signal.find_peaks(slope, height=0.3 * np.percentile(slope, 99.5), distance=0.6 * period)[0] / rate
    periods = np.diff(closures)
    return closures if np.mean(np.abs(periods[1:] / periods[:-1] - 1) < 0.2) >= 0.95 else None


def score_closures(truth, found):
    """For each cycle, whether it has exactly one detection, and that one's error after the constant delay."""

    def errors(instants):
        return found[np.abs(found - instants[:, None]).argmin(axis=1)] - instants

    aligned = truth + 0.0007  # about how long sound takes from the glottis to the microphone
    aligned += np.median(errors(aligned))
    counts = np.diff(np.searchsorted(found, (aligned[1:] + aligned[:-1]) / 2))
    return pd.DataFrame({"identified": counts == 1, "error": errors(aligned[1:-1])})


def closure_agreement():
    """By class: the files with a stable EGG, the identification rate, and the share of all cycles within 0.25 ms."""
    cycles = pd.concat(
        score_closures(truth, glottal_closures(row.path)).assign(label=row.label, path=row.path)
        for row in corpus("egg").itertuples()
        if (truth := egg_closures(row.path)) is not None
    )
    cycles["within"] = cycles["identified"] & (cycles["error"].abs() <= 0.00025)
    return cycles.groupby("label").agg(
        files=("path", "nunique"), identified=("identified", "mean"), within=("within", "mean")
    )


def flow_correlations(method):
    """For each simulated utterance, the median correlation per cycle with the true flow, at the best constant delay."""
    medians = []
    for path in sorted((ROOT / "glottal-flow").glob("*-flow.wav")):
        truth, estimate = centred(path)[0], glottal_flow(path.with_name(path.name.replace("-flow", "")), method)
        edges = np.round(estimate.closures * estimate.sample_rate).astype(int)
        cycles = [(a, b) for a, b in itertools.pairwise(edges) if b - a < 110 and a > 12 and b < len(truth)]
        by_delay = [[np.corrcoef(estimate.flow[a:b], truth[a - d : b - d])[0, 1] for a, b in cycles] for d in range(12)]
        medians.append(np.median(by_delay, axis=1).max())
    return np.array(medians)


def naq_errors(method):
    """The relative NAQ error on synthetic vowels from 90 to 250 Hz, pressed to breathy, with two pulse shapes."""
    grid = itertools.product((90, 115, 150, 200, 250), (0.5, 0.9, 1.5, 2.4), ("lf", "rosenberg"), "aiu")
    voices = [
        vp.datasets.synthesize(f0=f0, rd=rd, pulse=pulse, vowel=vowel, hnr=40, jitter=0.3, duration=0.4, random_state=7)
        for f0, rd, pulse, vowel in grid
    ]
    measured = Glottal(method).transform([voice.recording for voice in voices])["glottal_naq_mean"]
    return np.abs(measured / [voice.naq for voice in voices] - 1)
