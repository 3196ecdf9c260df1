"""How much of what is not a voice `other_source` catches, and how many voices it takes for something else.

Usage: python -m benchmarks.sources [folder of instrumental music] [--every N]

The thresholds were set on three quarters of the speakers, seeds and pieces. The rest is reported as "set aside".
"""

import argparse
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import voicepath as vp
from tests.references import corpora, rooms, sounds
from voicepath.audio.register import find_register
from voicepath.audio.signals import resample
from voicepath.datasets import make_cohort, synthesize
from voicepath.errors import AudioError
from voicepath.extraction.analysis import Analysis
from voicepath.persistence.probes import probe_recordings
from voicepath.screening.sources.rules import other_source

RATE = 16000
SEEDS = 500
CLIPS_PER_PIECE = 12


class Clip(NamedTuple):
    """Samples, the row of the table that they count in, and the speaker, seed or piece that they came from."""

    group: str
    origin: str
    samples: np.ndarray
    rate: int = RATE

    @property
    def set_aside(self) -> bool:
        return zlib.crc32(self.origin.encode()) % 4 == 0


def read(recording):
    samples, rate = recording.read()
    return resample(samples - samples.mean(), rate, RATE).astype(float)


def real_voices(every) -> Iterator[Clip]:
    for name, group in (("a_n", "SVD /a/"), ("phrase", "SVD phrase"), ("voiced", "VOICED /a/")):
        for row in corpora.corpus(name)[::every].itertuples():
            yield Clip(group, str(row.speaker), read(vp.Recording(row.path)))
    folder = corpora.ROOT / "pvqd"
    timing = pd.read_csv(folder / "timing.csv")
    for visit in pd.read_csv(folder / "spans.csv").query("task == 'speech'")[::every].itertuples():
        samples = read(vp.Recording(folder / visit.path))
        yield Clip("PVQD speech", visit.speaker, samples[round(visit.start * RATE) : round(visit.end * RATE)])
        for row in timing[timing["path"] == visit.path].itertuples():
            group = f"PVQD /{row.item}/" if row.item in ("a", "i") else "PVQD sentence"
            yield Clip(group, visit.speaker, samples[round(row.start * RATE) : round(row.end * RATE)])


def excerpt(samples, duration, random, rate=RATE):
    length = round(duration * rate)
    start = random.integers(max(len(samples) - length, 0) + 1)
    return samples[start : start + length]


def altered_voices(clip, seed) -> Iterator[Clip]:
    """A real voice in other conditions. Every vowel goes through them, and one sentence in four."""
    random = np.random.default_rng(seed)
    is_vowel = clip.group.endswith("/")
    yield clip._replace(group="1 s window", samples=excerpt(clip.samples, 1, random))
    if not is_vowel and seed % 4:
        return
    samples = excerpt(clip.samples, 3, random)
    yield clip._replace(group="at 8 kHz", samples=resample(samples, RATE, 8000), rate=8000)
    yield clip._replace(group="0.5 s window", samples=excerpt(samples, 0.5, random))
    if random.random() < 0.4:
        yield clip._replace(group="on a phone", samples=rooms.on_phone(samples, RATE, seed))
    padded = rooms.with_pauses(samples, RATE, random, (0, 1.5))
    for kind in ("noise", "hum"):
        behind = getattr(sounds, kind)(seed, RATE, len(padded) / RATE)
        behind *= samples.std() / behind.std() * 10 ** (-15 / 20)
        yield clip._replace(group=f"{kind} 15 dB down", samples=padded + behind)
    for frame_s in (0.03, None):
        whisper = sounds.whispered(samples, RATE, seed, random.integers(10, 25), frame_s)
        yield clip._replace(group="whispered by frames" if frame_s else "whispered by one filter", samples=whisper)
    f0 = find_register(resample(samples, RATE, 8000)).f0
    if is_vowel and np.isfinite(f0):
        high = sounds.shifted(clip.samples, RATE, min(random.uniform(350, 1000) / f0, 5))
        if len(high) >= RATE // 2:
            yield clip._replace(group="shifted to 350-1,000 Hz", samples=high)
        low = sounds.shifted(samples[:RATE], RATE, max(random.uniform(50, 75) / f0, 0.4))
        yield clip._replace(group="shifted down to 50 Hz", samples=low)


def confusing_voices(clip, seed) -> Iterator[Clip]:
    """A real voice that comes nearer to other sounds: with an echo, over hum, at two pitches, or singing in tune."""
    random = np.random.default_rng([seed, 2])
    is_vowel = clip.group.endswith("/")
    if seed % (2 if is_vowel else 8):
        return
    samples = excerpt(clip.samples, 3, random)
    far = rooms.in_room(samples, RATE, random, decay_s=(0.4, 0.9), distance_m=(0.4, 0.8))
    yield clip._replace(group="far off in a room", samples=far)
    whisper = sounds.whispered(samples, RATE, seed)
    behind = sounds.hum(seed // 2, RATE, len(samples) / RATE)
    yield clip._replace(group="whispered over hum", samples=whisper + 0.18 * behind * whisper.std() / behind.std())
    behind = random.choice([sounds.hum, sounds.noise])(seed // 2, RATE, len(samples) / RATE)
    yield clip._replace(group="hum or noise 8 dB down", samples=samples + 0.4 * behind * samples.std() / behind.std())
    behind = sounds.music(seed // 2, RATE, len(samples) / RATE)
    yield clip._replace(group="music 20 dB down", samples=samples + 0.1 * behind * samples.std() / behind.std())
    second = np.resize(sounds.shifted(samples, RATE, random.uniform(0.65, 0.9)), len(samples))
    yield clip._replace(group="two pitches at once", samples=samples + random.uniform(0.2, 0.6) * second)
    f0 = find_register(resample(samples, RATE, 8000)).f0
    if is_vowel and np.isfinite(f0):
        nearest = 440 * 2 ** (np.round(12 * np.log2(f0 / 440)) / 12)
        factors = nearest / f0 * 2 ** (random.choice([0, 2, 4, 5, 7], 4) / 12)
        notes = [excerpt(sounds.shifted(samples, RATE, factor), 0.6, random) for factor in factors]
        yield clip._replace(group="sung in tune", samples=np.concatenate(notes))


def synthetic_voices(every) -> Iterator[Clip]:
    for seed in range(0, SEEDS, every):
        random = np.random.default_rng(seed)
        settings = {
            "f0": np.exp(random.uniform(np.log(50), np.log(500))) if seed % 3 else random.choice([100, 120, 220]),
            "vowel": random.choice(list("aaiu")),
            "rd": round(random.uniform(0.5, 2.5), 1),
            "formant_scale": random.uniform(0.95, 1.2),
            "pulse": random.choice(["lf", "lf", "rosenberg"]),
            "random_state": seed,
        }
        yield Clip("synthetic, unperturbed", str(seed), read(synthesize(**settings).recording))
        breathy = read(synthesize(**settings, hnr=random.uniform(0, 40)).recording)
        yield Clip("synthetic, only breathy", str(seed), breathy)
        if seed % 2:
            pitches = random.uniform(90, 260, 3)
            vowels = [synthesize(**settings | {"f0": f0}, duration=0.6).recording.samples for f0 in pitches]
            yield Clip("synthetic, joined", str(seed), np.concatenate(vowels))
        settings["f0"] *= random.choice([1, 2])
        settings["hnr"], settings["tremor"] = random.uniform(0, 40), random.uniform(0, 3) * (seed % 2)
        settings["jitter"], settings["shimmer"] = np.exp(random.uniform([-1.5, 0], [1.5, 2.5]))
        yield Clip("synthetic, perturbed", str(seed), read(synthesize(**settings).recording))
        yield Clip("whispered by resonators", str(seed), sounds.whispered_vowel(seed, RATE, random.uniform(0.5, 3)))
    cohort = make_cohort(200 // every, effect=1.5, duration=0.6)
    for seed, recording in enumerate([*cohort["path"], *probe_recordings(RATE, 2)]):
        yield Clip("synthetic cohort and probes", str(seed), read(recording))


def voices(every) -> Iterator[Clip]:
    for seed, clip in enumerate(real_voices(every)):
        yield clip
        yield from altered_voices(clip, seed)
        yield from confusing_voices(clip, seed)
    yield from synthetic_voices(every)


def other_sounds(every, music_folder) -> Iterator[Clip]:
    for kind in sounds.VARIETIES:
        for seed in range(SEEDS // every):
            random = np.random.default_rng([seed, 1])
            rate = random.choice([8000, RATE, RATE])
            samples = getattr(sounds, kind)(seed, rate, random.uniform(1, 4))
            if random.random() < 0.3:
                samples = rooms.with_pauses(samples, rate, random)
            yield Clip(kind, str(seed), samples, int(rate))
            if seed % 4 == 0:
                yield Clip(f"{kind} on a phone", str(seed), rooms.on_phone(samples, int(rate), seed), int(rate))
    for seed, path in enumerate(sorted(Path(music_folder).glob("*/*")) if music_folder else []):
        random, piece = np.random.default_rng(seed), read(vp.Recording(path))
        for _ in range(CLIPS_PER_PIECE):
            yield Clip(f"music: {path.parent.name}", path.stem, excerpt(piece, random.uniform(1, 5), random))


def declined(clips):
    """For each group, how many clips are declined, of how many. What is refused as silent is left out."""
    rows = []
    for clip in clips:
        try:
            analysis = Analysis(vp.Recording(clip.samples, clip.rate))
        except AudioError:
            continue
        rows.append((clip.group, "set aside" if clip.set_aside else "design", other_source(analysis) is not None))
    table = pd.DataFrame(rows, columns=["group", "part", "declined"])
    counts = table.groupby(["group", "part"], sort=False)["declined"]
    return counts.agg(lambda each: f"{each.sum()} of {len(each)} ({each.mean():.1%})").unstack()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("music", nargs="?", help="a folder with a subfolder of sound files for each sort of music")
    parser.add_argument("--every", type=int, default=1, help="take one recording in this many")
    arguments = parser.parse_args()
    print(f"Caught\n{declined(other_sounds(arguments.every, arguments.music)).to_string()}\n", flush=True)
    print(f"False alarms\n{declined(voices(arguments.every)).to_string()}")
