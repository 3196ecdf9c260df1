"""What the names of files say: the vowel and the speech of the AVQI script, and the entities of BIDS."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from voicepath.audio.recording import Recording

_AVQI_TASK = re.compile(r"(?<![^\W\d_])(sv|cs)(?![^\W\d_])", re.IGNORECASE)
_BIDS_NAME = re.compile(r"sub-[^\W_]+(_[a-z]+-[^_]+)*(_[^\W_]+)?")
_BIDS_ENTITY = re.compile(r"([a-z]+)-([^_]+)")


def avqi_pairs(paths: Sequence[object]) -> list[tuple[str, str]]:
    """For each file, the name that it shares with its partner, and "sv" or "cs". Both are empty if it has none.

    The AVQI script takes a sustained vowel and continuous speech from files such as anna_sv.wav and anna_cs.wav.
    """
    found = [_avqi_name(path) for path in paths]
    present = set(found)
    return [(name, task) if {(name, "sv"), (name, "cs")} <= present else ("", "") for name, task in found]


def bids_columns(paths: Sequence[str]) -> pd.DataFrame:
    """The `speaker`, `visit` and `task` in names such as sub-01_ses-pre_task-vowel_run-1.wav, where any has them."""
    rows = []
    for stem in (PurePath(path).stem for path in paths):
        entities = dict(_BIDS_ENTITY.findall(stem)) if _BIDS_NAME.fullmatch(stem) else {}
        speaker = f"sub-{entities['sub']}" if entities else None
        rows.append({"speaker": speaker, "visit": entities.get("ses"), "task": entities.get("task")})
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def _avqi_name(path: object) -> tuple[str, str]:
    file = path.path if isinstance(path, Recording) else path
    if not isinstance(file, str | os.PathLike):
        return "", ""
    folder, name = os.path.split(file)
    stem = name.rpartition(".")[0] or name
    marks = list(_AVQI_TASK.finditer(stem))
    if not marks:
        return "", ""
    mark = marks[-1]
    return f"{folder}/{stem[: mark.start()]}*{stem[mark.end() :]}", mark[1].lower()
