"""Fetching one address: with retries, and for a file, resuming where an earlier try stopped."""

import hashlib
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import requests

from voicepath import __version__
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.files import keep_a_copy
from voicepath.progress import progress

PAUSES_S = (0.5, 1, 2, 4, 8)  # before each new try; one that gets further than any before starts them afresh
_LONGEST_PAUSE_S, _TIMEOUT_S = 120, 60
_WORTH_ANOTHER_TRY = (408, 425, 429, 500, 502, 503, 504)
_CHUNK_BYTES = 2**14
# Zenodo slows down the user agent that requests sends. A range counts bytes as they are stored, so none are compressed.
_HEADERS = {"User-Agent": f"voicepath/{__version__}", "Accept-Encoding": "identity"}


def get(url: str) -> requests.Response:
    """The whole answer from an address."""

    def attempt() -> requests.Response:
        response = requests.get(url, headers=_HEADERS, timeout=_TIMEOUT_S)
        response.raise_for_status()
        return response

    return _retrying(url, attempt, lambda: 0)


def download(url: str, target: Path, checksum: str) -> None:
    """Save an address as `target`, unless that has the checksum already. `checksum` is as in "md5:0a1b"."""
    if _matches(target, checksum):
        return
    partial = target.with_name(f".{target.name}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(2):  # what an earlier run left may belong to another version of the file
        _retrying(url, lambda: _append(url, partial), lambda: _size(partial))
        if _matches(partial, checksum):
            if target.exists():
                partial.chmod(target.stat().st_mode)
                message = f"{target} differs from the published file, so it is kept as {keep_a_copy(target)}."
                warnings.warn(message, VoicepathWarning, stacklevel=2)
            partial.replace(target)
            return
        partial.unlink(missing_ok=True)
    raise ManifestError(f"{target.name}: the download does not match its checksum. Try again later.")


def _append(url: str, partial: Path) -> None:
    wanted = {"Range": f"bytes={_size(partial)}-"} if _size(partial) else {}
    with requests.get(url, headers=_HEADERS | wanted, timeout=_TIMEOUT_S, stream=True) as response:
        if response.status_code == requests.codes.range_not_satisfiable:  # nothing is left to fetch
            return
        response.raise_for_status()
        with partial.open("ab" if response.status_code == requests.codes.partial_content else "wb") as file:
            count = -(-int(response.headers.get("Content-Length", 0)) // _CHUNK_BYTES) or None
            file.writelines(progress(response.iter_content(_CHUNK_BYTES), partial.stem[1:], "block", count))


def _retrying[T](url: str, attempt: Callable[[], T], bytes_so_far: Callable[[], int]) -> T:
    failures, furthest = 0, bytes_so_far()
    while True:
        try:
            return attempt()
        except requests.RequestException as error:
            if bytes_so_far() > furthest:
                failures, furthest = 0, bytes_so_far()
            answer = error.response
            hopeless = isinstance(error, ValueError) or (
                answer is not None and answer.status_code not in _WORTH_ANOTHER_TRY
            )
            if hopeless or failures == len(PAUSES_S):
                cause = type(error).__name__ if answer is None else f"{answer.status_code} {answer.reason}"
                raise ConnectionError(f"{url}: cannot be fetched ({cause}). Run it again to resume.") from error
            asked = "" if answer is None else answer.headers.get("Retry-After", "")
            time.sleep(min(int(asked), _LONGEST_PAUSE_S) if asked.isdigit() else PAUSES_S[failures])
            failures += 1


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _matches(path: Path, checksum: str) -> bool:
    algorithm, _, digest = checksum.partition(":")
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == digest.lower()
