"""The words in which messages and reports speak of each kind of target."""

from typing import NamedTuple


class Words(NamedTuple):
    """Each field is a word, or a phrase that fits into a sentence that is written once for classes and ratings."""

    value: str  # of the target in one row
    values: str
    column: str  # what the target is to a study
    argument: str  # that names the column
    model: str
    model_builder: str
    linear_model: str  # the method by which a confound is tested
    score: str  # what attributions add up to
    predict: str  # with a place for the ending of its verb
    differ_in: str
    groups: str  # by which the cohort is described
    chance: str
    loss: str  # of a shuffled feature
    performance: str  # on the axis of a plot
    attribution_axis: str
    importance_axis: str
    importance: str
    effect_size: str
    direction: str
    meaning: str  # of a table of predictions
    statement: str  # in a methods paragraph, with places for the entries of a study's record
    imbalance: str  # the answers to TRIPOD+AI
    output: str


OF_CLASSES = Words(
    value="class",
    values="classes",
    column="label",
    argument="label",
    model="classifier",
    model_builder="make_model",
    linear_model="logistic",
    score="probability",
    predict="separate{} the classes",
    differ_in="classes differ in",
    groups="classes",
    chance="Chance",
    loss="AUC lost",
    performance="Held-out score",
    attribution_axis="Added to probability",
    importance_axis="Gap in probability",
    importance="Each feature's part of the gap in held-out probability between the classes",
    effect_size="Hedges' g",
    direction="In positives",
    meaning="Probabilities are for equally likely classes.",
    statement="The positive class was {positive}.",
    imbalance="UAR weighs the classes equally, as voicepath's classifiers do in training. Any resampling, such as "
    "SMOTE, is named under item 12.",
    output="A score for each class; the decision is {decision}.",
)
OF_RATINGS = Words(
    value="rating",
    values="ratings",
    column="rating",
    argument="target",
    model="regressor",
    model_builder="make_regressor",
    linear_model="ridge",
    score="rating",
    predict="predict{} the rating",
    differ_in="rating goes with",
    groups="lower and the higher half of the ratings",
    chance="Guessing the mean",
    loss="Rise in RMSE",
    performance="Held-out error",
    attribution_axis="Added to the rating",
    importance_axis="Rating per true SD",
    importance="What each feature adds to the held-out rating for one SD of the true rating",
    effect_size="Spearman's rho",
    direction="At high ratings",
    meaning="In a clinic like those of training, 9 in 10 true ratings lie between low and high.",
    statement="The target was {target}.",
    imbalance="The target is a number, so there are no classes to balance.",
    output="A rating within the range of those in training, with a prediction interval.",
)
