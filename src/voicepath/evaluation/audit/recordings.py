"""The checks of a study's audio that need no model: duplicates, and equipment that follows the groups."""

import numpy as np
import pandas as pd

from voicepath.audio.inputs import describe_rows
from voicepath.evaluation.audit.chain import CUES, check_chain, cue_table
from voicepath.evaluation.audit.finding import Finding, count
from voicepath.evaluation.audit.separation import FEWEST_JUDGED, Check, by_speaker, separations, significant
from voicepath.evaluation.cohort import inspect_recordings
from voicepath.targets.class_metrics import ALARM_AUC


def check_groups(rows: pd.DataFrame, groups: pd.Series, noun: str) -> list[Finding]:
    """What in the audio could explain a difference between groups, by the rules of a study's audit.

    `rows` is a manifest with `speaker`, and `groups` has each row's group or NaN. `noun` names them, as in "visits".
    """
    rows = rows.assign(label=groups.astype(object)).dropna(subset="label").reset_index(drop=True)
    labels, speakers = rows["label"].astype(str).to_numpy(), rows["speaker"].to_numpy()
    quality, chain, codecs_sought, duplicates = inspect_recordings(rows, "label", [labels], for_models=False)
    people = by_speaker(cue_table(chain, codecs_sought), labels, speakers)
    checks = [_check_rate(quality.table["quality_sample_rate_hz"], labels, speakers)]
    checks += [check_chain(topic, people)[0] for topic in CUES]

    found = _duplicates(rows, duplicates)
    for check in (check for check in checks if check.alarm):
        text = f"The {check.confound} follows the {noun}, and may explain their differences: {check.evidence}."
        found.append(Finding(check.confound, True, text))
    if cleared := [check.confound for check in checks if check.judged and not check.alarm]:
        found.append(Finding("confounds", False, f"These were not found to follow the {noun}: {', '.join(cleared)}."))
    if unchecked := [check.confound for check in checks if not check.judged]:
        text = (
            f"Whether these follow the {noun} is unchecked: {', '.join(unchecked)}. That needs {FEWEST_JUDGED} people "
            "on each side and, for noise and room, pauses in their recordings."
        )
        found.append(Finding("unchecked", False, text))
    return found


def _check_rate(rates: pd.Series, labels: np.ndarray, speakers: np.ndarray) -> Check:
    """Rates are kinds of recorder, and not a scale."""
    kinds = pd.get_dummies(rates, dtype=float).mask(rates.isna(), axis=0)
    people = by_speaker(kinds, labels, speakers)
    found = [each for rate in people for each in separations(people[rate])]
    strongest = max((each.strength for each in significant(found)), default=0)
    evidence = f"that alone ranks the speakers at AUC {strongest:.2f}"
    return Check("sample rate", "", bool(found) or rates.nunique() == 1, strongest >= ALARM_AUC, evidence)


def _duplicates(rows: pd.DataFrame, pairs: list[tuple[int, int]]) -> list[Finding]:
    if not pairs:
        return []
    text = f"Duplicate audio was found in {count(len(pairs), 'pair')} of rows."
    for column, consequence in (
        ("speaker", "the speakers differ, so one voice counts twice"),
        ("label", "the groups or visits differ"),
    ):
        if n_pairs := sum(rows[column][first] != rows[column][second] for first, second in pairs):
            text += f" In {count(n_pairs, 'pair')}, {consequence}."
    paths = describe_rows(rows)["path"]
    details = tuple(f"{paths[first]} = {paths[second]}" for first, second in pairs)
    return [Finding("duplicates", True, f"{text} findings.csv names them.", details)]
