"""The VOICED corpus, in its published layout."""

import re
import unicodedata
from pathlib import Path

import pandas as pd

from voicepath.audio.archives import list_files
from voicepath.datasets.corpora import describe
from voicepath.errors import ManifestError
from voicepath.files import PathLike

_NUMERIC = ("age", "vhi", "rsi", "cigarettes_per_day", "water_litres_per_day", "coffee_cups_per_day")


def is_voiced_info(path: Path) -> bool:
    """Whether a file is one of VOICED's `voiceNNN-info.txt`."""
    return re.fullmatch(r"voice\d+-info\.txt", path.name) is not None


def load_voiced(folder: PathLike) -> pd.DataFrame:
    r"""The manifest of VOICED.

    Parameters
    ----------
    folder : path
        It holds the corpus in its published layout, at any depth.

    Returns
    -------
    DataFrame
        A row per speaker. `label` is healthy or pathological, `diagnosis` one of four classes, and `subtype` the note
        that some have. `path`, `speaker`, `sex`, `age`, `vhi`, `rsi` and habits are there too. Amounts that the corpus
        gives in free text ("2 per week") stay text, and answers that it lacks are missing.

    Raises
    ------
    ManifestError
        If the folder holds no `voiceNNN-info.txt`, or a diagnosis is not one of VOICED's.

    Examples
    --------
    The notes on one made-up speaker:

    >>> Path("voiced").mkdir()
    >>> _ = Path("voiced/voice001-info.txt").write_text(
    ...     "Age:\t40\nGender:\tf\nDiagnosis:\thyperkinetic dysphonia (nodule)"
    ... )
    >>> load_voiced("voiced")[["speaker", "label", "diagnosis", "subtype", "age"]]
        speaker         label               diagnosis subtype  age
    0  voice001  pathological  hyperkinetic dysphonia  nodule   40
    """
    infos = [path for path in list_files(Path(folder).absolute()) if is_voiced_info(path)]
    if not infos:
        raise ManifestError(f"{folder}: holds no voiceNNN-info.txt, so it is not VOICED.")
    corpus = describe("voiced")
    data = pd.DataFrame([_row(info, corpus["fields"], corpus["diagnoses"]) for info in infos])
    return data.assign(**{name: pd.to_numeric(data[name].str.replace(",", ".")) for name in _NUMERIC})


def _row(info: Path, fields: dict[str, str], diagnoses: dict[str, str]) -> dict[str, str | None]:
    text = unicodedata.normalize("NFC", info.read_text(encoding="utf-8-sig", errors="replace"))
    lines = (line.partition("\t") for line in text.splitlines())
    answers = {" ".join(key.split()).rstrip(":"): value.strip().lower() for key, _, value in lines}
    stated, _, subtype = answers.get("Diagnosis", "").partition("(")
    if stated.strip() not in diagnoses:
        raise ManifestError(f"{info}: the diagnosis {stated!r} is not one of VOICED's.")
    diagnosis, record = diagnoses[stated.strip()], info.name.removesuffix("-info.txt")
    return {
        "path": str(info.with_name(f"{record}.hea")),
        "label": "healthy" if diagnosis == "healthy" else "pathological",
        "speaker": record,
        "sex": {"f": "female", "m": "male"}.get(answers.get("Gender", "")),
        "diagnosis": diagnosis,
        "subtype": subtype.rstrip(")") or None,
        **{name: None if answers.get(key, "nu") == "nu" else answers[key] for name, key in fields.items()},
    }
