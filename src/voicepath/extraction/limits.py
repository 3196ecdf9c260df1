"""How much audio a family measures at once, so that it stays under 4 GB."""

from contextlib import suppress
from typing import NamedTuple

from voicepath.audio import Recording
from voicepath.errors import AudioError

_SAMPLES_IN_A_MINUTE = 60 * 48000


class Limit(NamedTuple):
    """The audio itself takes memory by the sample, and its frames take it by the minute."""

    minutes: int
    samples: int

    def check(self, duration: float, sample_rate: int, name: str) -> None:
        """Raise `AudioError` for audio that is longer. `name` says whose limit it is."""
        minutes = min(self.minutes, self.samples / sample_rate / 60)
        if duration > 60 * minutes + 1:
            raise AudioError(
                f"longer than the limit of {int(minutes)} minutes for {name} at {sample_rate} Hz; "
                "give start and end for a part"
            )


USUAL = Limit(180, 60 * _SAMPLES_IN_A_MINUTE)
DEMANDING = Limit(60, 60 * _SAMPLES_IN_A_MINUTE)
"""For a family that keeps many values for each frame, or needs Praat, which has its own copy of the audio."""
OPENSMILE = Limit(40, 40 * _SAMPLES_IN_A_MINUTE)


def stated_length(recording: Recording) -> tuple[float, int] | None:
    """The duration and rate of what must be read, from the header; None if it is surely short, or does not say."""
    with suppress(AudioError, OSError):  # reading meets the same failure, and gives its reason
        return recording.origin.stated_length()
    return None
