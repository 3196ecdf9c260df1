"""The picture on a patient's page: the spans, the spectrogram with the pitch, and a close look at the voice."""

import contextlib

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from voicepath.audio import Recording
from voicepath.audio.signals import frames
from voicepath.clinical.measuring import INDICES, VisitMeasures
from voicepath.clinical.takes import is_speech
from voicepath.datasets.tasks import task_label
from voicepath.dsp import cepstrum
from voicepath.dsp.spectra import log_power
from voicepath.engines.praat import PitchSettings
from voicepath.errors import AudioError
from voicepath.extraction.analysis import Analysis
from voicepath.features import glottal_flow
from voicepath.preprocessing import Resample
from voicepath.reporting.style import GREY, axes, colour, embed, literal

_WIDTH_IN, _TITLE_PT = 11, 11  # printed at two thirds of this
_CLOSE_UP_S = 10.0
_OVERVIEW_RATE_HZ = 16000
_LABEL_SHARE = 0.008  # of the width, for each letter of a span's name


def draw_visit(measured: VisitMeasures, pitch: PitchSettings, close_up: bool) -> str | None:
    """The picture as a data address; None if there is no sound to draw."""
    try:
        analysis, spans = _overview(measured)
        track = analysis.pitch(pitch)
    except AudioError:  # the page gives the reason
        return None
    with matplotlib.rc_context({"font.size": 10}):
        figure = Figure((_WIDTH_IN, 6.4 if close_up else 2.3), layout="constrained")
        layout, heights = ("ww;ss;cg", [0.5, 1.2, 1]) if close_up else ("w;s", [0.4, 1.2])
        panels = {name: axes(ax) for name, ax in figure.subplot_mosaic(layout, height_ratios=heights).items()}
        _waveform(panels["w"], analysis, spans)
        _spectrogram(panels["s"], analysis, track.times, track.f0)
        if len(measured.visit.files) > 1:
            panels["s"].set_xlabel("Time (s), with the spans of all files put end to end")
        if close_up:
            _close_up(panels["c"], panels["g"], measured, spans)
        return embed(figure, "png")


def _overview(measured: VisitMeasures) -> tuple[Analysis, pd.DataFrame]:
    """The visit's one file, or else its spans joined; and the `audio`, `name`, `start` and `end` of each span."""
    rows = []
    parts_by_row = {part.row: part for part in measured.visit.parts}
    for name, task in measured.tasks.items():
        for row, start, end in task.spans if name != INDICES else ():
            part = parts_by_row[row]
            rows.append((part.recording.span(start - part.start, end - part.start), name, start, end - start))
    spans = pd.DataFrame(rows, columns=["audio", "name", "start", "seconds"]).astype({"start": float, "seconds": float})
    parts = measured.visit.files
    if len(parts) > 1:
        parts, spans["start"] = list(spans["audio"]), spans["seconds"].cumsum() - spans["seconds"]
    if not parts or np.isnan(measured.quality.rate_hz):
        raise AudioError("no sound")
    first, *others = Resample(int(min(measured.quality.rate_hz, _OVERVIEW_RATE_HZ))).transform(parts)
    return Analysis(first.join(*others)), spans.assign(end=spans["start"] + spans["seconds"])


def _waveform(ax: Axes, analysis: Analysis, spans: pd.DataFrame) -> None:
    step = max(len(analysis.samples) // 2000, 1)
    pieces = frames(analysis.samples, step, step)
    times = np.arange(len(pieces)) * step / analysis.sample_rate
    ax.fill_between(times, pieces.min(axis=1), pieces.max(axis=1), color=GREY, linewidth=0.4)
    for span in spans.itertuples():
        tint = colour(1 if is_speech(span.name) else 0)
        ax.axvspan(span.start, span.end, facecolor=(tint, 0.15), edgecolor=tint)
        if span.seconds > _LABEL_SHARE * len(task_label(span.name)) * analysis.duration:
            ax.text(
                (span.start + span.end) / 2,
                1.05,
                literal(task_label(span.name)),
                ha="center",
                transform=ax.get_xaxis_transform(),
            )
    ax.set(ylabel="Spans", xlim=(0, analysis.duration), xticks=[], yticks=[])


def _spectrogram(ax: Axes, analysis: Analysis, times: np.ndarray, f0: np.ndarray) -> None:
    rate = min(analysis.sample_rate, 10000)
    spectrogram = analysis.spectrogram(rate, 0.04, max(0.004, analysis.duration / 2000))
    extent = (spectrogram.times[0], spectrogram.times[-1], 0, rate / 2000)
    level = log_power(spectrogram.power).T
    ax.imshow(level, cmap="Greys", origin="lower", aspect="auto", extent=extent, vmin=level.max() - 70)
    ax.set(xlabel="Time (s)", ylabel="Frequency (kHz)", xlim=(0, analysis.duration))
    if np.isfinite(f0).any():
        right = ax.twinx()
        right.plot(times, f0, ".", color=colour(1), markersize=2)
        right.set_ylim(0, 1.6 * np.nanpercentile(f0, 95))
        right.set_ylabel("F0 (Hz)", color=colour(1))


def _close_up(left: Axes, right: Axes, measured: VisitMeasures, spans: pd.DataFrame) -> None:
    """The cepstrum and the glottal flow of the longest span of the leading vowel, or else of the speech."""
    task = next(iter(measured.vowels), measured.speech)
    own = spans[spans["name"] == task].sort_values("seconds")
    if not measured.of(task).takes or own.empty:
        left.set_axis_off()
        right.set_axis_off()
        return
    audio = own["audio"].iloc[-1].span(0, min(own["seconds"].iloc[-1], _CLOSE_UP_S))
    with contextlib.suppress(AudioError):  # a span can be too faint to analyse alone
        _cepstrum(left, Analysis(audio), literal(task_label(task)[:16]))
        _flow(right, audio, literal(task_label(task)[:16]))


def _cepstrum(ax: Axes, analysis: Analysis, task: str) -> None:
    preset = cepstrum.PRESETS["maryn"]
    times, _, smooth = map(
        np.concatenate, zip(*cepstrum.cepstrogram(analysis.samples, analysis.sample_rate, preset), strict=True)
    )
    (slope, intercept), (position, height) = cepstrum.trend(smooth, preset), cepstrum.peaks(smooth, preset)
    frame = np.argsort(height - slope * position - intercept)[len(times) * 3 // 4]
    bins, to_ms = np.arange(5, 251), 1000 / cepstrum.RATE_HZ
    floor = slope[frame] * position[frame] + intercept[frame]
    ax.plot(bins * to_ms, smooth[frame, bins], color=colour(0), linewidth=1)
    ax.plot(bins * to_ms, slope[frame] * bins + intercept[frame], "--", color=GREY, linewidth=1, label="trend")
    ax.vlines(position[frame] * to_ms, floor, height[frame], colour(1), label=f"peak, {height[frame] - floor:.1f} dB")
    ax.margins(y=0.2)
    ax.set(xlabel="Quefrency (ms)", ylabel="Level (dB)")
    ax.set_title(f"Smoothed cepstrum of one frame, {task}", loc="left", fontsize=_TITLE_PT)
    ax.legend(loc="upper right", frameon=False, ncols=2, borderpad=0)


def _flow(ax: Axes, recording: Recording, task: str) -> None:
    flow, _, rate, closures, _ = glottal_flow(recording)
    ax.set_title(f"Glottal flow and closures, {task}", loc="left", fontsize=_TITLE_PT)
    if len(closures) < 7:
        ax.text(0.5, 0.5, "too few glottal cycles", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return
    first = int(np.argsort(closures[6:] - closures[:-6])[(len(closures) - 6) // 2])  # six cycles of typical length
    shown, times = closures[first : first + 7], np.arange(len(flow)) / rate
    inside = (times >= shown[0] - 0.002) & (times <= shown[-1] + 0.002)
    scaled = (flow[inside] - flow[inside].min()) / np.ptp(flow[inside])
    ax.plot(1000 * (times[inside] - shown[0]), scaled, color=colour(0))
    ax.plot(1000 * (shown - shown[0]), np.interp(shown, times[inside], scaled), "o", color=colour(1), markersize=4)
    ax.set(xlabel="Time (ms)", ylabel="Flow (0 to 1)")
