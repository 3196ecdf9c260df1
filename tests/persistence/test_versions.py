"""A part's numbers change only with its `version`, and each rise in a version has a migration.

When a family or a step is new, or its version has risen, add its numbers: python -m tests.persistence.test_versions
"""

import json
from pathlib import Path

import numpy as np
import pytest

import voicepath as vp
from voicepath.extraction.family import Family
from voicepath.persistence.migrations import STEPS
from voicepath.persistence.names import PARTS, part_class, version_of
from voicepath.persistence.probes import probe_recordings
from voicepath.preprocessing import Step
from voicepath.preprocessing.augmentation import RandomStep
from voicepath.screening.chain.rooms import Chain
from voicepath.screening.distribution import Content
from voicepath.screening.sentence import Sounds

FILE = Path(__file__).with_name("numbers.json")
KINDS = ("spectrum", "f0", "cpp", "roughness", "harmonics", "voicing")
CLASSES = {name: part_class(name) for name, (module, _) in PARTS.items() if module != "voicepath.deep"}
MEASURING = {
    name: kind() for name, kind in CLASSES.items() if issubclass(kind, Family | Step) and name != "FunctionFamily"
}
del MEASURING["Codec"]  # its numbers are those of the installed encoders
MEASURING |= {f"Frames({kind})": vp.features.Frames(kind) for kind in KINDS}
MEASURING |= {"CPP(praat)": vp.features.CPP("praat"), "Acoustic(cc)": vp.features.Acoustic(pitch_method="cc")}
MEASURING |= {"Glottal(iaif)": vp.features.Glottal("iaif"), "Cepstral(lpcc)": vp.features.Cepstral(["lfcc", "lpcc"])}
MEASURING |= {kind.__name__: kind() for kind in (Content, Chain, Sounds)}  # what a model declines rests on these


def numbers_of(part):
    """Each feature's mean size over a rough vowel, a vowel between pauses and syllables; many go in groups."""
    probes = probe_recordings(22050, 2)[2:]
    if getattr(part, "seeded_by_bits", False):  # the last bits of the samples differ between processors
        probes = [vp.Recording(np.round(probe.samples * 32768) / 32768, probe.sample_rate) for probe in probes]
    if isinstance(part, Step):
        changed = [recording.samples for recording in part.transform(probes)]
        return [float(value) for samples in changed for value in (len(samples), samples.std(), np.diff(samples).std())]
    table = part.extract(probes).table
    sizes = np.array(
        [np.abs(np.nan_to_num(np.hstack([np.ravel(cell) for cell in column]))).mean() for _, column in table.items()]
    )
    return [float(np.median(group)) for group in np.array_split(sizes, min(len(sizes), 120))]


@pytest.mark.parametrize("name", MEASURING)
def test_the_numbers_are_those_of_this_version(name):
    stored = json.loads(FILE.read_text())[f"{name} {MEASURING[name].version}"]
    np.testing.assert_allclose(numbers_of(MEASURING[name]), stored, rtol=5e-3, atol=1e-5)


@pytest.mark.parametrize("name", [name for name, part in MEASURING.items() if isinstance(part, RandomStep)])
def test_a_random_step_from_an_older_file_keeps_its_draws(name):
    step = CLASSES[name]()
    STEPS[name, 1](step)
    np.testing.assert_allclose(numbers_of(step), json.loads(FILE.read_text())[f"{name} 1"], rtol=5e-3, atol=1e-5)


def test_each_rise_in_a_version_has_its_migration():
    rises = {(name, version) for name, kind in CLASSES.items() for version in range(1, version_of(kind))}
    assert rises == {(name, version) for name, version in STEPS if name in CLASSES}  # the deep parts need their extra


def test_every_public_estimator_can_be_saved():
    modules = (vp.preprocessing, vp.features, vp.selection, vp.models)
    public = [getattr(module, name) for module in modules for name in module.__all__]
    estimators = {kind for kind in public if isinstance(kind, type) and hasattr(kind, "get_params")}
    assert estimators - set(CLASSES.values()) == {Family, Step, vp.models.Wrapper}  # the base classes


if __name__ == "__main__":
    known = json.loads(FILE.read_text()) if FILE.exists() else {}
    for key, each in MEASURING.items():  # numbers that are already there are never replaced
        known.setdefault(f"{key} {each.version}", [float(f"{value:.5g}") for value in numbers_of(each)])
    FILE.write_text("{\n" + ",\n".join(f" {json.dumps(key)}: {values}" for key, values in known.items()) + "\n}\n")
