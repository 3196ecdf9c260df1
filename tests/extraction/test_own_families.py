"""A user's own family: its bugs are raised, and it is cached beyond one call only if it sets its version."""

import textwrap

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.pipeline import make_pipeline

import voicepath as vp
from tests.features.stuck import Unversioned
from voicepath.features import CPP, Family, Feature, FeatureExtractor, Quality, clear_cache
from voicepath.models import make_classifier
from voicepath.preprocessing import Step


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


def test_an_edit_to_a_family_with_no_version_is_never_hidden_by_the_cache(voice, tmp_path):
    """Nothing in the code of a family that reads a script or a table changes when that file does."""
    file = tmp_path / "k.txt"
    names = notebook("import pandas as pd", f"return {{'x': pd.read_table({str(file)!r}).size}}")
    for count in (1, 2):
        file.write_text("k\n" + count * "1\n")
        assert value_of(names, voice, tmp_path / "cache") == count
    assert [path.name for path in (tmp_path / "cache").iterdir()] == [".gitignore"]


def test_a_subclass_does_not_inherit_the_version_that_would_let_it_be_cached(voice):
    class Mine(CPP):
        def measure(self, analysis):
            return {"cpps_db": next(answers)}

    answers = iter([1, 2])
    assert [Mine().transform([voice])["cpp_cpps_db"][0] for _ in range(2)] == [1, 2]


def test_a_family_with_no_version_is_measured_once_in_a_study_whatever_the_workers(cohort, tmp_path, eager_workers):
    with parallel_config(backend="threading"):
        vp.evaluate(vp.make_model(features=[Unversioned(str(tmp_path / "log"))]), cohort[:12], cv=3, n_jobs=2).to_dict()
    assert (tmp_path / "log").stat().st_size == 12


def test_two_steps_of_one_name_are_told_apart_within_a_call(voice):
    def scaling(factor):
        return type("Scale", (Step,), {"apply": lambda self, samples, rate: factor * samples})()

    loud, soft = (scaling(factor).transform([voice])[0] for factor in (1, 0.1))
    levels = Quality().transform([loud, soft])["quality_level_db"]
    assert levels[0] - levels[1] == pytest.approx(20, abs=0.1)


def test_a_family_with_a_version_is_cached_until_that_or_a_setting_changes(voice, tmp_path):
    def value(number, version, weights):
        inside = f"version = {version}; __init__ = lambda self, weights: setattr(self, 'weights', weights)"
        family = notebook("", f"return {{'x': {number} + self.weights.sum()}}", inside)["Mine"](weights)
        clear_cache()
        return FeatureExtractor([family], memory=tmp_path).transform([voice])["mine_x"][0]

    zeros, one = np.zeros(9999), np.eye(1, 9999, 5000)[0]
    assert [value(1, 1, zeros), value(5, 1, zeros), value(5, 2, zeros), value(5, 2, one)] == [1, 1, 5, 6]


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
