import errno
import subprocess
import zlib

import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import voicepath as vp
from voicepath.audio import recording
from voicepath.engines import child, praat
from voicepath.errors import VoicepathWarning
from voicepath.extraction import cache
from voicepath.features import CPP, Family, Feature, FeatureExtractor, clear_cache, feature_dictionary
from voicepath.features.analysis import pitch_settings
from voicepath.models import make_classifier
from voicepath.preprocessing import Normalize, TrimSilence


def count_calls(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or original(*arguments))
    clear_cache()
    return calls


@pytest.fixture
def decoded(monkeypatch):
    return count_calls(monkeypatch, recording, "decode")


def test_a_recording_is_decoded_once_and_its_pitch_found_once(cohort, decoded, monkeypatch):
    tracked = count_calls(monkeypatch, praat, "pitch")
    FeatureExtractor(["acoustic", "cpp", "glottal", "noise", "periodicity"], preprocess=[TrimSilence()]).extract(
        cohort[:3]
    )
    assert len(decoded) == len(tracked) == 3


def test_a_plain_grid_search_extracts_each_file_once(cohort, decoded):
    pipeline = make_pipeline(Normalize(), CPP(), make_classifier("svm"))
    GridSearchCV(pipeline, {"classifier__estimator__C": [0.1, 1]}, cv=vp.SpeakerKFold(3)).fit(cohort, cohort["label"])
    assert len(decoded) == len(cohort)


def test_a_study_extracts_once_even_if_the_memory_cache_is_too_small(cohort, decoded, monkeypatch):
    monkeypatch.setattr(cache, "_memory", cache.LRUCache(1, getsizeof=cache._size))
    vp.evaluate(make_pipeline(CPP(), make_classifier("svm")), cohort)
    assert len(decoded) == 2 * len(cohort)  # once for the audit, as stored, and once for the model


def test_the_cache_follows_content_and_settings_not_names(write, voice, decoded):
    first = CPP().transform([write("a.wav", voice.samples), write("copy.wav", voice.samples)])
    assert len(decoded) == 1
    assert not CPP().transform([write("a.wav", voice.samples[::-1])]).iloc[0].equals(first.iloc[0])
    assert not CPP("hillenbrand").transform([write("a.wav", voice.samples)]).iloc[0].equals(first.iloc[0])


def test_the_disk_cache_resumes_and_survives_damage(cohort, decoded, tmp_path):
    extractor = FeatureExtractor(["cpp", "frames"], memory=tmp_path)
    expected = extractor.transform(cohort[:4])
    entries = sorted(tmp_path.glob("*/*"))
    assert not any(b"synthetic" in entry.read_bytes() for entry in entries)
    clear_cache()
    pd.testing.assert_frame_equal(extractor.transform(cohort[:4]), expected)
    assert len(decoded) == 4

    content = entries[0].read_bytes()
    entries[0].write_bytes(content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])
    entries[1].write_bytes(b"")
    clear_cache()
    pd.testing.assert_frame_equal(extractor.transform(cohort[:4]), expected)
    assert 4 < len(decoded) <= 6


def test_a_full_disk_does_not_end_a_batch_and_leaves_no_partial_entry(cohort, tmp_path, monkeypatch):
    def fill(entry):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("voicepath.extraction.cache._encode", fill)
    with pytest.warns(VoicepathWarning, match="No space") as warned:
        table = FeatureExtractor(["cpp"], memory=tmp_path).transform(cohort[:3])
    assert table.notna().all(axis=None)
    assert len(warned) == 1
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [".gitignore"]


def test_a_study_caches_no_waveform_and_its_cache_is_private_and_ignored_by_git(cohort, tmp_path):
    vp.evaluate(vp.make_model(features=["cpp"]), cohort[:12], repeats=1, memory=tmp_path / "cache")
    entries = [tmp_path / "cache", *(tmp_path / "cache").rglob("*")]
    assert max(entry.stat().st_size for entry in entries if entry.is_file()) < 3000  # an excerpt takes 9,000
    assert not any(entry.stat().st_mode & 0o077 for entry in entries)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert subprocess.run(["git", "status", "--porcelain"], cwd=tmp_path, capture_output=True).stdout == b""


def test_a_folder_with_other_files_keeps_its_permissions_and_loses_only_entries_that_anyone_could_read(voice, tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "ab").mkdir()
    speech, other = tmp_path / "ab" / ("0" * 38), tmp_path / "ab" / ("1" * 38)
    speech.write_bytes(zlib.compress(b'[["<f8", [16000]], []]\n' + voice.samples.tobytes()))
    other.write_bytes(zlib.compress(b"blob 4\0mine"))
    FeatureExtractor(["cpp"], memory=tmp_path).transform([voice])
    assert (speech.exists(), other.exists(), tmp_path.stat().st_mode & 0o777) == (False, True, 0o755)
    assert sorted(path.name for path in tmp_path.iterdir()) == [cache.CACHE_FOLDER, "ab"]


class Fragile(Family):
    name = "fragile"

    def features(self):
        return [Feature("samples")]

    def measure(self, analysis):
        behaviour = {0.25: "crash", 0.5: "hang"}.get(analysis.duration)
        return {"samples": child.call("Engine", "tests.features.misbehaving:engine", analysis.samples, behaviour)}


@pytest.mark.parametrize("backend", ["sequential", "threading"])
def test_an_engine_that_crashes_or_hangs_costs_one_cell(voice, monkeypatch, backend):
    monkeypatch.setattr(child, "TIMEOUT_S", 2.5)
    with parallel_config(backend=backend):
        table, problems = FeatureExtractor([Fragile(), CPP()], n_jobs=2).extract(
            [voice.span(0, 0.25), voice.span(0, 0.5), voice]
        )
    assert problems.tolist() == ["Engine crashed", "Engine hung, and was stopped", ""]
    assert table["fragile_samples"].fillna(0).tolist() == [0, 0, 16000]
    assert table["cpp_cpps_db"].notna().all()


def test_bad_settings_are_refused_before_any_work():
    with pytest.raises(ValueError, match="Did you mean 'acoustic'"):
        FeatureExtractor(["accoustic"]).fit(["a.wav"])
    with pytest.raises(ValueError, match="pitch_ceiling"):
        vp.features.Acoustic(pitch_floor=300, pitch_ceiling=200).transform(["a.wav"])
    with pytest.raises(ValueError, match=r"frame_length.*got 512"):
        vp.features.Cepstral(frame_length=512).transform(["a.wav"])


def test_every_feature_has_a_meaning_a_source_and_its_unit_in_its_name():
    dictionary = feature_dictionary()
    assert (dictionary[["meaning", "source", "checked_against"]] != "").all(axis=None)
    for unit, suffix in {"Hz": "_hz", "dB": "_db", "%": "_pct"}.items():
        assert dictionary.index[dictionary["unit"] == unit].str.endswith(suffix).all()


def test_a_bug_in_an_engines_adapter_is_raised_and_the_engines_own_refusal_is_a_reason(voice):
    with pytest.raises(IndexError, match="misbehaving"):
        child.call("Engine", "tests.features.misbehaving:engine", voice.samples, "bug")
    with pytest.raises(child.EngineError, match=r"Praat: .*pitch"):
        praat.pitch(voice.samples[:50], 16000, pitch_settings(75, 600), "")
