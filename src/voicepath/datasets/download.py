"""Downloading the public corpora, with checksums."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

import pooch
import requests

from voicepath.datasets.corpora import describe
from voicepath.errors import ManifestError, check_choice
from voicepath.files import PathLike
from voicepath.progress import progress

_TIMEOUT_S = 60


class _Remote(NamedTuple):
    name: str
    url: str
    checksum: str


def fetch(corpus: str, folder: PathLike, *, archives: Sequence[str] = (), url: str | None = None) -> Path:
    """Download "voiced" or "svd" into `folder`. Files that are already there and whole are kept.

    `archives` limits SVD to some archives, such as `["healthy", "Laryngitis"]`. `url` names a mirror.
    """
    source = (url or describe(corpus)["url"]).rstrip("/")
    check_choice("corpus", corpus, ("voiced", "svd"))
    if corpus == "voiced" and archives:
        raise ValueError("Only SVD is published in archives.")
    pooch.get_logger().setLevel("WARNING")
    remotes = _voiced_files(source) if corpus == "voiced" else _svd_files(source, archives)
    for remote in progress(remotes, f"Fetching {corpus}", "file"):
        try:
            downloader = pooch.HTTPDownloader(progressbar=corpus == "svd", timeout=_TIMEOUT_S)
            pooch.retrieve(remote.url, remote.checksum, PurePosixPath(remote.name).name, folder, downloader=downloader)
        except ValueError as error:
            raise ManifestError(f"{remote.name}: the download does not match its checksum. Try again.") from error
    return Path(folder)


def _listing(url: str) -> requests.Response:
    response = requests.get(url, timeout=_TIMEOUT_S)
    response.raise_for_status()
    return response


def _voiced_files(source: str) -> list[_Remote]:
    lines = [line.split() for line in _listing(f"{source}/SHA256SUMS.txt").text.splitlines() if line.strip()]
    # voiceNNN.txt repeats the samples of voiceNNN.dat as text.
    wanted = [(checksum, name) for checksum, name in lines if name.endswith((".hea", ".dat", "-info.txt"))]
    return [_Remote(name, f"{source}/{name}", f"sha256:{checksum}") for checksum, name in wanted]


def _svd_files(source: str, archives: Sequence[str]) -> list[_Remote]:
    listed = {unicodedata.normalize("NFC", file["key"]): file for file in _listing(source).json()["files"]}
    # data.zip repeats the other archives, and lacks 182 healthy visits.
    known = [name.removesuffix(".zip") for name in listed if name.endswith(".zip") and name != "data.zip"]
    wanted = [unicodedata.normalize("NFC", name).removesuffix(".zip") for name in archives] or known
    for name in wanted:
        check_choice("archive", name, known)
    files = {f"{name}.zip": listed[f"{name}.zip"] for name in wanted}
    return [_Remote(name, f"{source}/files/{quote(f['key'])}/content", f["checksum"]) for name, f in files.items()]
