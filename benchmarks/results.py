"""The scores in docs/results.md. Usage: python -m benchmarks.results CACHE_FOLDER PART...

The parts are holdout, default, papers, best and deep_papers. The last two need the deep extra.
"""

import hashlib
import sys
import warnings

import pandas as pd

import voicepath as vp
from tests.references.corpora import corpus
from voicepath.extraction.resources import using

STUDIES = {"SVD phrase": ("phrase", "label"), "SVD /a/": ("a_n", "label"), "VOICED": ("voiced", "label")}
STUDIES["VOICED, 4 classes"] = ("voiced", "diagnosis")


def is_set_aside(speaker):
    """A quarter of the speakers, the same in every corpus, on whom no design was tried."""
    return hashlib.sha256(speaker.encode()).digest()[0] % 4 == 0


def show(name, study, result):
    uar, auc, audit = result.outcomes.estimate("uar"), result.outcomes.estimate("auc"), result.audit
    cells = [f"{each.value:.3f} ({each.low:.2f}-{each.high:.2f})" for each in (uar, auc, audit.matched_auc)]
    baseline, accuracy = audit.baseline.point(), result.outcomes.point()["accuracy"]
    print(
        f"| {name} | {study} | {' | '.join(cells)} | {baseline['uar']:.2f} / {baseline['auc']:.2f} | {accuracy:.2f} |"
    )
    return result


def show_difference(compared):
    row = compared.iloc[0]
    cells = [
        f"{m} {row[f'{m}_difference']:+.3f} ({row[f'{m}_low']:+.3f} to {row[f'{m}_high']:+.3f})" for m in ("uar", "auc")
    ]
    print(f"  {' less '.join(compared.index[0])}, n={row['n']:.0f}: {'; '.join(cells)}; DeLong p {row['p_delong']:.3f}")


def against_baseline(recipe, *, holdout):
    for study, (name, label) in STUDIES.items():
        data = corpus(name)
        aside = data["speaker"].map(is_set_aside)
        settings = {"data": data[~aside], "test": data[aside]} if holdout else {"data": data}
        title = f"{study}, set aside" if holdout else study
        results = {
            each: show(each, title, vp.evaluate(each, label=label, **settings)) for each in (recipe, "compare-svm")
        }
        show_difference(vp.compare(results))


def three_classes():
    """Healthy, laryngitis and Reinke's oedema among the SVD phrases, less visits that have both diagnoses."""
    data = corpus("phrase")
    laryngitis, oedema = (data["diagnosis"].str.contains(name, na=False) for name in ("Laryngitis", "Reinke"))
    data = data.assign(label=data["label"].mask(laryngitis, "laryngitis").mask(oedema, "Reinke's oedema"))
    return data[(data["label"] != "pathological") & ~(laryngitis & oedema)]


def papers():
    show("paterson", "SVD /a/", vp.evaluate("paterson", corpus("a_n")))
    for study in ("SVD /a/", "SVD phrase"):
        show("costantini", study, vp.evaluate("costantini", corpus(STUDIES[study][0])))
    tasks = pd.concat([corpus(name).assign(task=name) for name in ("a_n", "phrase")], ignore_index=True)
    tasks["visit"] = tasks["path"].str.extract(r"(\d+)-\w+\.flac")
    compared = vp.compare("costantini", tasks[tasks.duplicated("visit", keep=False)], by="task")
    print(
        f"  on visits with both tasks, AUC {compared['auc_first'].iloc[0]:.3f} and {compared['auc_second'].iloc[0]:.3f}"
    )
    show_difference(compared)
    print(three_classes()["label"].value_counts().to_dict())
    show("kumari-trees", "SVD, 3 classes", vp.evaluate("kumari-trees", three_classes()))


def deep_papers():
    show("kumari", "SVD, 3 classes", vp.evaluate("kumari", three_classes()))
    show("badal-kam", "VOICED, 4 classes", vp.evaluate("badal-kam", corpus("voiced"), label="diagnosis", repeats=1))
    variants = {"wav2vec2, cnn_attention": {}}
    variants |= {f"wav2vec2, {head}": {"classifier": head} for head in ("attentive", "transformer")}
    for kind in ("spectrum", "filterbank", "mfcc"):
        variants[f"{kind}, cnn_attention"] = {"features": [{"frames": {"kind": kind, "deltas": kind != "spectrum"}}]}
    for name, settings in variants.items():
        show(
            f"ribas: {name}", "SVD phrase", vp.evaluate(vp.make_model("ribas", **settings), corpus("phrase"), repeats=1)
        )


PARTS = {
    "holdout": lambda: against_baseline("default", holdout=True),
    "default": lambda: against_baseline("default", holdout=False),
    "papers": papers,
    "best": lambda: [against_baseline("best", holdout=holdout) for holdout in (True, False)],
    "deep_papers": deep_papers,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", vp.errors.VoicepathWarning)
    print("| Recipe | Study | UAR | AUC | Matched AUC | Age and sex: UAR / AUC | Accuracy |")
    with using(memory=sys.argv[1]):
        for part in sys.argv[2:]:
            PARTS[part]()
