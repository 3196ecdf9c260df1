"""A synthetic cohort, for demonstrations and tests."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from voicepath.audio import Recording
from voicepath.datasets.synthesis import synthesize
from voicepath.errors import check_range
from voicepath.files import PathLike, replacing, write_table


def make_cohort(
    n_speakers: int = 60,
    *,
    recordings_per_speaker: int = 1,
    effect: float = 1.0,
    age_gap: float = 0.0,
    duration: float = 1.0,
    sample_rate: int = 16000,
    folder: PathLike | None = None,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """A synthetic cohort, half healthy and half pathological. Its scores are no evidence of accuracy.

    Parameters
    ----------
    n_speakers : int, default 60
        The number of people. Each patient has a control of the same sex and, but for `age_gap`, the same age.
    recordings_per_speaker : int, default 1
        The number of sustained /a/ from each.
    effect : float, default 1
        Scales how much more jitter, shimmer and breath noise the pathological voices have. 0 makes the classes alike.
    age_gap : float, default 0
        Makes the patients that many years older. It does not change their voices.
    duration : float, default 1
        The length of each recording in seconds.
    sample_rate : int, default 16000
        In hertz.
    folder : path, optional
        Where to write WAV files and `manifest.csv`. Without it, `path` holds Recordings.
    random_state : int or None, default 0
        The seed.

    Returns
    -------
    DataFrame
        The manifest: `path`, `label`, `speaker`, `age`, `sex`, and `synthetic`, which is True. Each voice's settings
        are in `true_f0` (Hz), `true_jitter` and `true_shimmer` (%), and `true_hnr` (dB).

    Examples
    --------
    >>> cohort = make_cohort(10, effect=2, duration=0.3)
    >>> cohort.groupby("label")["true_hnr"].mean().round().to_dict()
    {'healthy': 26.0, 'pathological': 11.0}
    """
    check_range("n_speakers", n_speakers, 2, 10**6, whole=True)
    check_range("recordings_per_speaker", recordings_per_speaker, 1, 10**4, whole=True)
    random = np.random.RandomState(random_state)
    ages = random.uniform(25, 60, n_speakers // 2 + 1)  # a patient and a control share an age and a sex
    rows = []
    for person in range(n_speakers):
        ill = person % 2 == 1
        female = person // 2 % 2 == 0
        severity = 0.5 * random.standard_normal(3) + 1.2 * effect * ill
        f0 = (205 if female else 118) * np.exp(0.1 * random.standard_normal())
        scale = (1.14 if female else 1.0) * random.uniform(0.94, 1.06)
        rd = round(random.uniform(0.7, 1.7), 1)
        for take in range(recordings_per_speaker):
            truth = {
                "f0": f0 * random.uniform(0.98, 1.02),
                "jitter": min(0.5 * np.exp(0.8 * severity[0]), 8),
                "shimmer": min(2.5 * np.exp(0.6 * severity[1]), 25),
                "hnr": 26 - 6 * severity[2],
            }
            voice = synthesize(
                **truth,
                tremor=random.uniform(0.5, 1.5),
                tremor_rate=random.uniform(2, 6),
                rd=rd,
                formant_scale=scale,
                duration=duration,
                sample_rate=sample_rate,
                random_state=random.randint(2**31 - 1),
            )
            name = f"synthetic_{person + 1:03}_{take + 1}.wav"
            samples = voice.recording.samples * random.uniform(0.4, 1.4)
            rows.append(
                {
                    "path": _keep(samples, sample_rate, name, folder),
                    "label": "pathological" if ill else "healthy",
                    "speaker": f"synthetic_{person + 1:03}",
                    "age": round(ages[person // 2] + age_gap * ill, 1),
                    "sex": "female" if female else "male",
                    "synthetic": True,
                    **{f"true_{key}": value for key, value in truth.items()},
                }
            )
    data = pd.DataFrame(rows)
    if folder is not None:
        write_table(data.assign(path=[Path(path).name for path in data["path"]]), Path(folder) / "manifest.csv")
    return data


def _keep(samples: np.ndarray, sample_rate: int, name: str, folder: PathLike | None) -> Recording | str:
    if folder is None:
        return Recording(samples, sample_rate, name=name)
    path = Path(folder).absolute() / name
    with replacing(path) as temporary:
        soundfile.write(temporary, samples, sample_rate, format="WAV")
    return str(path)
