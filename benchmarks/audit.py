"""How often the audit raises an alarm. Usage: python -m benchmarks.audit [planted] [shuffled] [true]

A trial has 60 speakers in two classes of 30. Trials are drawn from one pool, so they share speakers. The cues of the
audit were designed on the half of SVD's speakers whose names have an even checksum; trials use the other half.
"""

import sys
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import fft, signal

import voicepath as vp
from tests.references import rooms
from tests.references.corpora import ROOT, corpus
from voicepath.audio.inputs import as_recordings
from voicepath.audio.signals import resample
from voicepath.evaluation import cohort as cohorts
from voicepath.evaluation.audit.chain import CUES, check_chain, cue_table
from voicepath.evaluation.audit.confounds import audit
from voicepath.evaluation.audit.separation import by_speaker
from voicepath.evaluation.cohort import Cohort, StudySet, gather
from voicepath.evaluation.design import Design
from voicepath.evaluation.protocols import make_protocol
from voicepath.extraction.measurements import Measurements
from voicepath.features import FeatureExtractor
from voicepath.screening.chain.rooms import Chain
from voicepath.screening.chain.traces import CodecTraces
from voicepath.targets.choosing import TargetColumn
from voicepath.targets.classes import Classes

SEED, PER_CLASS, POOL, PLANTED_POOL, TRIALS = 31, 30, 120, 45, 100
Change = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]


def unchanged(samples, rate, random):
    return samples


def coded(samples, rate, random, codec, kbits, codec_rate):
    return rooms.through_codec(samples, rate, codec, 1000 * kbits, codec_rate)


def noisy(samples, rate, random, slope, snr_db):
    spectrum = fft.rfft(random.normal(size=len(samples)))
    noise = fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** (slope / 2), len(samples))
    return samples + noise / noise.std() * samples.std() * 10 ** (-snr_db / 20)


def decaying(samples, rate, random, decay_s, direct_db):
    """In a room of decaying noise, with no tail after the recording's end."""
    response = random.normal(size=round(decay_s * rate)) * np.logspace(0, -3, round(decay_s * rate))
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    heard = signal.fftconvolve(samples, response)[: len(samples)]
    return heard * np.abs(samples).max() / np.abs(heard).max()


CONDITIONS: dict[tuple[str, str], Change] = {
    ("codec", "AAC 32 kbit/s, 16 kHz"): partial(coded, codec="aac", kbits=32, codec_rate=16000),
    ("codec", "AAC 128 kbit/s, 44.1 kHz"): partial(coded, codec="aac", kbits=128, codec_rate=44100),
    ("codec", "MP3 64 kbit/s, 16 kHz"): partial(coded, codec="libmp3lame", kbits=64, codec_rate=16000),
    ("codec", "MP3 128 kbit/s, 48 kHz"): partial(coded, codec="libmp3lame", kbits=128, codec_rate=48000),
    ("codec", "Opus 24 kbit/s"): partial(coded, codec="libopus", kbits=24, codec_rate=48000),
    ("codec", "Opus 96 kbit/s"): partial(coded, codec="libopus", kbits=96, codec_rate=48000),
    ("noise", "White, 20 dB down"): partial(noisy, slope=0, snr_db=20),
    ("noise", "White, 40 dB down"): partial(noisy, slope=0, snr_db=40),
    ("noise", "Pink, 30 dB down"): partial(noisy, slope=1, snr_db=30),
    ("noise", "Pink, 40 dB down"): partial(noisy, slope=1, snr_db=40),
    ("noise", "Ventilation, 30-40 dB down"): rooms.with_ventilation,
    ("room", "Image sources, 0.25-0.55 s, 10-25 cm"): rooms.in_room,
    ("room", "Decaying noise, 0.25 s, direct +12 dB"): partial(decaying, decay_s=0.25, direct_db=12),
    ("room", "Decaying noise, 0.8 s, direct +6 dB"): partial(decaying, decay_s=0.8, direct_db=6),
}
# The manifest, the rate that both classes are brought to, and what is done to both.
MATERIALS: dict[str, tuple[str, int | None, Change]] = {
    "SVD phrase": ("phrase", None, unchanged),
    "SVD phrase, 16 kHz": ("phrase", 16000, unchanged),
    "SVD /a/": ("a_n", None, unchanged),
    "SVD /a/, pauses": ("a_n", 16000, rooms.with_pauses),
    "VOICED": ("voiced", None, unchanged),
    "PVQD visits": ("pvqd", 16000, unchanged),
}


@cache
def manifest(name: str) -> pd.DataFrame:
    return vp.read_manifest(ROOT / "pvqd" / "visits.csv") if name == "pvqd" else corpus(name)


def pool(name: str) -> pd.DataFrame:
    """One recording each of some speakers, in random order."""
    data = manifest(name).drop_duplicates("speaker")
    if name in ("phrase", "a_n"):
        data = data[[zlib.crc32(str(speaker).encode()) % 2 == 1 for speaker in data["speaker"]]]
    return data.sample(POOL, random_state=SEED)


def cues_of(material: str, change: Change, count: int) -> pd.DataFrame:
    """The cues of the first recordings of a pool, after a change and rounding to 16 bits."""
    name, new_rate, prepare = MATERIALS[material]
    random, tables = np.random.default_rng(SEED), []
    for recording in as_recordings(pool(name)[:count]):
        samples, rate = recording.read()
        samples, rate = resample(samples - samples.mean(), rate, new_rate or rate), new_rate or rate
        changed = change(prepare(samples, rate, random), rate, random)
        stored = vp.Recording(np.round(32767 * np.clip(changed, -1, 1)).astype(np.int16), rate)
        tables.append(FeatureExtractor([Chain(), CodecTraces()]).extract([stored]).table)
    return cue_table(pd.concat(tables, ignore_index=True))


def verdict(topic: str, first: pd.DataFrame, second: pd.DataFrame) -> str:
    labels = np.repeat([0, 1], [len(first), len(second)])
    check, _ = check_chain(topic, by_speaker(pd.concat([first, second]), labels, np.arange(len(labels))))
    if check.alarm:
        return "alarm"
    return "cleared" if check.judged else "unchecked"


def planted() -> pd.DataFrame:
    """The percentage of trials with an alarm on the planted topic and, in brackets, with that topic unchecked."""
    random, cells = np.random.default_rng(SEED), {}
    for material in MATERIALS:
        clean, column = cues_of(material, unchanged, POOL), {}
        for (topic, name), change in CONDITIONS.items():
            changed, verdicts = cues_of(material, change, PLANTED_POOL), []
            for _ in range(TRIALS):
                second = changed.sample(PER_CLASS, random_state=random)
                first = clean.drop(second.index).sample(PER_CLASS, random_state=random)
                verdicts.append(verdict(topic, first, second))
            alarms, unchecked = (100 * verdicts.count(kind) // TRIALS for kind in ("alarm", "unchecked"))
            column[name] = f"{alarms} ({unchecked})" if unchecked else str(alarms)
        cells[material] = column
    return pd.DataFrame(cells)


@cache
def gathered(name: str) -> Cohort:
    data = vp.datasets.make_cohort(200, effect=2.5, random_state=SEED) if name == "synthetic" else manifest(name)
    data = data.drop_duplicates("speaker").assign(label=lambda rows: rows["label"].astype(object).fillna("unknown"))
    return gather(data, TargetColumn(Classes, "label"))


def alarms_in(cohort: Cohort, rows: np.ndarray, ill: np.ndarray, seed: int = SEED) -> pd.Series:
    """The whole audit of the recordings, for some rows of a cohort with new labels. No model is fitted."""
    people = pd.DataFrame({"speaker": rows.astype(str), "label": np.where(ill, "pathological", "healthy")})
    part = replace(
        cohort,
        manifest=people,
        codecs_sought=cohort.codecs_sought[rows],
        sets=(StudySet("", np.ones(len(rows), bool), ()),),
        quality=Measurements(cohort.quality.table.iloc[rows].reset_index(drop=True), [()] * len(rows)),
        chain=cohort.chain.iloc[rows].reset_index(drop=True),
        duplicates=[],
    )
    target = TargetColumn(Classes, "label").target(people, None)
    protocol = make_protocol(5, 1, people, target.y, part.groups, seed)
    design = Design(part, target, None, protocol, False, (), seed, "", "")
    guesses = target.outcomes(np.full((1, len(rows), 2), 0.5), np.zeros((1, len(rows)), int), part.groups, seed)
    checks = audit(design, guesses, np.arange(len(rows))).checks
    return pd.Series({check.confound: check.alarm if check.judged else np.nan for check in checks}, dtype=float)


def shuffled() -> pd.DataFrame:
    """The percentage of trials with arbitrary classes that raise any alarm about the recordings."""
    random, table = np.random.default_rng(SEED), {}
    for name in ("phrase", "a_n", "voiced", "pvqd"):
        cohort, trials = gathered(name), []
        for seed in range(2 * TRIALS):
            rows = random.choice(len(cohort.manifest), 2 * PER_CLASS, replace=False)
            trials.append(alarms_in(cohort, rows, np.arange(len(rows)) < PER_CLASS, seed))
        raised = pd.DataFrame(trials)
        table[name] = {"codec, noise or room": raised[list(CUES)].any(axis=1).mean(), "any": raised.any(axis=1).mean()}
    return 100 * pd.DataFrame(table)


def true_classes() -> dict[str, tuple[Cohort, np.ndarray, np.ndarray]]:
    """The rows of the better and of the worse voices, in groups that should share a chain."""
    found = {}
    for name in ("phrase", "a_n", "voiced", "synthetic"):
        healthy = gathered(name).manifest["label"] == "healthy"
        found[name] = gathered(name), np.flatnonzero(healthy), np.flatnonzero(~healthy)
    pvqd = gathered("pvqd")
    for site, rows in pvqd.manifest.groupby("site"):
        ranked = rows["capev_severity"].dropna().sort_values().index.to_numpy()
        if (third := len(ranked) // 3) >= 8:
            found[f"pvqd {site}, outer thirds of severity"] = pvqd, ranked[:third], ranked[-third:]
    return found


def true() -> pd.DataFrame:
    """With true labels: the alarms on all speakers, and the percentage of trials with one on codec, noise or room."""
    random, table = np.random.default_rng(SEED), {}
    for name, (cohort, better, worse) in true_classes().items():
        rows = np.concatenate([better, worse])
        whole = alarms_in(cohort, rows, np.isin(rows, worse))
        table[name] = {
            "speakers": len(rows),
            "alarms": ", ".join(whole.index[whole == 1]),
            "unchecked": ", ".join(whole.index[whole.isna()]),
        }
        if min(len(better), len(worse)) > PER_CLASS:
            cues, raised = cue_table(cohort.chain), 0
            for _ in range(TRIALS):
                sides = [cues.iloc[random.choice(side, PER_CLASS, replace=False)] for side in (better, worse)]
                raised += any(verdict(topic, *sides) == "alarm" for topic in CUES)
            table[name]["trials, %"] = 100 * raised / TRIALS
    return pd.DataFrame(table).T


if __name__ == "__main__":
    cohorts.CODEC_SPEAKERS = 10**6  # each trial draws its own speakers from the pool
    parts = {"planted": planted, "shuffled": shuffled, "true": true}
    for part in sys.argv[1:] or parts:
        print(f"{parts[part].__doc__}\n{parts[part]().to_string()}\n", flush=True)
