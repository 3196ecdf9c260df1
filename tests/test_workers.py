"""Workers start only when they pay, and never change a result."""

import os
import pickle
import threading
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

import voicepath as vp
from tests.features.stuck import Logged
from voicepath import workers


def slow_pid():
    time.sleep(0.1)
    return os.getpid()


def test_quick_jobs_start_no_workers():
    assert set(workers.run_in_parallel(50 * [os.getpid], -1)) == {os.getpid()}


@pytest.mark.slow
def test_a_long_job_moves_to_workers_once_it_is_seen_to_be_long(monkeypatch):
    monkeypatch.setattr(workers, "WORTH_WORKERS_S", 1)
    pids = list(workers.run_in_parallel(30 * [slow_pid], 2))
    assert len(pids) == 30
    assert pids[0] == os.getpid() != pids[-1]


@pytest.mark.slow
def test_folds_in_workers_give_the_same_study(cohort, eager_workers):
    alone, shared = (vp.evaluate(vp.make_model(), cohort, cv=4, repeats=2, n_jobs=n_jobs) for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(shared.predictions, alone.predictions, check_exact=True)
    pd.testing.assert_frame_equal(shared.features, alone.features)
    pd.testing.assert_frame_equal(shared.importance("family"), alone.importance("family"))


@pytest.mark.slow
def test_the_workers_of_a_search_share_their_measurements_through_memory(cohort, tmp_path):
    log = tmp_path / "log"
    model = vp.make_model(features=[Logged(str(log))], classifier="svm", memory=tmp_path / "cache")
    search = GridSearchCV(model, {"C": [0.3, 3]}, cv=vp.SpeakerKFold(3), n_jobs=2, refit=False)
    first = search.fit(cohort, cohort["label"]).cv_results_["mean_test_score"]
    n_measured = log.stat().st_size
    assert len(cohort) <= n_measured <= 2 * len(cohort)  # each of two workers may meet a recording first
    for n_jobs in (1, 2):
        again = search.set_params(n_jobs=n_jobs).fit(cohort, cohort["label"]).cv_results_["mean_test_score"]
        np.testing.assert_array_equal(again, first)
    assert log.stat().st_size == n_measured


@pytest.mark.slow
def test_pickling_an_extractor_beside_workers_starts_no_thread(eager_workers):
    list(workers.run_in_parallel(4 * [os.getpid], 2))
    threads = set(threading.enumerate())
    pickle.dumps(vp.features.FeatureExtractor())
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_boosting_takes_one_thread_unless_told(name):
    assert vp.models.make_classifier(name).estimator.n_jobs == 1
    assert vp.models.make_table_regressor(name, n_jobs=2).estimator.n_jobs == 2
