"""Spans from Praat's TextGrids. Praat itself reads them, in whichever of its formats they are."""

from pathlib import Path

from voicepath.audio import Recording
from voicepath.engines import praat
from voicepath.errors import AudioError, ManifestError

Span = tuple[float, float, str]

_SAME_TIME_S = 0.05
_SAME_LENGTH_S = 0.15  # decoders pad a compressed file by up to this


def textgrid_beside(recording: Recording) -> Path:
    """The TextGrid that has a recording's name, with its suffix in any of the usual cases."""
    audio = recording.path or Path(recording.source)
    names = [audio.with_suffix(suffix) for suffix in (".TextGrid", ".textgrid", ".Textgrid", ".textGrid", ".TEXTGRID")]
    return next((name for name in names if name.exists()), names[0])


def read_textgrid(path: Path, recording: Recording, tier: str | None = None) -> list[Span]:
    """The start, end and label of each labelled interval in a tier, in seconds from the start of the audio file."""
    try:
        with path.open("rb"):
            grid = praat.textgrid(path)
    except OSError as error:
        raise ManifestError(f"{path}: cannot be opened: {error.strerror}.") from error
    except AudioError as error:
        raise ManifestError(f"{path}: not a TextGrid, or damaged or cut short.") from error
    shift = _shift(path, grid, recording)
    return [(start - shift, end - shift, label) for start, end, label in _choose_tier(path, grid, tier)]


def _choose_tier(path: Path, grid: praat.TextGrid, tier: str | None) -> list[Span]:
    labelled = [found for found in grid.tiers if found.intervals]
    if tier is None:
        matches = labelled
    else:
        named = [found for found in grid.tiers if found.name == tier]
        matches = named or [found for found in grid.tiers if str(found.number) == str(tier)]
    if len(matches) == 1:
        return matches[0].intervals
    if not labelled:
        raise ManifestError(f"{path}: has no labelled interval.")
    choices = ", ".join(f"{found.number} {found.name!r}" for found in labelled)
    problem = "has several labelled tiers" if tier is None else f"has {len(matches)} interval tiers named {tier!r}"
    raise ManifestError(f"{path}: {problem}. Name one with tier= or --tier, by its name or number: {choices}.")


def _shift(path: Path, grid: praat.TextGrid, recording: Recording) -> float:
    """A part that was extracted with its times preserved starts at 0 once it is saved, and its TextGrid does not."""
    try:
        duration = (recording if recording.path is None else Recording(recording.path, channel=0)).duration
    except AudioError:  # whatever measures the recording gives the reason
        return 0
    if grid.start == 0 and abs(grid.end - duration) < _SAME_LENGTH_S:
        return 0
    if abs(grid.end - grid.start - duration) < min(_SAME_TIME_S, abs(grid.start) / 2):
        return grid.start
    if grid.start > 0 and grid.end < duration + _SAME_TIME_S:  # it marks a part of the whole recording
        return 0
    raise ManifestError(
        f"{path}: runs from {grid.start:g} to {grid.end:g} s, which does not fit audio of {duration:g} s. "
        "Was it made for another recording, or was this one cut since?"
    )
