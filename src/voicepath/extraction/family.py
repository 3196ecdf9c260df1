"""What a feature family is."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import metadata
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from voicepath.audio.decoding import DECODING_VERSION, MAX_RATE_HZ
from voicepath.audio.inputs import AudioInput
from voicepath.datasets.speakers import remember_training, warn_of_leak
from voicepath.errors import check_choice, check_range
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.limits import USUAL, Limit
from voicepath.extraction.loop import extract
from voicepath.extraction.measurements import Measurements, warn_of_problems
from voicepath.preprocessing.base import AudioTransformer

_ENGINES = ("numpy", "scipy", "numba", "librosa", "soxr", "soundfile", "av", "wfdb", "praat-parselmouth", "pywavelets")


class Feature(NamedTuple):
    """One column of a family, and its entry in the feature dictionary.

    Attributes
    ----------
    name : str
        The column's name, less the family's prefix.
    unit : str, optional
        Such as "Hz"; empty for a pure number.
    meaning : str, optional
        What it measures, in one line.
    source : str, optional
        The paper or program that defines it.
    checked_against : str, optional
        The reference or known truth that it agrees with.

    Examples
    --------
    >>> feature = vp.features.CPP().features()[0]
    >>> feature.name, feature.unit, feature.checked_against
    ('cpps_db', 'dB', 'Praat')
    """

    name: str
    unit: str = ""
    meaning: str = ""
    source: str = ""
    checked_against: str = ""


class TableTransformer(AudioTransformer):
    """A transformer from recordings to a table."""

    def extract(self, X: AudioInput) -> Measurements:
        """Measure the recordings, and give the reason for each row's NaNs in place of a warning.

        Parameters
        ----------
        X : sequence of paths or Recordings, or DataFrame
            The recordings, or their manifest.

        Returns
        -------
        Measurements
            It unpacks as `table, problems`, both with the index and order of `X`.
        """
        raise NotImplementedError

    def fit(self, X: AudioInput, y: Any = None) -> Self:
        """Check the settings. Nothing is learned.

        Parameters
        ----------
        X : sequence of paths or Recordings, or DataFrame
            The recordings, or their manifest.
        y : array-like, optional
            The labels. If they are given, as in a Pipeline, the speakers are noted so as to warn of a leak later.

        Returns
        -------
        self
        """
        if y is not None:
            remember_training(self, X)
        return super().fit(X, y)

    def fit_transform(self, X: AudioInput, y: Any = None) -> pd.DataFrame:
        """Fit, and measure the same recordings.

        Parameters
        ----------
        X : sequence of paths or Recordings, or DataFrame
            The recordings, or their manifest.
        y : array-like, optional
            The labels, as in `fit`.

        Returns
        -------
        DataFrame
            The same table as `transform` gives.
        """
        return self.fit(X, y)._table(X)

    def transform(self, X: AudioInput) -> pd.DataFrame:
        """Measure the recordings.

        Parameters
        ----------
        X : sequence of paths or Recordings, or DataFrame
            The recordings, or their manifest.

        Returns
        -------
        DataFrame
            A row for each, with the index and order of `X`. Whatever could not be measured is NaN, and one warning
            gives the reasons.
        """
        warn_of_leak(self, X)
        return self._table(X)

    def _table(self, X: AudioInput) -> pd.DataFrame:
        table, problems = self.extract(X)
        warn_of_problems(X, problems)
        return table


class Family(TableTransformer):
    """A group of features. A subclass sets `name`, and writes `features` and `measure`.

    The cache, workers, Pipelines and the handling of bad files come with this class.

    Attributes
    ----------
    name : str
        The prefix of the columns.

    Examples
    --------
    >>> class Crest(Family):
    ...     name = "crest"
    ...
    ...     def features(self):
    ...         return [Feature("factor_db", "dB", "Peak over RMS")]
    ...
    ...     def measure(self, analysis):
    ...         return {"factor_db": 20 * np.log10(np.abs(analysis.samples).max() / analysis.samples.std())}
    >>> tone = vp.Recording(np.sin(2 * np.pi * 200 * np.arange(8000) / 8000), 8000)
    >>> Crest().transform([tone]).round(1)
       crest_factor_db
    0              3.0
    """

    name: ClassVar[str]
    engines: ClassVar[tuple[str, ...]] = ()
    """Packages, besides the usual ones, whose version belongs in the cache key."""
    audible: ClassVar[bool] = False
    """Whether the values are a waveform, which is never written to disk."""
    limit: ClassVar[Limit] = USUAL
    """The longest recording that it measures."""

    def features(self) -> Sequence[Feature]:
        """The columns, which depend on the settings alone.

        Returns
        -------
        sequence of Feature
            In the order of the table.
        """
        raise NotImplementedError

    def measure(self, analysis: Analysis) -> Mapping[str, Any] | np.ndarray:
        """Measure one recording.

        Parameters
        ----------
        analysis : Analysis
            The recording, and the analyses that the families share.

        Returns
        -------
        dict or ndarray
            The values by name, or in the order of `features`; or the frames, for a family that gives frames. What
            cannot be measured is left out or NaN, and `analysis.note` is told why.
        """
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
            Each feature's name after the family's, as in "cpp_cpps_db".
        """
        self.validate()
        return np.array([f"{self.name}_{feature.name}" for feature in self.features()], dtype=object)

    def extract(self, X: AudioInput) -> Measurements:
        self.validate()
        return extract([self], X)

    def identity(self) -> str:
        return f"{super().identity()} {DECODING_VERSION} {_versions(_ENGINES + self.engines)}"

    def values(self, analysis: Analysis) -> np.ndarray:
        """The row of one recording: what `measure` gives, checked and in order.

        Parameters
        ----------
        analysis : Analysis
            The recording.

        Returns
        -------
        ndarray of shape (features,)
            NaN where a value was left out or is not finite.
        """
        measured = self.measure(analysis)
        names = [feature.name for feature in self.features()]
        if isinstance(measured, Mapping):
            for name in measured.keys() - set(names):
                check_choice(f"feature of {type(self).__name__}, which its features() does not declare:", name, names)
            measured = np.array([measured.get(name, np.nan) for name in names], dtype=float)
        if np.shape(measured) != (len(names),):
            raise ValueError(
                f"{type(self).__name__}.measure must give a dict or {len(names)} values; got {measured!r}."
            )
        values = np.where(np.isfinite(measured), measured, np.nan)
        if np.isnan(values).any() and not analysis.problems:
            analysis.note(f"too little signal for some {self.name} features")
        return values

    def tabulate(self, rows: list[np.ndarray | None]) -> pd.DataFrame:
        """Put the rows of many recordings in a table.

        Parameters
        ----------
        rows : list of ndarray or None
            What `values` gave for each, or None if it could not be measured.

        Returns
        -------
        DataFrame
            A row that was None is NaN.
        """
        names = self.get_feature_names_out()
        table = np.full((len(rows), len(names)), np.nan)
        for position, row in enumerate(rows):
            if row is not None:
                table[position] = row
        return pd.DataFrame(table, columns=names, copy=False)


class SequenceFamily(Family):
    """A family whose `measure` returns an array of frames, which travels whole in one object column."""

    def values(self, analysis: Analysis) -> np.ndarray:
        """The frames of one recording.

        Parameters
        ----------
        analysis : Analysis
            The recording.

        Returns
        -------
        ndarray of shape (frames, ...)
            What `measure` gives, in single precision.
        """
        return np.ascontiguousarray(self.measure(analysis), dtype=np.float32)

    def tabulate(self, rows: list[np.ndarray | None]) -> pd.DataFrame:
        cells = np.fromiter((np.nan if row is None else row for row in rows), dtype=object, count=len(rows))
        return pd.DataFrame({self.get_feature_names_out()[0]: cells})


def check_analysis_rate(sample_rate: int | None) -> None:
    """Refuse an analysis rate that is neither None, for the recording's own, nor a usable one."""
    if sample_rate is not None:
        check_range("sample_rate", sample_rate, 8000, MAX_RATE_HZ, "Hz", whole=True)


@cache
def _versions(packages: tuple[str, ...]) -> str:
    return ",".join(metadata.version(package) for package in packages)
