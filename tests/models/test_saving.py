import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import skops.io
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import voicepath as vp
from voicepath.errors import ModelFileError, VoicepathWarning
from voicepath.features import CPP, cpp
from voicepath.models import describe_model, make_classifier, saving
from voicepath.models.classifiers import CLASSIFIERS

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps feature rows")


@pytest.fixture
def saved(tmp_path, cohort):
    vp.save_model(vp.train(vp.make_model(features=["cpp"], classifier="logistic"), cohort), tmp_path / "model.skops")
    return tmp_path / "model.skops"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


@pytest.mark.parametrize(
    "settings",
    [
        {"classifier": list(CLASSIFIERS)},
        {"selector": ["cfs", "information_gain"], "tune": True, "calibrate": True, "sensitivity": 0.9},
        {"windows": 0.4, "augment": True, "covariates": ["age", "sex"], "preprocess": ["wiener", "band_pass"]},
    ],
    ids=["every classifier", "selection and inner splits", "windows and covariates"],
)
def test_a_saved_model_gives_the_same_answers_and_names_nobody(tmp_path, cohort, settings):
    data = cohort[:24].assign(task="a")
    model = vp.train(vp.make_model(features=["cpp"], memory=tmp_path / "private", **settings), data)
    vp.save_model(model, tmp_path / "model.skops")
    assert vp.load_model(tmp_path / "model.skops").predict_table(data).equals(model.predict_table(data))
    with zipfile.ZipFile(tmp_path / "model.skops") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    for secret in ("synthetic_0", ".wav", tmp_path.name):
        assert secret.encode() not in content
        assert secret.encode("utf-32-le") not in content


def test_the_default_model_gives_the_same_probabilities_in_a_new_process(tmp_path, cohort):
    model = vp.train(vp.make_model(), cohort[:20])
    with pytest.warns(VoicepathWarning, match="keeps feature rows"):
        vp.save_model(model, tmp_path / "model.skops")
    program = "import sys, voicepath as vp; print(vp.load_model(sys.argv[1]).predict_proba(sys.argv[2:]).tolist())"
    output = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "model.skops", *cohort["path"][-3:]], capture_output=True, check=True
    )
    np.testing.assert_allclose(json.loads(output.stdout), model.predict_proba(cohort[-3:]), atol=1e-6)


def test_a_pipeline_that_was_fitted_by_hand_can_be_saved(tmp_path, cohort):
    pipeline = make_pipeline(CPP(), make_classifier("nb")).fit(cohort, cohort["label"])
    vp.save_model(pipeline, tmp_path / "model.skops")
    np.testing.assert_array_equal(
        vp.load_model(tmp_path / "model.skops").predict_proba(cohort), pipeline.predict_proba(cohort)
    )


def test_the_file_describes_itself(saved):
    about = describe_model(saved)
    assert (about["format"], about["recipe"]["features"], about["keeps_feature_rows"]) == (2, ["cpp"], False)
    assert about["training"]["recordings"] == {"healthy": 20, "pathological": 20}
    assert about["versions"]["numpy"] == np.__version__


def test_a_changed_dependency_that_moves_a_feature_is_refused_with_the_version_to_install(saved, monkeypatch):
    versions, original = saving.library_versions(), cpp.summarize
    monkeypatch.setattr(saving, "library_versions", lambda: versions | {"scipy": "99"})
    assert vp.load_model(saved).sample_rate_ == 16000
    monkeypatch.setattr(cpp, "summarize", lambda *arguments: original(*arguments) + 0.3)
    with pytest.raises(ModelFileError, match=f"no longer gives.*scipy=={versions['scipy']}$"):
        vp.load_model(saved)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:999]), "damaged"),
        (lambda path: rewrite(path, "schema.json", lambda content: content[:99]), "damaged"),
        (
            lambda path: rewrite(
                path, "voicepath.json", lambda content: content.replace(b'"format": 2', b'"format": 3')
            ),
            "Upgrade",
        ),
        (
            lambda path: rewrite(path, "schema.json", lambda content: content.replace(b'"CPP"', b'"Other"')),
            "not trusted",
        ),
        (lambda path: skops.io.dump({"not": "a model"}, path), "not a voicepath model"),
        (lambda path: path.unlink(), "not found"),
    ],
)
def test_a_bad_file_gets_a_clear_error(saved, damage, message):
    damage(saved)
    with pytest.raises(ModelFileError, match=f"model.skops: .*{message}"):
        vp.load_model(saved)


def double(table):
    return 2 * table


def test_what_could_not_be_loaded_is_not_saved_and_the_old_file_stays(saved, cohort):
    before = saved.read_bytes()
    with pytest.raises(ModelFileError, match="double"):
        vp.save_model(vp.train(make_pipeline(CPP(), FunctionTransformer(double), make_classifier("nb")), cohort), saved)
    assert saved.read_bytes() == before
