"""What `extract` records beside its table, so that a paper can say how the numbers were made."""

import contextlib
import datetime
import warnings
from collections import defaultdict
from typing import Any

import pandas as pd

from voicepath.audio.decoding import read_header
from voicepath.audio.inputs import as_recordings
from voicepath.errors import AudioError, VoicepathWarning
from voicepath.features import FeatureExtractor
from voicepath.versions import library_versions


def describe_extraction(extractor: FeatureExtractor, data: pd.DataFrame) -> dict[str, Any]:
    """The settings, the versions and how the audio is stored. Warns of mixed rates and lossy codecs."""
    by_rate, by_codec = defaultdict(list), defaultdict(list)
    for path in dict.fromkeys(path for recording in as_recordings(data) for path in recording.origin.paths()):
        with contextlib.suppress(AudioError):  # its row has the reason
            header = read_header(path)
            by_rate[header.sample_rate].append(path.name)
            if header.lossy_codec:
                by_codec[header.lossy_codec].append(path.name)
    if len(by_rate) > 1:
        rates = _counted({f"{rate} Hz": by_rate[rate] for rate in sorted(by_rate)})
        message = f"The sample rates are mixed, which moves the measures: {rates}. Compare within one rate."
        warnings.warn(message, VoicepathWarning, stacklevel=2)
    if by_codec:
        message = f"Lossy codecs move jitter, shimmer, HNR and the spectrum: {_counted(by_codec)}."
        warnings.warn(message, VoicepathWarning, stacklevel=2)
    return {
        "date": datetime.date.today().isoformat(),
        "features": {
            family.name: {**family.get_params(), "version": family.version} for family in extractor.families()
        },
        "n_recordings": len(data),
        "files_by_sample_rate": {rate: len(by_rate[rate]) for rate in sorted(by_rate)},
        "files_by_lossy_codec": {codec: len(names) for codec, names in by_codec.items()},
        "versions": library_versions(),
    }


def _counted(groups: dict[str, list[str]]) -> str:
    return "; ".join(
        f"{group} in {names[0]}{f' and {len(names) - 1} more' if len(names) > 1 else ''}"
        for group, names in groups.items()
    )
