import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import voicepath as vp

RELEASED = Path(__file__).parent / "studies_0_1_0"


@pytest.mark.parametrize("name", ["plain", "tasks", "tabletasks", "holdout", "text", "ints", "external"])
def test_a_released_study_reopens_with_its_saved_numbers(name):
    saved, record = vp.load_result(RELEASED / name), json.loads((RELEASED / name / "metrics.json").read_text("utf-8"))
    assert saved.classes.tolist() == record["classes"]
    assert saved.confusion().to_numpy().tolist() == record["confusion"]
    for metric in ("auc", "uar", "sensitivity"):
        expected = [record["metrics"][metric][part] for part in ("estimate", "ci_low", "ci_high")]
        assert saved.summary().loc[metric].tolist()[:3] == expected
        assert saved.outcomes.estimate(metric) == pytest.approx(expected)  # from the predictions
    assert f"{record['metrics']['auc']['estimate']:.3f}" in str(saved)


@pytest.mark.parametrize("name", ["plain", "tasks", "paired", "ratings", "task-ratings", "three-classes", "external"])
def test_a_study_from_the_release_of_format_2_reopens_with_its_saved_numbers(name):
    folder = RELEASED.with_name("studies_format_2") / name
    saved, record = vp.load_result(folder), json.loads((folder / "metrics.json").read_text("utf-8"))
    for metric in ("rmse", "pearson", "coverage") if "ratings" in name else ("auc", "uar", "sensitivity"):
        expected = [record["metrics"][metric][part] for part in ("estimate", "ci_low", "ci_high")]
        assert saved.summary().loc[metric].tolist()[:3] == expected
        assert saved.outcomes.estimate(metric) == pytest.approx(expected)  # from the predictions
    assert saved.outcomes.scored.any(axis=0).sum() == record["n_decisions"]
    assert [finding.summary for finding in saved.findings] == [finding["text"] for finding in record["findings"]]
    assert saved.cohort().index.tolist() == list(record["cohort"])


def test_a_reopened_study_is_plotted_and_refuses_what_needs_its_models():
    saved = vp.load_result(RELEASED / "plain" / "metrics.json")
    legend = vp.reporting.plot_roc(saved, ax=Figure().add_subplot()).get_legend_handles_labels()[1]
    assert legend == [f"model, AUC {saved.summary().loc['auc', 'estimate']:.2f}"]
    for ask in (saved.importance, saved.permutation_test, saved.robustness, saved.attributions, lambda: saved.models):
        with pytest.raises(ValueError, match="Run evaluate again"):
            ask()


def test_a_study_is_compared_with_a_new_one_after_its_recordings_have_moved():
    saved = vp.load_result(RELEASED / "plain")
    data = saved.predictions.query("repeat == 1")[["path", "speaker", "label"]][::-1]
    data["path"] = "elsewhere/" + data["path"]
    perfect = pd.DataFrame({"x": (data["label"] != "healthy") + np.linspace(0, 0.1, len(data))})
    fresh = vp.evaluate(vp.models.make_classifier("nb"), data, X=perfect, cv=2, repeats=2)
    pair = vp.compare({"then": saved, "now": fresh}).iloc[0]
    assert [pair["n"], pair["auc_first"], pair["auc_second"]] == [19, saved.summary().loc["auc", "estimate"], 1]


def test_ratings_reopen_from_a_moved_folder(tmp_path):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"speaker": [f"{n:03}" for n in range(20)], "vhi": random.normal(size=20)})
    table = pd.DataFrame({"x": data["vhi"] + random.normal(size=20)}).drop(index=3).reindex(data.index)
    result = vp.evaluate(vp.models.make_table_regressor("ridge"), data, X=table, target="vhi", cv=0.5, repeats=2)
    result.save(tmp_path / "study")
    saved = vp.load_result(shutil.move(tmp_path / "study", tmp_path / "moved"))
    pd.testing.assert_frame_equal(saved.summary(), result.summary())
    assert vp.compare({"then": saved, "now": result}).iloc[0][["rmse_difference", "p_rmse"]].tolist() == [0, 1]
    drawn = [vp.reporting.plot_ratings(each, ax=Figure().add_subplot()).collections[0] for each in (saved, result)]
    assert sorted(drawn[0].get_offsets().tolist()) == sorted(drawn[1].get_offsets().tolist())


def test_files_that_are_missing_or_of_another_run_are_named(tmp_path):
    shutil.copy(RELEASED / "plain" / "metrics.json", tmp_path)
    with pytest.raises(FileNotFoundError, match=r"has no predictions\.csv"):
        vp.load_result(tmp_path)
    shutil.copy(RELEASED / "holdout" / "predictions.csv", tmp_path)
    with pytest.raises(ValueError, match=r"predictions\.csv.*another run"):
        vp.load_result(tmp_path)
