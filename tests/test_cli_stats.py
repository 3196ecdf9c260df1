import pandas as pd
import pytest
import soxr

import voicepath as vp
from tests.test_cli import run as run
from voicepath.errors import VoicepathWarning


@pytest.fixture
def data(cohort):
    data = cohort[:12].assign(speaker=[f"Secret{k}" for k in range(12)], vhi=cohort["true_hnr"].round())
    return data.assign(diagnosis=["healthy", "=cyst", "healthy", "<i>polyp"] * 3)


@pytest.fixture
def many(cohort):
    data = cohort[:24].assign(speaker=[f"Secret{k}" for k in range(24)], vhi=cohort["true_hnr"].round())
    return data.assign(diagnosis=["healthy", "=cyst", "healthy", "<i>polyp"] * 6)


@pytest.mark.slow
def test_stats_writes_the_tables_of_python_and_a_page_that_names_nobody(run, many, tmp_path):
    many.assign(path=["lost.wav", *many["path"][1:]]).to_csv(tmp_path / "list.csv", index=False)
    options = "--label Diagnosis --target vhi --features cpp"
    assert run("stats", "list.csv", "-o", "out", *options.split())[0] is None
    expected = vp.compare_groups(many[1:], ["cpp"], label="diagnosis")
    groups = pd.read_csv(tmp_path / "out" / "groups.csv", index_col="measure")
    assert groups.loc["CPPS (dB)", "p"] == pytest.approx(expected.loc["cpp_cpps_db", "p"])
    assert "'=cyst" in pd.read_csv(tmp_path / "out" / "pairs.csv")["group"].tolist()
    assert len(list(tmp_path.glob("out/figures/*-cpp_cpps_db.*"))) == 6
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "synthetic" in page and "1 of the visits could not be measured" in page
    assert not any(text in page for text in ("Secret", ".wav", "<i>", "cpp_cpps"))


def test_stats_follows_people_over_visits(run, data, tmp_path):
    visits = data.assign(speaker=sorted(list(data["speaker"][:4]) * 3), visit=["T1", "T2", "T3"] * 4)
    visits.to_csv(tmp_path / "list.csv", index=False)
    assert run("stats", "list.csv", "-o", "out", "--change", "--features", "cpp")[0] is None
    assert len(pd.read_csv(tmp_path / "out" / "change-by-speaker.csv")) == 4 * 2 * 5
    assert "Secret" not in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_stats_neither_overwrites_its_input_nor_groups_by_speaker(run, data, tmp_path):
    data.to_csv(tmp_path / "groups.csv", index=False)
    assert "overwrite an input" in run("stats", "groups.csv", "-o", ".")[0]
    assert "says who spoke" in run("stats", "groups.csv", "-o", "out", "--label", "speaker")[0]


def test_kept_columns_stand_beside_the_features_and_do_not_come_back_as_measures(run, data, tmp_path):
    data.to_csv(tmp_path / "list.csv", index=False)
    assert run("extract", "list.csv", "-o", "wide.csv", "--features", "cpp", "--keep-columns")[0] is None
    table, features = pd.read_csv(tmp_path / "wide.csv"), vp.features.CPP().get_feature_names_out().tolist()
    assert list(table) == ["path", *data.columns.drop("path"), *features]
    with pytest.warns(VoicepathWarning, match="age"):
        assert vp.cutoffs(data, X=table).index.tolist() == features
    for manifest in (data, vp.read_manifest(tmp_path / "wide.csv")):
        result = vp.evaluate(vp.models.make_classifier("nb"), manifest, X=table, cv=2, repeats=1)
        assert list(result.features) == features


def test_the_page_has_no_summary_of_fewer_than_five_and_the_tables_do(run, data, tmp_path):
    data.to_csv(tmp_path / "list.csv", index=False)
    assert run("stats", "list.csv", "-o", "out", "--label", "diagnosis", "--features", "cpp")[0] is None
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert pd.read_csv(tmp_path / "out" / "groups.csv").filter(like="mean_").notna().all(axis=None)
    assert "Too few people have these measures for a page that is made for sharing. See groups.csv" in page
    ages = pd.read_csv(tmp_path / "out" / "participants.csv", index_col=0).loc["age, median (quartiles)"]
    assert [ages[name] in page for name in ("healthy", "<i>polyp")] == [True, False]
    assert "We analysed 12 synthetic recordings from 12 visits of 12 speakers" in page


def test_stats_finds_duplicates_and_a_rate_that_follows_the_groups(run, many, write, tmp_path):
    for row in many.index[many["label"] == "healthy"]:
        samples = soxr.resample(*vp.Recording(many["path"][row]).read(), 22050)
        many.loc[row, "path"] = str(write(f"control{row}.wav", samples, 22050))
    many.loc[3, "path"] = str(write("copy.wav", 0.5 * vp.Recording(many["path"][1]).samples))
    many.to_csv(tmp_path / "list.csv", index=False)
    error, printed = run("stats", "list.csv", "-o", "out", "--features", "cpp", "--plot", "cpp_cpps_db")
    assert error is None
    assert "Caution: The sample rate follows the groups" in printed
    assert "In 1 pair, the speakers differ" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "copy.wav" in pd.read_csv(tmp_path / "out" / "findings.csv")["about"].item()


def test_stats_works_when_only_one_task_is_rated(run, data, tmp_path):
    unrated = data.assign(task="i", vhi=None, path=data["path"].to_numpy()[::-1])
    pd.concat([data.assign(task="a"), unrated]).drop(columns="label").to_csv(tmp_path / "list.csv", index=False)
    assert run("stats", "list.csv", "-o", "out", "--target", "vhi", "--features", "cpp")[0] is None
    assert set(pd.read_csv(tmp_path / "out" / "correlations.csv")["n_speakers"]) == {12}


def test_stats_replaces_its_own_files_and_none_of_the_users(run, data, tmp_path):
    data.to_csv(tmp_path / "list.csv", index=False)
    command = ("stats", "list.csv", "-o", "out", "--features", "cpp")
    assert [run(*command)[0] for _ in range(2)] == [None, None]
    for name in ("participants.csv", "report.html", "figures/groups-cpp_cpps_db.svg"):
        own = (tmp_path / "out" / name).read_bytes()
        (tmp_path / "out" / name).write_text("id,age\n1,50\n")
        assert "voicepath did not write this file" in run(*command)[0]
        assert (tmp_path / "out" / name).read_text() == "id,age\n1,50\n"
        (tmp_path / "out" / name).write_bytes(own)
