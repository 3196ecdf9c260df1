"""Above a few thousand rows, the kernels have a low rank."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from voicepath.models import KernelMean, KernelMeanRegressor
from voicepath.models.estimators import kernel_mean
from voicepath.models.estimators.kernel_ridge import exact_ridge, low_rank_ridge


def people(n_rows, seed, width=30):
    """Two rows for each speaker, a family that tells the class along a curve, and a wide one that tells nothing."""
    random = np.random.default_rng(seed)
    voice, speaker = random.standard_normal((n_rows, width)), np.arange(n_rows) // 2
    severity = voice[:, 0] + voice[:, 1] ** 2 / 2 + random.standard_normal(n_rows)
    noise = pd.DataFrame(random.standard_normal((n_rows, 900))).add_prefix("noise_")
    return pd.DataFrame(voice).add_prefix("voice_").join(noise), severity, speaker


@pytest.fixture
def few_centres(monkeypatch):
    def lower():
        for name, value in {"MOST_EXACT_ROWS": 400, "_N_ROWS_AS_CENTRES": 300, "_N_MEANS_AS_CENTRES": 100}.items():
            monkeypatch.setattr(kernel_mean, name, value)

    return lower


def test_with_every_row_as_a_centre_the_low_rank_fit_is_the_exact_one():
    random = np.random.default_rng(0)
    kernel, targets, weights = rbf_kernel(random.random((40, 8))), random.random((40, 2)), random.uniform(0.5, 2, 40)
    speakers = random.integers(15, size=40)
    tested = np.flatnonzero(speakers < 5)
    exact = exact_ridge(kernel.copy(), targets, weights, 0.3, speakers)
    low = low_rank_ridge(kernel, kernel, targets, weights, 0.3, speakers, tested)
    np.testing.assert_allclose(kernel @ low.dual + low.offset, kernel @ exact.dual + exact.offset, atol=1e-3)
    np.testing.assert_allclose(low.left_out, exact.left_out[tested], atol=1e-3)


def test_a_low_rank_classifier_keeps_the_auc_and_gives_noise_no_say(few_centres):
    (X, severity, speaker), (new, truth, _) = people(1200, 0), people(2000, 1)
    model = KernelMean({name: {"kernels": [name]} for name in ("voice", "noise")})
    exact = roc_auc_score(truth > 0.5, model.fit(X, severity > 0.5, speaker).predict_proba(new)[:, 1])
    few_centres()
    low = roc_auc_score(truth > 0.5, model.fit(X, severity > 0.5, speaker).predict_proba(new)[:, 1])
    assert len(model.training_rows_["voice"]) == 400
    assert low > exact - 0.005
    assert model.expert_weights_["noise"] < 0.01


@pytest.mark.parametrize("n_speakers", [None, 1, 3, 600])
def test_a_low_rank_regressor_follows_the_exact_one(few_centres, n_speakers):
    X, severity, speaker = people(1200, 0)
    X, groups = X.filter(like="voice"), n_speakers and speaker % n_speakers
    exact = KernelMeanRegressor().fit(X, severity, groups).predict(X[:200])
    few_centres()
    assert np.corrcoef(KernelMeanRegressor().fit(X, severity, groups).predict(X[:200]), exact)[0, 1] > 0.97
