"""Files that were saved in format 2 still open, and give the scores that they gave then."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

import voicepath as vp
from tests.persistence.voices import format_2_inputs
from voicepath.persistence.names import PARTS

pytestmark = pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
FOLDER = Path(__file__).with_name("format_2")
SCORES = json.loads((FOLDER / "scores.json").read_text())
NAMES = [pytest.param(name, marks=[pytest.mark.extra] if name.startswith("deep") else []) for name in SCORES]


@pytest.mark.parametrize("name", NAMES)
def test_a_format_2_file_gives_its_old_scores(name, monkeypatch):
    monkeypatch.chdir(FOLDER)
    model, voices = vp.load_model(f"{name}.skops"), format_2_inputs(name)
    expected = np.array(SCORES[name]["outputs"], float)
    if "regressor" in name:
        np.testing.assert_allclose(model.predict_table(voices)[["predicted", "low", "high"]], expected, atol=0.01)
    else:
        np.testing.assert_allclose(model.predict_proba(voices), expected, atol=5e-4)
        assert model.predict(voices).tolist() == SCORES[name]["predicted"]


def test_the_files_hold_every_stable_name_of_their_release_and_each_still_has_a_class():
    schemas = " ".join(zipfile.ZipFile(file).read("schema.json").decode() for file in FOLDER.glob("*.skops"))
    names = set(re.findall(r'"__class__": "(\w+)", "__module__": "voicepath"', schemas))
    assert len(names) == 63
    assert names <= PARTS.keys()
