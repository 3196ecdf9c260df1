"""Telling the files that voicepath wrote from a user's own, which it never replaces.

A file is known by how its content begins. So the folders of every release are recognised, with no list to keep in step.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

_MOST_READ_BYTES = 2**22
_CONTENT_BY_NAME = {  # the first pattern that fits a file's name applies
    "report.html": rb"<!doctype html>(.*\n){5}.*default-src 'none'; img-src data:;.*\n<link rel=\"icon\"",
    "*settings.json": rb'\{\s*"date": "[\d-]+",\s*"features":',
    "*.json": rb'\{\s*"format": \d+,\s*"synthetic":',
    "predictions.csv": rb"path,.*predicted,.*problem,.*,repeat,fold\r?\n",
    "findings.csv": rb"finding,about\r?\n",
    "*problems.csv": rb"(speaker,visit,)?path(,start)?(,end)?(,task)?(,item)?,problem\r?\n",
    "participants.csv": rb"characteristic,.*\nrecordings,",
    "leaderboard.csv": rb"features,selector,classifier,n,",
    "manifest.csv": rb"path,label,speaker,age,sex,synthetic,true_f0,",
    "*.csv": rb"(task,)?(visit,)?feature,measure,",
    "*.svg": rb'(?s)<\?xml.*Matplotlib.*<g id="column">',
    "*.pdf": rb"(?s)%PDF.*/Creator \(Matplotlib",
}


def is_own(path: Path) -> bool:
    """Whether a file holds what voicepath writes under that name."""
    pattern = next((content for name, content in _CONTENT_BY_NAME.items() if fnmatchcase(path.name, name)), None)
    if pattern is None or not path.is_file():
        return False
    with path.open("rb") as file:
        content = file.read(_MOST_READ_BYTES).removeprefix(b"\xef\xbb\xbf")
    return re.match(pattern, content) is not None


def check_replaceable(paths: Iterable[Path]) -> None:
    """Refuse to go on if any of these files exists and voicepath did not write it."""
    for path in paths:
        if path.exists() and not is_own(path):
            raise FileExistsError(
                f"{path}: voicepath did not write this file, and would replace it. Move it, or choose another output."
            )
