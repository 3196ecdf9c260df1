"""Which audio a model scores for each row of its input, in which visit, and as which of its own tasks."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.datasets.tasks import (
    EXAMINER,
    GLIDE,
    SPEECH,
    VOWEL,
    Kind,
    Task,
    parse_task,
    split_name,
    tasks_of,
    text_of,
)
from voicepath.datasets.visits import (
    VISIT_NUMBER,
    visit_numbers,
    with_a_visit_for_each_file,
    with_dated_visits,
    with_visits,
)
from voicepath.errors import VoicepathWarning
from voicepath.models.parts import first_fitted
from voicepath.models.wrappers.fusion import TaskFusion
from voicepath.screening.distribution import OutOfDistributionCheck
from voicepath.screening.segmentation import SEGMENTED, name_no_task, with_spans
from voicepath.screening.spans import are_uncut

SEGMENTED_IN_TRAINING = (
    f"Recordings of whole visits were {SEGMENTED}, and each task was modelled apart. To check or correct the spans, "
    "run segment."
)
NO_TAKE = "left out: a pitch glide or the examiner's voice is no take of the patient's"


class ModelInput(NamedTuple):
    """The rows that a model scores, the position of each in the user's input, and a note for each row of that input."""

    manifest: pd.DataFrame
    rows: np.ndarray
    notes: np.ndarray


def training_input(manifest: pd.DataFrame, y: np.ndarray, speakers: np.ndarray | None) -> ModelInput:
    """Training rows with their visits settled. Uncut visits are segmented, unless they are strays among other files."""
    manifest = with_visits(manifest.assign(label=y))
    is_unnamed = name_no_task(manifest)
    to_cut = _uncut(manifest, is_unnamed)
    if is_unnamed.all():
        to_cut = is_unnamed & (to_cut.mean() > 0.5)
    if to_cut.any():
        warnings.warn(SEGMENTED_IN_TRAINING, VoicepathWarning, stacklevel=3)
        manifest = with_a_visit_for_each_file(manifest)
    owners = [text_of(manifest, "label"), [""] * len(y) if speakers is None else speakers]
    spans = with_spans(_with_visit_numbers(manifest, to_cut, owners), to_cut, warn=True)
    spans = spans[~_are_no_takes(spans) & ~(to_cut[spans.index] & name_no_task(spans))]
    return _as_input(manifest, spans, np.where(to_cut, SEGMENTED, ""))


def scoring_input(manifest: pd.DataFrame, known: Mapping[str, str], *, segment: bool) -> ModelInput:
    """The rows to score, under the names that a model has for their tasks. `known` is from `learned_tasks`.

    With `segment`, an uncut visit gives the spans of those tasks. So does any row that names no task, if the model
    has several. No column that could be a label is read.
    """
    manifest = with_dated_visits(manifest)
    to_cut = name_no_task(manifest) & segment
    only_task, *other_tasks = {split_name(name)[0] for name in known}
    if not other_tasks:
        to_cut = _uncut(manifest, to_cut)
    if to_cut.any():
        settled = with_a_visit_for_each_file(manifest.filter(["path", "channel", "speaker", "visit", "task", "item"]))
        manifest = manifest.assign(**settled.filter(["visit"]))
    spans = with_spans(_with_visit_numbers(manifest, to_cut, []), to_cut, warn=False)
    to_cut[spans.index[name_no_task(spans)]] = False  # nothing was found in these, and scoring them says why
    if only_task and not other_tasks and "task" in spans:
        spans = spans.assign(task=spans["task"].astype(object).mask(name_no_task(spans), only_task))
    is_no_take, is_span = _are_no_takes(spans), to_cut[spans.index]
    notes = np.where(to_cut, SEGMENTED, "").astype(object)
    notes[spans.index[is_no_take & ~is_span]] = NO_TAKE
    spans, is_span = spans[~is_no_take], is_span[~is_no_take]
    if "task" in spans and (to_cut.any() or "" not in known):
        is_open = is_span | ("" not in known)
        found, places = of_known_tasks(spans[is_open], known)
        stays = ~is_span & ~np.isin(np.arange(len(spans)), np.flatnonzero(is_open)[places])
        spans = pd.concat([found, spans[stays]]).sort_index(kind="stable") if stays.any() else found
    notes[np.setdiff1d(np.flatnonzero(to_cut), spans.index)] += ", and holds none of the model's tasks"
    return _as_input(manifest, spans, notes)


def learned_tasks(estimator: Any, checks: Mapping[str, OutOfDistributionCheck]) -> dict[str, str]:
    """A fitted model's own name for each of its tasks, with the name that `parse_task` gives to that task.

    The one task of a model that was trained without names is "". It is known by its sound, or else is "" too.
    """
    fusion = first_fitted(estimator, TaskFusion)
    known = {}
    for name in [""] if fusion is None else fusion.estimators_:
        task, learned = parse_task(*split_name(name)), checks.get(name)
        known[name] = task.name
        if learned is not None and learned.is_vowel_ and task.name in ("", VOWEL):
            known[name] = learned.vowel_ or VOWEL
        elif learned is not None and learned.is_speech_ and not task.name:
            known[name] = SPEECH
    return known


def names_a_task_of_visits(known: Mapping[str, str]) -> bool:
    """Whether any of a model's tasks is one that segmentation finds."""
    return any(parse_task(task).kind in (Kind.VOWEL, Kind.SPEECH) for task in known.values())


def of_known_tasks(spans: pd.DataFrame, known: Mapping[str, str]) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows that hold a model's tasks, under its own names for them, and the position of each in `spans`.

    In each visit, the rows that are written as in training come first, which tells two texts apart. Failing those, any
    other name for the task serves. A model of a vowel with no name takes another vowel if it must, and says so.
    """
    tasks, visits = tasks_of(spans), visit_numbers(spans)
    written, items = np.array(text_of(spans, "task")), np.array(text_of(spans, "item"), object)
    is_as_in_training = np.isin(written, [split_name(name)[0] for name in known if name])
    is_unnamed = np.array([task.is_unnamed_vowel for task in tasks], bool)
    is_vowel = np.array([task.kind is Kind.VOWEL and "_" not in task.name for task in tasks], bool)
    chosen: dict[tuple[int, str], str] = {}  # the item, by position and task
    for name, wanted in known.items():
        task, item = split_name(name)
        is_alike = np.array([_is_alike(each, wanted) for each in tasks], bool)
        is_written_so = (written == task) & bool(name)
        choices = [is_written_so & (is_alike | is_unnamed), is_alike & ~is_as_in_training]
        if not item:
            choices.append(is_vowel & (is_written_so | (not name)))
        if not wanted:
            choices.append(written != "")
        for row in np.flatnonzero(_first_in_each_visit(choices, visits)).tolist():
            renamed = item or (tasks[row].name if wanted == VOWEL else items[row])
            chosen[row, task or written[row]] = items[row] if is_written_so[row] or not name else renamed
    keys = sorted(chosen)
    places = np.array([row for row, _ in keys], int)
    found = spans.iloc[places].assign(task=[task for _, task in keys], item=[chosen[key] or None for key in keys])
    if "item" not in spans and found["item"].isna().all():
        found = found.drop(columns="item")
    return found, places


def _first_in_each_visit(choices: list[np.ndarray], visits: np.ndarray) -> np.ndarray:
    """In each visit, the rows of the first choice that has any there."""
    is_chosen = np.zeros(len(visits), bool)
    for choice in choices:
        is_chosen |= choice & ~np.isin(visits, visits[is_chosen])
    return is_chosen


def _is_alike(task: Task, wanted: str) -> bool:
    return bool(wanted) and (
        task.name == wanted or (wanted == VOWEL and task.kind is Kind.VOWEL and len(task.name) == 1)
    )


def _uncut(manifest: pd.DataFrame, candidates: np.ndarray) -> np.ndarray:
    is_uncut = candidates.copy()
    if candidates.any():
        is_uncut[candidates] = are_uncut(manifest[candidates])
    return is_uncut


def _with_visit_numbers(manifest: pd.DataFrame, to_cut: np.ndarray, owners: list[Any]) -> pd.DataFrame:
    """Where tasks will be fused and speakers are not named, a number for each visit. `owners` may divide a visit."""
    has_speakers = "speaker" in manifest and manifest["speaker"].notna().all()
    if has_speakers or not ("task" in manifest or to_cut.any()):
        return manifest
    visits = pd.Series(visit_numbers(manifest))
    return manifest.assign(**{VISIT_NUMBER: visits.groupby([visits, *map(np.array, owners)]).ngroup().to_numpy()})


def _are_no_takes(spans: pd.DataFrame) -> np.ndarray:
    """A glide counts if it is the task itself, and not if `segment` found it among the takes of a vowel."""
    is_examiner = [task.name == EXAMINER for task in tasks_of(spans)]
    is_glide = [item == GLIDE for item in text_of(spans, "item")]
    return np.array(is_examiner, bool) | np.array(is_glide, bool)


def _as_input(manifest: pd.DataFrame, spans: pd.DataFrame, notes: np.ndarray) -> ModelInput:
    rows = spans.index.to_numpy(int)
    return ModelInput(spans.set_axis(manifest.index[rows]), rows, notes)
