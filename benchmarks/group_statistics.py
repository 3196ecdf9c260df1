"""How often intervals hold the truth and changes are found, and the speed of the statistics beside a loop of SciPy's.

Usage: python -m benchmarks.group_statistics
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import voicepath as vp


def coverage(n_patients, n_controls, shift, n_studies=2000):
    """Each column is one simulated study of a normal measure, `shift` SDs higher in patients."""
    random, is_ill = np.random.default_rng(1), np.repeat([1, 0], [n_patients, n_controls])
    data = pd.DataFrame({"speaker": range(len(is_ill)), "label": is_ill, "age": random.uniform(20, 70, len(is_ill))})
    table = pd.DataFrame(random.normal(size=(len(data), n_studies)) + shift * is_ill[:, None])
    found = vp.compare_groups(data, X=table).join(vp.cutoffs(data, X=table))
    auc, sign = stats.norm.cdf(shift / 2**0.5), np.where(found["direction"] == "higher", 1, -1)
    truths = {
        "effect_size": shift,
        "cliffs_delta": 2 * auc - 1,
        "adjusted": shift,
        "cutoff": shift / 2,
        "sensitivity": stats.norm.sf(sign * (found["cutoff"] - shift)),
        "specificity": stats.norm.cdf(sign * found["cutoff"]),
        "auc": auc,
    }
    return {name: ((found[f"{name}_low"] <= x) & (x <= found[f"{name}_high"])).mean() for name, x in truths.items()}


def flagged(n_speakers, n_takes, shift, n_people=40000):
    """The share of people whom `change` finds beyond the repeat error, and that of the limit for single takes.

    Takes have an SD of 1. The true change is `shift` standard errors of a person's difference, and at 2.8 a test at
    5% that knew the SD would find 80%. The limit for single takes is 1.96 √2 times the estimated SD.
    """
    keys = [range(n_speakers), ["pre", "post"], range(n_takes)]
    data = pd.MultiIndex.from_product(keys, names=["speaker", "visit", "take"]).to_frame(index=False)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(data), n_people // n_speakers)))
    table = table.add((data["visit"] == "post") * shift * np.sqrt(2 / n_takes), axis=0)
    own, sd = vp.change(data, X=table, per_speaker=True), vp.change(data, X=table)["repeat_sd"]
    is_beyond_single = own["difference"].abs().div(sd, level="feature") > 1.96 * np.sqrt(2)
    return own["beyond_error"].mean(), is_beyond_single.mean()


def change_rates():
    """False alarms and power, for some numbers of people and of takes at each visit."""
    rates = {
        design: [*flagged(*design, shift=0), *flagged(*design, shift=2.8)]
        for design in [(1, 2), (2, 2), (5, 3), (20, 2), (20, 3), (100, 3)]
    }
    columns = pd.MultiIndex.from_product([["unchanged", "changed"], ["change", "limit for single takes"]])
    return pd.DataFrame(rates, columns).T.rename_axis(["people", "takes"])


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(n_speakers=208, n_columns=6373):
    """CPU seconds for a table of ComParE's size, and their ratio to those of a Mann-Whitney test of each column."""
    random = np.random.default_rng(0)
    data = pd.DataFrame({"speaker": range(n_speakers), "label": np.arange(n_speakers) % 4})
    data = data.assign(age=random.uniform(20, 70, n_speakers), vhi=random.normal(size=n_speakers))
    visits = data.assign(speaker=data["speaker"] // 4, visit=data["label"] // 2).drop(columns="label")
    table, is_ill = pd.DataFrame(random.normal(size=(n_speakers, n_columns))), data["label"].to_numpy() > 0
    peer = seconds(lambda: [stats.mannwhitneyu(column[is_ill], column[~is_ill]) for column in table.to_numpy().T])
    analyses = {
        "compare_groups": partial(vp.compare_groups, data),
        "cutoffs": partial(vp.cutoffs, data),
        "correlate": partial(vp.correlate, data, target="vhi"),
        "change": partial(vp.change, visits),
    }
    times = pd.Series({name: seconds(partial(analyse, X=table)) for name, analyse in analyses.items()})
    return pd.DataFrame({"seconds": times, "ratio to SciPy's loop": times / peer})


if __name__ == "__main__":
    designs = [(20, 20, 1), (50, 50, 1), (150, 60, 0.5), (150, 60, 2)]
    print(pd.DataFrame({design: coverage(*design) for design in designs}).round(2))
    print(change_rates().round(3), speed().round(2), sep="\n\n")
