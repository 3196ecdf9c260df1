import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics

from tests.references import proc
from voicepath.evaluation import cohort_table, delong
from voicepath.evaluation.metrics.matched import matched_auc
from voicepath.evaluation.permutation import permute_labels
from voicepath.stats.univariate import effects, holm
from voicepath.targets.calibration import calibration
from voicepath.targets.class_metrics import ClassOutcomes


def outcomes(truth, scores, speakers=None):
    probabilities = np.c_[1 - scores, scores][None]
    speakers = np.arange(len(truth)) if speakers is None else speakers
    return ClassOutcomes(
        truth.astype(int), probabilities, probabilities.argmax(axis=2), speakers, np.array([False, True])
    )


def test_metrics_are_scikit_learns():
    truth, scores, _ = proc.synthetic_scores(3)
    decided, found = scores > 0, outcomes(truth, expit(scores)).point()
    false, true, _ = metrics.roc_curve(truth, scores)
    assert found == pytest.approx(
        {
            "uar": metrics.balanced_accuracy_score(truth, decided),
            "accuracy": metrics.accuracy_score(truth, decided),
            "sensitivity": metrics.recall_score(truth, decided),
            "specificity": metrics.recall_score(~truth, ~decided),
            "ppv": metrics.precision_score(truth, decided),
            "npv": metrics.precision_score(~truth, ~decided),
            "f1": metrics.f1_score(truth, decided),
            "youden_j": metrics.balanced_accuracy_score(truth, decided, adjusted=True),
            "auc": metrics.roc_auc_score(truth, scores),
            "eer": np.interp(0, false + true - 1, false),
        }
    )


def test_metrics_of_three_classes_are_means_over_the_classes():
    random = np.random.default_rng(0)
    truth, probabilities = random.integers(3, size=90), random.dirichlet([1, 1, 1], 90)
    found = ClassOutcomes(
        truth, probabilities[None], probabilities.argmax(1)[None], np.arange(90), np.zeros(3, bool)
    ).point()
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, probabilities, multi_class="ovr"))
    assert found["f1"] == pytest.approx(metrics.f1_score(truth, probabilities.argmax(1), average="macro"))


def test_copying_recordings_makes_no_interval_narrower_and_no_test_surer():
    truth, first, second = proc.synthetic_scores(2)
    copies = np.repeat(np.arange(len(truth)), 4)
    assert outcomes(truth[copies], expit(first[copies]), copies).estimate("auc") == pytest.approx(
        outcomes(truth, expit(first)).estimate("auc")
    )
    assert delong(truth[copies], first[copies], second[copies], copies) == pytest.approx(delong(truth, first, second))


@pytest.mark.parametrize(("seed", "answer"), list(enumerate(json.loads(proc.ANSWERS.read_text()))))
def test_delong_is_procs(seed, answer):
    difference, error, p = delong(*proc.synthetic_scores(seed))
    assert (difference, difference / error, p) == pytest.approx(
        (answer["first"] - answer["second"], answer["z"], answer["p"]), rel=1e-9
    )


def test_matched_auc_follows_its_definition():
    people = [  # patient, score, age, sex
        (1, 0.6, 40, "f"),  # beats one match and ties the other
        (1, 0.1, 60, "m"),  # loses to its match, exactly 5 years away
        (1, 0.9, 80, "f"),  # has no match
        (0, 0.5, 43, "f"),
        (0, 0.6, 36, "f"),
        (0, 0.0, 40, "m"),
        (0, 0.2, 65, "m"),
    ]
    truth, scores, age, sex = map(np.array, zip(*people, strict=True))
    estimate, n_matched = matched_auc(outcomes(truth, scores), age, sex)
    assert (estimate.value, n_matched) == (pytest.approx((0.75 + 0) / 2), 2)


@pytest.mark.parametrize("seed", range(5))
def test_matched_auc_equals_a_count_of_every_pair_in_each_draw(seed):
    random = np.random.default_rng(seed)
    truth, scores, sex = random.integers(2, size=80), random.integers(9, size=80) / 8, random.choice(["f", "m"], 80)
    age = np.where(random.random(80) < 0.1, np.nan, random.integers(20, 70, 80))
    found, draws = outcomes(truth, scores), []
    for weights in found.weights():
        rivals = np.outer(truth, weights * (1 - truth)) * (np.abs(age[:, None] - age) <= 5) * (sex[:, None] == sex)
        wins, matched = (np.sign(scores[:, None] - scores) + 1) / 2, rivals.any(axis=1)
        shares = (rivals * wins).sum(axis=1)[matched] / rivals.sum(axis=1)[matched]
        draws.append(np.average(shares, weights=weights[matched]))
    assert matched_auc(found, age, sex)[0] == pytest.approx(found.interval(np.array(draws)))


@pytest.mark.parametrize("boldness", [1, 2])
def test_calibration_weighs_the_classes_equally(boldness):
    truth = np.arange(20000) % 5 == 0
    log_odds = np.random.default_rng(0).normal(np.where(truth, 0.5, -0.5), 1)  # true log odds for equal classes
    found = calibration(outcomes(truth, expit(boldness * log_odds)))
    assert found["slope"] == pytest.approx(1 / boldness, abs=0.05)
    assert found["brier"] == pytest.approx(
        metrics.brier_score_loss(truth, expit(boldness * log_odds), sample_weight=1 + 3 * truth)
    )


def test_holm_steps_down():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])).tolist() == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_effects_count_a_person_once_and_control_false_discoveries():
    random = np.random.default_rng(0)
    patient, copies = np.arange(80) % 2 == 1, np.repeat(np.arange(80), 3)
    table = pd.DataFrame(random.standard_normal((80, 300))).assign(planted=random.standard_normal(80) - 1.5 * patient)
    found = effects(table.iloc[copies], patient[copies], copies)
    assert found.index[found["q"] < 0.01].tolist() == ["planted"]
    assert found.loc["planted", ["effect_size", "direction"]].tolist() == [pytest.approx(-1.5, abs=0.4), "lower"]
    assert found.loc[0, "p"] == pytest.approx(stats.mannwhitneyu(table[0][patient], table[0][~patient]).pvalue)


def test_labels_are_permuted_by_speaker_or_within_a_person():
    random, speakers, rows = np.random.default_rng(0), np.repeat(np.arange(20), 2), np.arange(40)
    between, within = (
        permute_labels(speakers % 2, speakers, random, rows),
        permute_labels(rows % 2, speakers, random, rows),
    )
    assert (between[::2] == between[1::2]).all()
    assert (within[::2] != within[1::2]).all()
    assert between.sum() == 20
    assert (between != speakers % 2).any()
    assert (within != rows % 2).any()


def test_the_cohort_table_tests_speakers_not_recordings():
    people = pd.DataFrame(
        {
            "speaker": range(20),
            "label": ["healthy", "ill"] * 10,
            "age": np.arange(20) + np.tile([0, 5.5], 10),
            "sex": "male",
        }
    )
    row = cohort_table(pd.concat([people] * 3)).loc["age, median (quartiles)"]
    assert row["p_mann_whitney"] == pytest.approx(stats.mannwhitneyu(people["age"][::2], people["age"][1::2]).pvalue)
    assert row["p_kolmogorov_smirnov"] == pytest.approx(stats.ks_2samp(people["age"][::2], people["age"][1::2]).pvalue)
    assert row["healthy"] == "9 (4.5 to 13.5)"
