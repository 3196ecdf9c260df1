"""The real recordings, which are never committed. `VOICEPATH_TEST_DATA` says where they are."""

import os
from functools import cache
from pathlib import Path

import voicepath as vp

ROOT = Path(os.environ.get("VOICEPATH_TEST_DATA", Path(__file__).parents[3] / "shared" / "corpora"))
NAMES = ("a_n", "phrase", "voiced")


@cache
def corpus(name):
    return (
        vp.datasets.load_voiced(ROOT / "voiced") if name == "voiced" else vp.read_manifest(ROOT / "svd" / f"{name}.csv")
    )


def centred(path):
    """A recording's samples, less their mean, and its rate."""
    samples, rate = vp.Recording(path).read()
    return samples - samples.mean(), rate
