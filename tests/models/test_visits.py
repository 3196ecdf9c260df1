"""Models take their visits and tasks from the same code as the measures do. The voices are synthetic."""

import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from tests.references.clinic import RATE, recorded, speech, vowel, whole_visit
from voicepath.errors import VoicepathWarning
from voicepath.models.wrappers.joining import join_speech

pytestmark = pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
QUICK = {"features": ["cpp"], "classifier": "logistic"}


@pytest.fixture(scope="module")
def visits():
    levels = [8, 22, 10, 24, 11, 26, 9, 23]
    paths = [whole_visit(hnr, 120 + 5 * k, seed=k) for k, hnr in enumerate(levels)]
    return pd.DataFrame({"path": paths, "speaker": range(8), "label": ["pathological", "healthy"] * 4})


@pytest.fixture(scope="module")
def model(visits):
    with pytest.warns(VoicepathWarning, match="segmented automatically"):
        return vp.train(vp.make_model(**QUICK), visits)


def test_training_on_whole_visits_is_training_on_their_spans(visits, model):
    assert model.tasks_ == {"speech": "speech", "vowel /a/": "a"}
    new = [whole_visit(15, seed=20)]
    assert vp.train(vp.make_model(**QUICK), vp.segment(visits)).predict_proba(new) == pytest.approx(
        model.predict_proba(new)
    )


def test_a_visit_file_gets_one_answer_which_is_that_of_its_spans(model, write):
    path = write("visit.wav", whole_visit(15, seed=20).samples, RATE)
    table = model.predict_table([path, "absent.wav"])
    assert table["problem"].tolist() == ["segmented automatically into vowels and speech", "file not found"]
    assert model.predict_table(vp.segment(path))["p_healthy"].tolist() == pytest.approx([table["p_healthy"][0]] * 2)


def test_a_model_of_one_vowel_hears_only_the_patients_vowel_in_a_visit(visits):
    spans = vp.segment(visits).query("task == 'vowel'").drop(columns=["task", "item"])
    model = vp.train(vp.make_model(**QUICK), spans)
    visit = recorded(vowel(30, f0=210), vowel(15), speech(15))
    patients = vp.segment(visit).query("item == 'a'").drop(columns=["task", "item"])
    assert model.predict_proba([visit]) == pytest.approx(model.predict_proba(patients))
    assert "examiner" in model.predict_table(vp.segment(visit))["problem"][0]


def test_a_model_whose_vowels_were_all_a_does_not_take_the_i_of_a_visit(visits):
    model = vp.train(vp.make_model(**QUICK), vp.segment(visits).drop(columns="item"))
    visit = recorded(vowel(15), vowel(30, sound="i"), speech(15))
    without_i = vp.segment(visit).query("item != 'i'").assign(speaker="new")
    assert model.predict_proba([visit])[0] == pytest.approx(model.predict_proba(without_i)[0])


def test_another_name_for_a_task_is_the_same_task(model):
    rows = pd.DataFrame({"path": [vp.Recording(each, RATE) for each in (vowel(15), speech(15))], "speaker": "new"})
    expected = model.predict_proba(rows.assign(task=["vowel", "speech"], item=["a", None]))
    assert model.predict_proba(rows.assign(task=["Sustained A", "Rainbow"])) == pytest.approx(expected)


def test_no_model_reads_the_label(model):
    rows = pd.DataFrame({"path": [vp.Recording(vowel(hnr), RATE) for hnr in (8, 25)], "speaker": "new", "task": "a"})
    with pytest.warns(VoicepathWarning, match="taken for repeats within one visit, although they differ in 'label'"):
        labelled = model.predict_proba(rows.assign(label=["pathological", "healthy"]))
    assert labelled == pytest.approx(model.predict_proba(rows))
    assert model.predict(rows.assign(visit=["pre", "post"])).tolist() == ["pathological", "healthy"]


def test_joined_speech_has_an_overlap_once(write):
    path = write("speech.wav", speech(), RATE)
    rows = pd.DataFrame({"path": path, "start": [0, 1, 1], "end": [1.5, 2, 2], "task": "speech", "speaker": "one"})
    joined = join_speech(rows)[0]["path"][0]
    assert np.array_equal(joined.samples, vp.Recording(path, end=2).samples)


def test_a_study_counts_people_visits_and_recordings_alike(visits):
    takes = pd.concat([visits, visits[:1]], ignore_index=True).assign(visit=[1] * 8 + [2], age=[*range(30, 38), 31])
    takes.loc[8, "path"] = whole_visit(12, seed=30)
    result = vp.evaluate(vp.make_model(**QUICK), vp.segment(takes), cv=2, repeats=1)
    study = result.to_dict()
    assert [study[f"n_{what}"] for what in ("speakers", "visits", "recordings")] == [8, 9, 9]
    assert result.cohort()["pathological"][["recordings", "visits", "speakers"]].tolist() == ["5", "5", "4"]
    assert "9 recordings (4 healthy, 5 pathological) from 9 visits of 8 speakers" in result.to_html()


def test_a_study_of_whole_visits_says_that_they_were_segmented(visits):
    result = vp.evaluate(vp.make_model(**QUICK), visits, cv=2, repeats=1)
    assert len(result.predictions) == len(visits)
    assert [finding.alarm for finding in result.findings if finding.topic == "segmented"] == [False]
    parts = result.attributions()
    assert (parts.baseline + parts.sum(axis=1)).tolist() == pytest.approx(result.predictions["p_pathological"].tolist())
