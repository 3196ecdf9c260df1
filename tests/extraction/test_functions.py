"""Plain functions as families, and `(samples, rate)` pairs as audio."""

import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from voicepath.features import CPP, FeatureExtractor


def crest(samples, sample_rate):
    return np.abs(samples).max() / samples.std()


def test_a_function_gives_columns_under_its_name_and_a_bad_file_its_reason():
    def size(samples, sample_rate):
        samples[:] = 0
        return {"seconds": len(samples) / sample_rate, "rate": sample_rate}

    tone = np.sin(2 * np.pi * 200 * np.arange(4000) / 8000)
    table, problems = FeatureExtractor([size, crest]).extract([(tone, 8000), "absent.wav"])
    assert table.iloc[0].to_dict() == pytest.approx({"size_seconds": 0.5, "size_rate": 8000, "crest_value": 2**0.5})
    assert problems.tolist() == ["", "file not found"]
    with pytest.raises(ValueError, match="a number or a dict of numbers"):
        FeatureExtractor([lambda samples, sample_rate: samples]).transform([(tone, 8000)])


def test_a_function_is_cached_only_while_its_version_stays(cohort):
    answer = [1]

    def told(samples, sample_rate):
        return answer[0]

    def measured(value):
        answer[0] = value
        return FeatureExtractor([told]).transform(cohort[:1]).iloc[0, 0]

    assert [measured(1), measured(2)] == [1, 2]
    told.version = 1
    assert [measured(3), measured(4)] == [3, 3]
    told.version = 2
    assert measured(5) == 5


@pytest.mark.slow
def test_a_model_of_a_function_is_saved_and_scores_pairs_as_recordings(cohort, tmp_path):
    model = vp.train(vp.make_model(features=["cpp", crest], classifier="logistic"), cohort[:12])
    vp.save_model(model, tmp_path / "model.skops")
    loaded = vp.load_model(tmp_path / "model.skops", trusted=[crest])
    pairs = [vp.Recording(path).read() for path in cohort["path"][12:15]]
    np.testing.assert_allclose(loaded.predict_proba(pairs), model.predict_proba(cohort[12:15]))


def test_pairs_are_audio_in_a_manifest_too_and_one_alone_is_refused(cohort):
    pairs = [vp.Recording(path).read() for path in cohort["path"][:2]]
    pd.testing.assert_frame_equal(CPP().transform(cohort[:2].assign(path=pairs)), CPP().transform(cohort[:2]))
    with pytest.raises(ValueError, match=r"Write \[\(samples, rate\)\]"):
        CPP().transform(pairs[0])


@pytest.mark.slow
def test_a_manifest_of_pairs_serves_a_study_and_a_comparison_of_groups(cohort, tmp_path):
    data = cohort[:12].assign(path=[vp.Recording(path).read() for path in cohort["path"][:12]], task="a")
    vp.evaluate(vp.make_model(features=[crest]), data, cv=2, repeats=1).save(tmp_path)
    assert vp.load_result(tmp_path).predictions["p_healthy"].notna().sum() == 12
    assert vp.compare_groups(data, features=["cpp"])["p"].notna().any()
    assert vp.measure_visits(data)["a_cpp_cpps_db"].notna().sum() == 12
