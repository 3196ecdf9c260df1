"""The scikit-learn side of a preprocessing step."""

from dataclasses import dataclass
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, TransformerTags

from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings, with_recordings
from voicepath.versions import UNVERSIONED, is_versioned


class AudioTransformer(BaseEstimator):
    """A transformer of recordings that learns nothing, so that row i depends on recording i alone."""

    version = 1
    """Raise this when the result for given settings changes. It is part of the cache key.

    A class of your own that does not set it is measured again in each call, since it may have been edited.
    """

    def validate(self) -> None:
        """Refuse settings that cannot take effect."""

    def fit(self, X: AudioInput, y: Any = None) -> Self:
        """Check the settings. Nothing is learned.

        Parameters
        ----------
        X : sequence of paths or Recordings, or DataFrame
            The recordings, or their manifest.
        y : ignored

        Returns
        -------
        self
        """
        as_manifest(X)
        self.validate()
        return self

    def transform(self, X: AudioInput) -> Any:
        raise NotImplementedError

    def fit_transform(self, X: AudioInput, y: Any = None) -> Any:
        """The same as `transform`.

        Parameters
        ----------
        X : sequence of paths or Recordings, or DataFrame
            The recordings, or their manifest.
        y : ignored

        Returns
        -------
        list, Series or DataFrame
            What `transform` gives.
        """
        return self.transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accepted so that a Pipeline's `set_output` works. Tables are always pandas."""
        if transform not in (None, "default", "pandas"):
            raise ValueError(f"{type(self).__name__} gives pandas output only; got transform={transform!r}.")
        return self

    def identity(self) -> str:
        """This transformer's part of the cache key.

        Returns
        -------
        str
            Text that differs whenever the result could: the class, its version and every setting.
        """
        kind, settings = type(self), self.get_params(deep=False)
        name = f"{kind.__module__}.{kind.__qualname__} {self.version}"
        code = [kind, *filter(callable, settings.values())]
        if kind.__module__.startswith("voicepath.") and len(code) == 1:
            return f"{name} {settings}"
        name += "".join(f" {each.__module__} {each.version}" for each in code[1:] if hasattr(each, "version"))
        if not all(map(is_versioned, code)):
            name += f" {UNVERSIONED} {'+'.join(str(id(each)) for each in code)}"  # two classes can have one name
        values = {key: getattr(value, "__qualname__", value) for key, value in settings.items()}
        return f"{name} {joblib.hash(values)}"  # the text of a large array leaves most of it out

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        tags.input_tags.two_d_array, tags.input_tags.one_d_array, tags.input_tags.string = False, True, True
        return tags


class Step(AudioTransformer):
    """A change to audio. Subclasses write `apply`; `transform` returns lazy Recordings that carry the step.

    Examples
    --------
    >>> class Invert(Step):
    ...     def apply(self, samples, sample_rate):
    ...         return -samples
    >>> [inverted] = Invert().transform([voice])
    >>> vp.features.detect_polarity(voice), vp.features.detect_polarity(inverted)
    (1, -1)
    """

    local = False
    """Whether a span may be cut before this step as well as after it."""

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """Change the samples of one recording.

        Parameters
        ----------
        samples : ndarray of shape (samples,)
            A private copy of the audio, which may be overwritten.
        sample_rate : int
            Its rate in hertz.

        Returns
        -------
        ndarray
            The changed samples, at `output_rate(sample_rate)`.
        """
        raise NotImplementedError

    def output_rate(self, sample_rate: int) -> int:
        """The rate of what `apply` returns.

        Parameters
        ----------
        sample_rate : int
            The rate of what it is given, in hertz.

        Returns
        -------
        int
            In hertz.
        """
        return sample_rate

    def transform(self, X: AudioInput) -> Any:
        """Attach the step to each recording. No audio is read until its samples are asked for.

        Parameters
        ----------
        X : sequence of paths or Recordings, or DataFrame
            The recordings, or their manifest.

        Returns
        -------
        list, Series or DataFrame
            Lazy Recordings: a list, or a Series or manifest like `X`, so that later steps still see the speakers.
        """
        self.validate()
        operation = _Applied(clone(self), self.identity())
        recordings = [recording.then(operation) for recording in as_recordings(X)]
        if isinstance(X, pd.DataFrame):
            return with_recordings(X, recordings)
        return with_recordings(X, recordings)["path"] if isinstance(X, pd.Series) else recordings

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The one column of audio.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
            `["path"]`.
        """
        return np.array(["path"], dtype=object)


@dataclass(frozen=True, repr=False)
class _Applied:
    step: Step
    key: str

    @property
    def local(self) -> bool:
        return self.step.local

    def __call__(self, samples: np.ndarray, sample_rate: int) -> tuple[np.ndarray, int]:
        return np.asarray(self.step.apply(samples, sample_rate), dtype=np.float64), self.step.output_rate(sample_rate)

    def __repr__(self) -> str:
        return repr(self.step)
