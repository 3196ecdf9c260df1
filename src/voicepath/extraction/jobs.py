"""Measuring one recording. It is read once, and its families share their analyses."""

from contextlib import suppress
from typing import TYPE_CHECKING

from voicepath.audio import Recording
from voicepath.audio.decoding import decoding_note
from voicepath.audio.recording import read_once
from voicepath.engines.child import EngineError
from voicepath.errors import AudioError
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.cache import Entry
from voicepath.extraction.limits import USUAL, stated_length
from voicepath.extraction.measurements import Kind, Problem
from voicepath.workers import one_blas_thread

if TYPE_CHECKING:
    from voicepath.extraction.family import Family

Job = list[tuple[Recording, dict[str, "Family"]]]
"""A recording, and perhaps the same with more steps, each with the families that it lacks by their cache keys."""


@one_blas_thread()
def run_job(job: Job) -> dict[str, Entry]:
    """What each family finds, by its cache key."""
    recordings = [recording for recording, _ in job]
    notes = tuple(Problem(Kind.DOUBTFUL, note) for note in map(decoding_note, recordings[0].origin.paths()) if note)
    if len(job) > 1 and not _too_long(*job[0]):
        with suppress(AudioError, MemoryError):  # measuring meets it again, and gives it as its reason
            recordings = read_once(recordings)
    entries: dict[str, Entry] = {}
    for recording, (_, families) in zip(recordings, job, strict=True):
        entries |= _measure(recording, families)
    return {key: entry._replace(problems=entry.problems + notes) for key, entry in entries.items()}


def _measure(recording: Recording, families: dict[str, Family]) -> dict[str, Entry]:
    """Only what is wrong with the recording becomes a problem. Any other error is a bug, and is raised."""
    entries = _too_long(recording, families)
    families = {key: family for key, family in families.items() if key not in entries}
    if not families:
        return entries
    try:
        analysis = Analysis(recording)
    except (AudioError, MemoryError) as error:
        return entries | dict.fromkeys(families, _failure(error, repeatable=False))
    try:
        return entries | {key: measure_family(analysis, family) for key, family in families.items()}
    except Exception as error:
        error.add_note(f"The recording was {recording.source}.")
        raise


def measure_family(analysis: Analysis, family: Family) -> Entry:
    """What one family finds in a recording that has been read."""
    analysis.start_family()
    try:
        family.limit.check(analysis.duration, analysis.sample_rate, family.name)
        values = family.values(analysis)
    except (AudioError, MemoryError) as error:
        return _failure(error, repeatable=not isinstance(error, EngineError | MemoryError))
    except Exception as error:
        error.add_note(f"Raised by the family {family.name!r}.")
        raise
    values.flags.writeable = False
    return Entry(values, tuple(analysis.problems))


def _too_long(recording: Recording, families: dict[str, Family]) -> dict[str, Entry]:
    """The families that the header rules out, before anything is decoded."""
    refused = {}
    if length := stated_length(recording):
        for key, family in families.items():
            limit = max(family.limit, USUAL) if recording.steps_key else family.limit  # a step may shorten it
            try:
                limit.check(*length, family.name)
            except AudioError as error:
                refused[key] = _failure(error, repeatable=False)
    return refused


def _failure(error: AudioError | MemoryError, repeatable: bool) -> Entry:
    reason = " ".join(error.cause.split()) if isinstance(error, AudioError) else "too long for this machine's memory"
    return Entry(None, (Problem(Kind.FAILED, reason),), repeatable)
