import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from voicepath.datasets import synthesize
from voicepath.errors import VoicepathWarning


def test_change_is_given_for_each_vowel_that_someone_has_both_times():
    rows = [
        (speaker, label, item, level + gain * (label == "after"))
        for speaker in "xyz"
        for label in ("before", "after")
        for item, level, gain in (("a", 10, 1), ("i", 20, 3))
    ]
    data = pd.DataFrame([*rows, ("x", "before", "u", 30)], columns=["speaker", "label", "item", "hnr"])
    for manifest in (data.assign(task="vowel"), data):
        with pytest.warns(VoicepathWarning, match="vowel /u/"):
            found = vp.change(manifest, X=data[["hnr"]])
        assert found["difference"].to_dict() == {("vowel /a/", "hnr"): 1, ("vowel /i/", "hnr"): 3}
        assert found["repeat_sd"].isna().all()


def test_a_voice_report_compares_a_vowel_only_with_the_same_vowel(voice):
    other = synthesize(vowel="i", duration=0.5).recording.samples
    page = vp.reporting.render_voice(vp.Recording(np.r_[voice.samples, np.zeros(9000), other], 16000), voice)
    change = page[page.index("Change from") :]
    assert "CPPS (dB), /a/" in change
    assert "CPPS (dB), /i/" not in change
    assert "/i/: at one visit only" in change
