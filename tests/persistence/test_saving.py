import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import skops.io
from scipy.stats import loguniform
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier
from sklearn.feature_selection import RFECV, SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import voicepath as vp
from voicepath.errors import ModelFileError, VoicepathWarning
from voicepath.features import CPP, Family, Feature, cpp
from voicepath.models import describe_model, make_classifier
from voicepath.models.estimators.catalog import CLASSIFIERS
from voicepath.persistence import migrations, names, saving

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
        {"selector": ["cfs", "information_gain"], "tune": {"C": [1, 3]}, "calibrate": True, "sensitivity": 0.9},
        {"windows": 0.4, "augment": True, "covariates": ["age", "sex"], "preprocess": ["wiener", "band_pass"]},
    ],
    ids=["every classifier", "selection and inner splits", "windows and covariates"],
)
def test_a_saved_model_gives_the_same_answers_and_names_nobody(tmp_path, cohort, settings):
    data = cohort[:18].assign(task="a")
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


class Loudness(Family):
    name = "loudness"

    def features(self):
        return [Feature("rms")]

    def measure(self, analysis):
        return {"rms": analysis.samples.std()}


def test_a_users_own_class_or_function_loads_only_when_it_is_passed_as_trusted(tmp_path, cohort, voice):
    model = vp.train(make_pipeline(Loudness(), FunctionTransformer(double), make_classifier("nb")), cohort)
    vp.save_model(model, tmp_path / "model.skops")
    with pytest.raises(ModelFileError, match=r"not trusted.*Loudness.*double.*trusted="):
        vp.load_model(tmp_path / "model.skops")
    with pytest.raises(ModelFileError, match=r"not trusted.*double"):
        vp.load_model(tmp_path / "model.skops", trusted=[Loudness])
    moved = type("Loudness", (Loudness,), {"__module__": "another_notebook"})
    loaded = vp.load_model(tmp_path / "model.skops", trusted=[moved, double])
    np.testing.assert_array_equal(loaded.predict_proba([voice]), model.predict_proba([voice]))


@pytest.mark.parametrize("name", ["os.getcwd", "sklearn.utils._testing.check_output", "sklearn.calibration.clone"])
def test_a_library_function_that_is_not_known_to_be_harmless_is_not_trusted(name):
    assert not names.is_ordinary(name)


def test_what_could_not_be_loaded_is_not_saved_and_the_old_file_stays(saved, cohort):
    before, pipeline = saved.read_bytes(), make_pipeline(CPP(), FunctionTransformer(lambda t: t), make_classifier("nb"))
    with pytest.raises(ModelFileError, match="lambda"):
        vp.save_model(vp.train(pipeline, cohort), saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize(
    "steps",
    [
        [SelectKBest(k=2), SVC()],
        [SelectKBest(mutual_info_classif, k=2), PCA(1), HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=2)],
        [GridSearchCV(SVC(), {"C": [1, 10]}, cv=StratifiedKFold(2), scoring="roc_auc")],
        [GridSearchCV(make_classifier("svm"), {"C": [1, 10]}, cv=vp.SpeakerKFold(2), scoring=vp.make_scorer())],
        [RandomizedSearchCV(SVC(), {"C": loguniform(1, 10)}, n_iter=2, cv=2)],
        [CalibratedClassifierCV(SVC(), cv=2)],
        [RFECV(LogisticRegression(), cv=2), StackingClassifier([("svm", SVC()), ("nb", GaussianNB())], cv=2)],
    ],
    ids=lambda steps: "+".join(type(step).__name__ for step in steps),
)
def test_ordinary_scikit_learn_parts_can_be_saved(tmp_path, cohort, voice, steps):
    model = vp.train(make_pipeline(CPP(), StandardScaler(), *steps), cohort)
    vp.save_model(model, tmp_path / "model.skops")
    loaded = vp.load_model(tmp_path / "model.skops")
    np.testing.assert_array_equal(loaded.predict_proba([voice]), model.predict_proba([voice]))


def test_a_column_transformer_that_reads_the_manifest_can_be_saved(tmp_path, cohort):
    front = make_column_transformer((CPP(), ["path"]), (OneHotEncoder(), ["sex"]), ("passthrough", ["age"]))
    model = vp.train(make_pipeline(front, SVC()), cohort[:30])
    vp.save_model(model, tmp_path / "model.skops")
    assert vp.load_model(tmp_path / "model.skops").predict_table(cohort[30:]).equals(model.predict_table(cohort[30:]))


def test_the_file_has_stable_names_and_versions_so_a_class_can_move_and_gain_a_setting(saved, monkeypatch):
    assert b"voicepath." not in zipfile.ZipFile(saved).read("schema.json")
    assert describe_model(saved)["parts"]["CPP"] == CPP.version
    renamed = type("Prominence", (CPP,), {"__module__": "voicepath.features", "version": CPP.version + 1})
    monkeypatch.setattr(vp.features, "Prominence", renamed, raising=False)
    monkeypatch.setitem(names.PARTS, "CPP", ("voicepath.features", "Prominence"))
    monkeypatch.setitem(migrations.STEPS, ("CPP", CPP.version), lambda family: setattr(family, "added", 7))
    (family,) = vp.load_model(saved).estimator_["features"].families()
    assert (type(family), family.added) == (renamed, 7)


def test_a_part_that_is_newer_than_the_code_is_refused(saved, monkeypatch):
    monkeypatch.setattr(CPP, "version", CPP.version - 1)
    with pytest.raises(ModelFileError, match=r"of CPP.*Upgrade"):
        vp.load_model(saved)


def test_the_probes_notice_that_trimming_no_longer_trims(tmp_path, cohort, monkeypatch):
    model = vp.train(vp.make_model(features=["cpp"], preprocess=["trim_silence"]), cohort)
    vp.save_model(model, tmp_path / "model.skops")
    monkeypatch.setattr(vp.preprocessing.TrimSilence, "apply", lambda self, samples, rate: samples)
    with pytest.raises(ModelFileError, match="no longer gives"):
        vp.load_model(tmp_path / "model.skops")
