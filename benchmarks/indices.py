"""AVQI and ABI against Praat and against PVQD's ratings. Usage: python -m benchmarks.indices [PART...]"""

import sys
import warnings

import numpy as np
import pandas as pd
import psutil
import soxr
from threadpoolctl import threadpool_limits

import voicepath as vp
from tests.references import indices as reference
from voicepath.clinical.published import cutoffs_for

TOLERANCES = pd.Series({"avqi": 0.05, "avqi_v2": 0.05, "abi": 0.1})
RATINGS = ["capev_severity", "capev_breathiness", "capev_roughness", "capev_strain", "grbas_grade", "grbas_breathiness"]


def published():
    """The five visits that the published scripts measured."""
    manifest, values = reference.published()
    print("Published scripts:", agreement(vp.indices(manifest), values))


def praat():
    """Every visit with both tasks, at its own rate. This takes half an hour, nearly all of it in Praat."""
    compare(complete_visits())


def rates():
    """Every twentieth visit, resampled to the rates of most recorders."""
    for rate in (44100, 48000):
        compare([at_rate(visit, rate) for visit in complete_visits()[::20]])


def ratings():
    """Pearson's correlation with the mean ratings, from the marked spans and from whole files."""
    visits = vp.read_manifest(reference.PVQD / "visits.csv")
    for name, data in (("marked spans", vp.read_manifest(reference.PVQD / "spans.csv")), ("segmented", visits)):
        table = vp.indices(data).merge(visits, on="visit")
        measured = table.dropna(subset=list(TOLERANCES.index))
        print(f"\n{name}: {len(measured)} of {len(table)} visits", table["problem"].value_counts().to_dict())
        print(f"Median voiced speech: {measured['voiced_speech_s'].median():.1f} s")
        print(measured[[*TOLERANCES.index, *RATINGS]].corr().loc[TOLERANCES.index, RATINGS].round(2).to_string())
        for cutoff in cutoffs_for("en"):
            if cutoff.measure in measured:
                above = (measured[cutoff.measure] > cutoff.value).groupby(measured["label"])
                print(f"{cutoff.measure} above {cutoff.value}:", above.agg(["sum", "size"]).T.to_dict("list"))


def compare(visits):
    vp.indices(visits[0])  # compiles, and starts Praat's process
    ours, theirs, costs = [], [], []
    for visit in visits:
        start = cpu_seconds()
        ours.append(vp.indices(visit))
        middle = cpu_seconds()
        vowel, speech = reference.sounds_of(visit)
        theirs.append(reference.indices(vowel, speech))
        costs.append((round(speech.sampling_frequency), middle - start, cpu_seconds() - middle))
    ours, theirs = pd.concat(ours, ignore_index=True), pd.DataFrame(theirs)
    for rate, cost in pd.DataFrame(costs, columns=["rate", "ours", "praat"]).groupby("rate"):
        own, peer = cost["ours"].mean(), cost["praat"].mean()
        print(f"{rate} Hz:", agreement(ours.loc[cost.index], theirs.loc[cost.index]))
        print(f"  CPU for a visit: {own:.2f} s against {peer:.2f} s, or 1/{peer / own:.1f}", flush=True)


def agreement(ours, theirs):
    differences = (ours[TOLERANCES.index] - theirs[TOLERANCES.index]).abs()
    return "; ".join(
        f"{name} within {limit} on {(differences[name] <= limit).sum()} of {len(differences)}"
        f" (at most {differences[name].max():.3f})"
        for name, limit in TOLERANCES.items()
    )


def complete_visits():
    spans = vp.read_manifest(reference.PVQD / "spans.csv")
    return [visit for _, visit in spans.groupby("visit", sort=False) if len(visit) == 2]


def at_rate(visit, rate):
    samples, own_rate = vp.Recording(visit["path"].iloc[0]).read()
    copy = np.round(soxr.resample(samples, own_rate, rate) * 32768) / 32768
    return visit.assign(path=vp.Recording(copy, rate))


def cpu_seconds():
    """Of this process and of the child in which voicepath runs Praat."""
    process = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (published, rates, ratings, praat)}
    warnings.simplefilter("ignore", vp.errors.VoicepathWarning)
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
