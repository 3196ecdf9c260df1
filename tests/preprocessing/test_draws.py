"""Random steps draw alike wherever they run."""

import numpy as np
import pytest

import voicepath as vp
from voicepath.preprocessing import AddNoise, AddPauses, ColouredNoise, Gain, Microphone, Room, TimeShift


def changed(samples, steps):
    recordings = [vp.Recording(samples, 16000)]
    for step in steps:
        recordings = step.transform(recordings)
    return recordings[0].samples


@pytest.mark.parametrize("seed", range(10))
def test_rounding_errors_in_the_samples_do_not_change_the_draws(seed):
    steps = [kind() for kind in (AddPauses, Room, Microphone, ColouredNoise, TimeShift, Gain, AddNoise)]
    samples = vp.datasets.synthesize(jitter=1, hnr=20, random_state=seed).recording.samples
    np.testing.assert_allclose(changed(samples.astype(np.float32), steps), changed(samples, steps), atol=1e-5)


def test_recordings_of_one_length_get_their_own_draws():
    voices = [vp.datasets.synthesize(shimmer=3, random_state=seed).recording.samples for seed in range(20)]
    assert len({round(changed(samples, [Gain()]).std() / samples.std(), 6) for samples in voices}) == 20
