"""The background and the room of a recording."""

import numpy as np

from voicepath.audio.activity import find_pause
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature
from voicepath.screening.chain import background
from voicepath.screening.chain.background import Envelopes

_LONGEST_S = 120  # enough to judge a chain by
_FIRST_UPPER_BAND = 2  # from 500 Hz: below that, the voice goes on through a closure
_OFFSETS_IN_SPEECH_PCT = 2.0


class Chain(Family):
    """The background and the room, from the closures of running speech or the pauses around a vowel.

    Where the voice never stops, or stops only for digital silence, they cannot be judged. The measures are then NaN,
    which is no fault. All are taken from 100 to 3,800 Hz, so they do not depend on the sample rate.
    """

    name = "chain"

    def features(self) -> list[Feature]:
        return [
            Feature("snr_db", "dB", "The loud parts of the voice over the background at its quietest"),
            Feature("reverberation_db", "dB", "Sound left after the quickest offsets; higher is more reverberant"),
            Feature("fall_db", "dB", "Change of level in the 70 ms after the quickest offsets"),
            Feature("background_db", "dB", "Mean level of the background's octaves from 500 Hz, re full scale"),
            Feature("relative_background_db", "dB", "The same, re the voice"),
            Feature("silence_s", "s", "The longest stretch of digital silence"),
            Feature("tail_s", "s", "How long the last sound takes to die away; 0 if it is cut off"),
        ]

    def measure(self, analysis: Analysis) -> dict[str, float]:
        samples = analysis.at_rate(background.RATE_HZ)[0][: _LONGEST_S * background.RATE_HZ]
        envelopes = Envelopes.of(samples)
        analysis.note("")  # what cannot be judged is no fault
        values = {"silence_s": background.longest_silence(envelopes), "tail_s": background.tail(envelopes)}
        speech = background.is_running_speech(envelopes)
        paused = speech or _has_pause(envelopes, samples)
        if paused:
            floor = background.background_levels(envelopes)
            values["snr_db"] = envelopes.voice_db - float(background.total_level(floor))
            values["background_db"] = float(np.mean(floor[_FIRST_UPPER_BAND:]))
            values["relative_background_db"] = values["background_db"] - envelopes.voice_db
        if speech or ((paused or envelopes.silent.any()) and background.has_offset(envelopes)):
            quickest_pct = _OFFSETS_IN_SPEECH_PCT if speech else 0  # a vowel has only one
            fall, rise = background.quickest_changes(envelopes, quickest_pct)
            values["fall_db"] = fall
            values["reverberation_db"] = background.lingering(fall, rise)
        return values


def _has_pause(envelopes: Envelopes, samples: np.ndarray) -> bool:
    if background.has_noisy_pause(envelopes, samples):
        return True
    pause = find_pause(samples, background.RATE_HZ)
    return pause is not None and not envelopes.silent.any()
