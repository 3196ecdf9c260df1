"""Feature selection that equals Weka's, and is quick enough to run inside every fold."""

from voicepath.selection.cfs import CFS
from voicepath.selection.gain import InformationGain

__all__ = ["CFS", "InformationGain"]
