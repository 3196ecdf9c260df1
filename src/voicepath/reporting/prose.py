"""The parts of a paper that software can write: a methods paragraph, and the TRIPOD+AI items."""

import re
from typing import Any, NamedTuple

from voicepath.targets.choosing import saved_target
from voicepath.wording import listed

_AUTHOR_ITEMS = {
    "1-4": "Title, abstract, background and objectives",
    "5-6": "Sources and dates of data; setting, eligibility and treatments",
    "8": "How the outcome was defined and assessed, and whether blind",
    "9a, 9c": "How predictors were chosen, and who assessed them",
    "10": "How the sample size was arrived at",
    "12d, 12f-g": "Heterogeneity between clusters, and any updating of the model",
    "16": "Differences between development and evaluation data",
    "17-19": "Ethics; funding, registration and sharing; patient involvement",
    "20c, 24": "Comparison with the development data; results of any updating",
    "25-26": "Interpretation and limitations",
    "27b-c": "What users must know, and next steps",
}
_IN_WORDS = {
    "BandPass": "a zero-phase band-pass filter",
    "Wiener": "a Wiener filter",
    "WaveletDenoise": "wavelet denoising",
    "TrimSilence": "endpoint detection",
    "Normalize": "level normalisation",
    "CFS": "correlation-based feature selection",
    "InformationGain": "selection by information gain",
    "Supervector": "frames pooled as GMM supervectors",
    "svm": "an RBF support vector machine",
    "linear_svm": "a linear support vector machine",
    "rf": "a random forest",
    "tree": "a decision tree",
    "nb": "naive Bayes",
    "mlp": "a multilayer perceptron",
    "knn": "nearest neighbours",
    "logistic": "logistic regression",
    "ridge": "ridge regression",
    "gmm": "a Gaussian mixture per class",
    "kernel_mean": "kernel ridge regression on means of RBF kernels over the feature families",
}


class Item(NamedTuple):
    """A checklist item. `answer` is None where the author must write it."""

    number: str
    topic: str
    answer: str | None


def methods(study: dict[str, Any]) -> str:
    """A paragraph to paste into a paper, from the content of `metrics.json`."""
    target = saved_target(study)
    sentences = [
        f"We analysed {_analysed(study)} with voicepath {study['versions']['voicepath']}.",
        f"Another {study['n_unlabelled']} rows had no {target.words.column}, and were left out."
        if study["n_unlabelled"]
        else "",
        _preparation(study),
        _predictors(study),
        _model(study),
        "The model was trained once on the training set, and every metric is that of the external test set."
        if "sets" in study
        else f"Performance was estimated by {study['protocol']} (seed {study['random_state']}).",
        _separation(study),
        target.words.statement.format(**study),
        "AUC and UAR are means over the classes, each against the rest." if len(study.get("classes") or ()) > 2 else "",
        f"Metrics {'are given' if 'sets' in study else 'were averaged over repeats,'} with 95% intervals from 1,000 "
        "bootstrap samples of speakers; these leave out the variance of training.",
    ]
    if study["confounds"]:
        confounds = listed(list(study["confounds"]))
        how = "trained and tested on the same sets" if "sets" in study else "tested on the same folds"
        kind = target.words.linear_model.capitalize()
        sentences.append(f"{kind} regressions on each of {confounds} alone were {how}.")
    if study.get("matched_auc"):
        sentences.append(
            "The matched AUC compares each patient with the controls of the same sex within 5 years of age."
        )
    return " ".join(filter(None, sentences))


def tripod(study: dict[str, Any]) -> list[Item]:
    """The checklist, with the items that software can know filled in."""
    unscored = [f["text"] for f in study["findings"] if f["topic"] in ("unlabelled", "unscored", "untrained")]
    poor_input = (
        "Silence, clicks, unreadable files and audio that lacks much of the training band get no score. Another task, "
        "other words and what is not a voice were scored here, and a trained model abstains on them by default."
    )
    known = [
        Item("7", "Data preparation", _preparation(study)),
        Item("9b", "Predictors", _predictors(study) or "See the table of features."),
        Item(
            "11",
            "Missing data",
            "Measures that could not be taken were left missing. Unless the model has an imputer of its own, "
            "voicepath's classifiers and regressors fill them with the training fold's median.",
        ),
        Item("12a-c", "Analysis and validation", f"{_model(study)} Validation was by {study['protocol']}."),
        Item(
            "14",
            "Fairness",
            "Results are given for each of: "
            + (listed(sorted({row["by"] for row in study["subgroups"]})) or "no subgroup")
            + ".",
        ),
        Item("20a", "Flow of participants", " ".join(unscored) or "Every labelled test recording was scored."),
        Item("20b", "Characteristics", "See the cohort table."),
        Item("21", "Numbers", _numbers(study)),
        Item("22", "The model", "Its settings and the versions are below; voicepath train writes the fitted model."),
        Item(
            "27a",
            "Poor input",
            "A row with no value gets no score." if study["from_table"] else poor_input,
        ),
    ]
    known += _items_of_target(study)
    items = known + [Item(number, topic, None) for number, topic in _AUTHOR_ITEMS.items()]
    return sorted(items, key=lambda item: (int(re.split(r"\D", item.number)[0]), item.number))


def _items_of_target(study: dict[str, Any]) -> list[Item]:
    target, threshold = saved_target(study), study["parts"]["sensitivity"]
    decision = f"a threshold set in inner folds for a sensitivity of {threshold}" if threshold else "the model's own"
    metrics = [target.metrics[name] for name in study["metrics"] if "_of_" not in name]
    metrics += ["each class's recall, precision and AUC"] if "macro_f1" in study["metrics"] else []
    metrics += ["Brier score", "calibration slope"] if "calibration" in study else []
    leading = target.compared[0]
    score = study["metrics"][leading]["estimate"]
    performance = (
        f"{target.metrics[leading]} {score:.2f}; see the metrics and subgroups." if score else "See the metrics."
    )
    return [
        Item("12e", "Measures of performance", f"{listed(metrics)}."),
        Item("13", "Class imbalance", target.words.imbalance),
        Item("15", "Output", target.words.output.format(decision=decision)),
        Item("23", "Performance", performance),
    ]


def _analysed(study: dict[str, Any]) -> str:
    recordings = f"{'synthetic ' * study['synthetic']}recordings"
    phrases = []
    for name, sizes in study.get("sets", {"": study}).items():
        by_class = study["cohort"][f"{name} set: recordings" if name else "recordings"]
        counts = ", ".join(f"{by_class[label]} {label}" for label in study.get("classes") or study["halves"])
        phrase = f"{sizes['n_recordings']} {recordings} ({counts}) from {sizes['n_visits']} visits of "
        phrase += f"{sizes['n_speakers']} speakers"
        phrases.append(f"a {name} set of {phrase}" if name else phrase)
    return listed(phrases)


def _numbers(study: dict[str, Any]) -> str:
    decisions = f"{study['n_decisions']} scored decisions"
    if "sets" not in study:
        return f"{_size(study)}, and {decisions}."
    training, test = study["sets"]["training"], study["sets"]["test"]
    return f"Training set: {_size(training)}. Test set: {_size(test)}, and {decisions}."


def _size(sizes: dict[str, Any]) -> str:
    return f"{sizes['n_speakers']} speakers, {sizes['n_visits']} visits and {sizes['n_recordings']} recordings"


def _separation(study: dict[str, Any]) -> str:
    """What kept training and test data apart, as far as it was checked."""
    if not study["from_table"]:
        fitted_on = "the training set" if "sets" in study else "the training data of each fold"
        return (
            "No speaker or duplicate recording was in both training and test data, and everything that is learned "
            f"from labels or scaled to the data was fitted on {fitted_on}."
        )
    duplicates = "Duplicate recordings could not be checked." if study["n_without_audio"] else "Nor was any recording."
    return (
        f"No speaker was in both training and test data. {duplicates} The model was fitted on the training data of "
        "each fold; how the feature table was made is unchecked."
    )


def _preparation(study: dict[str, Any]) -> str:
    if study["from_table"]:
        return "The features were supplied as a finished table."
    steps = _in_words(study["parts"]["preprocess"])
    text = (
        f"Audio was brought to {study['sample_rate']:,} Hz, less its mean{steps and f', and passed through {steps}'}."
    )
    text = " ".join([text, *(finding["text"] for finding in study["findings"] if finding["topic"] == "unchanged")])
    if any(finding["topic"] == "segmented" for finding in study["findings"]):
        return f"Each recording was segmented automatically into vowels and speech, which were modelled apart. {text}"
    return text


def _predictors(study: dict[str, Any]) -> str:
    empty = " ".join(finding["text"] for finding in study["findings"] if finding["topic"] == "empty family")
    families = listed([name for name in study["parts"]["features"] if f"family {name} " not in empty])
    covariates = listed(list(dict.fromkeys(study["parts"]["covariates"])))
    sentences = [
        families and f"The feature families were {families}.",
        covariates and f"The model was also given {covariates}.",
    ]
    return " ".join(filter(None, sentences))


def _model(study: dict[str, Any]) -> str:
    parts, kind = study["parts"], saved_target(study).words.model
    others = listed(parts["phrases"].get(name) or _in_words([name]) for name in parts["other"])
    subject = f"The {kind}s were" if len(parts["classifiers"]) > 1 else f"The {kind} was"
    first = f"{subject} {_in_words(parts['classifiers'])}{others and f', with {others}'}."
    return " ".join([first, *parts["sentences"]])


def _in_words(names: list[str]) -> str:
    return listed(_IN_WORDS.get(name, name.replace("_", " ")) for name in names)
