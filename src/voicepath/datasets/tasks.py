"""What a row holds, by the names that people give to vocal tasks. Every command and model asks here."""

import re
from collections.abc import Hashable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

A, VOWEL, SPEECH, FREE_SPEECH = "a", "vowel", "speech", "free_speech"
GLIDE, EXAMINER = "glide", "examiner"

_READING = re.compile(
    r"speech|cs|sent(ence)?s?|phrases?|read(ing)?|passages?|paragraphs?|te[xk]st?|text[eo]?|words|connected|running"
    r"|continuous|rainbow|grandfather|caterpillar|north(wind)?|nordwind|zoo|satz|sätze|lesen|frases?|frasi"
    r"|lect(ure|ura)|lettura|leitura|habla|fala|parole|zin(nen)?|spraak|sprache"
)
_TALKING = re.compile(r"spontaneous|conversation(al)?|free|monologue|interview|picture|story|count(ing)?")
_VOWEL = re.compile(
    r"vowels?|sv|sustain(ed)?|prolonged|held|phonation|mpt|mpd|tmf|vokale?|vocale|vogal|voyelle|klinker|sostenid[ao]"
    r"|tonhaltedauer"
)
_VOWEL_SOUND = re.compile(r"(?P<letter>[aeiouyæɛɔə\u0251])(?P=letter)*h*|aiu")
_SAME_SOUND = {"ee": "i", "oo": "u", "\u0251": "a"}
_MANNERS = {
    "high": "h|high(est)?",
    "low": "l|low(est)?",
    "loud": "loud(est)?",
    "soft": "soft(est)?",
    "whispered": "whisper(ed)?",
    "fry": "fry",
}
_GLIDE = re.compile(r"lhl|glides?|glissando|siren")
_EXAMINER = re.compile(r"examiner|clinician|therapist|experimenter|investigator")
_FILLER = re.compile(
    r"n|normal|neutral|habitual|comfortable|modal|pitch|long|take|trial|rep|repeat|task|vocal|max(imum)?|time"
)
# Where a name may have no spaces, as in BIDS, these words are known although others run on from them.
_RUN_TOGETHER = re.compile(
    r"(sustained|prolonged|phonation|vowels?|maximum|rainbow|passages?|speech|sentences?|reading|spontaneous|picture)"
)
_WITH_ITEM = re.compile(r"(.+) /([^/]+)/")


class Kind(Enum):
    """The kinds of task, which are measured in different ways."""

    VOWEL = auto()
    SPEECH = auto()
    GLIDE = auto()
    EXAMINER = auto()  # it is not the patient who speaks
    OTHER = auto()
    UNSTATED = auto()  # the recording may hold a whole visit


class Task(NamedTuple):
    """A kind of task, and one name for all the ways of writing it.

    The name is "a", "i", "a_high" and so on for a vowel, or "vowel" if it is not said which; "speech" for what is read
    aloud, or "free_speech"; and the user's own words for any other task.
    """

    kind: Kind
    name: str

    @property
    def is_unnamed_vowel(self) -> bool:
        """Whether it is a vowel of which only the sound can tell which."""
        return self.kind is Kind.VOWEL and self.name.startswith(VOWEL)


@lru_cache(maxsize=4096)
def parse_task(task: str, item: str = "") -> Task:
    """What a row's `task` and `item` say that it holds. Either may be empty."""
    words, item_words = _words(task), _words(item)
    if not task and not item:
        return Task(Kind.UNSTATED, "")
    if _any(_EXAMINER, words + item_words):
        return Task(Kind.EXAMINER, EXAMINER)
    if not task:
        return _vowel(item_words) if _names_vowel(item_words) else Task(Kind.SPEECH, SPEECH)
    if _any(_TALKING, words):
        return Task(Kind.SPEECH, FREE_SPEECH)
    if (_any(_READING, words) and not {"vowel", "vowels"} & {*words}) or "".join(words) == "capev":
        return Task(Kind.SPEECH, SPEECH)
    is_fricative = not {"s", "z"}.isdisjoint(words + item_words)  # as for the s/z ratio
    if _names_vowel(words) and not is_fricative:
        return _vowel(words + item_words)
    return Task(Kind.OTHER, task)


def tasks_of(manifest: pd.DataFrame) -> list[Task]:
    """The task of each row."""
    return list(map(parse_task, text_of(manifest, "task"), text_of(manifest, "item"), strict=True))


def task_label(name: str) -> str:
    """A task's name as it is printed, such as "/a/", "/a/ high" or "free speech"."""
    sound, _, manner = name.partition("_")
    return f"/{sound}/ {manner}".strip() if _VOWEL_SOUND.fullmatch(sound) else name.replace("_", " ")


def written_tasks(manifest: pd.DataFrame) -> np.ndarray:
    """The `task` column as it is written, or empty text for a manifest with none."""
    if "task" not in manifest:
        return np.full(len(manifest), "")
    return manifest["task"].to_numpy(object).astype(str)  # with a gap, `to_numpy(str)` keeps one letter of each


def written_names(manifest: pd.DataFrame) -> np.ndarray:
    """Each row's task in the manifest's own words. Rows with one name are repeats.

    A vowel's `item` is part of its name, as in "vowel /a/". That of any other task, such as a sentence's name, is not.
    """
    tasks = written_tasks(manifest)
    items = [item.strip(" /").casefold() for item in text_of(manifest, "item")]
    names = [
        f"{task} /{item}/" if item and parse_task(task).is_unnamed_vowel else task
        for task, item in zip(tasks, items, strict=True)
    ]
    return np.array(names, str)


def split_name(name: str) -> tuple[str, str]:
    """The `task` and the `item` that one of `written_names` came from. The item may be empty."""
    parts = _WITH_ITEM.fullmatch(name)
    return (parts[1], parts[2]) if parts and parse_task(parts[1]).is_unnamed_vowel else (name, "")


def text_of(manifest: pd.DataFrame, column: Hashable) -> list[str]:
    """A column as text, which is empty where a row, or the manifest, has no value."""
    if column not in manifest:
        return [""] * len(manifest)
    cells = manifest[column]
    return ["" if is_blank else str(cell).strip() for cell, is_blank in zip(cells, cells.isna(), strict=True)]


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|\u02d0", " ", name)  # camelCase, and the IPA's mark of length
    return re.findall(r"[^\W\d_]+", _RUN_TOGETHER.sub(r" \1 ", spaced.casefold()))


def _any(pattern: re.Pattern[str], words: list[str]) -> bool:
    return any(map(pattern.fullmatch, words))


def _manner(word: str) -> str | None:
    return next((manner for manner, pattern in _MANNERS.items() if re.fullmatch(pattern, word)), None)


def _names_vowel(words: list[str]) -> bool:
    """The "a" of "a year ago" is no vowel."""
    known = (_VOWEL_SOUND, _FILLER, _GLIDE)
    others = [word for word in words if not _manner(word) and not any(kind.fullmatch(word) for kind in known)]
    return _any(_VOWEL, words) or (not others and (_any(_VOWEL_SOUND, words) or _any(_GLIDE, words)))


def _vowel(words: list[str]) -> Task:
    if _any(_GLIDE, words):
        return Task(Kind.GLIDE, GLIDE)
    sounds = [_sound(word) for word in words if _VOWEL_SOUND.fullmatch(word)]
    manners = filter(None, map(_manner, words))
    return Task(Kind.VOWEL, "_".join(dict.fromkeys(["".join(dict.fromkeys(sounds)) or VOWEL, *manners])))


def _sound(word: str) -> str:
    letters = word if word == "aiu" else word[0]
    return _SAME_SOUND.get(word) or _SAME_SOUND.get(letters, letters)
