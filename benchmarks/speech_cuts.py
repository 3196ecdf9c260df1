"""How far the CPPS of speech moves with the way that a passage is cut into spans, on every 17th PVQD visit.

Run: python -m benchmarks.speech_cuts
"""

import warnings

import numpy as np
import pandas as pd

import voicepath as vp
from tests.references.corpora import ROOT
from voicepath.clinical.measures import CPPS


def main():
    warnings.simplefilter("ignore", vp.errors.VoicepathWarning)
    passages = vp.read_manifest(ROOT / "pvqd" / "spans.csv").query("task == 'speech'")
    sentences = vp.read_manifest(ROOT / "pvqd" / "timing.csv").query("item.str.len() > 1")
    rows = []
    for path in passages["path"][8::17]:
        cuts = {
            "one span": passages[passages["path"] == path],
            "sentences": sentences[sentences["path"] == path],
            "segment": vp.segment(path).query("task == 'speech'"),
        }
        row = {}
        for cut, spans in cuts.items():
            row["mean over spans", cut] = vp.features.CPP(voiced=False).extract(spans).table[CPPS].mean()
            speech = spans.filter(["path", "start", "end"]).assign(task="speech")
            row["measure_visits", cut] = vp.measure_visits(speech)[f"speech_{CPPS}"].item()
        rows.append(pd.Series(row))
    table = pd.DataFrame(rows)
    for method in ("mean over spans", "measure_visits"):
        spread = np.ptp(table[method].to_numpy(), axis=1)
        print(
            f"{method}: the cuts differ by {spread.mean():.2f} dB, at most {spread.max():.2f}, in {len(table)} visits"
        )
        print(f"  mean CPPS: {table[method].mean().round(2).to_dict()}")


if __name__ == "__main__":
    main()
