"""The time points of a study as people write them: pre-op, 6 weeks, day -7, T2, month_3_arm_1."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple


class Stage(IntEnum):
    """Where a visit lies against the treatment."""

    BEFORE = 0
    DURING = 1
    AFTER = 2
    FOLLOW_UP = 3


_STAGES = {
    Stage.BEFORE: "pre|pré|prä|prae|before|prior|ago|baseline|bl|basal|initial|intake|screening|vor|vorher|avant|antes"
    "|prima|voor",
    Stage.DURING: "during|mid|intra|interim",
    Stage.AFTER: "post|pós|after|discharge|nach|nachher|après|apres|después|despues|depois|dopo",
    Stage.FOLLOW_UP: "followup|fu",
}
_DAYS = {
    1 / 24: "h|hrs?|hours?",
    1.0: "d|j|pod|days?|tage?n?|jours?|d[ií]as?|giorn[oi]|dag(en)?",
    7.0: "w|wks?|weeks?|wochen?|semaines?|semanas?|settiman[ae]|weken",
    365.25 / 12: "m|mos?|mths?|months?|monate?n?|mois|mes|mes[ei]|meses|maand(en)?",
    365.25: "y|yrs?|years?|jahre?n?|ans?|años?|ann[oi]|jaar",
}
_EVENTS = {"surgery": r"op|opera\w*|surg\w*|chirurg\w*", "therapy": r"tx|th[eé]rap\w*|terap\w*|treat\w*"}
_NAMES_A_VISIT = re.compile(r"t|v|tp|visit[ae]?|ses|session|time|timepoint|point|wave|occasion|termin|sitzung|besuch")
_FILLER = re.compile(r"the|at|of|to|no|nr|st|nd|rd|th|der|de|la|assessment|evaluation|exam|recording|test")
_NUMBER_WORDS = {
    word: str(number)
    for words in ("one two three four five six seven eight nine ten eleven twelve", "first second third fourth fifth")
    for number, word in enumerate(words.split(), 1)
}
_RUNS_ON = re.compile(
    r"\b(pre|pré|prä|post|intra)(?=op|surg|chirurg|th[eé]rap|terap|treat|tx|test|inj|interv|load|train)"
)
_REMARKS = re.compile(r"\(.*\)|[ _]arm[ _]?\d+$")
_TOKEN = re.compile(r"(?:(?<![^\s(_])-)?\d+(?:[.,]\d+)?|[^\W\d_]+")  # a hyphen is a minus only after a space
_MINUS_OR_HYPHEN = re.compile(r"\b(d|j|t|day|tag|jour)-\d")
_PERHAPS_A_DATE = re.compile(r"\d\d?[.,](0\d|1[0-2]|\d{3,4})")


class TimePoint(NamedTuple):
    """What the name of a visit says. `event` has its other words, such as "surgery".

    It `is_plainly_a_time` if it could hardly be a group, a grade or a distance.
    """

    stage: Stage | None
    days: float | None
    number: float | None
    event: str
    is_plainly_a_time: bool

    def precedes(self, other: TimePoint) -> bool:
        """Whether this is surely the earlier. If neither precedes the other, the names do not tell."""
        if self.event and other.event and self.event != other.event:
            return False  # "after surgery" may come before or after "before therapy"
        if self.number is not None and other.number is not None:
            if (self.stage, self.event) == (other.stage, other.event) and self.number != other.number:
                return self.number < other.number
            if self.number > other.number:
                return False  # "pre 2" follows "post 1"
        if self.days is not None and other.days is not None:
            return self.days < other.days
        if self.stage is not None and other.stage is not None:
            return self.stage < other.stage
        is_later = (other.days or 0) > 0 or ((other.number or 0) > 0 and not other.event)
        return self.stage is Stage.BEFORE and is_later


@lru_cache(maxsize=4096)
def read_time_point(text: str) -> TimePoint | None:
    """What a name says of its time; None if it says nothing, or could mean two things."""
    plain = _plain(text)
    if _MINUS_OR_HYPHEN.search(plain) or _PERHAPS_A_DATE.fullmatch(plain):
        return None
    tokens = [_NUMBER_WORDS.get(token, token) for token in _TOKEN.findall(plain)]
    numbers = [float(token.replace(",", ".")) for token in tokens if token[-1].isdigit()]
    words = [token for token in tokens if not token[-1].isdigit() and not _FILLER.fullmatch(token)]
    stages = [stage for word in words if (stage := _looked_up(word, _STAGES)) is not None]
    units = {word: days for word in words if (days := _looked_up(word, _DAYS))} if numbers else {}
    is_visit = any(map(_NAMES_A_VISIT.fullmatch, words))
    if len(numbers) > 1 or len(units) > 1 or not (numbers or stages) or (Stage.BEFORE in stages and max(stages)):
        return None

    stage = max(stages, default=None)
    others = [word for word in words if word not in units and _looked_up(word, _STAGES) is None]
    event = " ".join(_looked_up(word, _EVENTS) or word for word in others if not _NAMES_A_VISIT.fullmatch(word))
    if not units:
        is_plain = bool(stages) or (is_visit and not event)
        return TimePoint(stage, None, numbers[0] if numbers else None, event, is_plain)
    ((unit, days_in_unit),) = units.items()
    days = numbers[0] * days_in_unit
    if stage is Stage.BEFORE or days < 0:
        stage, days = Stage.BEFORE, -abs(days)
    return TimePoint(stage, days, None, event, bool(stages) or len(unit) > 1)  # "1 m" may be a distance


def _plain(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    lowered = re.sub("[\u2212\u2013]", "-", spaced).casefold()
    lowered = re.sub(r"follow[\W_]*up|f/u", " followup ", _REMARKS.sub("", lowered))
    return _RUNS_ON.sub(r"\1 ", lowered.replace("_", " ")).strip()


def _looked_up[T](word: str, patterns: dict[T, str]) -> T | None:
    return next((meaning for meaning, pattern in patterns.items() if re.fullmatch(pattern, word)), None)
