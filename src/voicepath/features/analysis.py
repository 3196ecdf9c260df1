"""What the author of a feature family imports."""

from voicepath.extraction.analysis import Analysis, pitch_settings
from voicepath.extraction.cache import clear_cache
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.measurements import Measurements

__all__ = ["Analysis", "Family", "Feature", "Measurements", "clear_cache", "pitch_settings"]
