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
from voicepath.errors import ManifestError
from voicepath.files import write_csv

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
    write_csv(pd.DataFrame({"path": "a.wav", "label": labels, "change": -1.5}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "a.wav,'=1+1,-1.5"
    assert read_manifest(tmp_path / "out.csv")["label"].tolist() == labels


def test_subfolders_are_classes_and_hidden_files_are_not_recordings(tmp_path, write, voice):
    for name in ("healthy/a.WAV", "healthy/._a.wav", "ill/2026/b.flac", "__MACOSX/ill/b.wav"):
        write(name, voice.samples)
    (tmp_path / "ill" / "notes.txt").touch()
    assert load_folder(tmp_path)["label"].tolist() == ["healthy", "ill"]
