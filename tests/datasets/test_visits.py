"""Which rows make a visit, and which visit came first."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import voicepath as vp
from voicepath.datasets.order import visit_ranks
from voicepath.datasets.visits import (
    count,
    visit_numbers,
    warn_of_merged_visits,
    with_a_visit_for_each_file,
    with_visits,
)
from voicepath.errors import VoicepathWarning


def ranks_of(visits=None, **columns):
    """The rank of each row, where one speaker recorded an /a/ in each."""
    rows = pd.DataFrame(columns).assign(speaker="A", task="a")
    return visit_ranks(with_visits(rows.assign(path=[f"{row}.wav" for row in rows.index])), visits).tolist()


IN_ORDER = [
    {"visit": ["pre-op", "post-op"]},
    {"visit": ["Baseline", "6 weeks", "3 months", "1 year"]},
    {"visit": ["day -7", "day -1", "day 2"]},
    {"visit": ["T2", "T10"]},
    {"visit": ["baseline_arm_1", "month_3_arm_1"]},
    {"visit": ["12.2024", "01.2025"]},
    {"date": ["15.12.2024", "04.01.2025"]},
    {"Visit date": ["12/15/2024", "1/4/2025"]},
    {"date": ["2024-12-15", "2025-01-04"], "label": [1, 0]},
    {"visit": ["pre", "post"], "label": [1, 0]},
    {"phase": ["before", "after"]},
    {"any header": ["pre", "post"]},
    {"label": ["before", "after"]},
]


@pytest.mark.parametrize("columns", IN_ORDER, ids=str)
def test_dates_and_time_points_are_ordered_whatever_the_order_of_the_rows(columns):
    ranks = list(range(len(next(iter(columns.values())))))
    assert ranks_of(**columns) == ranks
    assert ranks_of(**{name: cells[::-1] for name, cells in columns.items()}) == ranks[::-1]


@pytest.mark.parametrize(
    "columns",
    [
        {"label": [1, 0]},
        {"label": ["nodules", "healthy"]},
        {"visit": ["winter", "autumn"]},
        {"date": ["03/04/2025", "04/03/2025"]},
        {"visit": ["pre", "post"], "date": ["2025-02-01", "2025-01-01"]},
    ],
    ids=str,
)
def test_what_is_no_time_or_is_ambiguous_orders_nothing(columns):
    assert np.isnan(ranks_of(**columns)).all()


def test_an_order_that_is_given_is_taken():
    assert ranks_of(["autumn", "winter"], visit=["winter", "autumn"]) == [1, 0]


@given(st.permutations(["pre-op", "1 week", "6 weeks", "3 months", "1 year"]))
def test_the_order_of_the_rows_is_no_evidence(names):
    assert [name for _, name in sorted(zip(ranks_of(visit=names), names, strict=True))][1::2] == ["1 week", "3 months"]


def test_rows_make_visits_by_speaker_and_time_or_else_by_file():
    def visits(**columns):
        return visit_numbers(with_a_visit_for_each_file(with_visits(pd.DataFrame(columns)))).tolist()

    files, tasks = list("wxyz"), ["a", "speech"] * 2
    assert visits(path=files, task=tasks, speaker="A", visit=[1, 1, 2, 2]) == [0, 0, 1, 1]
    assert visits(path=files, task=tasks, speaker="A", date=["1 May"] * 2 + ["9 May"] * 2) == [0, 0, 1, 1]
    assert visits(path=files, task=tasks, speaker="A", age=[50, 50, 52, 52]) == [0, 0, 1, 1]
    assert visits(path=files, task=tasks) == [0, 1, 2, 3]
    assert visits(path=files[:2], task=tasks[:2]) == [0, 0]
    assert visits(path=list("zzww"), item=["a", "blue"] * 2) == [0, 0, 1, 1]
    assert visits(path=files[:2], speaker="A") == [0, 1]
    assert visits(path=files[:2], speaker="A", visit=1) == [0, 0]
    assert visits(path=["ann_sv.wav", "bo_sv.wav", "ann_cs.wav", "bo_cs.wav"]) == [0, 1, 0, 1]


def test_files_that_are_taken_for_repeats_are_named_with_what_sets_them_apart():
    rows = pd.DataFrame({"path": ["x.wav", "y.wav"], "speaker": "A", "task": "a", "block": ["red", "blue"]})
    with pytest.warns(VoicepathWarning, match="taken for repeats within one visit, although they differ in 'block'"):
        warn_of_merged_visits(with_visits(rows))


def test_reading_a_manifest_writes_its_visits(tmp_path):
    (tmp_path / "list.csv").write_text("path,speaker,task,label\nw.wav,A,a,ill\nx.wav,A,i,ill\ny.wav,A,a,healthy\n")
    assert pd.factorize(vp.read_manifest(tmp_path / "list.csv")["visit"])[0].tolist() == [0, 0, 1]


def test_the_spans_of_a_file_are_one_recording():
    rows = pd.DataFrame({"path": list("xxxyz"), "start": range(5), "speaker": list("AAAAB"), "visit": [1, 1, 1, 2, 1]})
    assert count(rows.assign(task="a")) == (2, 3, 3)


def test_a_redcap_export_gives_each_recording_the_facts_of_its_record(tmp_path):
    (tmp_path / "export.csv").write_text(
        "record_id,redcap_event_name,age,sex,vowel_file,speech_file,voice_complete\n"
        "7,enrolment_arm_1,50,male,,,2\n7,month_3_arm_1,,,c.wav,d.wav,2\n7,baseline_arm_1,,,a.wav,b.wav,2\n"
    )
    data = vp.read_manifest(tmp_path / "export.csv")
    assert data[["speaker", "age", "sex"]].drop_duplicates().to_numpy().tolist() == [["7", 50, "male"]]
    assert data["task"].tolist() == ["vowel", "speech"] * 2
    assert visit_ranks(data).tolist() == [1, 1, 0, 0]


def test_a_bids_folder_names_speakers_visits_and_tasks(tmp_path, write, voice):
    for name in ("sub-01/ses-pre/audio/sub-01_ses-pre", "sub-02/ses-post/audio/sub-02_ses-post"):
        write(f"{name}_task-vowel_run-1.wav", voice.samples)
    (tmp_path / "participants.tsv").write_text("participant_id\tage\tsex\nsub-02\t61\tF\nsub-01\tn/a\tM\n")
    data = vp.datasets.load_folder(tmp_path)
    assert "label" not in data
    assert data[["speaker", "visit", "task", "sex"]].to_numpy().tolist() == [
        ["sub-01", "pre", "vowel", "male"],
        ["sub-02", "post", "vowel", "female"],
    ]
    assert data["age"].tolist() == pytest.approx([np.nan, 61], nan_ok=True)


def test_a_redcap_export_whose_columns_were_moved_keeps_its_records(tmp_path):
    (tmp_path / "export.csv").write_text("redcap_event_name,audio,record_id\nbaseline_arm_1,a.wav,7\n")
    assert vp.read_manifest(tmp_path / "export.csv")["speaker"].tolist() == ["7"]


def test_the_padding_of_a_fixed_width_export_makes_no_second_speaker(tmp_path):
    (tmp_path / "list.csv").write_text("path,speaker\na.wav,Ng\0\nb.wav,Ng\n")
    assert vp.read_manifest(tmp_path / "list.csv")["speaker"].tolist() == ["Ng", "Ng"]
