import codecs
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import voicepath as vp
from voicepath import cli
from voicepath.extraction.cache import CACHE_FOLDER


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command in the test's folder, and give its error (or None) and everything that it printed."""

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.delenv("VOICEPATH_DEBUG", raising=False)
        monkeypatch.setattr(sys, "argv", ["voicepath", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or None, "".join(capsys.readouterr())

    return run


@pytest.fixture
def manifest(cohort, tmp_path):
    (tmp_path / "quick.yaml").write_text("features: [cpp]")
    return Path(cohort["path"][0]).with_name("manifest.csv")


@pytest.mark.slow
def test_the_demo_says_that_it_is_synthetic_and_gives_no_warning(tmp_path):
    done = subprocess.run(
        [sys.executable, "-W", "default", "-m", "voicepath", "demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0
    assert "synthetic" in done.stdout
    assert "Note" not in done.stderr
    assert "Warning" not in done.stderr
    assert json.loads((tmp_path / "voicepath-demo" / "metrics.json").read_text())["metrics"]["auc"]["estimate"] > 0.8


def test_extract_names_a_bad_file_keeps_its_row_and_equals_python(run, cohort, tmp_path):
    (tmp_path / "broken.wav").write_text("not audio at all")
    error, output = run(
        "extract", cohort["path"][0], "broken.wav", cohort["path"][1], "-o", "f.csv", "--features", "acoustic,cpp"
    )
    assert error is None
    assert "broken.wav: not audio" in output
    table = pd.read_csv(tmp_path / "f.csv", index_col="path")
    np.testing.assert_allclose(
        table.iloc[[0, 2]], vp.features.FeatureExtractor(["acoustic", "cpp"]).transform(cohort[:2])
    )
    assert table.loc["broken.wav"].isna().all()
    assert pd.read_csv(tmp_path / "f.problems.csv")["path"].tolist() == ["broken.wav"]


@pytest.mark.slow
def test_a_killed_run_resumes_and_two_runs_share_a_cache(manifest, cohort, tmp_path):
    def start(name):
        return subprocess.Popen([sys.executable, "-m", "voicepath", "extract", manifest, "-o", tmp_path / name])

    with start("a.csv") as first:
        while first.poll() is None and len(list(tmp_path.glob(f"{CACHE_FOLDER}/*/[!.]*"))) < 6:
            time.sleep(0.005)
        first.kill()
    assert [process.wait() for process in [start("a.csv"), start("b.csv")]] == [0, 0]
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "a.csv", index_col="path"), vp.features.FeatureExtractor().transform(cohort)
    )


def test_evaluate_prints_findings_first_and_writes_three_files(run, manifest, tmp_path):
    error, output = run(
        "evaluate", manifest, "-o", "study", "--recipe", "quick.yaml", "--cv", "4", "--repeats", "2", "--match"
    )
    assert (error, output.split()[0]) == (None, "Findings")
    assert "Model: recipe quick; 16,000 Hz; features: cpp; classifiers: svm." in output
    assert {path.name for path in (tmp_path / "study").iterdir()} == {
        "report.html",
        "metrics.json",
        "predictions.csv",
        CACHE_FOLDER,
    }
    assert pd.read_csv(tmp_path / "study" / "predictions.csv")[["repeat", "fold"]].max().tolist() == [2, 4]


def test_a_folder_of_classes_needs_a_word_about_speakers(run, manifest, cohort, write):
    for row in cohort[:12].itertuples():
        write(f"voices/{row.label}/{row.speaker}.wav", vp.Recording(row.path).samples)
    command = ("evaluate", "voices", "-o", "study", "--recipe", "quick.yaml", "--repeats", "1")
    assert "--one-file-per-speaker" in run(*command)[0]
    assert run(*command, "--one-file-per-speaker")[0] is None


@pytest.mark.filterwarnings("ignore:.*keeps feature rows")
def test_train_then_predict(run, manifest, cohort, tmp_path):
    assert run("train", manifest, "-o", "m.skops", "--recipe", "quick.yaml")[0] is None
    error, output = run("predict", "m.skops", cohort["path"][1], "absent.wav", "-o", "p.csv")
    assert error is None
    assert "synthetic" in output
    assert "features: cpp; classifiers: svm." in output
    table = pd.read_csv(tmp_path / "p.csv").fillna("")
    assert list(table) == ["path", "predicted", "p_healthy", "p_pathological", "problem"]
    assert table[["predicted", "problem"]].to_numpy().tolist() == [["pathological", ""], ["", "file not found"]]


@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
def test_adjust_robustness_and_controls(run, manifest, cohort, tmp_path):
    cohort[:12].to_csv(tmp_path / "few.csv", index=False)
    options = ("--recipe", "quick.yaml", "--adjust", "Age, sex")
    error, output = run("evaluate", "few.csv", "-o", "study", "--cv", 2, "--repeats", 1, "--robustness", *options)
    assert (error, "adjust: age, sex" in output, "all together" in output) == (None, True, True)
    assert "In simulated clinics" in (tmp_path / "study" / "report.html").read_text("utf-8")

    cohort[12:].query("label == 'healthy'").to_csv(tmp_path / "controls.csv", index=False)
    assert run("train", "few.csv", "-o", "m.skops", *options)[0] is None
    error, output = run(
        "predict", "m.skops", "controls.csv", "-o", "p.csv", "--controls", "controls.csv", "--specificity", 0.5
    )
    assert (error, "counts as a finding" in output) == (None, True)
    assert (pd.read_csv(tmp_path / "p.csv")["predicted"] == "healthy").mean() == 0.5
    assert "overwrite" in run("predict", "m.skops", "few.csv", "-o", "controls.csv", "--controls", "controls.csv")[0]


def test_segments_can_be_extracted_from_another_folder_and_inspected(run, write, voice, tmp_path):
    write("visit.wav", np.r_[voice.samples, np.zeros(16000), 0.9 * voice.samples])
    assert run("segment", "visit.wav", "-o", "out/segments.csv")[0] is None
    (tmp_path / "out" / "segments.csv").write_text("corrected by hand")
    assert run("segment", "visit.wav", "-o", "out/segments.csv")[0] is None
    assert (tmp_path / "out" / "segments.1.csv").read_text() == "corrected by hand"
    assert run("extract", "out/segments.csv", "-o", "f.csv")[0] is None
    table = pd.read_csv(tmp_path / "f.csv")
    assert table.iloc[:, 1:4].to_numpy().tolist() == [[0, 1, "vowel"], [2, 3, "vowel"]]
    assert run("inspect", "visit.wav", "visit.wav", "-o", "voice.html")[0] is None
    assert "2.00 to 3.00 s" in (tmp_path / "voice.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("extract absent.csv -o f.csv", "absent.csv: no such file"),
        ("extract list.csv -o list.csv", "overwrite an input"),
        ("extract list.csv -o f.csv --features cppp", "Did you mean 'cpp'"),
        ("evaluate list.csv -o study", "no 'label' column"),
        ("evaluate list.csv -o study --recipe defualt", "Did you mean 'default'"),
        ("predict list.csv a.wav -o p.csv", "not a voicepath model"),
        ("inspect a.wav -o v.html", "a.wav: file not found"),
    ],
)
def test_an_error_is_one_line(run, tmp_path, arguments, message):
    (tmp_path / "list.csv").write_text("path\na.wav\n")
    error, _ = run(*arguments.split())
    assert message in error
    assert "\n" not in error


def test_without_the_deep_extra_the_error_gives_the_install_command(run, manifest, monkeypatch):
    monkeypatch.delitem(sys.modules, "voicepath.deep", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert 'pip install ".[deep]"' in run("evaluate", manifest, "-o", "study", "--recipe", "best")[0]


@pytest.mark.extra
def test_a_dask_cluster_gives_the_same_table(run, manifest, cohort, tmp_path):
    from distributed import Client, LocalCluster
    from joblib import parallel_config

    extractor = vp.features.FeatureExtractor(n_jobs=-1)
    expected = vp.features.FeatureExtractor().transform(cohort)
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster) as client:
        vp.features.clear_cache()
        with parallel_config(backend="dask"):
            pd.testing.assert_frame_equal(extractor.transform(cohort), expected, check_exact=True)
        assert any(client.run(lambda: "voicepath.features.acoustic" in sys.modules).values())
        vp.features.clear_cache()
        assert run("extract", manifest, "-o", "f.csv", "--scheduler", cluster.scheduler_address)[0] is None
    np.testing.assert_allclose(pd.read_csv(tmp_path / "f.csv", index_col="path"), expected)


@pytest.mark.parametrize(
    ("arguments", "victim"),
    [
        ("extract list.csv -o take.1", "take.1"),
        ("extract list.csv -o link.csv", "take.1"),
        ("extract record.hea -o record.dat", "record.dat"),
        ("inspect record.hea -o record.dat", "record.dat"),
        ("extract f.problems.csv -o f.csv", "f.problems.csv"),
        ("train list.csv --recipe quick.yaml -o quick.yaml", "quick.yaml"),
        ("evaluate predictions.csv -o .", "predictions.csv"),
        ("evaluate list.csv --test predictions.csv -o .", "predictions.csv"),
        ("segment take.1 --textgrid -o take.TextGrid", "take.TextGrid"),
    ],
)
def test_no_command_overwrites_a_file_that_it_reads(run, write, voice, tmp_path, arguments, victim):
    write("take.1", voice.samples, format="WAV")
    (tmp_path / "link.csv").symlink_to("take.1")
    texts = dict.fromkeys(("list.csv", "f.problems.csv", "predictions.csv"), "path\ntake.1\n")
    texts |= {
        "quick.yaml": "features: [cpp]",
        "take.TextGrid": "",
        "record.dat": "00",
        "record.hea": "r 1\nrecord.dat 16",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    before = (tmp_path / victim).read_bytes()
    assert "would overwrite an input" in run(*arguments.split())[0]
    assert (tmp_path / victim).read_bytes() == before


def test_tables_open_in_excel_and_a_replaced_one_keeps_its_permissions(run, write, voice, tmp_path):
    write("=Jürgen.wav", voice.samples)
    (tmp_path / "f.csv").touch()
    (tmp_path / "f.csv").chmod(0o640)
    for name in ("f.csv", "f.xlsx"):
        assert run("extract", "=Jürgen.wav", "-o", name, "--features", "cpp")[0] is None
    assert (tmp_path / "f.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert (tmp_path / "f.csv").stat().st_mode & 0o777 == 0o640
    name, cpps, *_ = openpyxl.load_workbook(tmp_path / "f.xlsx").active[2]
    assert (name.value, name.data_type) == ("=Jürgen.wav", "s")
    assert cpps.value == pytest.approx(pd.read_csv(tmp_path / "f.csv")["cpp_cpps_db"][0])


def test_extract_names_mixed_rates_and_lossy_codecs_and_records_its_settings(run, write, voice, tmp_path):
    _, output = run("extract", write("a.wav", voice.samples), write("b.mp3", voice.samples, 22050), "-o", "f.csv")
    assert "16000 Hz in a.wav; 22050 Hz in b.mp3" in output
    assert "mp3 in b.mp3" in output
    settings = json.loads((tmp_path / "f.settings.json").read_text())
    assert settings["features"]["cpp"]["preset"] == "maryn"
    assert settings["versions"]["numpy"] == np.__version__


def test_the_report_counts_unlabelled_rows_and_names_nobody(run, manifest, cohort, tmp_path):
    odd = cohort[:4].assign(
        label=[None, None, "pathological", "healthy"], speaker=["Abel", "Baker", "Cole", "synthetic_006"]
    )
    absent = cohort[:1].assign(path="Dunn.hea", speaker="Dunn")
    (tmp_path / "Dunn.hea").write_text("Dunn 1 8000 9\nDunn.dat 16\n")
    pd.concat([cohort, odd, absent]).to_csv(tmp_path / "list.csv", index=False)
    run("evaluate", "list.csv", "-o", "study", "--recipe", "quick.yaml", "--repeats", "1", "--confound", "speaker")
    report, numbers, names = (
        (tmp_path / "study" / name).read_text("utf-8") for name in ("report.html", "metrics.json", "findings.csv")
    )
    assert "2 of 45 rows have no label" in report
    for secret in ("synthetic_0", "Dunn", ".wav", manifest.parent.name):
        assert secret not in report + numbers
        assert secret in names


def test_a_study_replaces_the_folder_of_an_earlier_release_and_no_file_of_the_users(run, manifest, tmp_path):
    saved = next(Path(__file__).parent.glob("evaluation/studies_0_1_0/*/metrics.json")).parent
    shutil.copytree(saved, tmp_path / "study")
    command = ("evaluate", manifest, "-o", "study", "--recipe", "quick.yaml", "--cv", "2", "--repeats", "1")
    assert run(*command)[0] is None
    (tmp_path / "study" / "predictions.csv").write_text("my,own\n1,2\n")
    assert "predictions.csv: voicepath did not write this file" in run(*command)[0]


def test_a_page_is_not_written_under_the_name_of_a_pdf(run, write, voice, tmp_path):
    write("visit.wav", voice.samples)
    assert "print the page from a browser" in run("inspect", "visit.wav", "-o", "voice.pdf")[0]
    assert not (tmp_path / "voice.pdf").exists()
