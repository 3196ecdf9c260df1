"""The manual's examples run on synthetic voices, and the notebooks on the corpora."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import voicepath as vp
from voicepath.cli import app

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```(python|sh|yaml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if EXAMPLE.search(page.read_text("utf-8"))]


def test_the_feature_dictionary_is_that_of_the_code():
    script = runpy.run_path(ROOT / "docs" / "make_dictionary.py")
    assert script["PAGE"].read_text("utf-8") == script["render"]()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, cohort, voice, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort.to_csv("cohort.csv", index=False)
    write("visit.wav", np.r_[voice.samples, np.zeros(16000), voice.samples])
    shutil.copy(write("recordings/healthy/a.wav", voice.samples), "new_patient.wav")
    names = {"__name__": "__main__"}
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
        elif language == "yaml":
            Path("recipe.yaml").write_text(code)
            assert vp.evaluate("recipe.yaml", cohort).summary().loc["auc", "estimate"] > 0.8
        else:
            for line in code.splitlines():
                assert app(shlex.split(line)[1:], standalone_mode=False) is None


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_is_stored_with_outputs_that_name_no_file_or_speaker(path):
    outputs = [output for cell in json.loads(path.read_text("utf-8"))["cells"] for output in cell.get("outputs", ())]
    texts = [output.get("text") or output["data"]["text/plain"] for output in outputs]
    assert texts
    assert not re.search(r"(?<![\w+])/\w+/\w+|voice\d{3}|\.(wav|flac|hea)\b", str(texts))


@pytest.mark.extra
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_runs_and_shows_something(path, corpora, tmp_path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("VOICEPATH_CORPORA", str(corpora.resolve()))
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path)
    assert any(cell.get("outputs") for cell in notebook.cells)
