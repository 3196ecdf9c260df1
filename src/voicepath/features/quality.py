"""The quality of each recording, as a table and as reasons. No model sees these unless it is asked to."""

import numpy as np
import pandas as pd

from voicepath.audio.activity import find_sounds, loud_level, snr
from voicepath.audio.inputs import AudioInput, describe_rows
from voicepath.audio.quality import clipped_share
from voicepath.audio.signals import decibels, frame_levels
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature

MAX_CLIPPED_PCT = 0.5
MIN_SOUND_S = 0.3
MAX_SILENCE_PCT = 80.0
MIN_SNR_DB = 15.0
MIN_LEVEL_DB = -40.0
TELEPHONE_LIMIT_HZ = 5000.0
MOSTLY_SILENCE = "mostly silence"
NARROW_BAND = "narrow bandwidth for its rate, like telephone audio"


class Quality(Family):
    """Rate, length, level, clipping, silence, SNR and true bandwidth. Faults of the recording become its reasons.

    The SNR is NaN if there is no pause to measure the noise in, which is no fault.

    Examples
    --------
    >>> table, problems = Quality().extract([vp.Recording(np.pad(voice.samples, (0, 9 * 16000)), 16000)])
    >>> round(table.loc[0, "quality_silence_pct"]), problems[0]
    (90, 'mostly silence')
    """

    name = "quality"

    def features(self) -> list[Feature]:
        known = ("voicepath", "signals with known truth")
        return [
            Feature("sample_rate_hz", "Hz", "The rate at which the audio is stored", *known),
            Feature("duration_s", "s", "Length", *known),
            Feature("level_db", "dB", "RMS level re full scale", *known),
            Feature("clipped_pct", "%", "Share of samples in flat tops at the highest or lowest value", *known),
            Feature("silence_pct", "%", "Share of the length that is silence or background", *known),
            Feature("snr_db", "dB", "Sound over the noise in pauses; NaN with no pause, which is no fault", *known),
            Feature("bandwidth_hz", "Hz", "Highest frequency within 60 dB of the smoothed spectrum's peak", *known),
        ]

    def measure(self, analysis: Analysis) -> dict[str, float]:
        samples, rate = analysis.samples, analysis.sample_rate
        sound = float(np.diff(find_sounds(samples, rate, min_pause=0.1)).sum()) or analysis.duration
        silence = 100 * (1 - sound / analysis.duration)
        clipped = 100 * clipped_share(samples)
        ratio = snr(samples, rate)
        bandwidth = analysis.bandwidth()
        loudest = loud_level(frame_levels(samples, rate))
        faults = {
            "clipped": clipped > MAX_CLIPPED_PCT,
            f"under {MIN_SOUND_S} s of sound": sound < MIN_SOUND_S,
            MOSTLY_SILENCE: silence > MAX_SILENCE_PCT,
            f"noisy: SNR under {MIN_SNR_DB:g} dB": ratio < MIN_SNR_DB,
            f"very low level, never above {MIN_LEVEL_DB:g} dB re full scale": loudest < MIN_LEVEL_DB,
            NARROW_BAND: bandwidth < min(TELEPHONE_LIMIT_HZ, 0.3 * rate),
        }
        for fault, present in faults.items():
            if present:
                analysis.doubt(fault)
        if np.isnan(ratio):
            analysis.note("")  # a recording with no pause has no SNR, and no fault
        return {
            "sample_rate_hz": rate,
            "duration_s": analysis.duration,
            "level_db": float(decibels(samples @ samples / len(samples))),
            "clipped_pct": clipped,
            "silence_pct": silence,
            "snr_db": ratio,
            "bandwidth_hz": bandwidth,
        }


def recording_quality(X: AudioInput) -> pd.DataFrame:
    """Check each recording for faults.

    The faults are: over 0.5% of samples clipped; under 0.3 s of sound; over 80% silence; an SNR under 15 dB; no
    100 ms above -40 dB re full scale; and a bandwidth under both 5 kHz and 30% of the rate.

    Parameters
    ----------
    X : sequence of paths or Recordings, or DataFrame
        The recordings, or their manifest.

    Returns
    -------
    DataFrame
        One row per recording: its `path` (with `start`, `end` and `task` where given), the `Quality` measures, and
        `problem`, which is empty when there is none. The measures are NaN if it is unreadable, silent or too short.

    Examples
    --------
    >>> loud = vp.Recording(np.clip(5 * voice.samples, -1, 1), 16000, name="too loud")
    >>> recording_quality(["voice.wav", loud, "absent.wav"])[["path", "quality_duration_s", "problem"]]
             path  quality_duration_s         problem
    0   voice.wav                 1.0
    1    too loud                 1.0         clipped
    2  absent.wav                 NaN  file not found
    """
    table, problems = Quality().extract(X)
    return pd.concat([describe_rows(X), table, problems], axis=1)
