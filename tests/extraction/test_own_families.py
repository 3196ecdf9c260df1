"""A user's own family: its bugs are raised, and the cache never hides an edit."""

import importlib
import re
import sys
import textwrap

import pytest
from sklearn.pipeline import make_pipeline

import voicepath as vp
from voicepath.audio import recording
from voicepath.features import Family, Feature, FeatureExtractor, clear_cache
from voicepath.models import make_classifier


def notebook(cell, body="return {'x': 1}", inside="pass"):
    """The names of a notebook in which a cell has been run, and then a family defined."""
    names = {"Family": Family, "Feature": Feature, "__name__": "__main__"}
    family = f"""
        class Mine(Family):
            name = "mine"
            {inside}
            def features(self): return [Feature("x")]
            def measure(self, analysis): {body}
    """
    exec(f"{cell}\n{textwrap.dedent(family)}", names)
    return names


def value_of(names, voice, folder):
    return FeatureExtractor([names["Mine"]()], memory=folder).transform([voice])["mine_x"][0]


EDITS = {
    "a method": ("", "return {'x': N}", "pass"),
    "a class attribute": ("", "return {'x': self.k}", "k = N"),
    "a default argument": ("", "return self.get()", "def get(self, k=N): return {'x': k}"),
    "a global": ("K = N", "return {'x': K}", "pass"),
    "a global in a comprehension": ("K = [N]", "return {'x': sum(K[0] for _ in 'a')}", "pass"),
    "a helper's global": ("K = N\ndef f(): return K", "return {'x': f()}", "pass"),
    "a cached helper": ("import functools\n@functools.cache\ndef f(): return N", "return {'x': f()}", "pass"),
    "a closure": ("f = (lambda k: lambda: k)(N)", "return {'x': f()}", "pass"),
    "an object of settings": ("import types\nS = types.SimpleNamespace(f=lambda: N)", "return {'x': S.f()}", "pass"),
    "a property": ("", "return {'x': self.k}", "k = property(lambda self: N)"),
    "a large array": ("import numpy\nA = numpy.zeros(9999)\nA[5000] = N", "return {'x': A.sum()}", "pass"),
    "what cannot be pickled": ("import itertools\nG = (N for _ in itertools.count())", "return {'x': next(G)}", "pass"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_not_hidden_by_the_cache(edit, voice, tmp_path):
    versions = [notebook(*(re.sub(r"\bN\b", number, text) for text in EDITS[edit])) for number in "12"]
    assert [value_of(names, voice, tmp_path) for names in versions] == [1, 2]


def test_a_change_to_a_global_or_a_file_is_seen_without_defining_the_family_again(voice, tmp_path):
    file = tmp_path / "k.txt"
    by_global, by_file = (
        notebook("", "return {'x': K}"),
        notebook("", f"return {{'x': len(open({str(file)!r}).read())}}"),
    )
    for count in (1, 2):
        by_global["K"] = count
        file.write_text("k" * count)
        assert value_of(by_global, voice, tmp_path / "cache") == value_of(by_file, voice, tmp_path / "cache") == count


def test_an_edit_to_an_imported_helper_is_seen(voice, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for text in ("1", "20"):
        (tmp_path / "my_helpers.py").write_text(f"def f(): return {text}")
        monkeypatch.delitem(sys.modules, "my_helpers", raising=False)
        importlib.invalidate_caches()
        assert value_of(notebook("", "import my_helpers; return {'x': my_helpers.f()}"), voice, None) == int(text)


def test_a_family_that_is_unchanged_is_cached(voice, write, tmp_path, monkeypatch):
    path, decoded, decode = write("a.wav", voice.samples), [], recording.decode
    monkeypatch.setattr(recording, "decode", lambda *arguments: decoded.append(1) or decode(*arguments))
    for _ in range(2):
        clear_cache()
        value_of(
            notebook("import numpy as np\nfrom scipy.stats import skew", "return {'x': np.abs(skew([1, 2, 4]))}"),
            path,
            tmp_path / "c",
        )
    assert len(decoded) == 1


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("return {'x': undefined}", NameError, "family 'mine'.\nThe recording was .*synthetic"),
        ("return {'xx': 1}", ValueError, "does not declare.*'xx'.*Did you mean 'x'"),
        ("return [1, 2]", ValueError, "1 values"),
    ],
)
@pytest.mark.parametrize("run", [vp.evaluate, vp.train])
def test_a_bug_is_raised_and_so_is_a_key_that_was_not_declared(cohort, run, body, error, message):
    model = make_pipeline(FeatureExtractor(["cpp", notebook("", body)["Mine"]()]), make_classifier("nb"))
    with pytest.raises(error, match=message):
        run(model, cohort[:10])


def test_a_family_that_gives_nothing_is_an_alarm_and_is_not_listed_in_the_methods(cohort):
    result = vp.evaluate(vp.make_model(features=["cpp", notebook("", "return {}")["Mine"]()]), cohort, repeats=1)
    assert "The family mine gave no value" in str(result)
    assert "The feature families were cpp." in result.to_html()
