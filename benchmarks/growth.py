"""Whether cost grows faster than the job. Usage: python -m benchmarks.growth FOLDER [PART...]

The parts are spans, rows, low_rank, matched, hours and whisper. Most run at one size and at ten times that, in a
process that is killed if it passes a cap on memory. Long recordings and large tables are real ones repeated: they show
cost, and not accuracy.
"""

import sys
import time
import warnings
from functools import partial
from pathlib import Path

import av
import numpy as np
import pandas as pd
import soundfile
from sklearn.metrics import roc_auc_score

import voicepath as vp
from benchmarks.measuring import Stopwatch, real_audio, watched
from tests.references.corpora import corpus
from voicepath.audio.formats import ffmpeg
from voicepath.evaluation.metrics.matched import matched_auc
from voicepath.features.catalog import FAMILIES, make_family
from voicepath.models.estimators import kernel_mean
from voicepath.preprocessing import Resample
from voicepath.targets.class_metrics import ClassOutcomes

RATE_HZ = 48000


def capped(gigabytes, function, *arguments):
    """Run one of this module's functions, whose arguments are text. It reports its own time."""
    program = f"from benchmarks.growth import *; {function.__name__}(*{list(map(str, arguments))})"
    print(f"    peak {watched([sys.executable, '-c', program], cap_gb=gigabytes, quiet=False)[1]:.2f} GB", flush=True)


def long_m4a(folder, minutes):
    """One encoded minute, written again and again."""
    path, minute = folder / f"{minutes}.m4a", real_audio(60, 3, RATE_HZ).samples.astype(np.float32)
    with av.open(path, "w") as media:
        stream = media.add_stream("aac", RATE_HZ, layout="mono")
        frame = av.AudioFrame.from_ndarray(minute[None], "fltp", "mono")
        frame.sample_rate, frame.pts = RATE_HZ, 0
        contents = [bytes(packet) for packet in stream.encode(frame)]
        for number in range(minutes * 60 * RATE_HZ // 1024):
            packet = av.Packet(contents[number % len(contents)])
            packet.stream, packet.pts, packet.dts, packet.duration = stream, 1024 * number, 1024 * number, 1024
            media.mux(packet)
    return path


def read_spans(path, minutes, count):
    watch, starts = Stopwatch(), np.random.default_rng(0).uniform(0, 60 * int(minutes) - 3, int(count))
    watch.time("spans", lambda: [len(vp.Recording(path, start=start, end=start + 2).samples) for start in starts])
    watch.time("decoding", ffmpeg.open_source, partial(Path(path).open, "rb"))
    ratio = watch["spans"] / watch["decoding"]
    print(f"{count} spans of {minutes} minutes: {watch['spans']:.1f} s, which is {ratio:.2f} decodings", flush=True)


def spans(folder):
    for minutes, count in ((6, 50), (60, 500)):
        capped(1, read_spans, long_m4a(folder, minutes), minutes, count)
    path, start = long_m4a(folder, 200), time.perf_counter()
    problem = vp.features.Cepstral().extract([path]).problems[0]
    print(f"200 minutes, after {time.perf_counter() - start:.2f} s: {problem}")
    print(f"    a span of it has {vp.Recording(path, start=600, end=602).duration} s")


def default_parts():
    """The default's extractor, and the steps that learn."""
    pipeline = vp.make_model().estimator.estimator
    return pipeline[0], pipeline[1:]


def fit_rows(folder, count):
    """The features of real phrases, drawn again and again, with noise on the numbers so that no two rows are alike."""
    extractor, learner = default_parts()
    table = extractor.set_params(memory=folder).extract(Resample(16000).transform(corpus("phrase")[::5])).table
    random = np.random.default_rng(0)
    rows = random.integers(len(table), size=int(count))
    X, y = table.iloc[rows].reset_index(drop=True), corpus("phrase")["label"].to_numpy()[::5][rows]
    numbers = X.select_dtypes("number")
    X[numbers.columns] = numbers + 0.3 * numbers.std().to_numpy() * random.standard_normal(numbers.shape)
    start = time.process_time()
    learner[-1].fit(learner[0].fit_transform(X), y, groups=np.arange(len(y)) // 2)
    print(f"the default's fit on {count} rows: {time.process_time() - start:.0f} s", flush=True)


def rows(folder):
    for count in (5000, 50_000):
        capped(8, fit_rows, folder, count)


def low_rank(folder):
    """Real phrases, each with seven copies in other clinics. The low-rank fit is tested beside the exact one."""
    data, (extractor, learner) = corpus("phrase"), default_parts()
    recordings = Resample(16000).transform(data)
    copies = vp.make_model().estimator.set_params(copies=7, share=1).make_copies(recordings)
    table = extractor.set_params(memory=folder, n_jobs=-1).extract(pd.concat([recordings, copies])).table
    y, speakers = (np.tile(data[name], 8) for name in ("label", "speaker"))
    scores = {4000: np.empty(len(y)), len(y): np.empty(len(y))}
    for train, test in vp.SpeakerKFold(5).split(None, y, speakers):
        pooled = learner[0].fit_transform(table.iloc[train])
        for kernel_mean.MOST_EXACT_ROWS, found in scores.items():
            fitted = learner[-1].fit(pooled, y[train], speakers[train])
            found[test] = fitted.predict_proba(learner[0].transform(table.iloc[test]))[:, 1]
    for name, part in (("recordings", slice(len(data))), ("copies", slice(len(data), None))):
        low, exact = (roc_auc_score(y[part] != "healthy", found[part]) for found in scores.values())
        print(f"trained on {len(train)} rows, AUC of held-out {name}: low rank {low:.4f}, exact {exact:.4f}")


def match_rows(count):
    random, count = np.random.default_rng(0), int(count)
    truth, scores = random.integers(2, size=count), random.random((3, count))
    outcomes = ClassOutcomes(
        truth, np.dstack([1 - scores, scores]), scores > 0.5, np.arange(count), np.array([False, True])
    )
    age, sex = random.uniform(18, 85, count), random.integers(2, size=count)
    matched_auc(outcomes.subset(np.arange(50)), age[:50], sex[:50])  # compiles
    start = time.process_time()
    matched_auc(outcomes, age, sex)
    print(f"matched AUC of {count} rows, three repeats: {time.process_time() - start:.1f} s", flush=True)


def matched(_):
    for count in (5000, 50_000):
        capped(2, match_rows, count)


def long_wav(folder, minutes, rate):
    path, minute = folder / "long.wav", real_audio(60, 3, rate).samples
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        for _ in range(minutes):
            file.write(minute)
    return path


def measure_long(path, name):
    start = time.perf_counter()
    problem = make_family(name).extract([path]).problems[0]
    print(f"  {name}: {time.perf_counter() - start:.1f} s. {problem}", flush=True)


def hours(folder):
    """Each classical family on the longest recording that it takes, and on three hours."""
    names = [name for name, place in FAMILIES.items() if place.startswith("features.")]
    for rate in (RATE_HZ, 16000):
        limits = {name: make_family(name).limit for name in names}
        longest = {name: min(limit.minutes, limit.samples // rate // 60) for name, limit in limits.items()}
        for minutes in sorted(set(longest.values())):
            print(f"{minutes} minutes at {rate} Hz", flush=True)
            path = long_wav(folder, minutes, rate)
            for name in (name for name in names if longest[name] == minutes):
                capped(4, measure_long, path, name)
    path, start = long_wav(folder, 180, RATE_HZ), time.perf_counter()
    problems = vp.features.FeatureExtractor(names).extract([path]).row_problems[0]
    n_refused = sum("limit" in problem.reason for problem in problems)
    print(f"3 hours: {n_refused} of {len(names)} families refuse, after {time.perf_counter() - start:.1f} s")
    path.unlink()


def whisper(_):
    clips = [real_audio(2, seed, 16000) for seed in range(11)]
    for model, layer in (("openai/whisper-tiny", 1), ("openai/whisper-base", [2, 3, 4])):
        watch = Stopwatch()
        for pad in (True, False):
            family = vp.deep.SpeechEncoder(model, layer=layer, pad=pad)
            family.transform(clips[:1])
            watch.time(pad, family.transform, clips[1:])
        print(f"{model}: {100 * watch[False]:.0f} ms a clip, {watch[True] / watch[False]:.0f} times faster than padded")


if __name__ == "__main__":
    warnings.simplefilter("ignore", vp.errors.VoicepathWarning)
    parts = {part.__name__: part for part in (spans, rows, low_rank, matched, hours, whisper)}
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
