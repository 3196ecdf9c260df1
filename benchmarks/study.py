"""A default study, report included, against the usual script. Usage: python -m benchmarks.study FOLDER [PART...]

The parts are upsampled (400 SVD phrases at 50 kHz), phrase (all 963, as they are), demo and search. Each side is a new
process with one worker and no cache, and the script runs before and after. Times are CPU time, imports included.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile
from sklearn.model_selection import GridSearchCV

import voicepath as vp
from benchmarks.measuring import Stopwatch, watched
from tests.references.corpora import ROOT, corpus
from voicepath.preprocessing import resample

VOICEPATH = [sys.executable, "-m", "voicepath"]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def run(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True, env=os.environ | ONE_THREAD)


def against_script(folder, manifest):
    watch = Stopwatch()
    script = [sys.executable, "-m", "benchmarks.usual_study", manifest]
    shutil.rmtree(folder / "out", ignore_errors=True)
    watch.time("script", run, *script)
    watch.time("study", run, *VOICEPATH, "evaluate", manifest, "-o", folder / "out", "--jobs", 1)
    watch.time("script", run, *script)
    study, script = watch["study"], watch["script"] / 2
    print(f"{manifest.name}: study {study:.1f} s, script {script:.1f} s, ratio {study / script:.2f}", flush=True)


def upsampled(folder):
    data = corpus("phrase").sample(400, random_state=1).sort_index()
    names = [Path(path).with_suffix(".wav").name for path in data["path"]]
    for name, path in zip(names, data["path"], strict=True):
        soundfile.write(folder / name, resample(*vp.Recording(path).read(), 50000).clip(-1, 1), 50000)
    data.assign(path=names).to_csv(folder / "upsampled.csv", index=False)
    against_script(folder, folder / "upsampled.csv")


def phrase(folder):
    against_script(folder, ROOT / "svd" / "phrase.csv")


def demo(folder):
    """Wall time. Numba's cache is empty for the first run, as on a new install."""
    shutil.rmtree(folder / "numba", ignore_errors=True)
    for name in ("first", "second"):
        shutil.rmtree(folder / "demo", ignore_errors=True)
        seconds, _ = watched(["env", f"NUMBA_CACHE_DIR={folder / 'numba'}", *VOICEPATH, "demo", "-o", folder / "demo"])
        print(f"demo, {name} run: {seconds:.1f} s", flush=True)


def search(folder):
    """Wall time of a small grid search, on recordings that are new to this process and then on the same again."""
    model = vp.make_model(features=["acoustic", "cepstral", "cpp"], classifier="svm")
    grid = GridSearchCV(model, {"C": [0.3, 1, 3]}, cv=vp.SpeakerKFold(3), scoring=vp.make_scorer())
    model.fit(corpus("a_n")[::50], corpus("a_n")["label"][::50])
    for n_jobs, first in ((1, 1), (2, 2), (2, 3)):
        model.set_params(memory=tempfile.mkdtemp(dir=folder) if n_jobs > 1 else None)  # by which workers share
        data, seconds = corpus("a_n")[first::4], []
        for _ in range(2):
            start = time.perf_counter()
            grid.set_params(n_jobs=n_jobs).fit(data, data["label"])
            seconds.append(time.perf_counter() - start)
        print(f"GridSearchCV, n_jobs={n_jobs}: {seconds[0]:.1f} s, and {seconds[1]:.1f} s again", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (upsampled, phrase, demo, search)}
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    run(*VOICEPATH, "demo", "-o", folder / "demo")  # compiles
    for name in sys.argv[2:] or parts:
        parts[name](folder)
