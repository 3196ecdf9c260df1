import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from tests.references.visits import share_found
from voicepath.errors import VoicepathWarning


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_spans_of_joined_real_recordings_have_the_right_task_and_ends(corpora, noise):
    assert share_found(15, noise) >= 0.95


def test_spans_keep_the_manifests_columns_and_can_be_measured(write, voice):
    path = write("visit.wav", np.r_[np.zeros(8000), voice.samples, np.zeros(12000), voice.samples / 4])
    spans = vp.segment(pd.DataFrame({"path": [path], "speaker": "007"}))
    assert spans.drop(columns="path").to_numpy().tolist() == [[0.5, 1.5, "vowel", "007"], [2.25, 3.25, "vowel", "007"]]
    jitter = vp.features.Acoustic().transform(spans)["acoustic_jitter_local_pct"]
    assert jitter.tolist() == pytest.approx(
        [vp.features.Acoustic().transform([voice])["acoustic_jitter_local_pct"][0]] * 2, rel=0.01
    )


def test_a_file_with_no_sound_keeps_a_row_and_is_named(silence):
    with pytest.warns(VoicepathWarning, match="nothing: silent"):
        assert vp.segment([silence])["task"].isna().tolist() == [True]
