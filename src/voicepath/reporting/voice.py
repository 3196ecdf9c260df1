"""One patient's page: a sheet of A4 for each visit, with the change on the sheet of a later one."""

import datetime
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from voicepath.audio.inputs import AudioInput
from voicepath.clinical.answer import ask
from voicepath.clinical.followup import follow_up
from voicepath.clinical.measures import PRESET
from voicepath.clinical.measuring import INDICES, Panel, VisitMeasures, measure_each
from voicepath.clinical.norms import Controls, Peers, check_language
from voicepath.clinical.table import ask_for_order
from voicepath.clinical.takes import is_speech
from voicepath.clinical.visits import Visit, by_person, read_visits
from voicepath.datasets.filenames import avqi_pairs
from voicepath.datasets.folders import as_visits_manifest
from voicepath.datasets.labels import is_synthetic
from voicepath.errors import AudioError, check_choice
from voicepath.evaluation.result import DISCLAIMER
from voicepath.extraction.analysis import pitch_settings
from voicepath.features.timing import PAUSE_S
from voicepath.files import PathLike
from voicepath.models.adaptation import FEWEST_CONTROLS
from voicepath.models.voice_model import VoiceModel
from voicepath.persistence.saving import load_model
from voicepath.progress import progress
from voicepath.reporting import voice_tables as tables
from voicepath.reporting.style import template
from voicepath.reporting.voice_picture import draw_visit
from voicepath.reporting.voice_tables import first_reasons, short, some, task_name
from voicepath.screening.faults import file_name
from voicepath.versions import library_versions

_MOST_VOWELS, _MOST_COMPARED = 3, 15  # rows of the two tables; one vowel fewer fits beside a change


def render_voice(
    recording: AudioInput,
    later: AudioInput | None = None,
    *,
    visits: Sequence[Any] | None = None,
    controls: AudioInput | None = None,
    model: VoiceModel | PathLike | None = None,
    language: str | None = None,
    sex: str | None = None,
    textgrid: PathLike | bool = False,
    tier: str | None = None,
    pitch_floor: float | None = None,
    pitch_ceiling: float | None = None,
    pitch_method: str = "ac",
) -> str:
    """A patient's page for the chart, which prints on one sheet of A4 for each visit.

    Parameters
    ----------
    recording : Recording, path or DataFrame
        A recording of a whole visit, which is cut into spans as by `segment`; or a manifest, whose own spans are taken.
        Each later visit of one `speaker` is compared with their first.
    later : Recording, path or DataFrame, optional
        A later visit of the same person. Its sheet shows the change.
    visits : list, optional
        The names of the visits from first to last, where the manifest does not tell their order. With no order, each
        visit has its sheet, no change is shown, and a warning asks for it.
    controls : path, DataFrame or list of paths, optional
        The clinic's healthy voices, among which each measure is placed. With labels, only the healthy rows count.
    model : VoiceModel or path, optional
        A fitted or saved model, whose answer is added.
    language : str, optional
        The language of the speech, such as "en". Without it, the cut-offs that depend on one are left out.
    sex : {"female", "male", "other"}, optional
        The patient's, for choosing the controls, where no manifest gives it.
    textgrid : path or bool, default False
        Take the spans from this Praat TextGrid, or with True from the one beside each recording.
    tier : str, optional
        The name or number of its tier, where several have labels.
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz, as in `Acoustic`. CPPS, AVQI and ABI keep their published settings.
    pitch_method : {"ac", "cc"}, default "ac"
        Autocorrelation or cross-correlation.

    Returns
    -------
    str
        One HTML page that needs no network.

    Raises
    ------
    AudioError
        If `recording` or `later` is unreadable or silent throughout. Among several visits, such a one gets its sheet.

    Examples
    --------
    >>> page = vp.reporting.render_voice("voice.wav", language="en")
    >>> "CPPS (dB), /a/" in page, "Murton et al. 2020" in page
    (True, True)
    """
    panel = Panel.usual(pitch_settings(pitch_floor, pitch_ceiling, method=pitch_method))
    check_language(language)
    if sex is not None:
        check_choice("sex", sex, ("female", "male", "other"))
    if not isinstance(textgrid, bool) and later is not None:
        raise ValueError("One TextGrid fits one recording. For several, put each beside its audio, and name none.")
    textgrid = textgrid or tier is not None
    people = _people(recording, later, textgrid=textgrid, tier=tier, visits=visits)
    is_saved = isinstance(model, str | os.PathLike)
    request = _Request(
        panel=panel,
        language=language,
        sex=sex or "",
        textgrid=textgrid,
        tier=tier,
        controls=None if controls is None else Controls(controls, panel),
        model=None if model is None else _fitted(load_model(model) if is_saved else model),
        model_name=short(Path(model).name, 40) if is_saved else "",  # type: ignore[arg-type]
    )
    measured = iter(measure_each([visit for own in people for visit in own], panel))
    in_turn = progress(people, "Drawing", "person", len(people)) if len(people) > 1 else people
    sheets = [sheet for own in in_turn for sheet in request.sheets([next(measured) for _ in own])]
    return template("voice.html").render(
        sheets=sheets,
        request=request,
        today=datetime.date.today().isoformat(),
        version=library_versions()["voicepath"],
        preset=PRESET,
        pause_s=PAUSE_S,
        fewest_controls=FEWEST_CONTROLS,
        disclaimer=DISCLAIMER,
    )


@dataclass(frozen=True)
class _Request:
    """What was asked for, which is the same for every sheet."""

    panel: Panel
    language: str | None
    sex: str
    textgrid: PathLike | bool
    tier: str | None
    controls: Controls | None
    model: VoiceModel | None
    model_name: str

    def sheets(self, visits: list[VisitMeasures]) -> list[dict[str, Any]]:
        """The sheets of one person. They show no change unless the order of the visits is known."""
        sex = next(filter(None, [*(each.visit.says("sex") for each in visits), self.sex]), "")
        is_order_known = not np.isnan([each.visit.rank for each in visits]).any()
        sheets = []
        for number, measured in enumerate(visits):
            peers = None if self.controls is None else self.controls.peers_of(measured.visit, sex)
            change = self._change(visits[0], measured, peers) if number and is_order_known else None
            place = f"visit {number + 1} of {len(visits)}" if is_order_known else f"one of {len(visits)} visits"
            order = {"place": place * (len(visits) > 1), "is_order_known": is_order_known}
            sheets.append(self._sheet(measured, sex, peers, change) | order)
        return sheets

    def _sheet(self, measured: VisitMeasures, sex: str, peers: Peers | None, change: dict | None) -> dict[str, Any]:
        visit, vowels = measured.visit, measured.vowels[: _MOST_VOWELS - bool(change)]
        tasks = [*vowels, *(task for task in measured.tasks if is_speech(task))]
        columns = [name for name in tables.BY_TASK if any(name in measured.of(task).values for task in tasks)]
        cautions = [f"{task_name(task)}: {measured.of(task).problem}" for task in tasks if measured.of(task).problem]
        cautions += (
            [measured.of(INDICES).problem] if measured.of(INDICES).takes and measured.of(INDICES).problem else []
        )
        return {
            "title": _title(visit),
            "who": _who(visit, sex),
            "is_synthetic": is_synthetic(visit.rows),
            "quality": measured.quality,
            "faults": first_reasons(measured.quality.faults, 160),
            "cautions": first_reasons("; ".join([*cautions, *measured.notes]), 280),
            "lead": tables.lead_rows(measured, self.language, peers),
            "about_indices": tables.caution_about_indices(measured),
            "peers": peers,
            "answer": self.model and tables.answer_in_words(self.model, ask(self.model, measured)),
            "change": change,
            "columns": list(map(tables.label, columns)),
            "tasks": [tables.task_row(measured, task, columns, peers) for task in tasks],
            "has_vowel": bool(vowels),
            "times": {task_name(task): tables.span_times(measured, task) for task in tasks},
            "not_shown": some([task_name(task) for task in measured.vowels if task not in vowels], 4),
            "is_segmented": visit.is_segmented,
            "by_sound": bool(vowels)
            and (visit.is_segmented or any(part.task.is_unnamed_vowel for part in visit.parts)),
            "tier": short(str(self.tier or ""), 16),
            "picture": draw_visit(measured, self.panel.pitch, close_up=change is None),
        }

    def _change(self, first: VisitMeasures, later: VisitMeasures, peers: Peers | None) -> dict[str, Any]:
        found = follow_up(first, later, self.panel, peers)
        tasks = [row.task for row in found.differences]
        omitted = list(dict.fromkeys(tasks[_MOST_COMPARED:]))
        shown = [row for row in found.differences if row.task not in omitted]
        reasons = [
            f"{'AVQI and ABI' if task == INDICES else task_name(task)}: {why}" for task, why in found.left_out.items()
        ]
        speakers = {each.visit.says("speaker") for each in (first, later)} - {""}
        return {
            "earlier": _when(first.visit),
            "later": _when(later.visit),
            "rows": list(map(tables.change_row, shown)),
            "has_error": any(row.source for row in shown),
            "has_speech": any(is_speech(row.task) for row in shown),
            "left_out": first_reasons("; ".join(reasons), 280),
            "omitted": some(list(map(task_name, omitted)), 4),
            "rate": found.rate,
            "first": first.quality,
            "has_faults": bool(first.quality.faults or later.quality.faults),
            "two_speakers": len(speakers) > 1,
        }


def _people(recording: AudioInput, later: AudioInput | None, **settings: Any) -> list[list[Visit]]:
    """Each person's visits, from `read_visits` with these settings. Two inputs are one person's, in that order."""
    if later is not None:
        both = pd.concat([as_visits_manifest(recording), as_visits_manifest(later)])
        if len(both) == 2 and all(name for name, _ in avqi_pairs(both["path"].tolist())):  # a vowel and its speech
            recording, later = both, None
    visits = _with_sound(read_visits(recording, **settings))
    if later is None:
        ask_for_order(visits)
        return by_person(visits)
    visits += _with_sound(read_visits(later, **settings))
    if len(visits) > 2:
        raise ValueError(
            f"A visit and a later one must be one visit each, and these hold {len(visits)}. Give the rows of a visit "
            "one speaker and visit; or give one manifest of all the visits."
        )
    return [visits]


def _with_sound(visits: list[Visit]) -> list[Visit]:
    """The visits, if any recording among them holds a sound. Otherwise the first one's error is raised."""
    errors = []
    for file in (file for visit in visits for file in visit.files):
        try:
            file.read(screen=True)
        except AudioError as error:
            errors.append(error)
        else:
            return visits
    raise errors[0]


def _fitted(model: Any) -> VoiceModel:
    if not isinstance(model, VoiceModel):
        raise ValueError(f"model must come from train or load_model; got {type(model).__name__}.")
    check_is_fitted(model)
    return model


def _title(visit: Visit) -> str:
    names = [file_name(file) for file in visit.files]
    return short(names[0], 70) if len(names) == 1 else some([short(name, 28) for name in names], 2)


def _when(visit: Visit) -> str:
    return short(visit.name or visit.date or _title(visit), 36)


def _who(visit: Visit, sex: str) -> dict[str, str]:
    facts = {"Speaker": visit.says("speaker"), "Sex": sex, "Age": visit.says("age").removesuffix(".0")}
    facts |= {"Visit": visit.name if visit.name != visit.date else "", "Recorded": visit.date}
    return {key: short(value, 24) for key, value in facts.items() if value}
