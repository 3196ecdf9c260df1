import os

import matplotlib
import numpy as np
import pytest
import soundfile
from hypothesis import settings
from scipy import signal

import voicepath as vp
from tests.references import corpora as real
from voicepath import workers
from voicepath.datasets import make_cohort, synthesize

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure():
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # for the workers of -n, which would otherwise each take every core


@pytest.fixture(scope="session")
def corpora():
    """The folder of real recordings. Without it the test is skipped, except in CI."""
    if not real.ROOT.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Set VOICEPATH_TEST_DATA to the folder of corpora.")
    return real.ROOT


@pytest.fixture(scope="session")
def voice():
    """A synthetic vowel on the 16-bit grid, so that a file can hold it exactly."""
    samples = synthesize(jitter=0.5, shimmer=3, hnr=25, tremor=1).recording.samples
    return vp.Recording(np.round(samples * 32768).astype(np.int16), 16000)


@pytest.fixture(scope="session")
def whisper():
    """A synthetic voice with no pitch."""
    noise = np.random.default_rng(0).normal(0, 0.1, 16000)
    return vp.Recording(signal.lfilter(*signal.butter(1, [700, 2500], "bandpass", fs=16000), noise), 16000)


@pytest.fixture(scope="session")
def silence():
    return vp.Recording(np.zeros(16000), 16000, name="nothing")


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """Forty synthetic speakers in files. Tests must not change it."""
    return make_cohort(40, effect=1.5, duration=0.6, folder=tmp_path_factory.mktemp("synthetic"))


@pytest.fixture
def eager_workers(monkeypatch):
    """Workers start for any job, however small."""
    monkeypatch.setattr(workers, "WORTH_WORKERS_S", 0)


@pytest.fixture
def write(tmp_path):
    """Write samples to a sound file in the test's folder."""

    def write(name, samples, rate=16000, **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / name, samples, rate, **options)
        return tmp_path / name

    return write
