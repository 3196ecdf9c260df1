"""The figures for ratings in docs/results.md. Usage: python -m benchmarks.severity CACHE_FOLDER PART...

The parts are default, segments, others, designs, rooms and best. The last needs the deep extra.
"""

import sys
import warnings
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

import voicepath as vp
from benchmarks.results import is_set_aside
from tests.references.corpora import ROOT, corpus
from voicepath.evaluation.robustness import CONDITIONS
from voicepath.extraction.resources import using
from voicepath.models.fitting import TrainingSet
from voicepath.models.scoring import score

SEVERITY = "capev_severity"


def spans():
    return vp.read_manifest(ROOT / "pvqd" / "spans.csv")


def show(name, result):
    r, rmse = result.outcomes.estimate("pearson"), result.outcomes.estimate("rmse")
    summary = result.summary()
    cells = [f"{r.value:.3f} ({r.low:.2f}-{r.high:.2f})", f"{rmse.value:.2f} ({rmse.low:.2f}-{rmse.high:.2f})"]
    cells += [f"{summary.loc['rmse', baseline]:.2f}" for baseline in ("chance", "age_sex")]
    cells += [f"{summary.loc['coverage', 'estimate']:.2f}", str(result.outcomes.scored.any(axis=0).sum())]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return result


def three_ways(recipe):
    data = spans()
    aside = data["speaker"].map(is_set_aside)
    show(f"{recipe}", vp.evaluate(recipe, data, target=SEVERITY))
    show(f"{recipe}, set aside", vp.evaluate(recipe, data[~aside], test=data[aside], target=SEVERITY))
    show(f"{recipe}, leaving one site out", vp.evaluate(recipe, data, target=SEVERITY, cv="site"))


def segments():
    """The same folds, with the published spans and with those that `segment` finds."""
    given, found = spans(), vp.segment(vp.datasets.load_pvqd(ROOT / "pvqd")).dropna(subset="task")
    first = show("published spans, one repeat", vp.evaluate("default", given, target=SEVERITY, repeats=1))
    fold_of = first.predictions.groupby("visit")["fold"].first()
    found = found.assign(fold=found["visit"].map(fold_of))
    show("spans from segment", vp.evaluate("default", found, target=SEVERITY, cv="fold"))
    errors = []
    for fold, model in enumerate(first.models, 1):
        rows = found[found["fold"] == fold]
        errors.append((model.predict_table(rows)["predicted"] - rows[SEVERITY]).groupby(rows["visit"]).first())
    print(f"  trained on the published spans and tested on those from segment: RMSE {rms(pd.concat(errors)):.2f}")


def others():
    for target in ("capev_breathiness", "capev_roughness", "capev_strain", "grbas_grade"):
        show(target, vp.evaluate("default", spans(), target=target, repeats=1))
    show("VOICED, VHI", vp.evaluate("default", corpus("voiced"), target="vhi"))


def designs():
    """Nested cross-validation on the sentences: inner folds choose a design, and outer ones test that choice."""
    for_classes = vp.load_recipe("default").replace(ratings={})
    candidates = {
        "default": vp.make_regressor(),
        "the classifier's experts": vp.make_regressor(for_classes, features=vp.make_regressor().recipe()["features"]),
        "panel, SVM": vp.make_regressor(classifier="svm"),
        "panel, extra trees": vp.make_regressor(classifier="extra_trees"),
    }
    bare = {name: model.estimator.estimator for name, model in candidates.items()}  # with no inner folds of their own
    search = vp.models.Tuned(Pipeline([("design", bare["default"])]), {"design": list(bare.values())})
    data = spans().query("task == 'speech'")
    X = vp.preprocessing.Resample(16000).transform(vp.preprocessing.RemoveOffset().transform(data))
    y, errors = data[SEVERITY].to_numpy(), []
    for train, test in vp.SpeakerKFold().split(data, y):
        fitted = TrainingSet(X, y, data["speaker"].to_numpy()).take(train).fit(search)
        errors += list(score(fitted, X.iloc[test], None).decisions - y[test])
        chosen = next(name for name, model in bare.items() if repr(model) == repr(fitted.best_params_["design"]))
        print(f"  chose {chosen}, with an inner RMSE of {-fitted.best_score_:.2f}", flush=True)
    print(f"  RMSE in the outer folds: {rms(errors):.2f}")


def rooms():
    """The speakers who are not set aside, in the simulated clinic of `Result.robustness` that has everything."""
    data = spans()[lambda rows: ~rows["speaker"].map(is_set_aside)]
    for name, model in (("default", vp.make_regressor()), ("without copies", vp.make_regressor(augment=False))):
        result = show(name, vp.evaluate(model, data, target=SEVERITY, repeats=1))
        with mock.patch.dict(CONDITIONS, {"all together": CONDITIONS["all together"]}, clear=True):
            print(result.robustness()[["rmse", "bias", "coverage"]].round(2), flush=True)


def rms(errors):
    return np.sqrt(np.nanmean(np.square(errors)))


PARTS = {"default": lambda: three_ways("default"), "best": lambda: three_ways("best")}
PARTS |= {part.__name__: part for part in (segments, others, designs, rooms)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", vp.errors.VoicepathWarning)
    print("| Study | r | RMSE | Guessing the mean | Age and sex | Coverage | Visits |")
    with using(memory=sys.argv[1]):
        for part in sys.argv[2:]:
            PARTS[part]()
