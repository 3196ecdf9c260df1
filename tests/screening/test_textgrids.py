import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call

import voicepath as vp
from voicepath.errors import ManifestError, VoicepathWarning

FORMATS = ["text", "short text", "binary", "chronological text"]


def grid_with(start, end, label="vowel", domain=(0, 3)):
    grid = parselmouth.TextGrid(*domain, ["tasks", "notes", "marks"], ["marks"])
    for time in (start, end):
        call(grid, "Insert boundary", 1, time)
    call(grid, "Set interval text", 1, 2, label)
    call(grid, "Insert point", 3, start, "cough")
    return grid


def spans_of(path, **settings):
    return vp.segment(path, textgrid=True, **settings)[["start", "end", "task"]].to_numpy().tolist()


@pytest.mark.parametrize("form", FORMATS)
def test_spans_come_from_a_textgrid_however_praat_saves_it(tmp_path, form):
    label = 'Sätze "声"\n2 = 3'  # an accent makes Praat write UTF-16
    call(grid_with(6.25e-5, 1.5, label), f"Save as {form} file", str(tmp_path / "visit.TextGrid"))
    assert spans_of(tmp_path / "visit.wav") == [[6.25e-5, 1.5, label]]


def test_one_of_several_tiers_is_chosen_by_name_or_number(tmp_path):
    grid = grid_with(0.5, 1.5)
    call(grid, "Set interval text", 2, 1, "hoarse")
    grid.save(str(tmp_path / "visit.textgrid"))
    with pytest.raises(ManifestError, match=r"Name one with tier.*1 'tasks', 2 'notes'"):
        spans_of(tmp_path / "visit.wav")
    assert (
        spans_of(tmp_path / "visit.wav", tier="notes")
        == spans_of(tmp_path / "visit.wav", tier="2")
        == [[0, 3, "hoarse"]]
    )


@pytest.mark.parametrize(
    ("domain", "expected"), [((5, 8), 0.5), ((1, 4), 0.5), ((-1, 2), 0.5), ((1, 2.5), 1.5), ((5, 7), None)]
)
def test_a_textgrid_that_does_not_start_at_0_is_fitted_to_its_audio_or_refused(write, voice, domain, expected):
    path = write("visit.wav", np.tile(voice.samples, 3))
    grid_with(domain[0] + 0.5, domain[0] + 1, domain=domain).save(str(path.with_suffix(".TextGrid")))
    if expected is None:
        with pytest.raises(ManifestError, match="runs from 5 to 7 s"):
            spans_of(path)
    else:
        assert spans_of(path) == [[expected, expected + 0.5, "vowel"]]


def test_a_bad_textgrid_costs_its_own_recording_only(tmp_path):
    grid_with(0.5, 1.5).save(str(tmp_path / "good.TextGrid"))
    (tmp_path / "cut.TextGrid").write_bytes((tmp_path / "good.TextGrid").read_bytes()[:420])
    (tmp_path / "junk.TextGrid").write_bytes(bytes(range(256)))
    with pytest.warns(VoicepathWarning, match=r"(?s)cut\.TextGrid.*junk\.TextGrid.*absent\.TextGrid"):
        spans = vp.segment([tmp_path / f"{name}.wav" for name in ("cut", "junk", "good", "absent")], textgrid=True)
    assert spans["task"].fillna("").tolist() == ["", "", "vowel", ""]


def test_only_an_interval_that_is_labelled_vowel_gets_an_item(write, voice, tmp_path):
    path = write("visit.wav", np.tile(voice.samples, 3))
    items = []
    for label in ("vowel", "sentence"):
        grid_with(0.5, 1.5, label).save(str(tmp_path / "visit.TextGrid"))
        items += vp.segment(path, textgrid=True)["item"].tolist()
    assert items == ["a", None]


@pytest.mark.parametrize("seconds", [2, 5])
def test_a_textgrid_of_another_length_than_its_audio_is_refused(tmp_path, write, seconds):
    path = write("visit.wav", np.random.default_rng(0).normal(0, 0.1, seconds * 16000))
    grid_with(0.5, 1.5).save(str(tmp_path / "visit.TextGrid"))
    with pytest.raises(ManifestError, match=f"does not fit audio of {seconds} s"):
        spans_of(path)
