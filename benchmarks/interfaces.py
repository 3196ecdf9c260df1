"""Each task through Python, a Pipeline and the command line. Usage: python -m benchmarks.interfaces FOLDER [TASK...]

Times are CPU seconds with one worker and no cache. The small input is 6 visits of PVQD or 24 SVD vowels, and the large
one is ten times that. The peer is extracting the standard features of the same rows in Python.
"""

import shutil
import sys
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import voicepath as vp
from benchmarks.measuring import Stopwatch
from benchmarks.study import VOICEPATH, run
from tests.references.corpora import ROOT, corpus
from voicepath.evaluation.robustness import CONDITIONS

SEVERITY = "capev_severity"
GRID = {"features": ["cpp", "cepstral"], "selector": [None, "cfs"], "classifier": ["svm", "logistic"]}


@dataclass
class Task:
    """Its input, a function of that manifest for Python and for a Pipeline, and a command in which {} is its file."""

    source: str
    python: object
    pipeline: object = None
    command: str = ""


def in_pipeline(last, column):
    def folds(data):
        model = make_pipeline(vp.features.FeatureExtractor(), last)
        return cross_val_predict(model, data, data[column], cv=list(vp.SpeakerKFold(3).split(data, data["label"])))

    return folds


def tasks(folder):
    model = vp.train(vp.make_model(), corpus("a_n")[1::9])
    vp.save_model(model, folder / "model.skops")
    clinic = CONDITIONS["all together"]
    return {
        "extract, in a clinic": Task(
            "vowels",
            vp.features.FeatureExtractor(preprocess=clinic).transform,
            make_pipeline(*clinic, vp.features.FeatureExtractor()).fit_transform,
        ),
        "train and save": Task(
            "vowels",
            lambda data: vp.save_model(vp.train(vp.make_model(), data), folder / "new.skops"),
            lambda data: make_pipeline(vp.make_model()).fit(data, data["label"]),
            "train {}",
        ),
        "load and predict": Task(
            "vowels",
            lambda data: vp.load_model(folder / "model.skops").predict_table(data),
            make_pipeline(model).predict_proba,
            f"predict {folder / 'model.skops'} {{}}",
        ),
        "adjust, robustness": Task(
            "vowels",
            lambda data: vp.evaluate(vp.make_model(adjust=["age", "sex"]), data, repeats=1).robustness(),
            command="evaluate {} --adjust age,sex --robustness --repeats 1",
        ),
        "stats": Task("vowels", lambda data: (vp.compare_groups(data), vp.cutoffs(data)), command="stats {}"),
        "benchmark": Task(
            "vowels",
            partial(vp.benchmark, **GRID),
            command="benchmark {} --features cpp,cepstral --selector none,cfs --classifier svm,logistic",
        ),
        "importance": Task(
            "vowels",
            lambda data: vp.evaluate(vp.make_model(classifier="rf"), data, repeats=1).importance(),
            in_pipeline(vp.models.make_classifier("rf"), "label"),
        ),
        "segment": Task("visits", vp.segment, command="segment {}"),
        "measure": Task("visits", vp.measure_visits, command="measure {}"),
        "indices": Task("spans", vp.indices, command="indices {}"),
        "inspect": Task("spans", vp.reporting.render_voice, command="inspect {}"),
        "ratings": Task(
            "spans",
            lambda data: vp.evaluate(vp.make_regressor(), data, target=SEVERITY, cv=3, repeats=1).to_html(),
            lambda data: make_pipeline(vp.make_regressor()).fit(data, data[SEVERITY]),
            f"evaluate {{}} --target {SEVERITY} --cv 3 --repeats 1",
        ),
    }


def inputs(scale):
    visits = vp.read_manifest(ROOT / "pvqd" / "visits.csv").sample(6 * scale, random_state=2)
    spans = vp.read_manifest(ROOT / "pvqd" / "spans.csv")
    vowels = corpus("a_n").groupby("label").sample(12 * scale, random_state=2)
    return {"vowels": vowels, "visits": visits, "spans": spans[spans["path"].isin(visits["path"])]}


def timings(task, data, folder):
    data.to_csv(folder / "input.csv", index=False)
    jobs = {"peer": vp.features.FeatureExtractor().extract, "Python": task.python, "Pipeline": task.pipeline}
    if task.command:
        arguments = [*task.command.format(folder / "input.csv").split(), "-o", folder / "out" / "result", "--jobs", 1]
        jobs["command line"] = lambda _: run(*VOICEPATH, *arguments)
    watch = Stopwatch()
    for name, job in jobs.items():
        if job is not None:
            vp.features.clear_cache()
            shutil.rmtree(folder / "out", ignore_errors=True)
            watch.time(name, job, data)
    return watch


if __name__ == "__main__":
    warnings.simplefilter("ignore", vp.errors.VoicepathWarning)
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    known, sizes = tasks(folder), {"small": inputs(1), "large": inputs(10)}
    with threadpool_limits(1):
        for name in sys.argv[2:] or known:
            known[name].python(sizes["small"][known[name].source])  # imports and compiles
            for size, sources in sizes.items():
                watch = timings(known[name], sources[known[name].source], folder)
                print(
                    f"{name}, {size}:", ", ".join(f"{way} {seconds:.1f}" for way, seconds in watch.items()), flush=True
                )
