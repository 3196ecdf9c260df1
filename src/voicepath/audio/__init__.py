"""Recordings, decoding and checks on recording quality."""

from voicepath.audio.recording import Recording

__all__ = ["Recording"]
