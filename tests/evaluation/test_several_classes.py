"""Metrics and importance for each of several classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import voicepath as vp

CLASSES = ["healthy", "low", "polyp"]  # "low" must not be taken for the end of an interval


@pytest.fixture(scope="module")
def study():
    labels = np.repeat(CLASSES, [50, 40, 30])
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=["first_a", "second_a", "noise_a"])
    X[["first_a", "second_a"]] += 2 * (labels[:, None] == CLASSES[1:])
    data = pd.DataFrame({"speaker": range(120), "label": labels})
    return vp.evaluate(vp.models.make_classifier("logistic"), data, X=X, cv=3, repeats=1)


def test_each_class_has_scikit_learns_recall_precision_and_auc(study):
    summary, held = study.summary(), study.predictions
    found = metrics.classification_report(held["label"], held["predicted"], output_dict=True)
    expected = {"macro_f1": found["macro avg"]["f1-score"]}
    for name in CLASSES:
        expected |= {f"{metric}_of_{name}": found[name][metric] for metric in ("recall", "precision")}
        expected[f"auc_of_{name}"] = metrics.roc_auc_score(held["label"] == name, held[f"p_{name}"])
    rows = summary.loc[list(expected)]
    assert rows["estimate"].to_dict() == pytest.approx(expected)
    assert (rows["ci_low"] < rows["estimate"]).all()
    by_chance = summary.loc[["recall_of_polyp", "precision_of_polyp", "auc_of_polyp"], "chance"]
    assert by_chance.tolist() == pytest.approx([1 / 3, 0.25, 0.5])


def test_the_report_and_a_reopened_study_label_them(study, tmp_path):
    page = study.save(tmp_path).read_text(encoding="utf-8")
    for text in (page, str(study), str(vp.load_result(tmp_path))):
        assert all(label in text for label in ("Macro F1", "Recall, polyp", "F1 of positive against negative"))


def test_importance_for_one_class_finds_the_feature_that_marks_it(study):
    for name, family in (("low", "first"), ("polyp", "second")):
        assert study.importance(positive=name).index[0] == f"{family}_a"
        losses = study.importance("family", positive=name)["auc_drop"]
        assert losses[family] > 0.2 > losses.drop(family).max()
