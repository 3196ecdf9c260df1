"""A family whose engine holds the GIL for ever, as a hung Praat would."""

import os
from pathlib import Path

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


class Logged(Family):
    """Adds a byte to a file for each recording that it measures, in whichever process."""

    name = "logged"
    version = 1

    def __init__(self, log):
        self.log = log

    def features(self):
        return [Feature("sd")]

    def measure(self, analysis):
        with Path(self.log).open("ab") as file:
            file.write(b".")
        return {"sd": analysis.samples.std()}


class Unversioned(Logged):
    """The same, with no version of its own."""
