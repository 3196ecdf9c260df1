import json

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from tests.references import weka
from voicepath.errors import VoicepathWarning
from voicepath.models import make_classifier
from voicepath.selection import CFS, InformationGain


@pytest.mark.parametrize(("seed", "answer"), list(enumerate(json.loads(weka.ANSWERS.read_text()))))
def test_gains_and_subsets_are_wekas(seed, answer):
    X, y = weka.synthetic_table(seed)
    np.testing.assert_allclose(InformationGain().fit(X, y).gains_, answer["gains"], atol=1e-9)
    for search in weka.SEARCHES:
        assert CFS(search).fit(X, y).get_support(indices=True).tolist() == answer[search]


@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
@pytest.mark.parametrize("selector", [CFS(), CFS("best_first"), InformationGain(2)], ids=repr)
def test_selectors_are_scikit_learn_estimators(selector):
    assert sum(check["status"] == "passed" for check in check_estimator(selector, on_skip=None)) > 40


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    y = np.repeat(["healthy", "ill"], 50)
    perfect = (y == "ill") + random.uniform(0, 0.5, 100)
    return pd.DataFrame(
        {"noise": random.random(100), "perfect": perfect, "twin": perfect, "weak": perfect + random.normal(0, 0.6, 100)}
    ), y


def test_a_perfect_feature_has_one_bit_and_merit_one(table):
    ranked = InformationGain(threshold=0.1).fit(*table)
    assert ranked.gains_[:3].tolist() == pytest.approx([0, 1, 1])
    assert ranked.order_.tolist() == [1, 2, 3]
    chosen = CFS(locally_predictive=False).fit(*table)
    assert (chosen.get_feature_names_out().tolist(), chosen.merit_) == (["perfect"], pytest.approx(1))


def test_cfs_then_ranking_keeps_the_names(table):
    assert list(make_pipeline(CFS(), InformationGain(1)).set_output(transform="pandas").fit_transform(*table)) == [
        "perfect"
    ]


def test_with_no_information_every_class_is_equally_likely_and_it_says_so(table):
    X, y = table[0][["noise"]], table[1]
    with pytest.warns(VoicepathWarning, match="carries information"):
        pipeline = make_pipeline(CFS(), InformationGain(), make_classifier("svm")).fit(X[20:], y[20:])
    np.testing.assert_array_equal(pipeline.predict_proba(X), 0.5)


def test_selection_does_not_make_a_measured_row_look_unmeasured(table):
    pipeline = make_pipeline(InformationGain(1), make_classifier("svm")).fit(*table)
    rows = pd.DataFrame([[0.5, np.nan, np.nan, 1], [np.nan] * 4], columns=table[0].columns)
    assert np.isnan(pipeline.predict_proba(rows)[:, 0]).tolist() == [False, True]
