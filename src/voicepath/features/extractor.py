"""Several families over the same recordings, in one pass."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from voicepath.audio.inputs import AudioInput, as_manifest
from voicepath.extraction.family import Family, TableTransformer
from voicepath.extraction.loop import Request, extract_together
from voicepath.extraction.measurements import Measurements
from voicepath.features.catalog import STANDARD, make_family
from voicepath.files import PathLike
from voicepath.parameters import NamedParts, numbered
from voicepath.preprocessing import Step


class FeatureExtractor(NamedParts, TableTransformer):
    """Decode and preprocess each recording once, and share its analyses among the families.

    Parameters
    ----------
    features : sequence of Family, str or callable, default ("acoustic", "cepstral", "cpp")
        The families, or their names. A function of the samples and their rate, which returns a number or a dict
        of numbers, is a family too.
    preprocess : sequence of Step, optional
        The steps that run first, in order.
    n_jobs : int, optional
        The number of workers, as in joblib.
    memory : path, optional
        A folder in which to keep measurements between runs. They are patient data.

    Examples
    --------
    >>> extractor = FeatureExtractor(["acoustic", "cpp"], preprocess=[vp.preprocessing.TrimSilence()])
    >>> table, problems = extractor.extract(["voice.wav", "absent.wav"])
    >>> table["acoustic_f0_mean_hz"].round().tolist(), problems.tolist()
    ([120.0, nan], ['', 'file not found'])
    """

    version = 2
    parts_parameter = "features"

    def __init__(
        self,
        features: Sequence[Family | str] = STANDARD,
        *,
        preprocess: Sequence[Step] = (),
        n_jobs: int | None = None,
        memory: PathLike | None = None,
    ) -> None:
        self.features = features
        self.preprocess = preprocess
        self.n_jobs = n_jobs
        self.memory = memory

    def families(self) -> list[Family]:
        """The families, with names resolved.

        Returns
        -------
        list of Family
            In the order of `features`.
        """
        if isinstance(self.features, str | Family) or callable(self.features) or len(self.features) == 0:
            raise ValueError(f"features must be a list of one or more families; got {self.features!r}.")
        return [make_family(family) for family in self.features]

    def named_parts(self) -> dict[str, Any]:
        """The families by name, as a grid reaches them: `cpp__preset`.

        Returns
        -------
        dict of str to Family
            A name that repeats is numbered: "frames-1", "frames-2".
        """
        families = self.families()
        return dict(zip(numbered([family.name for family in families]), families, strict=True))

    def validate(self) -> None:
        for step in self.preprocess or ():
            if not isinstance(step, Step):
                raise ValueError(f"preprocess must be a list of steps such as TrimSilence(); it holds {step!r}.")
            step.validate()
        if repeated := [name for name, count in Counter(self.get_feature_names_out()).items() if count > 1]:
            raise ValueError(f"Two families both make the column {repeated[0]!r}. Use each family once.")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
            Those of each family in turn.
        """
        return np.concatenate([family.get_feature_names_out() for family in self.families()])

    def extract(self, X: AudioInput) -> Measurements:
        return extract_together([request_of(self, X)], n_jobs=self.n_jobs, memory=self.memory)[0]


def request_of(extractor: FeatureExtractor, X: AudioInput) -> Request:
    """What an extractor asks to have measured, for `extract_together`."""
    extractor.validate()
    manifest = as_manifest(X)
    for step in extractor.preprocess or ():
        manifest = step.transform(manifest)
    return Request(extractor.families(), manifest)
