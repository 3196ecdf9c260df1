"""Preprocessing and tuning as axes of a benchmark, and steps that change nothing."""

import numpy as np
import pytest

import voicepath as vp

FOLDS = {"cv": 2, "repeats": 1}


@pytest.fixture(scope="module")
def some_with_pauses(cohort):
    """Wiener learns the noise from a pause, which five of these have."""
    data, random = cohort[:16].copy(), np.random.default_rng(0)
    padded = [np.pad(vp.Recording(path).samples, 6000) for path in data["path"][:5]]
    noisy = [vp.Recording(samples + random.normal(0, 1e-3, len(samples)), 16000) for samples in padded]
    return data.assign(path=[*noisy, *data["path"][5:]])


@pytest.mark.slow
def test_each_option_scores_as_it_does_alone(some_with_pauses):
    grid = {"cpp__preset": ["praat"], "C": [0.01]}
    board = vp.benchmark(some_with_pauses, features="cpp", preprocess=[None, "wiener"], tune=[False, grid], **FOLDS)
    assert {"/".join(cell) for cell in board.index} == {
        f"{features}/none/{classifier}" for features in ("cpp", "wiener:cpp") for classifier in ("svm", "svm:tuned")
    }
    alone = vp.evaluate(vp.make_model(features="cpp", preprocess="wiener", tune=grid), some_with_pauses, **FOLDS)
    scores = alone.summary()["estimate"]
    np.testing.assert_allclose(board.loc[("wiener:cpp", "none", "svm:tuned"), scores.index], scores)
    assert "Wiener left 11 of 16 recordings unchanged." in str(board)


@pytest.mark.slow
def test_the_methods_say_how_many_recordings_a_step_left_unchanged(some_with_pauses):
    result = vp.evaluate(vp.make_model(features="cpp", preprocess=["wiener", "normalize"]), some_with_pauses, **FOLDS)
    assert [len(finding.details) for finding in result.findings if finding.topic == "unchanged"] == [11]
    assert "level normalisation. Wiener left 11 of 16 recordings unchanged." in result.to_html()
