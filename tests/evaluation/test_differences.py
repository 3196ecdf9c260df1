from itertools import combinations

import numpy as np
import pytest

import voicepath as vp
from benchmarks.comparisons import cross_validated, scorers
from voicepath.evaluation.metrics.differences import corrected_for_choice, paired_difference
from voicepath.stats.univariate import holm


def test_a_better_model_is_found_among_twelve():
    random = np.random.default_rng(0)
    models = [*scorers(random, 60, 60, 1, 3, count=1), *scorers(random, 60, 60, 1, 0, count=11)]
    p = holm(np.array([paired_difference(*pair, "auc", refitted=True)[1] for pair in combinations(models, 2)]))
    assert p[:11].max() < 0.01
    assert p[11:].min() > 0.05


def test_useless_models_seldom_differ_after_cross_validation():
    models = list(cross_validated(np.random.default_rng(0), 0, repeats=1, count=40))
    p = np.array([paired_difference(*pair, "auc", refitted=True)[1] for pair in combinations(models, 2)])
    assert 0.01 < np.mean(p < 0.05) < 0.09


def test_the_p_of_two_aucs_is_near_delongs():
    first, second = scorers(np.random.default_rng(1), 60, 60, 1, 1, count=2)
    expected = vp.evaluation.delong(first.is_patient, first.scores, second.scores).p
    assert paired_difference(first, second, "auc", refitted=False)[1] == pytest.approx(expected, abs=0.03)


def test_the_best_of_many_useless_models_is_at_chance_once_corrected():
    random, picked, corrected = np.random.default_rng(0), [], []
    for _ in range(20):
        useless = list(scorers(random, 20, 20, 1, 0, count=6))
        picked.append(max(each.draws["auc"][0] for each in useless))
        corrected.append(corrected_for_choice(useless, "auc", lowest_wins=False).value)
    assert np.mean(picked) > 0.6
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.05)


def test_a_clear_winner_keeps_its_error():
    random = np.random.default_rng(0)
    good = next(scorers(random, 50, 50, 1, 1, ratings=True))
    poor = good.with_outputs(good.outputs + 3)
    corrected = corrected_for_choice([poor, good], "rmse", lowest_wins=True)
    assert corrected.value == pytest.approx(good.point()["rmse"], rel=0.02)
