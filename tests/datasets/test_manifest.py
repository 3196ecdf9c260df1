import csv
import io
import unicodedata

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicepath import read_manifest
from voicepath.datasets import load_folder, tables
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.files import write_table

ROWS = [
    ("sub/Jürgen.wav", "healthy", "007", "45.5", "female", "Ödem"),
    ("sub/b.wav", "healthy", "7", "30", "female", "Müde, heiser"),
    ("c.wav", "pathological", "NA", "", "male", ""),
]
HEADER = ("path", "label", "speaker", "age", "sex", "diagnosis")


def as_text(rows, delimiter=",", ending="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return text.getvalue()


def read(folder, content, name="manifest.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_manifest(folder / name)


def test_a_clean_manifest_has_absolute_paths_text_speakers_and_numeric_ages(tmp_path):
    data = read(tmp_path, as_text([HEADER, *ROWS]))
    assert data["path"][0] == str(tmp_path / "sub" / "Jürgen.wav")
    assert data["speaker"].tolist() == ["007", "7", "NA"]
    assert data["age"].fillna(-1).tolist() == [45.5, 30, -1]


@given(
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    header=st.sampled_from([HEADER, ("File", "Group", "Patient_ID", " AGE ", "Gender", "Diagnosis")]),
    female=st.sampled_from(["F", "w", "Female "]),
    habits=st.sets(st.sampled_from(["title", "empty rows", "backslashes", "decimal comma", "capital"])),
)
def test_a_manifest_as_people_save_it_equals_the_clean_one(
    tmp_path_factory, delimiter, encoding, ending, header, female, habits
):
    rows = [list(row) for row in ROWS]
    rows[0][4] = female
    if "backslashes" in habits:
        rows[0][0] = rows[0][0].replace("/", "\\")
    if "decimal comma" in habits:
        rows[0][3] = "45,5"
    if "capital" in habits:
        rows[0][1] = "Healthy "
    if "empty rows" in habits:
        rows[1:1] = [[], [""] * 6]
    title = [["Voice study; spring, 2026"], []] if "title" in habits else []
    folder = tmp_path_factory.mktemp("manifest")
    saved = read(folder, as_text([*title, header, *rows], delimiter, ending).encode(encoding))
    pd.testing.assert_frame_equal(saved, read(folder, as_text([HEADER, *ROWS])))


def test_a_workbook_equals_the_clean_file(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")
    for row in [
        ["A title"],
        [],
        HEADER,
        (*ROWS[0][:2], 7, 45.5, *ROWS[0][4:]),
        (*ROWS[1][:2], 7, 30, *ROWS[1][4:]),
        ROWS[2],
    ]:
        sheet.append(row)
    sheet["C4"].number_format = "000"
    book.save(tmp_path / "manifest.xlsx")
    pd.testing.assert_frame_equal(read_manifest(tmp_path / "manifest.xlsx"), read(tmp_path, as_text([HEADER, *ROWS])))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,age\na.wav,41\n\nb.wav,forty", "row 4, column 'age': 'forty' is not a number"),
        ("path,age\na.wav,1971", "row 2, column 'age'.*not from 0 to 130"),
        ("path,sex\na.wav,1", "row 2, column 'sex'.*female, male"),
        ('path,start\na.wav,"1,250"', "row 2, column 'start'.*thousands"),
        ("path,age\na.wav,45,5", "row 2: more cells"),
        ("path,label\n,healthy", "row 2, column 'path'.*empty"),
        ("path,Patient,Subject\na.wav,1,2", "'Patient' and 'Subject' could each be 'speaker'"),
        ("name,label\na.wav,healthy", "no header row with a 'path'"),
        ("path,label\n", "no rows"),
        ('path,note\na.wav,"hoarse\nb.wav,\n', "row 2: a quote"),
        ('path,note\na.wav,"hoarse\nb.wav,\nc.wav,"weak\n', "row 2: a quote"),
        ("path,start_sample\na.wav,8000", "unit of the column 'start_sample'"),
        ("path;onset_ms\na.wav;1.250", "row 2, column 'onset_ms'.*thousands"),
        ("a.wav,healthy\npath,label\nb.wav,ill", "row 1: names a recording above the header"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(ManifestError, match=f"manifest.csv.*{message}"):
        read(tmp_path, content)


def test_a_manifest_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    with pytest.raises(ManifestError, match="limit of 2 rows"):
        read(tmp_path, as_text([HEADER, *ROWS]))


def test_a_file_with_decomposed_accents_is_found(tmp_path, write, voice):
    path = write(unicodedata.normalize("NFD", "Jürgen.wav"), voice.samples)
    assert path.samefile(read(tmp_path, "path\nJürgen.wav")["path"][0])


def test_formulas_are_written_as_text_and_read_back_whole(tmp_path):
    labels = ["=1+1", "-ve", "@home", "'=quoted"]
    write_table(pd.DataFrame({"path": "a.wav", "label": labels, "change": -1.5}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "a.wav,'=1+1,-1.5"
    assert read_manifest(tmp_path / "out.csv")["label"].tolist() == labels


def test_subfolders_are_classes_and_hidden_files_are_not_recordings(tmp_path, write, voice):
    for name in ("healthy/a.WAV", "healthy/._a.wav", "ill/2026/b.flac", "__MACOSX/ill/b.wav"):
        write(name, voice.samples)
    (tmp_path / "ill" / "notes.txt").touch()
    assert load_folder(tmp_path)["label"].tolist() == ["healthy", "ill"]


@pytest.mark.parametrize(
    ("headers", "cells"),
    [
        ("Start (sec),End (sec)", "1.5,62"),
        ("onset_ms,offset_ms", "1500,62000"),
        ("Start time [ms],Stop time [s]", "1500,62"),
        ("tmin,tmax", "1.5,62"),
        ("Start (mm:ss),End (mm:ss)", "0:01.5,1:02"),
        ("onset,duration", "1.5,60.5"),
        ("StartSec,Duration (ms)", "1.5,60500"),
    ],
)
def test_spans_are_read_in_their_unit(tmp_path, headers, cells):
    assert read(tmp_path, f"path,{headers}\na.wav,{cells}").iloc[0, 1:].to_dict() == {"start": 1.5, "end": 62}


@pytest.mark.parametrize(
    ("headers", "cells"),
    [
        ("Age (yrs),Sex (M/F),Group (HC/PD)", "6,F,HC"),
        ("age_months,sex_mf,class", "72,f,HC"),
        ('Age in years,"Gender (1=male, 2=female)",Group (0=PD; 1=HC)', "6,2,1"),
    ],
)
def test_age_sex_and_label_are_read_with_a_unit_or_a_hint(tmp_path, headers, cells):
    row = read(tmp_path, f"path,{headers}\na.wav,{cells}").iloc[0, 1:]
    assert row.to_dict() == {"age": 6, "sex": "female", "label": "HC"}


def test_columns_about_the_illness_are_not_spans_and_a_near_miss_is_named(tmp_path):
    with pytest.warns(VoicepathWarning, match="'Onset \\(months\\)' is not used as 'start'"):
        data = read(tmp_path, "path,Onset (months),duration,Start date\na.wav,3,2.5,2026-01-05")
    assert list(data) == ["path", "Onset (months)", "duration", "Start date"]


def test_a_column_with_no_header_is_kept_and_named(tmp_path):
    with pytest.warns(VoicepathWarning, match="column 3 has values and no header"):
        assert list(read(tmp_path, ",path,,age\n1,a.wav,hoarse,40\n2,b.wav,,41")) == ["path", "column_3", "age"]


def test_minus_is_a_class_beside_plus_and_otherwise_a_gap(tmp_path):
    assert read(tmp_path, "path,label\na.wav,+\nb.wav,-")["label"].tolist() == ["+", "-"]
    assert read(tmp_path, "path,label\na.wav,ill\nb.wav,-")["label"].isna().tolist() == [False, True]


def test_7_and_7_point_0_are_one_speaker(tmp_path):
    speakers = read(tmp_path, "path,speaker\na.wav,7\nb.wav,7.0\nc.wav,P1\nd.wav,007")["speaker"]
    assert speakers.tolist() == ["7", "7", "P1", "007"]


def test_a_legacy_encoding_is_named_and_another_can_be_given(tmp_path):
    content = "path,speaker\na.wav,Dvořák".encode("cp1250")
    with pytest.warns(VoicepathWarning, match="Windows-1252.*encoding="):
        read(tmp_path, content)
    assert read_manifest(tmp_path / "manifest.csv", encoding="cp1250")["speaker"][0] == "Dvořák"


def test_a_note_may_run_over_several_lines(tmp_path):
    assert len(read(tmp_path, 'path,age,sex,note\na.wav,1,f,"hoarse,\nsee b.wav"\nb.wav,2,m,')) == 2


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "old" else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save(folder / "manifest.xlsx")
    return book, folder / "manifest.xlsx"


def test_no_sheet_is_ignored_in_silence(tmp_path):
    _, path = workbook(tmp_path, ill=[["path"], ["a.wav"]], well=[["path"], ["b.wav"]])
    with pytest.raises(ManifestError, match=r"'ill' and 'well'.*sheet="):
        read_manifest(path)
    assert read_manifest(path, sheet="well")["path"][0].endswith("b.wav")
    workbook(tmp_path, old=[["path"], ["a.wav"]], notes=[["seen in March"]], new=[["path"], ["b.wav"]])
    with pytest.warns(VoicepathWarning, match=r"'old' \(hidden\), 'notes'"):
        assert read_manifest(path)["path"][0].endswith("b.wav")


def test_merged_cells_hidden_rows_and_formulas_with_no_value(tmp_path):
    book, path = workbook(tmp_path, data=[["path", "speaker"], ["a.wav", "P1"], ["b.wav"]])
    book.active.merge_cells("B2:B3")
    book.active.row_dimensions[3].hidden = True
    book.save(path)
    with pytest.warns(VoicepathWarning, match="hidden.*row 3"):
        assert read_manifest(path)["speaker"].tolist() == ["P1", "P1"]
    workbook(tmp_path, data=[["path", "age"], ["a.wav", "=2026-1970"]])
    with pytest.raises(ManifestError, match="formula in B2"):
        read_manifest(path)
