import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import voicepath as vp
from voicepath.models import KernelMean, Supervector, Voting, make_classifier
from voicepath.models.estimators.catalog import CLASSIFIERS
from voicepath.models.estimators.kernel_ridge import exact_ridge
from voicepath.models.estimators.svm import KernelSVM
from voicepath.selection import CFS, InformationGain

NAMES = [*CLASSIFIERS, "kernel_mean"]


def problem(n, shares=(0.3, 0.7), gap=1.5, seed=0):
    """A table with four useful columns of eight, some NaN, an empty column, and uneven text labels."""
    random = np.random.default_rng(seed)
    codes = np.searchsorted(np.cumsum(shares), (np.arange(n) + 0.5) / n)
    X = random.standard_normal((n, 8)) + gap * np.outer(codes, [1, -1, 1, -1, 0, 0, 0, 0])
    X[random.random(X.shape) < 0.05] = np.nan
    X[:, -1] = np.nan
    return pd.DataFrame(X * 10.0 ** np.arange(8)).add_prefix("x_[a]"), np.array(["healthy", "ill", "other"])[codes]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("n", "shares", "least"), [(40, (0.3, 0.7), 0.75), (2000, (0.1, 0.7, 0.2), 0.75)])
def test_each_classifier_learns_from_few_rows_and_from_many(name, n, shares, least):
    model = make_classifier(name).fit(*problem(n, shares))
    X, y = problem(600, shares, seed=1)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert balanced_accuracy_score(y, model.predict(X)) > least


@pytest.mark.parametrize("name", NAMES)
def test_each_classifier_repeats_itself_and_refuses_an_empty_row(name):
    X, y = problem(60)
    X.iloc[0] = np.nan
    first, second = (make_classifier(name, random_state=3).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert np.isnan(first.predict_proba(X)).any(axis=1).tolist() == [True] + [False] * 59
    assert first.predict(X)[0] == ""


@pytest.mark.parametrize("name", ["logistic", "svm", "nb", "rf", "knn", "xgboost", "kernel_mean"])
def test_a_rare_class_is_not_drowned(name):
    X, y = problem(1500, (0.1, 0.9), gap=0.8, seed=1)
    decisions = make_classifier(name).fit(*problem(600, (0.1, 0.9), gap=0.8)).predict(X)
    assert np.mean(decisions[y == "healthy"] == "healthy") > 0.55


@pytest.mark.parametrize("shares", [(0.4, 0.6), (0.3, 0.3, 0.4)])
def test_the_svm_is_libsvms(shares):
    table, y = problem(150, shares, gap=1)
    X = np.nan_to_num((table / table.std()).to_numpy())
    assert np.mean(KernelSVM().fit(X, y).predict(X) == SVC(gamma=1 / 8).fit(X, y).predict(X)) >= (
        1 if len(shares) == 2 else 0.98
    )


def test_leaving_a_speaker_out_in_closed_form_equals_refitting():
    random = np.random.default_rng(0)
    points, targets, weights, people = (
        random.random((12, 3)),
        random.random((12, 2)),
        random.uniform(0.5, 2, 12),
        np.arange(12) // 3,
    )
    kernel = np.exp(points @ points.T)
    left_out = exact_ridge(kernel.copy(), targets, weights, 0.3, people)[2]
    dual, offset, _ = exact_ridge(kernel[3:, 3:].copy(), targets[3:], weights[3:], 0.3, people[3:])
    np.testing.assert_allclose(left_out[:3], kernel[:3, 3:] @ dual + offset, atol=1e-8)


def test_the_expert_that_only_recognises_speakers_gets_no_weight():
    random = np.random.default_rng(0)
    y, speaker = np.repeat(np.arange(60) % 2, 3), np.repeat(np.arange(60), 3)
    identity = pd.DataFrame(random.standard_normal((60, 30))[speaker]).add_prefix("identity_")
    table = identity.assign(voice_x=y + random.normal(0, 0.6, 180)).set_axis(pd.Index(speaker, name="speaker"))
    model = KernelMean({name: {"kernels": [name]} for name in ("identity", "voice")}).fit(table, y)
    assert model.expert_weights_["voice"] > 0.99


def test_a_vote_is_the_weighted_mean_and_takes_any_classifier():
    X, y = problem(80)
    members = [make_classifier(name).fit(X, y).predict_proba(X) for name in ("nb", "svm")]
    np.testing.assert_allclose(
        Voting(["nb", "svm"], weights=[3, 1]).fit(X, y).predict_proba(X), np.average(members, 0, [3, 1])
    )
    assert np.mean(Voting([RidgeClassifier(), SVC()]).fit(X, y).predict(X) == y) > 0.85
    with pytest.raises(ValueError, match="2 numbers"):
        Voting(["nb", "svm"], weights=[1]).fit(X, y)


def test_a_supervector_sees_a_change_in_one_sound_that_the_mean_hides():
    random = np.random.default_rng(0)
    y = np.arange(60) % 2
    sounds = np.repeat([[-6, 0.5], [6, -0.5]], 40, axis=0)
    frames = [(sounds * [1, label] + random.standard_normal((80, 2))).astype(np.float32) for label in y]
    table = pd.DataFrame({"frames_mfcc": [*frames, np.nan]})
    pooled = Supervector(4).fit(table[:40]).transform(table)
    assert np.mean(make_classifier("svm").fit(pooled[:40], y[:40]).predict(pooled[40:60]) == y[40:]) >= 0.9
    assert pooled.iloc[-1].isna().all()


ESTIMATORS = [
    *(make_classifier(name, **({"n_estimators": 20} if name in ("rf", "extra_trees") else {})) for name in NAMES),
    Voting(["nb", "svm"]),
    CFS(),
    InformationGain(),
]


@parametrize_with_checks(ESTIMATORS)
@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
@pytest.mark.slow
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("gamma", [0.01, 0.5, "scale", "auto"])
def test_gamma_is_scikit_learns(gamma):
    table, y = problem(150, gap=0.7)
    X = 2 * np.nan_to_num((table / table.std()).to_numpy())
    margins = logit(KernelSVM(gamma=gamma).fit(X, y).predict_proba(X)[:, 1]) / 2
    np.testing.assert_allclose(margins, SVC(gamma=gamma).fit(X, y).decision_function(X), atol=1e-6)


@pytest.mark.parametrize("pattern", ["acustic", "cpp|acustic", "acoustic_jiter"])
def test_a_misspelt_kernel_pattern_is_refused(pattern):
    experts = {"all": {"kernels": ["cpp", pattern]}}
    table = pd.DataFrame(np.eye(6)[:, :2], columns=["cpp_cpps_db", "acoustic_jitter_local_pct"])
    with pytest.raises(ValueError, match="Did you mean 'acoustic'"):
        KernelMean(experts).fit(table, [0, 1] * 3)
    with pytest.raises(ValueError, match="Did you mean 'acoustic'"):
        vp.make_model(features=["acoustic", "cpp"], selector="cfs", classifier={"kernel_mean": {"experts": experts}})


@pytest.mark.parametrize("name", ["svm", "xgboost", "lightgbm", "kernel_mean"])
def test_an_unknown_keyword_is_refused(name):
    with pytest.raises(ValueError, match="depht"):
        make_classifier(name, depht=3)
    with pytest.raises(ValueError, match="depht"):
        make_classifier(name).set_params(**{"depht" if name == "kernel_mean" else "estimator__depht": 3})


def test_a_track_that_never_varies_pools_to_zero_and_not_to_its_rounding():
    random = np.random.default_rng(0)
    frames = [np.column_stack([random.normal(size=(80, 2)), np.full(80, 7.3)]).astype(np.float32) for _ in range(6)]
    pooled = Supervector(n_components=2).fit_transform(pd.DataFrame({"frames_a": frames, "frames_b": frames}))
    varies = pooled.filter(like="_b_").any().to_numpy().reshape(-1, 3)
    assert (varies == [True, True, False]).all()
