import json
import os
import shutil
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import voicepath as vp
from voicepath import reporting

HOSTILE = '=<script>alert(1)</script> $\\frac$ "声"'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def result(cohort):
    return vp.evaluate(vp.make_model(features=["cpp", "noise"]), cohort.replace({"pathological": HOSTILE}), repeats=2)


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("study")).parent


def test_the_report_leads_with_findings_and_has_the_numbers_of_the_json(result, folder):
    text, numbers = (
        Page((folder / "report.html").read_text("utf-8")).text,
        json.loads((folder / "metrics.json").read_bytes()),
    )
    assert numbers["metrics"]["auc"]["estimate"] == result.summary().loc["auc", "estimate"]
    for row in numbers["metrics"].values():
        assert f"{row['estimate']:.3f}{row['ci_low']:.3f} to {row['ci_high']:.3f}" in text
    order = [
        text.index(part)
        for part in ("voices are synthetic", "Cohort", "Performance", "Methods", "For the author", "scikit-learn")
    ]
    assert order == sorted(order)
    assert text.count("not a diagnosis") == 1


def test_labels_stay_text_in_the_page_and_in_a_spreadsheet(folder):
    page = Page((folder / "report.html").read_text("utf-8"))
    assert HOSTILE in page.text
    assert "script" not in page.tags
    assert all(address.startswith("data:") for address in page.addresses)
    predictions = pd.read_csv(folder / "predictions.csv")
    assert set(predictions["label"]) == {"healthy", f"'{HOSTILE}"}
    assert len(predictions) == 80


def test_a_notebook_shows_the_report_in_a_frame(result):
    assert Page(result._repr_html_()).tags == {"iframe"}


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    "draw",
    [
        reporting.plot_roc,
        reporting.plot_confusion,
        reporting.plot_calibration,
        reporting.plot_importance,
        lambda result, ax: reporting.plot_roc({"$one$": result, "_two": result}, ax=ax),
        lambda result, ax: reporting.plot_distribution(
            result.features["cpp_cpps_db"], result.design.cohort.manifest["label"], ax=ax
        ),
        lambda result, ax: reporting.plot_embedding(result.features, result.design.cohort.manifest["label"], ax=ax),
        lambda _, ax: reporting.plot_windows(
            pd.DataFrame({"start": [0, 1], "end": [1, 2], f"p_{HOSTILE}": 0.5}, [0, 0]), ax=ax
        ),
    ],
)
def test_each_plot_draws_on_the_given_axes_and_labels_them(result, draw):
    figure = Figure()
    ax = figure.add_subplot()
    assert draw(result, ax=ax) is ax
    figure.draw_without_rendering()
    assert ax.get_xlabel() or ax.get_ylabel().endswith("(dB)")


def test_the_radar_is_in_sds_from_the_healthy_mean():
    table = pd.DataFrame({"a": [0, 1, 2, 3, 3], "b": [0, 2, 4, 0, 0], "c": [1, 2, 3, 2, 2]})
    healthy, ill = reporting.plot_radar(table, ["healthy"] * 3 + ["ill"] * 2).lines
    assert (healthy.get_ydata().tolist(), ill.get_ydata().tolist()) == ([0, 0, 0, 0], [2, -1, 0, 2])


@pytest.mark.extra
def test_umap_separates_two_clusters():
    table = pd.DataFrame(np.random.default_rng(0).normal(np.repeat([0, 9], 20)[:, None], 1, (40, 5)))
    first, second = (
        points.get_offsets()
        for points in reporting.plot_embedding(table, np.repeat(["a", "b"], 20), "umap").collections
    )
    assert np.linalg.norm(first.mean(axis=0) - second.mean(axis=0)) > 3 * first.std(axis=0).max()


@pytest.mark.extra
def test_chromium_opens_the_report_with_no_error_and_no_request(folder):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        page, events = browser.new_page(), []
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or events.append(request))
        page.goto((folder / "report.html").as_uri())
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
        assert events == []
