"""Bringing a model from an older file up to date, so that it gives the scores that it gave then."""

from typing import Any

from voicepath.audio.register import USUAL_RANGE_HZ
from voicepath.features import CPP, Acoustic, ComParE, EGeMAPS, FeatureExtractor, Frames, Glottal, Noise, Periodicity
from voicepath.models.base import parts_of


def from_format_1(model: Any) -> None:
    """Give each part the settings that it did not have yet. Every pitch range was fixed."""
    floor, ceiling = USUAL_RANGE_HZ
    for part in parts_of(model):
        if isinstance(part, FeatureExtractor):  # a family that is only named would take today's defaults
            part.features = part.families()
        if isinstance(part, Acoustic):
            part.pitch_method = "ac"
        if isinstance(part, Acoustic | Glottal | Noise | Periodicity) and part.pitch_floor is None:
            part.pitch_floor, part.pitch_ceiling = USUAL_RANGE_HZ
        if isinstance(part, CPP):
            part.voicing_range = (part.pitch_floor or floor, part.pitch_ceiling or ceiling) if part.voiced else None
        if isinstance(part, Frames):
            part.pitch_floor, part.pitch_ceiling = USUAL_RANGE_HZ if part.kind in ("f0", "voicing") else (None, None)
        if isinstance(part, ComParE | EGeMAPS):
            part.keep_zeros = True
