"""How well vowels and speech are found and told apart. Usage: python -m benchmarks.segmentation [PART...]"""

import sys

import pandas as pd
from threadpoolctl import threadpool_limits

import voicepath as vp
from tests.references import visits
from tests.references.clips import CONDITIONS, analysed_clips, pvqd_timing, window
from tests.references.corpora import corpus
from tests.references.vowels import analysed_stand_ins
from voicepath.screening.articulation import SURELY_SPEECH, SURELY_VOWEL, speech_evidence, which_vowel


def segmentation():
    """`segment` on PVQD's visits, and on the files that hold one vowel or one phrase."""
    timing = pvqd_timing()
    report_visits(visits.judged(timing, vp.segment(timing["path"].unique())))
    for name, task in (("voiced", "vowel"), ("a_n", "vowel"), ("phrase", "speech")):
        spans = vp.segment(corpus(name)[["path"]])
        right = spans.groupby("path")["task"].agg(list).map([task].__eq__)
        print(f"{name}: one {task} span and no other in {count(right)}")
        if task == "vowel":
            print(f"{name}: item is a on {count(spans['item'].dropna() == 'a')}")


def phone():
    """The same visits on a phone in a room."""
    timing = pvqd_timing()
    spans = [visits.segmented_on_phone(path, seed) for seed, path in enumerate(timing["path"].unique())]
    report_visits(visits.judged(timing, pd.concat(spans)))


def joined():
    for noise in (0, 1e-4, 1e-3, 3e-3):
        print(f"Spans right, of 600, with white noise of SD {noise}: {visits.share_found(100, noise, seed=1):.1%}")


def clips():
    """`speech_evidence` and `which_vowel` on clips that are already cut."""
    rows = []
    for condition in CONDITIONS:
        for clip, analysis in analysed_clips(condition):
            for part, times in (("whole", ()), ("window", window(analysis, clip.Index))):
                evidence = speech_evidence(analysis, *times)
                rows.append((part, clip.task, condition, clip.set_aside, evidence))
    table = pd.DataFrame(rows, columns=["part", "task", "condition", "set_aside", "evidence"])
    table["surely speech"] = table["evidence"] > SURELY_SPEECH
    table["surely a vowel"] = table["evidence"] < SURELY_VOWEL
    for name, chosen in (("All", table), ("Set aside", table[table["set_aside"]])):
        counts = chosen.groupby(["part", "task", "condition"])[["surely speech", "surely a vowel"]].agg(count)
        print(name, counts.to_string(), sep="\n")


def vowels():
    rows = [
        (clip.source, condition, clip.set_aside, which_vowel(analysis) == clip.item)
        for condition in ("clean", "phone")
        for source in (analysed_clips, analysed_stand_ins)
        for clip, analysis in source(condition)
        if clip.item in ("a", "i", "u")
    ]
    table = pd.DataFrame(rows, columns=["source", "condition", "set_aside", "right"])
    for name, chosen in (("All", table), ("Set aside", table[table["set_aside"]])):
        print(name, chosen.groupby(["source", "condition"])["right"].agg(count).unstack().to_string(), sep="\n")


def report_visits(judged):
    groups = {"All": judged, "Most severe": judged[judged["severe"]], "Set aside": judged[judged["set_aside"]]}
    for name, rows in groups.items():
        vowels, sentences = rows[rows["task"] == "vowel"], rows[rows["task"] == "speech"]
        named = vowels["found_item"] == vowels["item"]
        print(f"{name}: vowels {count(vowels['found'])}, sentences {count(sentences['found'])}, item {count(named)}")


def count(right):
    return f"{right.sum()} of {len(right)} ({right.mean():.1%})"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (segmentation, phone, joined, clips, vowels)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
