import warnings

import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from voicepath.datasets.numeric import is_numeric_column, read_numbers, warn_of_far_values
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.models.wrappers.covariates import categories_of


def test_decimal_commas_and_words_for_a_gap_are_read():
    cells = pd.Series(["04,5", "3.25", " 7 ", "unknown", None, "n/a"], name="vhi")
    assert read_numbers(cells).tolist() == pytest.approx([4.5, 3.25, 7, np.nan, np.nan, np.nan], nan_ok=True)


def test_the_cell_that_is_no_number_is_blamed():
    with pytest.raises(ManifestError, match=r"'vhi' must hold numbers, and row 3 below the header has 'high'"):
        read_numbers(pd.Series(["4,5", "12", "high", "3"], name="vhi"))


def test_one_unknown_does_not_turn_numbers_into_categories():
    table = pd.DataFrame({"packs": ["10", "2,5", "unknown", "30"], "smoker": ["yes", "no", "no", "unknown"]})
    assert table.apply(is_numeric_column).tolist() == [True, False]
    assert list(categories_of(table)) == ["smoker"]


@pytest.mark.parametrize("code", [999, -99])
def test_a_value_far_off_the_rest_is_named_by_its_row(code):
    data = pd.DataFrame({"speaker": range(12), "severity": [*range(5, 60, 5), code]})
    with pytest.warns(VoicepathWarning, match=f"'severity' has {code} in row 12"):
        vp.correlate(data, X=pd.DataFrame({"x": np.arange(12.0) % 5}), target="severity")


def test_a_skewed_rating_has_no_far_value():
    with warnings.catch_warnings(record=True) as caught:
        warn_of_far_values(pd.Series([2, 3, 5, 8, 9, 12, 15, 22, 35, 60, 98.0], name="severity"))
    assert not caught


def test_valid_utf8_is_read_as_utf8_whatever_else_it_could_be(tmp_path):
    (tmp_path / "list.csv").write_text("path,speaker\na.wav,Ã©Ÿ\n", "utf-8")
    assert vp.read_manifest(tmp_path / "list.csv")["speaker"].item() == "Ã©Ÿ"
