"""A wrapper that voicepath has never seen is evaluated, attributed and described. All voices here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import voicepath as vp
from voicepath.audio.inputs import as_recordings
from voicepath.features import CPP
from voicepath.models import Description, Route, Wrapper, make_classifier, make_table_regressor

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps feature rows")


class OnsetAndRest(Wrapper):
    """A model of the onset and one of the rest of each recording, of which the second counts more."""

    def __init__(self, estimator, onset=0.25):
        self.estimator = estimator
        self.onset = onset

    def fit_parts(self, training):
        rows = np.arange(len(training.y))
        self.fitted_ = [training.take(rows, X).fit(self.estimator) for X in self.pieces(training.X)]

    def parts(self):
        return getattr(self, "fitted_", [self.estimator])

    def routes(self, X):
        return [Route(part, own, np.arange(len(X))) for part, own in zip(self.fitted_, self.pieces(X), strict=True)]

    def combine(self, X, routes, outputs):
        return 0.25 * outputs[0] + 0.75 * outputs[1]

    def description(self):
        return Description("onsets modelled apart", f"An onset lasted {self.onset} s.", {"pieces": ["onset", "rest"]})

    def pieces(self, X):
        spans = ((0, self.onset), (self.onset, None))
        return [X.assign(path=[recording.span(*span) for recording in as_recordings(X)]) for span in spans]


@pytest.fixture(scope="module")
def study(cohort):
    return vp.evaluate(OnsetAndRest(make_pipeline(CPP(), make_classifier("logistic"))), cohort[:24], cv=2, repeats=1)


def test_a_new_wrapper_is_evaluated_as_it_combines_its_parts(study, cohort):
    wrapper, tested = study.models[0].estimator_, study.predictions["fold"] == 1
    onset, rest = (route.part.predict_proba(route.X)[:, 1] for route in wrapper.routes(cohort[:24][tested]))
    np.testing.assert_allclose(study.predictions["p_pathological"][tested], 0.25 * onset + 0.75 * rest, atol=1e-4)
    assert study.features["cpp_cpps_db"].notna().all()
    assert study.models[0].feature_names().after == list(CPP().get_feature_names_out())


def test_a_new_wrapper_is_attributed_with_its_own_weights(study, cohort):
    wrapper, tested = study.models[0].estimator_, (study.predictions["fold"] == 1).to_numpy()
    routes = wrapper.routes(cohort[:24][tested][:1])
    onset, rest = (vp.explain(route.part, route.X, by="feature").to_numpy() for route in routes)
    np.testing.assert_allclose(study.attributions()[tested][:1], 0.25 * onset + 0.75 * rest, atol=1e-4)
    assert study.importance("family").loc["cpp", "auc_drop"] > 0.1


def test_a_new_wrapper_is_described_in_its_own_words(study):
    assert "features: cpp; classifiers: logistic; other: OnsetAndRest; pieces: onset, rest" in " ".join(
        str(study).split()
    )
    assert "logistic regression, with onsets modelled apart. An onset lasted 0.25 s." in study.to_html()


def test_a_new_wrapper_serves_ratings_and_is_saved(cohort, tmp_path):
    wrapper = OnsetAndRest(make_pipeline(CPP(), make_table_regressor("ridge")))
    model = vp.train(wrapper, cohort[:24], target="true_hnr")
    vp.save_model(model, tmp_path / "model.skops")
    table = vp.load_model(tmp_path / "model.skops", trusted=[OnsetAndRest]).predict_table(cohort[24:])
    pd.testing.assert_frame_equal(table, model.predict_table(cohort[24:]))
    assert np.corrcoef(table["predicted"], cohort["true_hnr"][24:])[0, 1] > 0.5


class Median(Wrapper):
    """The median of three models, each of a random half of the speakers."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit_parts(self, training):
        halves = np.random.default_rng(0).random((3, len(training.y))) < 0.5
        self.fitted_ = [training.take(np.flatnonzero(half)).fit(self.estimator) for half in halves]

    def parts(self):
        return getattr(self, "fitted_", [self.estimator])

    def combine(self, X, routes, outputs):
        return np.median(outputs, axis=0)


def test_probabilities_that_do_not_sum_to_1_are_refused():
    class Highest(Median):
        def combine(self, X, routes, outputs):
            return np.max(outputs, axis=0)

    X = np.random.default_rng(0).normal(size=(40, 2))
    model = Highest(make_classifier("logistic")).fit(X, X[:, 0] > 0)
    with pytest.raises(ValueError, match="probabilities of Highest do not sum to 1"):
        model.predict_proba(X)


def test_attributions_pass_through_a_combination_that_is_not_linear():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=["up", "noise", "more_noise"])
    data = pd.DataFrame({"speaker": range(120), "rating": X["up"] + 0.1 * X["noise"].to_numpy()[::-1]})
    result = vp.evaluate(clone(Median(make_table_regressor("ridge"))), data, X=X, target="rating", cv=2, repeats=1)
    found = result.attributions()
    np.testing.assert_allclose(found.baseline + found.sum(axis=1), result.predictions["predicted"])
    assert found["up"].abs().mean() > 10 * found["noise"].abs().mean()


def test_a_problem_in_joined_speech_is_reported_on_each_of_its_rows(cohort, whisper):
    model = vp.train(vp.make_model(features=["cpp"], join=True, decline=False), cohort[:8].assign(task="sentences"))
    spans = pd.DataFrame({"path": [whisper.span(0, 0.5), whisper.span(0.5)], "speaker": "new", "task": "sentences"})
    assert model.predict_table(spans)["problem"].str.contains("no pitch found").tolist() == [True, True]
