"""What the headers of a manifest mean, with any unit or hint: `Start (sec)`, `onset_ms`, `Sex (1=male, 2=female)`."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from voicepath.errors import ManifestError, VoicepathWarning

# Headers are compared in lower case, with letters and digits only. A column's own name wins over these.
_USUAL_NAMES = {
    "path": "file filepath filename audio audiofile audiopath wav wavfile wavpath soundfile recording datei",
    "label": "class group status condition gruppe",
    "speaker": "speakerid patient patientid subject subjectid participant participantid person personid speakerno "
    "patientno subjectno participantno speakernumber patientnumber subjectnumber participantnumber",
    "age": "ageatrecording ageatvisit patientage speakerage alter",
    "sex": "gender biologicalsex geschlecht",
    "start": "starttime timestart begin begintime tmin xmin tstart onset onsettime from",
    "end": "endtime timeend stop stoptime tmax xmax tend offset offsettime to",
    "visit": "session visitid sessionid visitno sessionno visitnumber sessionnumber timepoint",
    **dict.fromkeys(("task", "item", "channel", "diagnosis", "site", "device", "fold"), ""),
}
_NAMES = {word: name for name, usual in _USUAL_NAMES.items() for word in (name, *usual.split())}
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "sek", "mmss", "hhmmss", "hmmss", "mss", "minsec"), 1.0),
    **dict.fromkeys(("ms", "msec", "msecs", "millis", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
}
_YEARS = {
    **dict.fromkeys(("y", "yr", "yrs", "year", "years", "jahre"), 1.0),
    **dict.fromkeys(("mo", "mos", "mths", "month", "months"), 1 / 12),
    **dict.fromkeys(("wk", "wks", "week", "weeks"), 7 / 365.25),
    **dict.fromkeys(("day", "days"), 1 / 365.25),
}
_UNITS = {"start": _SECONDS, "end": _SECONDS, "span_length": _SECONDS, "age": _YEARS}
# In a clinic's sheet, these may be about the illness or the therapy. They give a span only as a pair, or with a unit.
_VAGUE = ("onset", "offset", "from", "to", "begin", "stop")
_OF_SOMETHING_ELSE = re.compile(r"date|yy|=|onset|diagnos|group|band|range")  # as in "Age (at onset)"
_HINT = re.compile(r"(.+?)\s*[(\[{](.*)[)\]}]\W*")
_CODE = re.compile(r"(\w+)\s*[=:]\s*([^,;/=:]+?)(?=\s*(?:[,;/]|\s\w+\s*[=:]|$))")


class Header(NamedTuple):
    """A header as it is written, the column that it stands for, and its hint.

    `factor` brings its numbers to seconds or years, and is None if the hint is a unit that is not known.
    """

    text: str
    name: str
    hint: str = ""
    factor: float | None = 1.0

    @property
    def codes(self) -> dict[str, str]:
        """The meaning of each code in a hint such as "1=male, 2=female"."""
        pairs = _CODE.findall(self.hint)
        return dict((meaning, code) if meaning.isdigit() else (code.casefold(), meaning) for code, meaning in pairs)


def standard_name(text: str) -> str:
    """The name that a header gets in a manifest, unless another column has that name already."""
    header = _parse(text)
    return text if header.name == "span_length" else header.name


def is_manifest_header(row: list[str]) -> bool:
    """Whether a row has a column of files. A title such as "Recording (2026)" stands alone, and has none."""
    paths = [header for header in map(_parse, row) if header.name == "path"]
    alone = sum(map(bool, row)) == 1
    return any(not (alone and header.hint) for header in paths)


def resolve_headers(origin: str, texts: Sequence[str]) -> list[Header]:
    """The meaning of each header. A column that is not one of the manifest's own keeps its text as its name."""
    parsed = _without_false_spans([_parse(text) for text in texts])
    headers = [Header(text, text) for text in texts]
    for name in (*_USUAL_NAMES, "span_length"):
        matches = [position for position, header in enumerate(parsed) if header.name == name]
        exact = [position for position in matches if _plain(texts[position]) == name]
        unhinted = [position for position in matches if not parsed[position].hint and name not in _UNITS]
        matches = exact or unhinted or matches
        if len(matches) > 1 and name != "span_length":
            both = " and ".join(repr(texts[position]) for position in matches)
            raise ManifestError(f"{origin}: the columns {both} could each be {name!r}. Give that name to only one.")
        found = {header.name for header in headers}
        if matches and (name != "span_length" or ("start" in found and "end" not in found)):
            headers[matches[0]] = parsed[matches[0]]
    if repeated := [name for name, count in Counter(header.name for header in headers).items() if count > 1]:
        raise ManifestError(f"{origin}: the column {repeated[0]!r} appears twice.")
    _warn_of_near_misses(origin, headers)
    return headers


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _parse(text: str) -> Header:
    if _plain(text) in _NAMES:
        return Header(text, _NAMES[_plain(text)])
    bracketed = _HINT.fullmatch(text)
    stem, hint = (_plain(bracketed[1]), bracketed[2]) if bracketed else (_plain(text), "")
    names = _NAMES | {"duration": "span_length"}
    if stem in names:
        units = _UNITS.get(names[stem], {})
        if units and _OF_SOMETHING_ELSE.search(hint.casefold()):
            return Header(text, text)
        return Header(text, names[stem], hint, _factor(hint, units) if hint and units else 1.0)
    for word, name in names.items():  # a unit with no brackets, as in start_ms or "age in years"
        unit = stem.removeprefix(word).removeprefix("in")
        if stem.startswith(word) and unit in _UNITS.get(name, {}):
            return Header(text, name, unit, _UNITS[name][unit])
        if stem.startswith(word) and name in ("start", "end") and unit in ("sample", "samples", "frame", "frames"):
            return Header(text, name, unit, None)
        if stem.startswith(word) and name == "sex" and unit in ("mf", "fm", "mw", "wm"):
            return Header(text, name)
    return Header(text, text)


def _factor(hint: str, units: dict[str, float]) -> float | None:
    if _plain(hint) in units:
        return units[_plain(hint)]
    factors = {units[word] for word in re.findall(r"[^\W\d_]+", hint.casefold()) if word in units}
    if not factors and units is _YEARS and len(_plain(hint)) > 1:  # a remark, such as "at recording"
        return 1.0
    return factors.pop() if len(factors) == 1 else None


def _without_false_spans(headers: list[Header]) -> list[Header]:
    def is_vague(header: Header) -> bool:
        return header.name in ("start", "end") and _plain(header.text).startswith(_VAGUE)

    def is_span(header: Header) -> bool:
        if header.factor is None:
            return "sample" in header.hint.casefold()
        return bool(header.hint) or len(names & {"start", "end"}) == 2 or {"start", "span_length"} <= names

    names = {header.name for header in headers}
    return [Header(each.text, each.text) if is_vague(each) and not is_span(each) else each for each in headers]


def _warn_of_near_misses(origin: str, headers: list[Header]) -> None:
    """Name a column that looks like one which the manifest lacks, since nothing will use it."""
    found = {header.name for header in headers}
    words = {"start": "start|onset|begin", "end": "end|offset|stop", "sex": "sex|gender", "age": "age"}
    words |= {"channel": "channel|chan", "task": "task", "site": "site", "device": "device"}
    for name, pattern in words.items():
        for header in headers if name not in found else ():
            spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", header.text).casefold()
            if header.name not in _USUAL_NAMES and re.search(rf"\b({pattern})\b", spaced) and "date" not in spaced:
                message = f"{origin}: the column {header.text!r} is not used as {name!r}. If it should be, rename it."
                warnings.warn(message, VoicepathWarning, stacklevel=4)
