from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit

import voicepath as vp
from benchmarks.comparisons import cross_validated, scorers
from voicepath.evaluation.metrics.differences import corrected_for_choice, paired_difference
from voicepath.stats.univariate import holm
from voicepath.targets.classes import Classes
from voicepath.targets.ratings import Ratings, as_outputs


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


@pytest.mark.parametrize("n_speakers", [4, 12, 40])
@pytest.mark.parametrize("metric", ["auc", "uar", "rmse", "pearson"])
def test_an_interval_leaves_out_zero_exactly_when_p_is_under_five_percent(metric, n_speakers):
    random, y = np.random.default_rng(0), np.arange(n_speakers) % 2
    target = Classes.of(y).with_positive(1) if metric in Classes.compared else Ratings.of(y)

    def outcomes(noise):
        scores = expit(2 * y - 1 + random.normal(0, noise, n_speakers))
        outputs = np.c_[1 - scores, scores] if metric in Classes.compared else as_outputs(scores)
        return target.outcomes(outputs[None], scores[None] > 0.5, names, 0)

    names, tests = np.arange(n_speakers), []
    for noise in np.linspace(1, 8, 15):
        tests += [paired_difference(outcomes(0.5), outcomes(noise), metric, refitted=True)]
    assert [p < 0.05 for _, p in tests] == [low > 0 or high < 0 for (_, low, high), _ in tests]
    assert any(p < 0.05 for _, p in tests) or n_speakers < 40


def test_a_comparison_prints_one_p_and_holds_the_others(cohort):
    model, tables = vp.models.make_classifier("nb"), {name: cohort[[name]] for name in ("true_hnr", "true_f0")}
    data = cohort.drop(columns="path")
    table = vp.compare({name: vp.evaluate(model, data, X=X, cv=2, repeats=1) for name, X in tables.items()})
    assert [word for word in str(table).split() if word.startswith("p_")] == ["p_auc"]
    assert {"p_delong", "p_uar", "p_auc_holm"} < set(table)
