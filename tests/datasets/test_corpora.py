import hashlib
import json
import threading
import unicodedata
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from tests.references.corpora import corpus
from voicepath import Recording
from voicepath.audio.inputs import as_recordings
from voicepath.cli import app
from voicepath.datasets import fetch, load_svd, load_voiced
from voicepath.errors import ManifestError

HEADER = "AufnahmeID,AufnahmeTyp,AufnahmeDatum,Diagnose,SprecherID,Geburtsdatum,Geschlecht,Pathologien\n"
ARCHIVES = {  # the rows of an invented overview.csv, by visit
    "healthy": {
        1: "n,2000-01-01,,11,1980-01-01,w,",
        139: "n,2000-01-01,,12,1980-01-01,w,",
        980: "n,2000-01-01,,13,1970-01-01,m,",
    },
    "Laryngitis": {
        2: "p,2001-01-01,,14,1950-01-01,m,Laryngitis",
        3: 'p,2002-01-01,,14,1950-01-01,m,"Laryngitis, Reinke Ödem"',
    },
    "Reinke Ödem": {3: 'p,2002-01-01,,14,1950-01-01,m,"Laryngitis, Reinke Ödem"'},
    "Stimmlippenkarzinom": {4: "p,2001-01-01,,15,1940-01-01,m,Stimmlippenkarzinom"},
}


@pytest.fixture
def archives(tmp_path, write, voice):
    """Zip files laid out as the database's own, holding a synthetic voice."""
    audio, folder = write("voice.wav", voice.samples[:4000]).read_bytes(), tmp_path / "svd"
    folder.mkdir()
    for name, visits in ARCHIVES.items():
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            archive.writestr("overview.csv", HEADER + "".join(f"{visit},{row}\n" for visit, row in visits.items()))
            for visit in visits:
                for part in ("vowels/{}-a_n", "vowels/{}-i_n", "vowels/{}-u_n", "sentences/{}-phrase"):
                    archive.writestr(f"{visit}/{part.format(visit)}.nsp", audio)
                    archive.writestr(f"{visit}/{part.format(visit)}-egg.egg", b"not the microphone")
    return folder


@pytest.fixture
def server(tmp_path):
    """The address of a server on this machine, and the folder that it serves."""
    root = tmp_path / "served"
    root.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}", root
        httpd.shutdown()


def test_voiced_has_its_published_counts(corpora):
    data = load_voiced(corpora / "voiced")
    assert data["diagnosis"].value_counts().tolist() == [72, 57, 41, 38]
    assert data["label"].value_counts().to_dict() == {"pathological": 151, "healthy": 57}
    first = data.loc[0, ["age", "sex", "vhi", "rsi", "smoker", "water_litres_per_day"]]
    assert first.tolist() == [32, "male", 15, 5, "no", 1.5]


def test_a_flat_export_agrees_with_the_curated_manifest(corpora):
    loaded = load_svd(corpora / "svd" / "phrase", "phrase", table=corpora / "svd" / "voice_data.csv")
    columns = ["path", "label", "speaker", "age", "sex"]
    pd.testing.assert_frame_equal(loaded[columns], corpus("phrase")[columns])


def test_archives_give_each_good_visit_once_with_the_person_as_speaker(archives, tmp_path, voice):
    for archive in archives.iterdir():
        zipfile.ZipFile(archive).extractall(tmp_path / "unzipped" / archive.stem)
    for folder in (archives, tmp_path / "unzipped"):
        data = load_svd(folder)
        assert data["visit"].tolist() == ["1", "2", "3", "4", "980"]
        assert data["speaker"].tolist() == ["11", "14", "14", "15", "13"]
        assert data["age"].tolist() == [20, 51, 52, 61, 30]
        np.testing.assert_array_equal(Recording(data["path"][2]).samples, voice.samples[:4000])
        assert "980" not in load_svd(folder, "phrase")["visit"].tolist()


def test_label_maps_joined_vowels_and_several_tasks(archives):
    assert load_svd(archives, labels="malignancy")["label"].tolist() == ["benign", "benign", "malignant"]
    assert load_svd(archives, labels="diagnosis")["label"].tolist() == [
        "healthy",
        "Laryngitis",
        "Stimmlippenkarzinom",
        "healthy",
    ]
    assert as_recordings(load_svd(archives, "aiu"))[0].duration == 0.75
    assert load_svd(archives, ["a_n", "phrase"])["task"].value_counts().to_dict() == {"a_n": 5, "phrase": 4}


def test_fetching_voiced_checks_sums_and_prints_the_citation(server, tmp_path, capsys):
    url, root = server
    files = {"voice001.dat": b"samples", "voice001.hea": b"header", "voice001-info.txt": b"info"}
    for name, content in files.items():
        (root / name).write_bytes(content)
    (root / "SHA256SUMS.txt").write_text("".join(f"{hashlib.sha256(c).hexdigest()} {n}\n" for n, c in files.items()))
    app(["fetch", "voiced", "-o", str(tmp_path / "got"), "--url", url], standalone_mode=False)
    assert {path.name: path.read_bytes() for path in (tmp_path / "got").iterdir()} == files
    printed = capsys.readouterr().out
    assert "Licence: " in printed
    assert "doi:10.13026" in printed

    (root / "voice001.dat").write_bytes(b"damaged")
    with pytest.raises(ManifestError, match=r"voice001\.dat.*checksum"):
        fetch("voiced", tmp_path / "again", url=url)
    assert not (tmp_path / "again" / "voice001.dat").exists()


def test_fetching_svd_matches_names_whatever_their_accents(server, archives, tmp_path):
    url, root = server
    listing = []
    for archive in archives.iterdir():
        key = unicodedata.normalize("NFD", archive.name)
        (root / "record" / "files" / key).mkdir(parents=True)
        (root / "record" / "files" / key / "content").write_bytes(archive.read_bytes())
        listing.append(
            {
                "key": key,
                "size": archive.stat().st_size,
                "checksum": f"md5:{hashlib.md5(archive.read_bytes()).hexdigest()}",
            }
        )
    (root / "record" / "index.html").write_text(json.dumps({"files": listing}))
    folder = fetch("svd", tmp_path / "got", archives=["healthy", "Reinke Ödem"], url=f"{url}/record")
    assert load_svd(folder)["visit"].tolist() == ["1", "3", "980"]
