import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from voicepath.datasets.labels import positive_classes
from voicepath.errors import ManifestError

CONTROLS = ["HC", "H.C.", "Healthy control", "healthy_controls", "Normophonic", "CTRL", "control group", "normal voice"]
CONTROLS += ["non-dysphonic", "Nonpathological", "vocally healthy", "euphonic", "gesund", "negative", 0, False]


@pytest.mark.parametrize("controls", CONTROLS)
def test_the_usual_names_for_controls_are_negative(controls):
    assert positive_classes(["a polyp", controls]) == ["a polyp"]
    assert positive_classes(["benign", controls, "malignant"]) == ["benign", "malignant"]


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        (["Benign", "Malignant"], ["Malignant"]),
        (["+", "-"], ["+"]),
        (["healthy", "not healthy"], ["not healthy"]),
        (["abnormal", "normal"], ["abnormal"]),
        (["benign", "malignant", "premalignant"], []),
    ],
)
def test_other_pairs_and_sets_of_disorders(classes, positive):
    assert positive_classes(classes) == positive


@pytest.mark.parametrize(
    ("classes", "column"),
    [
        (["benign", "polyp"], "label"),
        (["benign", "well"], "label"),
        (["control", "healthy", "polyp"], "label"),
        (["healthy", "healthy smokers", "polyp"], "label"),
        (["N", "polyp", "paresis"], "label"),
        ([0, 1], "is_healthy"),
    ],
)
def test_where_the_controls_are_in_doubt_it_asks_and_takes_the_answer(classes, column):
    with pytest.raises(ValueError, match="Say which"):
        positive_classes(classes, column=column)
    assert positive_classes(classes, negative=classes[:-1], column=column) == classes[-1:]


@pytest.fixture(scope="module")
def before_and_after(cohort):
    """Ten people, each with two tasks while ill and two when healthy."""
    return cohort.assign(speaker=np.arange(40) // 4, task=["a", "a", "i", "i"] * 10)


def test_one_persons_rows_with_different_labels_are_different_decisions(before_and_after):
    result = vp.evaluate(vp.make_model(features=["cpp"]), before_and_after, repeats=1, paired=True)
    assert result.confusion().sum(axis=1).tolist() == [10, 10]
    assert result.summary().loc["auc", "estimate"] > 0.9
    with pytest.raises(ManifestError, match="two labels in one visit"):
        vp.evaluate(vp.make_model(features=["cpp"]), before_and_after.assign(visit="1"))


@pytest.mark.parametrize(
    "dates",
    [
        {"Recording date": ["2026-03-01 09:15", "2026-09-01 10:00", "2026-03-01 09:17", "2026-09-01 10:02"]},
        {"Aufnahmedatum": ["1.3.2026", "1.9.2026"] * 2, "visit": None},
        {"seen": pd.to_datetime(["2026-03-01", "2026-09-01"] * 2)},
    ],
)
def test_one_persons_rows_from_different_days_are_different_decisions(before_and_after, dates):
    model = vp.train(vp.make_model(features=["cpp"]), before_and_after[4:])
    one_person = before_and_after[:4].drop(columns="label")
    assert model.predict_table(one_person.assign(date_of_birth="1970-01-01"))["p_healthy"].nunique() == 1
    assert model.predict(one_person.assign(**dates)).tolist() == ["healthy", "pathological"] * 2
