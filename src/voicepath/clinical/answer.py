"""What a saved model says of one visit, from the spans that it can judge."""

import warnings
from typing import NamedTuple

import pandas as pd

from voicepath.clinical.measuring import INDICES, VisitMeasures
from voicepath.datasets.tasks import task_label, tasks_of, text_of
from voicepath.errors import LeakWarning, ManifestError
from voicepath.extraction.measurements import join_reasons
from voicepath.models.spans import problem_of_spans
from voicepath.models.tasks import of_known_tasks
from voicepath.models.voice_model import VoiceModel
from voicepath.screening.faults import without_folders


class Answer(NamedTuple):
    """A model's `predicted`, `low` and `high`, or its `p_<class>`; the tasks that they rest on; and any problem.

    There are no values if the model abstained.
    """

    values: dict[str, float]
    tasks: list[str]
    problem: str


def ask(model: VoiceModel, measured: VisitMeasures) -> Answer:
    """One answer for a visit. A model of one unnamed task gives one for each span, and these are averaged."""
    visit = measured.visit
    spans = _spans(measured).assign(speaker=visit.says("speaker") or "this patient", visit="this visit")
    rows, _ = of_known_tasks(spans, model.tasks_)
    if rows.empty:
        lacking = (
            "no vowel or speech" if "" in model.tasks_ else f"none of the model's tasks ({', '.join(model.tasks_)})"
        )
        return Answer({}, [], f"this visit has {lacking}")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LeakWarning)
        try:
            table = model.predict_table(rows)
        except ManifestError as error:  # such as a model that needs the patient's age
            return Answer({}, [], without_folders(str(error), visit.files).removesuffix("."))
    outputs = table.filter(regex="^(predicted|low|high)$" if "low" in table else "^p_").astype(float)
    problem = problem_of_spans(table["problem"].to_numpy(object), outputs.to_numpy())
    if any(issubclass(warning.category, LeakWarning) for warning in caught):
        problem = join_reasons(
            ["the model was trained on a speaker of this name, so this is no independent answer", problem]
        )
    tasks = [task_label(task.name) for task in tasks_of(rows[outputs.notna().all(axis=1).to_numpy()])]
    return Answer(outputs.mean().dropna().to_dict(), list(dict.fromkeys(tasks)), without_folders(problem, visit.files))


def _spans(measured: VisitMeasures) -> pd.DataFrame:
    """The rows of a visit, less those of a manifest that gave no take. A vowel with no name has that of its sound."""
    visit = measured.visit
    items = text_of(visit.rows, "item")
    used = {part.row for part in visit.parts if visit.is_segmented or not measured.of(part.task.name).spans}
    is_unnamed = [task.is_unnamed_vowel for task in tasks_of(visit.rows)]
    for name, task in measured.tasks.items():
        for row, *_ in task.spans if name != INDICES else ():
            used.add(row)
            items[row] = name if is_unnamed[row] else items[row]
    return visit.rows.assign(item=[item or None for item in items]).iloc[sorted(used)]
