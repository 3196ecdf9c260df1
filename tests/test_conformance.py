"""What every preprocessing step and every feature family has to do."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from voicepath import features, preprocessing
from voicepath.datasets import synthesize
from voicepath.errors import VoicepathWarning
from voicepath.extraction.resources import using
from voicepath.features import Cepstral, Family, FeatureExtractor, Frames, clear_cache
from voicepath.preprocessing import Step


def public(module, base):
    found = (getattr(module, name) for name in module.__all__)
    return [kind() for kind in found if isinstance(kind, type) and issubclass(kind, base) and kind is not base]


PARTS = [
    *public(preprocessing, Step),
    *public(features, Family),
    Cepstral(["lfcc", "lpcc"]),
    Frames("f0"),
    features.Glottal("iaif"),
    FeatureExtractor(preprocess=[preprocessing.TrimSilence()]),
]
pytestmark = pytest.mark.parametrize("part", PARTS, ids=repr)


@pytest.fixture(scope="module")
def others():
    return [
        synthesize(f0=f0, hnr=20, jitter=1, sample_rate=rate).recording for f0, rate in ((100, 16000), (220, 22050))
    ]


def run(part, X):
    """The table that a family makes, or that a family makes after a step; measured afresh."""
    clear_cache()
    with warnings.catch_warnings(action="ignore", category=VoicepathWarning):
        return (make_pipeline(part, Cepstral()) if isinstance(part, Step) else part).fit_transform(X)


def assert_same(first, second):
    assert list(first.columns) == list(second.columns)
    for a, b in zip(first.to_numpy(), second.to_numpy(), strict=True):
        np.testing.assert_array_equal(np.stack(a), np.stack(b))


def test_it_survives_clone_pickle_and_set_params(part, voice):
    expected = run(part, [voice])
    for copy in (clone(part), pickle.loads(pickle.dumps(part)), type(part)().set_params(**part.get_params())):
        assert_same(run(copy, [voice]), expected)


def test_names_are_known_beforehand_and_safe(part, voice):
    pipeline = make_pipeline(part, Cepstral()) if isinstance(part, Step) else make_pipeline(part)
    names = list(pipeline.set_output(transform="pandas").get_feature_names_out())
    assert names == list(run(part, [voice]).columns)
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(f"{getattr(part, 'name', '[a-z]+')}_[A-Za-z0-9_]+", name) for name in names)


def test_a_file_equals_its_array(part, voice, write):
    assert_same(run(part, [write("a.flac", voice.samples)]), run(part, [voice]))


@pytest.mark.slow
def test_two_workers_and_threads_equal_one_worker(part, voice, others, eager_workers):
    alone = run(part, [voice, *others])
    for backend in ("loky", "threading"):
        with parallel_config(backend=backend), using(n_jobs=2):
            assert_same(run(part, [voice, *others]), alone)


def test_a_row_depends_on_its_own_recording_only(part, voice, others):
    recordings = pd.Series([voice, *others], index=["c", "a", "b"])
    forwards, backwards = run(part, recordings), run(part, recordings[::-1][:2])
    assert list(forwards.index) == ["c", "a", "b"]
    assert_same(backwards, forwards.loc[["b", "a"]])


def test_silence_and_bad_files_keep_their_rows_with_nan_and_one_warning(part, voice, silence):
    pipeline = make_pipeline(part, Cepstral()) if isinstance(part, Step) else part
    with pytest.warns(VoicepathWarning, match=r"(?s)nothing: silent.*absent.wav: file not found") as warned:
        table = pipeline.transform([silence, voice, "absent.wav"])
    assert len(warned) == 1
    assert table.isna().all(axis=1).tolist() == [True, False, True]


def test_whatever_is_nan_has_a_reason_and_none_is_a_crash(part, voice, whisper):
    extractor = FeatureExtractor([Cepstral()], preprocess=[part]) if isinstance(part, Step) else part
    table, problems = extractor.extract([whisper, voice.span(0, 0.101), voice.span(0, 0.02)])
    assert (problems[table.drop(columns="quality_snr_db", errors="ignore").isna().any(axis=1)] != "").all()
    assert not problems.str.contains("Error|Warning").any()


def test_each_number_takes_effect_or_is_refused(part, voice):
    ragged = np.pad(voice.samples * np.linspace(1, 0.001, 16000) ** 3, 4000)
    recording = type(voice)(ragged + np.random.default_rng(0).normal(0, 2e-4, 24000), 16000)
    usual = np.concatenate([np.ravel(cell) for cell in run(part, [recording]).iloc[0]])
    for name, value in part.get_params().items():
        if type(value) not in (int, float):
            continue
        chosen = {"pitch_floor": 150, "pitch_ceiling": 110, "range_db": 10, "share": 0.0}
        other = chosen.get(name, type(value)(value * 0.6 or 1))
        try:
            changed = run(clone(part).set_params(**{name: other}), [recording])
        except ValueError:
            continue
        values = np.concatenate([np.ravel(cell) for cell in changed.iloc[0]])
        assert not np.array_equal(values, usual, equal_nan=True), name


def test_one_path_alone_is_refused_with_a_hint(part):
    with pytest.raises(ValueError, match=r"\['a.wav'\]"):
        part.fit_transform("a.wav")
