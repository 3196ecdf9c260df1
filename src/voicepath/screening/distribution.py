"""The out-of-distribution check: what a model's training recordings were like, and whether a new one is like them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from voicepath.datasets.tasks import written_tasks
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.measurements import join_reasons, warn_of_problems
from voicepath.features import FeatureExtractor
from voicepath.screening.articulation import SURELY_SPEECH, SURELY_VOWEL, sound_duration, speech_evidence, which_vowel
from voicepath.screening.chain.rooms import Chain
from voicepath.screening.sentence import Sentence, Sounds
from voicepath.screening.sources.rules import other_source

SPEECH_FOR_VOWEL = "another task: this is speech, and the model learned a sustained vowel"
VOWEL_FOR_SPEECH = "another task: this is a sustained sound, and the model learned speech"
OTHER_WORDS = "other words: the model learned one fixed sentence"
NOISIER = "noisier than any training recording"
NOISY = "noisy, and the training recordings have no pause to compare it with"
MORE_REVERBERANT = "more reverberant than any training recording"
REVERBERANT = "reverberant, and the training recordings have no pause to compare it with"

_SOURCES = ("noise", "hum", "a tone", "music")
_VOWELS = ("a", "i", "u")
_ONE_VOWEL_SHARE = 0.9
_STRAY_SHARE = 0.02  # of the training recordings, which may be of another kind without making that kind familiar
_MARGIN_DB = 1.0
_ENOUGH_SOUND_S = 1.5  # in less, one break in a vowel can move the spectrum as much as speech does
# Noise hides the consonants, so that speech seems steady and fits its sentence badly.
_LOWEST_SNR_DB, _MASKING_SNR_DB, _ALLOWANCE_FOR_NOISE = 15.0, 24.0, 1.0
_USUAL_LOWEST_SNR_DB, _USUAL_SLOWEST_FALL_DB = 25.0, -15.0
_QUICK_FALL_DB = -20.0  # a sound that falls faster is in no room worth naming
_OF_A_ROOM_DB = -4.0  # under this reverberation, it may be noise that keeps the sound from falling


class Content(Family):
    """What a recording holds: speech, a sustained vowel and which, or no voice."""

    name = "content"
    version = 2

    def features(self) -> list[Feature]:
        return [
            Feature("speech_evidence"),
            Feature("sound_s"),
            *(Feature(f"is_{name}") for name in (*_SOURCES, *_VOWELS)),
        ]

    def measure(self, analysis: Analysis) -> np.ndarray:
        found = other_source(analysis), which_vowel(analysis)
        flags = [name in found for name in (*_SOURCES, *_VOWELS)]
        return np.array([speech_evidence(analysis), sound_duration(analysis), *flags])


def survey(X: pd.DataFrame) -> pd.DataFrame:
    """The content and the chain of each recording, in one pass."""
    return FeatureExtractor([Content(), Chain()]).extract(X).table


class OutOfDistributionCheck(BaseEstimator):
    """The task, the words and the rooms of some training recordings. It keeps nothing of any one person.

    A check is made only where the training recordings themselves pass it, so a model of pitch glides, coughs or several
    sentences abstains less.
    """

    def fit(self, X: pd.DataFrame, speakers: np.ndarray | None = None, copies: pd.DataFrame | None = None) -> Self:
        """Learn from recordings of one task, and from their words if `speakers` is given.

        Their augmented `copies` widen the range of rooms.
        """
        table = survey(X)
        warn_of_problems(X, _other_sources(table, _SOURCES))
        self.foreign_sources_ = [source for source in _SOURCES if table[f"content_is_{source}"].mean() <= _STRAY_SHARE]

        evidence = table["content_speech_evidence"].dropna()
        self.is_vowel_ = bool(evidence.median() < SURELY_VOWEL and (evidence > SURELY_SPEECH).mean() <= _STRAY_SHARE)
        self.is_speech_ = bool(evidence.median() > SURELY_SPEECH and (evidence < SURELY_VOWEL).mean() <= _STRAY_SHARE)
        usual = [vowel for vowel in _VOWELS if table[f"content_is_{vowel}"].mean() >= _ONE_VOWEL_SHARE]
        self.vowel_ = usual[0] if usual and self.is_vowel_ else None
        self.sentence_ = None
        if self.is_speech_ and speakers is not None:
            readings = _readings(X)[np.unique(speakers, return_index=True)[1]]
            self.sentence_ = Sentence().fit(readings)

        chains = table if copies is None else pd.concat([table, Chain().extract(copies).table])
        self.lowest_snr_ = float(chains["chain_snr_db"].min())
        self.slowest_fall_ = float(chains["chain_fall_db"].quantile(1 - _STRAY_SHARE))  # a few voices merely fade
        return self

    def reasons(self, X: pd.DataFrame) -> np.ndarray:
        """Why each recording is not one that the model can judge; empty text if it is."""
        table = survey(X)
        evidence = table["content_speech_evidence"].to_numpy()
        snr = table["chain_snr_db"].fillna(np.inf).to_numpy()
        is_sustained = (evidence < SURELY_VOWEL) & (snr > _MASKING_SNR_DB)
        reasons = np.full(len(table), "", object)
        if self.sentence_ is not None and np.isfinite(self.sentence_.limit_):
            mismatches = np.array([self.sentence_.mismatch(reading) for reading in _readings(X)])
            allowances = np.interp(snr, [_LOWEST_SNR_DB, _MASKING_SNR_DB], [_ALLOWANCE_FOR_NOISE, 0])
            is_other = mismatches > self.sentence_.limit_ + allowances
            reasons[is_other] = OTHER_WORDS
            is_sustained &= is_other
        reasons[self.is_speech_ & is_sustained] = VOWEL_FOR_SPEECH
        trust = np.minimum(table["content_sound_s"].to_numpy() / _ENOUGH_SOUND_S, 1)
        reasons[self.is_vowel_ & (trust * evidence > SURELY_SPEECH)] = SPEECH_FOR_VOWEL
        sources = _other_sources(table, self.foreign_sources_)
        return np.where(sources != "", sources, reasons)

    def cautions(self, X: pd.DataFrame) -> np.ndarray:
        """For each recording, how its room is worse than any in training, or that it holds another vowel."""
        table = survey(X)
        snr, fall = table["chain_snr_db"], table["chain_fall_db"]
        is_noise = (table["chain_reverberation_db"] < _OF_A_ROOM_DB) & (snr < _MASKING_SNR_DB)
        is_room = (fall > _QUICK_FALL_DB) & ~is_noise
        faults = {
            NOISIER: snr < self.lowest_snr_ - _MARGIN_DB,
            NOISY: np.isnan(self.lowest_snr_) & (snr < _USUAL_LOWEST_SNR_DB),
            MORE_REVERBERANT: is_room & (fall > self.slowest_fall_ + _MARGIN_DB),
            REVERBERANT: is_room & np.isnan(self.slowest_fall_) & (fall > _USUAL_SLOWEST_FALL_DB),
        }
        if self.vowel_ is not None:
            faults[f"seems another vowel than the /{self.vowel_}/ of training"] = (
                table[f"content_is_{self.vowel_}"] == 0
            )
        texts = [np.where(present, fault, "") for fault, present in faults.items()]
        return np.array(list(map(join_reasons, zip(*texts, strict=True))), object)


def compare_by_task(
    learned: dict[str, OutOfDistributionCheck], manifest: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the reason to abstain and any caution about its room, by what was learned of its task."""
    reasons, cautions = np.full((2, len(manifest)), "", object)
    for task, familiarity in learned.items():
        is_own = np.ones(len(manifest), bool)
        if task and "task" in manifest:
            is_own = written_tasks(manifest) == task
        if is_own.any():
            reasons[is_own] = familiarity.reasons(manifest[is_own])
            cautions[is_own] = familiarity.cautions(manifest[is_own])
    return reasons, cautions


def _other_sources(table: pd.DataFrame, sources: Sequence[str]) -> np.ndarray:
    reasons = np.full(len(table), "", object)
    for source in sources:
        reasons[table[f"content_is_{source}"].to_numpy() == 1] = f"not a voice: it sounds like {source}"
    return reasons


def _readings(X: pd.DataFrame) -> np.ndarray:
    return Sounds().extract(X).table.iloc[:, 0].to_numpy()
