"""A family whose engine holds the GIL for ever, as a hung Praat would."""

import os

from voicepath.engines import child
from voicepath.features import Family, Feature


class Stuck(Family):
    name = "stuck"

    def features(self):
        return [Feature("never")]

    def measure(self, analysis):
        return child.call("Engine", f"{__name__}:spin", analysis.samples[:0])


def spin(incoming):
    os.write(2, b"stuck\n")
    return sum(range(10**11))
