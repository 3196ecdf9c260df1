import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_validate

import voicepath as vp
from voicepath.datasets import make_cohort, match_cohort
from voicepath.datasets.labels import positive_classes
from voicepath.errors import ManifestError

studies = st.lists(st.tuples(st.integers(0, 25), st.sampled_from("abc")), min_size=30, max_size=120).map(
    lambda rows: pd.DataFrame([*rows, *((k, "a") for k in range(6))], columns=["speaker", "label"])
)


@given(studies, st.integers(2, 6), st.integers(0, 99))
def test_no_speaker_crosses_a_fold_and_each_row_is_tested_once_a_repeat(data, n_splits, seed):
    splits = list(vp.SpeakerKFold(n_splits, n_repeats=2, random_state=seed).split(data, data["label"]))
    for train, test in splits:
        assert len(test) > 0
        assert len(train) + len(test) == len(data)
        assert set(data["speaker"][train]).isdisjoint(data["speaker"][test])
    assert (np.bincount(np.concatenate([test for _, test in splits])) == 2).all()


@given(studies)
def test_folds_do_not_depend_on_row_order(data):
    def folds(rows):
        return [set(rows["speaker"].iloc[test]) for _, test in vp.SpeakerKFold(3).split(rows, rows["label"])]

    assert folds(data) == folds(data[::-1])


def test_a_rare_class_is_spread_over_the_folds():
    data = pd.DataFrame({"speaker": range(100), "label": ["rare"] * 10 + ["common"] * 90})
    for _, test in vp.SpeakerKFold(5).split(data, data["label"]):
        assert data["label"][test].value_counts().to_dict() == {"common": 18, "rare": 2}


def test_without_speakers_the_error_says_what_to_do():
    with pytest.raises(ManifestError, match=r"data\['speaker'\] = data\['path'\]"):
        next(vp.SpeakerKFold().split(pd.DataFrame({"path": list("abcdef")})))


def test_scikit_learn_reads_speakers_from_the_manifest(cohort):
    scores = cross_validate(
        vp.make_model(features=["cpp"]), cohort, cohort["label"], cv=vp.SpeakerKFold(4), scoring="roc_auc"
    )
    assert scores["test_score"].mean() > 0.8


def test_the_positive_class_is_never_taken_from_the_alphabet():
    assert positive_classes(["Control", "ALS"]) == ["ALS"]
    assert positive_classes([0, 1]) == [1]
    assert positive_classes(["benign", "healthy", "malignant"]) == ["benign", "malignant"]
    assert positive_classes(["after", "before"], "before") == ["before"]
    with pytest.raises(ValueError, match="positive"):
        positive_classes(["after", "before"])


def test_a_matched_cohort_has_no_age_gap():
    matched = match_cohort(make_cohort(120, age_gap=15, duration=0.1), years=2)
    assert abs(matched.groupby("label")["age"].mean().diff().iloc[1]) <= 2
    assert (pd.crosstab(matched["sex"], matched["label"]).nunique(axis=1) == 1).all()
    assert len(matched) > 40
