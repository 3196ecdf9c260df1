"""Start-up, long files and large corpora, through the command line. Usage: python -m benchmarks.scale FOLDER [PART...]

Memory is the peak of the command and its children together. The large corpus is synthetic, and is kept in FOLDER.
"""

import shutil
import sys
import time
from pathlib import Path

import soundfile

import voicepath as vp
from benchmarks.measuring import real_audio, watched
from tests.references.corpora import corpus

VOICEPATH = [sys.executable, "-m", "voicepath"]


def cold(folder, *arguments):
    """Run a command whose output and cache go to a new folder."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    jobs = () if "--jobs" in arguments else ("--jobs", 1)
    return watched([*VOICEPATH, *arguments, *jobs, "-o", folder / "out" / "result"])


def startup(folder):
    print(f"import voicepath: {watched([sys.executable, '-c', 'import voicepath'])[0]:.2f} s")
    print(f"voicepath --help: {watched([*VOICEPATH, '--help'])[0]:.2f} s")
    times = [cold(folder, "extract", path)[0] for path in corpus("a_n")["path"][:2]]
    print(f"extract, one short file, second run: {times[1]:.2f} s")


def long_files(folder):
    soundfile.write(folder / "long.wav", real_audio(1800, seed=3, sample_rate=48000).samples, 48000)
    vp.datasets.make_cohort(12, folder=folder / "small")
    for recipe in ("default", "paterson", "compare-svm"):
        watched([*VOICEPATH, "train", folder / "small" / "manifest.csv", "--recipe", recipe, "-o", folder / "m.skops"])
        seconds, peak = cold(folder, "predict", folder / "m.skops", folder / "long.wav")
        print(f"30 minutes, predict with {recipe}: {seconds:.1f} s, {peak:.2f} GB")
    for command in ("segment", "inspect"):
        print("30 minutes, {}: {:.1f} s, {:.2f} GB".format(command, *cold(folder, command, folder / "long.wav")))


def large_manifest(folder):
    if not (folder / "cohort" / "manifest.csv").exists():
        vp.datasets.make_cohort(10_000, folder=folder / "cohort")
    return folder / "cohort" / "manifest.csv"


def extraction(folder):
    manifest = large_manifest(folder)
    vp.read_manifest(manifest)[:1000].to_csv(folder / "tenth.csv", index=False)
    for name, source, jobs in (("1,000", folder / "tenth.csv", 1), ("10,000", manifest, 1), ("10,000", manifest, 2)):
        seconds, peak = cold(folder, "extract", source, "--jobs", jobs)
        print(f"extract {name} recordings, {jobs} workers: {seconds:.1f} s, {peak:.2f} GB")


def workers(folder):
    """Real recordings with the workers already started, as they are for most of a large corpus."""
    seconds = {}
    for jobs in (1, 2):
        extractor = vp.features.FeatureExtractor(n_jobs=jobs)
        extractor.extract(corpus("a_n")[:30])
        start = time.perf_counter()
        extractor.extract(corpus("phrase"))
        seconds[jobs] = time.perf_counter() - start
        vp.features.clear_cache()
    print(f"963 real phrases: {seconds[1]:.1f} s with one worker; two are {seconds[1] / seconds[2]:.2f} times as fast")


def evaluation(folder):
    seconds, peak = cold(folder, "evaluate", large_manifest(folder), "--jobs", 2, "--repeats", 1)
    print(f"evaluate 10,000 recordings, 2 workers, one repeat: {seconds:.0f} s, {peak:.2f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (startup, long_files, extraction, workers, evaluation)}
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
