"""Spans of vowels and speech within one long recording."""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from voicepath.audio import Recording
from voicepath.audio.activity import find_sounds
from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings
from voicepath.clinical.textgrids import Span, read_textgrid, textgrid_beside
from voicepath.dsp.spectra import log_power
from voicepath.errors import AudioError, ManifestError, VoicepathWarning, check_range
from voicepath.extraction.analysis import Analysis
from voicepath.files import PathLike

SHORTEST_SPAN_S, SHORTEST_VOWEL_S = 0.2, 0.3
_BREAK_S = 0.2  # a pause this long ends a vowel
_BAND_EDGES_HZ = (100, 500, 900, 1400, 2000, 2800, 3600)
_SPEECH_CHANGE_DB = 7.5


def segment(
    X: AudioInput, *, min_pause: float = 0.5, textgrid: PathLike | bool = False, tier: str | None = None
) -> pd.DataFrame:
    """Propose a manifest of the spans of vowels and speech within recordings.

    Parameters
    ----------
    X : Recording, path, list of them, or DataFrame
        One recording or several. A manifest's other columns are repeated on each span.
    min_pause : float, default 0.5
        Speech runs on through pauses shorter than this, in seconds from 0.2 to 60.
    textgrid : path or bool, default False
        Take the spans and their tasks instead from the labelled intervals of a Praat TextGrid: the file named, or with
        True the one beside each recording.
    tier : str, optional
        The name or number of the tier, where several have labels.

    Returns
    -------
    DataFrame
        `path`, `start` and `end` in seconds, and `task` as vowel, speech or the interval's label. A recording with no
        span, or one among several with a bad TextGrid, keeps one row with NaN for those three, and is named in a
        warning.

    Examples
    --------
    >>> pause = np.zeros(voice.sample_rate)
    >>> visit = vp.Recording(np.concatenate([pause, voice.samples, pause, voice.samples, pause]), voice.sample_rate)
    >>> vp.segment(visit)[["start", "end", "task"]].round(1)
       start  end   task
    0    1.0  2.0  vowel
    1    3.0  4.0  vowel
    """
    check_range("min_pause", min_pause, _BREAK_S, 60, "s")
    manifest = as_manifest([X] if isinstance(X, str | os.PathLike | Recording) else X).reset_index(drop=True)
    if not isinstance(textgrid, bool) and len(manifest) > 1:
        raise ValueError(
            "One TextGrid fits one recording. For several, put each beside its audio and give textgrid=True."
        )
    offsets = manifest["start"].fillna(0) if "start" in manifest and not textgrid else np.zeros(len(manifest))
    digits = 9 if textgrid else 4
    rows, failures = [], []
    for row, (recording, offset) in enumerate(zip(as_recordings(manifest), offsets, strict=True)):
        try:
            grid = textgrid_beside(recording) if textgrid is True else textgrid
            spans = read_textgrid(Path(grid), recording, tier) if grid else _propose(Analysis(recording), min_pause)
            if not spans:
                raise AudioError("no span found", recording.source)
            rows += [
                (row, round(offset + start, digits), round(offset + end, digits), task) for start, end, task in spans
            ]
        except (AudioError, ManifestError) as error:
            if isinstance(error, ManifestError) and len(manifest) == 1:
                raise
            failures.append(str(error))
            rows.append((row, np.nan, np.nan, None))  # type: ignore[arg-type]
    if failures:
        warnings.warn("Found no spans in:\n  " + "\n  ".join(failures), VoicepathWarning, stacklevel=2)
    table = pd.DataFrame(rows, columns=["row", "start", "end", "task"])
    others = (
        manifest.drop(columns=["start", "end", "task"], errors="ignore").loc[table.pop("row")].reset_index(drop=True)
    )
    return pd.concat([others.pop("path"), table, others], axis=1)


def _propose(analysis: Analysis, min_pause: float) -> list[Span]:
    spectrogram = analysis.spectrogram(8000, 0.032, 0.01)
    bands = np.add.reduceat(spectrogram.power, np.searchsorted(spectrogram.frequencies, _BAND_EDGES_HZ), axis=1)[:, :-1]
    spans: list[Span] = []
    for start, end in find_sounds(analysis.samples, analysis.sample_rate, min_pause=_BREAK_S):
        inner = bands[slice(*np.searchsorted(spectrogram.times, [start, end]))]
        task = "vowel" if end - start >= SHORTEST_VOWEL_S and _change(inner) < _SPEECH_CHANGE_DB else "speech"
        if spans and task == spans[-1][2] == "speech" and start - spans[-1][1] < min_pause:
            start = spans.pop()[0]
        spans.append((start, end, task))
    return [span for span in spans if span[1] - span[0] >= SHORTEST_SPAN_S]


def _change(bands: np.ndarray) -> float:
    """How far, in dB, the coarse spectrum strays from its median. The ends are left out, since vowels fade too."""
    level = log_power(ndimage.uniform_filter1d(bands.astype(float), 3, axis=0))[len(bands) // 10 : -len(bands) // 10]
    return float(np.sqrt(np.mean((level - np.median(level, axis=0)) ** 2)))
