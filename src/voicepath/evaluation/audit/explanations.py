"""The findings on confounds: what else could explain the score, what could not, and what is unchecked."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from voicepath.evaluation.audit.confounds import AGE_AND_SEX, Audit, known_demographics
from voicepath.evaluation.audit.finding import Finding, in_set, some
from voicepath.evaluation.audit.separation import FEWEST_JUDGED, Check
from voicepath.evaluation.cohort import TRAINING, StudySet
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut
from voicepath.models.describing import outline
from voicepath.stats.participants import by_person
from voicepath.stats.univariate import FEWEST_SHOWN
from voicepath.wording import listed

_OLDER_FROM, _YOUNGER_UNDER = 45, 30
_NEED_A_PAUSE = ("noise", "room")


def age_findings(design: Design, held_out: HeldOut, outcomes: Any, audit: Audit) -> Iterator[Finding]:
    """Whether age and sex go with the label, what that costs, and what the voice shows beyond them."""
    for part in design.cohort.sets:
        yield from _unknown_demographics(design, part)
    checks = {check.set_name: check for check in audit.checks if check.confound == AGE_AND_SEX}
    confounded = [part for part in design.cohort.sets if part.name in checks and checks[part.name].alarm]
    tested = design.cohort.sets[-1]
    comparable = audit.baseline is not None and len(np.unique(outcomes.truth)) > 1
    comparable = comparable and bool(known_demographics(design, tested))
    if confounded:
        if tested.name:
            sentences = [_confounded(design, part, checks[part.name].evidence) for part in confounded]
            if comparable:
                sentences.append(in_set(tested.name, f"{_against_the_model(design, outcomes, audit)}."))
        else:
            sentences = [_confounded(design, tested, _against_the_model(design, outcomes, audit))]
        sentences.append(_errors_by_age(design, held_out, outcomes))
        sentences.append(_remedy(design))
        yield Finding("age", True, " ".join(filter(None, sentences)))
    elif comparable:
        known = " and ".join(known_demographics(design, tested))
        text = f"A model of {known} alone does not clearly {_predict(design)}: {_scores(design, audit)}."
        if audit.baseline is not None and audit.baseline.is_guess:
            text = f"A model of {known} alone does not {_predict(design)}: it does no better than chance."
        yield Finding("age", False, in_set(tested.name, text))
    if comparable:
        yield from _beyond_age(design, outcomes, audit, checks[tested.name].alarm)


def confound_findings(design: Design, audit: Audit) -> Iterator[Finding]:
    """An alarm for each other confound that separates the classes; then, by set, those unchecked and those cleared."""
    checks = [check for check in audit.checks if check.confound != AGE_AND_SEX]
    for check in checks:
        if check.alarm:
            yield _alarm(design, check, audit)
    for set_name in dict.fromkeys(check.set_name for check in checks):
        own = [check for check in checks if check.set_name == set_name]
        if cleared := [check.confound for check in own if check.judged and not check.alarm]:
            text = f"None of these {_predict(design, 's')} alone: {', '.join(cleared)}."
            yield Finding("confounds", False, in_set(set_name, text))
        if unchecked := [check.confound for check in own if not check.judged]:
            yield Finding("unchecked", False, in_set(set_name, _unchecked(unchecked)))


def _unknown_demographics(design: Design, part: StudySet) -> Iterator[Finding]:
    if missing := [name for name in ("age", "sex") if not design.cohort.has(name, part.rows)]:
        source = f"{part.name} set" if part.name else "manifest"
        yield Finding(
            "age", False, f"The {source} has no {' or '.join(missing)}, so that confound cannot be ruled out."
        )
    for name in ("age", "sex"):
        if name not in missing and (lacking := design.lacking(name, part)):
            text = f"Most of the {listed(map(str, lacking))} rows have no {name}, so that confound is unchecked."
            yield Finding("age", False, in_set(part.name, text))


def _predict(design: Design, ending: str = "") -> str:
    return design.target.words.predict.format(ending)


def _confounded(design: Design, part: StudySet, evidence: str) -> str:
    known = known_demographics(design, part)
    text = f"The {design.target.words.column} is confounded with {' and '.join(known)}: {evidence}."
    if "age" in known:
        rows = design.cohort.manifest.assign(label=design.target.as_classes.labels)[part.rows]
        by_class = by_person(rows, "age", "label").groupby("label")
        medians = by_class.median()[by_class.size() >= FEWEST_SHOWN]
        ages = ", ".join(f"{age:.3g} for {label}" for label, age in medians.items())
        text += f" The median age is {ages}." if ages else ""
    return in_set(part.name, text)


def _scores(design: Design, audit: Audit) -> str:
    alone = audit.confounds.loc[AGE_AND_SEX]
    where = "as learned from the training set" if len(design.cohort.sets) > 1 else "on the same folds"
    scores = (f"{design.target.metrics[name]} {alone[name]:.2f}" for name in design.target.compared)
    return f"{' and '.join(scores)} {where}"


def _against_the_model(design: Design, outcomes: Any, audit: Audit) -> str:
    tested, model = design.cohort.sets[-1], outcomes.point()
    first, second = (model[name] for name in design.target.compared)
    known = listed(known_demographics(design, tested))
    return (
        f"a model of {known} alone, with no audio, reaches {_scores(design, audit)}, "
        f"against {first:.2f} and {second:.2f} for the model"
    )


def _errors_by_age(design: Design, held_out: HeldOut, outcomes: Any) -> str:
    """The two errors of a model that reads age. Each speaker counts once, by their share of wrong decisions."""
    if not (design.target.positive.any() and design.cohort.has("age")):
        return ""
    age = design.cohort.manifest["age"].to_numpy(float, na_value=np.nan)[design.deciding_rows(held_out)]
    wrong = outcomes.positive[outcomes.decisions] != outcomes.is_patient
    errors = pd.DataFrame(np.where(outcomes.scored, wrong, np.nan)).mean()
    controls = " or ".join(map(str, design.target.as_classes.classes[~design.target.positive]))
    older = ~outcomes.is_patient & (age >= _OLDER_FROM)
    younger = outcomes.is_patient & (age < _YOUNGER_UNDER)
    phrases = []
    for rows, verb, who in (
        (older, "calls", f"{controls} speakers from age {_OLDER_FROM} ill"),
        (younger, "misses", f"patients under {_YOUNGER_UNDER}"),
    ):
        people = errors[rows].groupby(outcomes.speakers[rows]).mean().dropna()
        if len(people):
            phrases.append(f"{verb} {people.mean():.0%} of {who} ({people.sum():.0f} of {len(people)})")
    return in_set(design.cohort.sets[-1].name, f"The model {', and '.join(phrases)}.") if phrases else ""


def _remedy(design: Design) -> str:
    if adjusted := design.known(outline(design.model)["adjust"], design.cohort.sets[0]):
        return f"The training rows were weighted to balance the classes in {' and '.join(adjusted)}."
    columns = known_demographics(design, design.cohort.sets[0])
    if not columns:
        return ""
    quoted = ", ".join(f'"{name}"' for name in columns)
    return f"To make the model lean less on this, train with adjust=[{quoted}] or --adjust {','.join(columns)}."


def _beyond_age(design: Design, outcomes: Any, audit: Audit, confounded: bool) -> Iterator[Finding]:
    tested = design.cohort.sets[-1]
    known = known_demographics(design, tested)
    if audit.matched_auc is not None:
        who = f"controls {'of the same sex ' if 'sex' in known else ''}within 5 years of age"
        patients = int(outcomes.is_patient[outcomes.scored.any(axis=0)].sum())
        decided = "visits" if "task" in design.cohort.manifest else "recordings"
        text = (
            f"Against {who}, the model's AUC for patients is {audit.matched_auc}; "
            f"{audit.matched_patients} of {patients} patient {decided} have such a match."
        )
        if not audit.matched_patients:
            text = f"No patient has {who}, so the model's score cannot be told apart from age."
        yield Finding("matched", confounded or not audit.matched_patients, in_set(tested.name, text))
    if audit.baseline is not None and audit.baseline.is_guess:  # there is nothing to add to
        return
    if audit.added_auc is not None and np.isfinite(audit.added_auc.value):
        adds = audit.added_auc.low > 0
        text = (
            f"The model's score {'adds to' if adds else 'is not shown to add to'} {' and '.join(known)}: joined to "
            f"them, it changes the AUC by {audit.added_auc}."
        )
        yield Finding("added", confounded and not adds, in_set(tested.name, text))
    if audit.partial_correlation is not None and np.isfinite(audit.partial_correlation.value):
        adds = audit.partial_correlation.low > 0
        text = (
            f"The model's rating {'adds to' if adds else 'is not shown to add to'} {' and '.join(known)}: with them "
            f"taken out, its correlation with the true one is {audit.partial_correlation}."
        )
        yield Finding("added", confounded and not adds, in_set(tested.name, text))


def _alarm(design: Design, check: Check, audit: Audit) -> Finding:
    danger = "have learned" if check.set_name == TRAINING else "be reading"
    differ, alike = design.target.words.differ_in, design.target.words.value
    text = f"The {differ} {check.confound}: {check.evidence}, and the model may {danger} it."
    within = audit.subgroups[audit.subgroups["by"] == check.confound] if len(audit.subgroups) else audit.subgroups
    if len(within) and check.set_name != TRAINING:
        metric = design.target.ranking
        scores = (
            f"{group} {score:.2f}" if np.isfinite(score) else f"{group} has one {alike}"
            for group, score in zip(within["group"], within[metric], strict=True)
        )
        text += f" The model's {design.target.metrics[metric]} within each: {some(scores)}."
    return Finding(check.confound, True, in_set(check.set_name, text))


def _unchecked(names: list[str]) -> str:
    topics = [name.removesuffix(" in the audio") for name in names]
    text = f"These are unchecked: {', '.join(names)}."
    if set(topics) <= set(_NEED_A_PAUSE):
        return f"{text} Too few recordings have a pause in which to judge {'them' if len(names) > 1 else 'it'}."
    text += f" That takes two classes, with a value for half the speakers of each and for {FEWEST_JUDGED} or more."
    return f"{text} Noise and room also need a pause." if set(topics) & set(_NEED_A_PAUSE) else text
