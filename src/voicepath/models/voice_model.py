"""The outermost layer of every model: one rate for all audio, and no answer for what is not a voice."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from voicepath.audio.inputs import AudioInput, as_manifest
from voicepath.datasets.speakers import optional_speakers, remember_training, warn_of_leak
from voicepath.datasets.tasks import written_tasks
from voicepath.datasets.visits import warn_of_merged_visits, with_dated_visits
from voicepath.errors import ManifestError
from voicepath.extraction.measurements import Measurements, warn_of_problems
from voicepath.features.quality import TELEPHONE_LIMIT_HZ, Quality
from voicepath.files import PathLike
from voicepath.models.base import last_step, take
from voicepath.models.columns import columns_read, with_selected_spans
from voicepath.models.fitting import TrainingSet
from voicepath.models.measuring import resources_of
from voicepath.models.naming import FeatureNames, feature_names
from voicepath.models.parts import first_fitted, parts_of
from voicepath.models.routes import Route, with_every_row
from voicepath.models.scoring import Scores, prediction_table, score, without_abstaining
from voicepath.models.spans import at_rate, join_by_row, scores_of_rows, steps_to_rate
from voicepath.models.summary import summarize_training
from voicepath.models.tasks import ModelInput, learned_tasks, names_a_task_of_visits, scoring_input, training_input
from voicepath.models.walking import outermost_pipelines
from voicepath.models.wrappers.base import Description, Wrapper
from voicepath.models.wrappers.conformal import with_interval
from voicepath.models.wrappers.fusion import TaskFusion, with_task_fusion
from voicepath.models.wrappers.windows import Windowed
from voicepath.parameters import with_full_names
from voicepath.screening.distribution import OutOfDistributionCheck, compare_by_task
from voicepath.targets.choosing import target_of
from voicepath.targets.classes import Classes
from voicepath.wording import listed

NEEDED_SHARE_OF_BAND = 0.6
_TELEPHONE_RATE_HZ = 8000


class VoiceModel(Wrapper):
    """A classifier or a regressor of recordings, around any scikit-learn pipeline that takes a manifest.

    All audio is brought to one rate, less its mean, so that bandwidth cannot give away the site. Silence, a click, an
    unreadable file, or audio with under 60% of the training bandwidth gets no probability. Nor does another task than
    the model learned, other words where it learned one sentence, or noise, hum, a tone or music. With a `task` column,
    tasks are modelled apart and fused. A recording of a whole visit is segmented, and gets one answer from the tasks
    that the model learned. A regressor gets its intervals from `Conformal`. `make_model`, `make_regressor` and `train`
    return one of these.

    Parameters
    ----------
    estimator : estimator
        The pipeline. `set_params` reaches its settings by short names too, such as `C` or `cpp__preset`.
    sample_rate : int, optional
        The working rate in hertz. The default is the lowest rate among the training recordings, up to `max_rate`; and
        at most 8 kHz if any has only telephone bandwidth.
    max_rate : int or None, default 16000
        The highest rate in hertz that is chosen without `sample_rate`. None sets no limit.
    decline : bool, default True
        If False, another task, other words and what is not a voice are scored, with the reason in `problem`. A
        model inside another never abstains.
    screen : bool, default True
        If False, `fit` saves time by not learning what its recordings are like. The model then has no
        out-of-distribution check, and knows its tasks by their names alone.
    n_jobs : int, optional
        Workers for the extractors inside, as in joblib.
    memory : path, optional
        A folder in which those extractors keep measurements between runs.
    built_from : dict, optional
        The recipe as plain data, which `make_model` records. Changing `estimator` by `set_params` clears it.

    Attributes
    ----------
    estimator_ : estimator
        The fitted pipeline.
    classes_ : ndarray
        A classifier's labels, in the order of the probabilities.
    sample_rate_ : int
        The working rate in hertz.
    bandwidth_ : float
        The narrowest bandwidth among the training recordings at that rate, in hertz.
    tasks_ : dict
        The name of each task in training, with what it holds, such as "a" or "speech". It is "" for an unnamed task.
    segments_visits_ : bool
        Whether a recording of a whole visit is segmented. It is scored whole if the model's task is of no known kind.
    manifest_columns_ : list of str
        The columns besides the audio that a hand-built pipeline reads, such as age.
    training_ : dict
        The training data in summary: counts, and quartiles of age. It names nobody.
    threshold_ : float or None
        After `adapt`, the lowest probability of a disorder that counts as a finding.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> pipeline = make_pipeline(vp.features.CPP(), vp.models.make_classifier("logistic"))
    >>> model = vp.models.VoiceModel(pipeline).fit(data, data["label"])
    >>> model.sample_rate_
    16000
    >>> model.predict_table(["voice.wav", "absent.wav"])[["predicted", "problem"]].to_numpy().tolist()
    [['healthy', ''], ['', 'file not found']]
    """

    version = 5
    is_positive_: np.ndarray  # which classes `threshold_` is for

    def __init__(
        self,
        estimator: Any,
        *,
        sample_rate: int | None = None,
        max_rate: int | None = 16000,
        decline: bool = True,
        screen: bool = True,
        n_jobs: int | None = None,
        memory: PathLike | None = None,
        built_from: dict[str, Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.sample_rate = sample_rate
        self.max_rate = max_rate
        self.decline = decline
        self.screen = screen
        self.n_jobs = n_jobs
        self.memory = memory
        self.built_from = built_from

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, where a short name such as `cpp__preset` or `C` stands for each setting that ends so."""
        params = with_full_names(self, params)
        if any(name.startswith("estimator") for name in params):  # it no longer follows its recipe
            params.setdefault("built_from", None)
        return super().set_params(**params)

    def recipe(self) -> dict[str, Any]:
        """The recipe that the model was built from.

        Returns
        -------
        dict
            Plain data. A model that was built or changed by hand has the name "custom", and no more.
        """
        return self.built_from or {"name": "custom"}

    def fit(self, X: AudioInput, y: Any, groups: Any = None, row_weights: Any = None) -> Self:
        """Fit on the recordings that hold a sound. Those that do not are named in a warning.

        Parameters
        ----------
        X : DataFrame, or list of paths or Recordings
            The recordings.
        y : array-like
            Each row's class or rating.
        groups : array-like, optional
            Each row's speaker. The default is the `speaker` column of `X`.
        row_weights : array-like, optional
            How much each row counts, where the classifier or regressor takes weights.

        Returns
        -------
        self
        """
        manifest, y = as_manifest(X), np.asarray(y)
        if len(y) != len(manifest) or pd.isna(y).any():
            raise ValueError(f"Each of the {len(manifest)} recordings needs a label; got {np.sum(~pd.isna(y))}.")
        kind = self._kind()
        y = kind.read(pd.Series(y, name="y")).to_numpy()
        quality = self._quality(manifest)
        usable = np.flatnonzero(quality.measured)
        failures = quality.problems.where(~quality.measured, "")
        if len(np.unique(y[usable])) < 2:
            first = f" The first problem: {failures.max()}." if failures.max() else ""
            raise ValueError(f"Training needs usable recordings of two {kind.words.values} or more.{first}")
        warn_of_problems(manifest, failures)
        self.sample_rate_ = self.rate_for(quality.table)
        self.bandwidth_ = float(min(quality.table["quality_bandwidth_hz"].min(), self.sample_rate_ / 2))
        speakers = optional_speakers(manifest, groups)
        remember_training(self, manifest, speakers)
        with resources_of(self):
            return super().fit(manifest.iloc[usable], y[usable], take(speakers, usable), take(row_weights, usable))

    def fit_parts(self, training: TrainingSet) -> None:
        self.training_ = summarize_training(training.X, self._kind().of(training.y))
        self.threshold_: float | None = None
        spans, rows, _ = training_input(training.X, training.y, training.groups)
        training = training.take(rows, at_rate(spans, self.sample_rate_))
        estimator = with_interval(without_abstaining(self.estimator))
        self.estimator_ = training.fit(with_task_fusion(estimator) if "task" in spans else estimator)
        self.checks_ = self._learn_checks(spans, training.groups) if self.screen else {}
        self.tasks_ = learned_tasks(self.estimator_, self.checks_)
        self.segments_visits_ = names_a_task_of_visits(self.tasks_)
        self.manifest_columns_ = columns_read(self.estimator_, training.X)

    def rate_for(self, quality: pd.DataFrame) -> int:
        """The rate at which this model would work on some training recordings.

        Parameters
        ----------
        quality : DataFrame
            Their table of `Quality` measures.

        Returns
        -------
        int
            In hertz.
        """
        if self.sample_rate is not None:
            return self.sample_rate
        telephone = quality["quality_bandwidth_hz"].min() < TELEPHONE_LIMIT_HZ
        limit = _TELEPHONE_RATE_HZ if telephone else self.max_rate or np.inf
        return int(min(quality["quality_sample_rate_hz"].min(), limit))

    def predict(self, X: AudioInput) -> np.ndarray:
        """The decision or the rating for each recording.

        Parameters
        ----------
        X : DataFrame, or list of paths or Recordings
            The recordings.

        Returns
        -------
        ndarray of shape (rows,)
            What cannot be scored gets NaN, or empty text if the classes are text, with the reason in a warning.
        """
        return self._scores_with_warnings(X).decisions

    def predict_table(self, X: AudioInput) -> pd.DataFrame:
        """Each recording's decision and probabilities, or its rating and interval, with any problem.

        Parameters
        ----------
        X : DataFrame, or list of paths or Recordings
            The recordings.

        Returns
        -------
        DataFrame
            `path` and `predicted`; a `p_<class>` for each class, or the 90% interval as `low` and `high`; and
            `problem`, in the order of `X`. `start`, `end`, `task` and `item` are there if `X` has them. The numbers
            are NaN for what cannot be scored. `problem` also names the faults of a recording that was scored.
        """
        self._warn_about_speakers(X)
        with resources_of(self):
            return prediction_table(X, self.scores(X), target_of(self))

    def predict_windows(self, X: AudioInput) -> pd.DataFrame:
        """The probabilities or the rating of each window, for a model that was made with `windows=`.

        Parameters
        ----------
        X : DataFrame, or list of paths or Recordings
            The recordings.

        Returns
        -------
        DataFrame
            Each window's `path`, `start` and `end`, a `p_<class>` for each class or the `predicted` rating, and
            `problem`, under its recording's index. Times are in seconds from the start of the recording or span. NaN
            for a window that cannot be scored, is of another task, or is not a voice.
        """
        manifest = at_rate(as_manifest(X), self.sample_rate_)
        fusion = first_fitted(self.estimator_, TaskFusion)
        tables = []
        for route in fusion.routes(manifest) if fusion else [with_every_row(self.estimator_, manifest)]:
            windowed = first_fitted(route.part, Windowed)
            if windowed is None:
                raise ValueError("This model has no windows. Make one with make_model(windows=0.96).")
            with resources_of(self):
                tables.append(windowed.predict_windows(route.X, decline=self.decline))
        table = pd.concat(tables)
        if "predicted" in table:
            table["predicted"] = self.estimator_.link(table["predicted"].to_numpy())  # to stay within the scale
        return table

    @property
    def pipeline_(self) -> Pipeline:
        """The fitted pipeline inside the wrappers, from recordings to the classifier or regressor.

        `pipeline_[:-1].transform(X)` is the table that its last step is given, for `shap` and the like.
        """
        check_is_fitted(self)
        pipelines = outermost_pipelines(self.estimator_)
        if len(pipelines) != 1:
            raise AttributeError(f"This model has {len(pipelines)} pipelines, and not one. See estimator_.parts().")
        return Pipeline([*steps_to_rate(self.sample_rate_), *pipelines[0].steps])

    def feature_names(self) -> FeatureNames:
        """The names of the features, before and after selection, as from `voicepath.models.feature_names`.

        Returns
        -------
        before : list of str
            Every feature that the model measures. Pooled frames have the name of their track, such as `frames_mfcc3`.
        after : list of str
            Those that reach a classifier or a regressor.
        """
        return feature_names(self)

    def routes(self, X: AudioInput) -> Iterator[Route]:
        spans = self._input(X)
        for route in self._routes_of_spans(spans.manifest, self._quality(spans.manifest)):
            yield route._replace(rows=spans.rows[route.rows])

    def scores(self, X: AudioInput, *, decline: bool = True, screen: bool = True) -> Scores:
        """The outputs, predictions and problems together, with no warning.

        Parameters
        ----------
        X : DataFrame, or list of paths or Recordings
            The recordings.
        decline : bool, default True
            If False, recordings that are out of distribution are scored too, whatever the model's own setting.
        screen : bool, default True
            If False, they are not even looked for, which saves time.

        Returns
        -------
        outputs : ndarray of shape (rows, classes) or (rows, 3)
            The probabilities, or each rating with the ends of its interval. NaN for what cannot be scored.
        decisions : ndarray of shape (rows,)
            As from `predict`.
        problems : ndarray of shape (rows,)
            The reasons in words; empty text where there are none.
        unfamiliar : ndarray of shape (rows,)
            The one among them for which the model abstains, or empty text.
        """
        check_is_fitted(self)
        spans = self._input(X)
        with resources_of(self):
            scores = scores_of_rows(self._scores_of_spans(spans.manifest, decline and self.decline, screen), spans)
        is_averaged = np.bincount(spans.rows, minlength=len(spans.notes)) != 1
        decisions = scores.decisions
        if self.threshold_ is not None or is_averaged.any():
            decisions = self.decide(scores.outputs)
        if not np.isnan(scores.outputs).any():
            decisions = decisions.astype(self.decide(scores.outputs).dtype)
        return scores._replace(decisions=decisions)

    def outputs(self, X: AudioInput) -> np.ndarray:
        return self._scores_with_warnings(X).outputs

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        if self.threshold_ is not None:
            return Classes(self.classes_, self.is_positive_).decide_at(self.threshold_, outputs)
        last = last_step(self.estimator_)
        return last.decide(outputs) if isinstance(last, Wrapper) else super().decide(outputs)

    def description(self) -> Description:
        return Description("")

    def _input(self, X: AudioInput) -> ModelInput:
        manifest = as_manifest(X)
        if missing := [name for name in self.manifest_columns_ if name not in manifest]:
            raise ManifestError(f"This model reads more than audio. Give it a manifest with {listed(missing)}.")
        with resources_of(self):
            return scoring_input(manifest, self.tasks_, segment=self.segments_visits_)

    def _routes_of_spans(self, spans: pd.DataFrame, quality: Measurements) -> Iterator[Route]:
        bandwidth = quality.table["quality_bandwidth_hz"].to_numpy()
        rows = np.flatnonzero(bandwidth >= NEEDED_SHARE_OF_BAND * self.bandwidth_)
        if len(rows):
            prepared = at_rate(spans.iloc[rows], self.sample_rate_)
            yield Route(self.estimator_, with_selected_spans(self.estimator_, prepared), rows)

    def _scores_of_spans(self, spans: pd.DataFrame, decline: bool, screen: bool) -> Scores:
        target, quality = target_of(self), self._quality(spans)
        problems = quality.problems.to_numpy(object, copy=True)
        for row, reached in enumerate(quality.table["quality_bandwidth_hz"]):
            if reached < NEEDED_SHARE_OF_BAND * self.bandwidth_:
                band = f"it reaches {reached:.0f} of {self.bandwidth_:.0f} Hz"
                problems[row] = f"lacks much of the band that the model was trained on: {band}"
        outputs = target.no_outputs(len(problems))
        decisions = target.decide(outputs)
        unfamiliar, cautions = compare_by_task(self.checks_ if screen else {}, spans)
        for estimator, X, rows, _ in self._routes_of_spans(spans, quality):
            if decline:  # before the tasks are fused, so that such a recording has no say in its visit
                is_familiar = unfamiliar[rows] == ""
                X, rows = X[is_familiar], rows[is_familiar]
            if len(rows):
                inner = score(estimator, X, target, screen=False)
                outputs[rows], decisions[rows] = inner.outputs, inner.decisions
                problems[rows] = join_by_row(problems[rows], inner.problems, cautions[rows])
        return Scores(outputs, decisions, join_by_row(unfamiliar, problems), unfamiliar)

    def _learn_checks(self, spans: pd.DataFrame, speakers: np.ndarray | None) -> dict[str, OutOfDistributionCheck]:
        """What each task's recordings are like. With no `task` column, the one task has no name."""
        tasks = written_tasks(spans)
        speakers = np.arange(len(spans)) if speakers is None else speakers
        augmented = next((part for part in parts_of(self.estimator) if hasattr(part, "make_copies")), None)
        checks = {}
        for task in np.unique(tasks).tolist():
            own = spans[tasks == task]
            copies = None if augmented is None else augmented.make_copies(at_rate(own, self.sample_rate_))
            checks[task] = OutOfDistributionCheck().fit(own, speakers[tasks == task], copies)
        return checks

    def _quality(self, X: AudioInput) -> Measurements:
        with resources_of(self):
            return Quality().extract(X)

    def _scores_with_warnings(self, X: AudioInput) -> Scores:
        self._warn_about_speakers(X)
        scores = self.scores(X, screen=self.decline)
        warn_of_problems(X, np.where(np.isnan(scores.outputs[:, 0]), scores.problems, ""))
        return scores

    def _warn_about_speakers(self, X: AudioInput) -> None:
        warn_of_leak(self, X)
        if "" not in getattr(self, "tasks_", [""]):
            warn_of_merged_visits(with_dated_visits(as_manifest(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array, tags.input_tags.string = False, True, True
        return tags
