"""What a few columns, such as age and sex, achieve with no audio, and what the model adds to them."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import logit

from voicepath.datasets.splits import inner_splits
from voicepath.evaluation.design import Design
from voicepath.models.base import outputs_of
from voicepath.models.estimators.catalog import CATALOGS, make_classifier
from voicepath.targets.class_metrics import ClassOutcomes
from voicepath.targets.resampling import Estimate, Outcomes


def baseline(design: Design, outcomes: Outcomes, rows: np.ndarray, values: pd.DataFrame) -> Outcomes:
    """The outcomes of a linear model of some columns, on the study's own folds, for the rows that `values` has.

    Cross-validation takes a useless predictor below chance, and no reader could get such a score. It counts as chance.
    """
    target, repeats, index = design.target, design.protocol.repeats, design.cohort.manifest.index
    guesses = target.guess(repeats)
    guesses[:, ~index.isin(values.index)] = np.nan
    guessed = outcomes.with_outputs(guesses[:, rows], is_guess=True)
    if values.nunique().max() < 2:
        return guessed
    table = np.column_stack([values.reindex(index), np.zeros(len(index))])  # so that a row of NaN still counts
    model = CATALOGS[type(target)].make(target.words.linear_model, **target.linear_settings)
    outputs = guesses.copy()
    for repeat, splits in enumerate(repeats):
        for train, test in splits:
            with warnings.catch_warnings(action="ignore"):  # constant within a fold is an answer, not a problem
                model.fit(table[train], target.labels[train])
            outputs[repeat, test] = outputs_of(model, table[test], target)
    found = outcomes.with_outputs(np.where(np.isnan(guesses), np.nan, outputs)[:, rows])
    return guessed if found.point()[target.ranking] < target.ranking_by_chance else found


def added_auc(design: Design, outcomes: ClassOutcomes, rows: np.ndarray, age_and_sex: pd.DataFrame) -> Estimate:
    """How much the AUC of age and sex rises when the model's held-out score joins them in a logistic regression.

    Its three or so coefficients are cross-validated by speaker among the tested rows.
    """
    table = np.column_stack([age_and_sex.to_numpy()[rows], np.zeros(len(rows))])
    both = np.full((2, *outcomes.scores.shape), np.nan)
    for repeat, (scores, scored) in enumerate(zip(outcomes.scores, outcomes.scored, strict=True)):
        kept, truth = np.flatnonzero(scored), outcomes.is_patient[scored]
        if min(len(np.unique(outcomes.speakers[kept][side])) for side in (truth, ~truth)) < 3:
            return Estimate(np.nan, np.nan, np.nan)
        log_odds = logit(np.clip(scores, 1e-4, 1 - 1e-4))
        without, with_score = table[kept], np.column_stack([table, log_odds])[kept]
        for train, test in inner_splits(outcomes.speakers[kept], truth, 5, design.random_state + repeat):
            # A model that is worse than chance adds nothing; turning its sign would reward the folds' own artefacts.
            useful = np.cov(with_score[train, -1], truth[train])[0, 1] > 0
            for k, columns in enumerate((without, with_score if useful else without)):
                with warnings.catch_warnings(action="ignore"):
                    model = make_classifier("logistic").fit(columns[train], truth[train])
                both[k, repeat, kept[test]] = model.predict_proba(columns[test])[:, 1]
    weights = outcomes.weights()
    before, after = (
        outcomes.with_outputs(p[..., None] * design.target.positive / design.target.positive.sum()) for p in both
    )
    # Cross-validating a useless predictor gives less than chance, and climbing back to chance is no gain.
    with_score, without = (np.maximum(side.auc_draws(design.target.positive, weights), 0.5) for side in (after, before))
    return outcomes.interval(with_score - without)
