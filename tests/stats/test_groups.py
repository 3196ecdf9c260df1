"""Group comparisons, cut-offs and correlations, against SciPy, statsmodels and scikit-learn called directly."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

import voicepath as vp
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.stats.univariate import effects, rank_test

GROUPS = ["healthy", "cyst", "palsy", "reflux"]


@pytest.fixture(scope="module")
def people():
    """Four groups, of which two differ from the controls in opposite ways, with gaps in age and in the measures."""
    random, n = np.random.default_rng(0), 120
    data = pd.DataFrame({"speaker": range(n), "label": GROUPS * 30, "sex": random.choice(["female", "male"], n)})
    data["age"] = random.normal(45, 8, n) + 12 * (data["label"] != "healthy")
    data["x"] = random.normal(size=n) + np.tile([0, 1.5, -1.5, 0], 30)
    data["tied"] = (data["age"] / 8 + random.normal(size=n)).round()
    data["vhi"] = (data["age"] + 5 * data["x"] + random.normal(0, 8, n)).round()
    data.loc[:6, "age"] = data.loc[20:24, "tied"] = data.loc[40:42, "vhi"] = np.nan
    return data


@pytest.fixture(scope="module")
def takes(people):
    """The same people with one to three takes each, shuffled, under an odd index, and with categorical columns."""
    rows = people.loc[people.index.repeat(people.index % 3 + 1)].sample(frac=1, random_state=0)
    rows = rows.set_axis([f"row {k}" for k in range(len(rows))]).astype({"sex": "category", "vhi": "Int64"})
    return rows.drop(columns=["x", "tied"]), rows[["x", "tied"]].assign(constant=1.0, empty=np.nan)[::-1]


@pytest.mark.parametrize("name", ["x", "tied"])
def test_four_groups_get_kruskal_wallis_and_the_f_test_over_people(people, takes, name):
    found = vp.compare_groups(takes[0], X=takes[1])
    row, samples = found.loc[name], [people[name][people["label"] == group].dropna() for group in GROUPS]
    assert row["p"] == pytest.approx(stats.kruskal(*samples).pvalue, rel=1e-6, abs=0)
    assert row[["q1_cyst", "median_cyst", "q3_cyst"]].tolist() == pytest.approx(np.percentile(samples[1], [25, 50, 75]))
    assert found["q"][:2].tolist() == pytest.approx(multipletests(found["p"][:2], method="fdr_bh")[1], rel=1e-6, abs=0)
    model = ols(f"{name} ~ label + age + sex", people).fit()
    assert row["adjusted_p"] == pytest.approx(anova_lm(model, typ=2).loc["label", "PR(>F)"], rel=1e-6, abs=0)
    assert row["n_adjusted"] == model.nobs
    assert found.loc[["constant", "empty"], ["p", "effect_size", "adjusted_difference"]].isna().all(axis=None)


def test_each_pair_has_holms_p_and_the_difference_of_one_model(people, takes):
    found = vp.compare_groups(takes[0], X=takes[1], pairs=True).loc["x"]
    samples = dict(list(people["x"].groupby(people["label"])))
    plain = [stats.mannwhitneyu(samples[a], samples[b]) for a, b in found.index]
    assert found["p"].tolist() == pytest.approx(
        multipletests([t.pvalue for t in plain], method="holm")[1], rel=1e-6, abs=0
    )
    assert found["cliffs_delta"].tolist() == pytest.approx([2 * test.statistic / 900 - 1 for test in plain])
    limits = ols("x ~ C(label, Treatment('healthy')) + age + sex", people).fit().conf_int().filter(like="palsy", axis=0)
    assert found.loc[("palsy", "healthy"), ["adjusted_low", "adjusted_high"]].tolist() == pytest.approx(limits.iloc[0])
    summary = vp.compare_groups(takes[0], X=takes[1])
    assert summary.loc["x", "p_palsy_vs_healthy"] == found.loc[("palsy", "healthy"), "p"]


def test_a_difference_that_age_makes_goes_when_it_is_adjusted_for(people):
    data = people.assign(label=np.where(people["label"] == "healthy", "healthy", "ill"))
    row = vp.compare_groups(data, X=data[["tied"]]).loc["tied"]
    ill, well = (data["tied"][data["label"] == name].dropna() for name in ("ill", "healthy"))
    assert row["p"] == pytest.approx(stats.mannwhitneyu(ill, well).pvalue, rel=1e-6, abs=0)
    assert row["adjusted_difference"] == pytest.approx(ols("tied ~ label + age + sex", data).fit().params.iloc[1])
    assert row["adjusted_low"] < 0 < row["adjusted_high"] and row["effect_size_low"] > 0


def test_what_cannot_be_adjusted_is_not_called_adjusted(people):
    two = people[people["label"].isin(GROUPS[:2])]
    for data in (two.drop(columns=["age", "sex"]), two.assign(sex=two["label"])):
        row = vp.compare_groups(data, X=two[["x"]]).loc["x"]
        assert row[["adjusted_difference", "adjusted_p"]].isna().all() and row["p"] < 0.001


def test_small_groups_get_scipys_exact_p_whatever_the_other_columns_hold():
    a, b = np.random.default_rng(0).normal(size=(2, 6, 3))
    a[:, 1], b[:, 1], a[0, 2] = a[:, 1].round(), b[:, 1].round(), np.nan
    expected = [stats.mannwhitneyu(x[np.isfinite(x)], y).pvalue for x, y in zip(a.T, b.T, strict=True)]
    assert rank_test([a, b]) == pytest.approx(expected)


def test_the_cohort_table_and_importance_test_the_classes_and_not_all_patients_together(people):
    expected = stats.kruskal(*(part for _, part in people["x"].groupby(people["label"]))).pvalue
    assert vp.evaluation.cohort_table(people, ["x"])["p_kruskal_wallis"].iloc[-1] == pytest.approx(
        expected, rel=1e-6, abs=0
    )
    by_sex = stats.chi2_contingency(pd.crosstab(people["label"], people["sex"])).pvalue
    assert vp.evaluation.cohort_table(people).loc["sex: female", "p_chi_squared"] == pytest.approx(by_sex)
    for data in (people, people.replace({"label": {"healthy": "polyp"}})):
        result = vp.evaluate(vp.models.make_classifier("nb"), data, X=data[["x"]], cv=2, repeats=1)
        assert result.feature_statistics().loc["x", "p"] == pytest.approx(expected, rel=1e-6, abs=0)


def test_the_same_people_in_three_classes_get_friedmans_test(people):
    classes, speakers = np.arange(120) % 3, np.arange(120) // 3
    found = effects(people[["x"]], classes > 0, speakers, classes=classes, paired=True)
    assert found.loc["x", "p"] == pytest.approx(
        stats.friedmanchisquare(*people["x"].to_numpy().reshape(-1, 3).T).pvalue
    )


def test_rho_is_spearmans_and_the_adjusted_one_is_the_partial_correlation_of_ranks(people, takes):
    row = vp.correlate(takes[0], X=takes[1], target="vhi").loc["tied"]
    plain = stats.spearmanr(people["tied"], people["vhi"], nan_policy="omit")
    assert row[["rho", "p"]].tolist() == pytest.approx([plain.statistic, plain.pvalue], rel=1e-6, abs=0)
    ranks = people[["tied", "vhi", "age"]].assign(sex=people["sex"] == "male").dropna().rank()
    precision = np.linalg.inv(ranks.corr())
    assert row["adjusted_rho"] == pytest.approx(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))
    assert row["adjusted_p"] == pytest.approx(ols("tied ~ vhi + age + sex", ranks).fit().pvalues["vhi"])
    assert row["ci_low"] > 0 > row["adjusted_low"]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_cutoff_has_the_highest_youden_index(people, takes, sign):
    found = vp.cutoffs(takes[0], X=sign * takes[1])
    row, known = found.loc["tied"], people.dropna(subset="tied")
    is_ill = known["label"] != "healthy"
    false_alarms, hits, thresholds = roc_curve(is_ill, known["tied"], drop_intermediate=False)
    assert row["cutoff"] == sign * (thresholds[np.argmax(hits - false_alarms)] - 0.5)
    assert row["direction"] == ("higher" if sign > 0 else "lower")
    assert row["auc"] == pytest.approx(roc_auc_score(is_ill, known["tied"]))
    assert found.loc[["constant", "empty"], ["cutoff", "sensitivity_low", "auc"]].isna().all(axis=None)


def test_a_cutoff_in_noise_does_no_better_than_chance_on_held_out_speakers():
    data = pd.DataFrame({"speaker": range(40), "label": ["healthy", "ill"] * 20})
    found = vp.cutoffs(data, X=pd.DataFrame(np.random.default_rng(0).normal(size=(40, 200))))
    assert (found["sensitivity"] + found["specificity"]).mean() == pytest.approx(1, abs=0.04)


def test_groups_that_do_not_overlap_have_their_gap_in_the_interval():
    data = pd.DataFrame({"speaker": range(20), "label": ["healthy"] * 10 + ["ill"] * 10})
    row = vp.cutoffs(data, X=pd.DataFrame({"x": np.r_[0:10, 21:31]})).loc["x"]
    assert row[["cutoff", "sensitivity", "specificity", "auc"]].tolist() == [15, 1, 1, 1]
    assert row["cutoff_low"] <= 9 and row["cutoff_high"] >= 21 and row["auc_low"] < 0.8


def test_intervals_cover_the_truth_95_times_in_100():
    random, n = np.random.default_rng(0), 100
    is_ill, rating = np.arange(n) % 2, random.normal(size=n)
    data = pd.DataFrame({"speaker": range(n), "label": is_ill, "age": random.uniform(20, 70, n), "vhi": rating})
    table = pd.DataFrame(random.normal(size=(n, 500)) + is_ill[:, None])
    groups, cuts, auc = vp.compare_groups(data, X=table), vp.cutoffs(data, X=table), stats.norm.cdf(0.5**0.5)
    for found, name, truth in [
        (groups, "effect_size", 1),
        (groups, "adjusted", 1),
        (groups, "cliffs_delta", 2 * auc - 1),
        (cuts, "cutoff", 0.5),
        (cuts, "auc", auc),
        (cuts, "sensitivity", stats.norm.sf(cuts["cutoff"] - 1)),
        (cuts, "specificity", stats.norm.cdf(cuts["cutoff"])),
    ]:
        assert 0.9 < ((found[f"{name}_low"] < truth) & (truth < found[f"{name}_high"])).mean() < 0.99, name
    table = pd.DataFrame(random.normal(size=(n, 500)) + rating[:, None])
    found = vp.correlate(data, X=table, target="vhi")
    assert 0.92 < ((found["ci_low"] < found["rho"].mean()) & (found["rho"].mean() < found["ci_high"])).mean() < 0.995


ANALYSES = [vp.compare_groups, vp.cutoffs, lambda data, **settings: vp.correlate(data, target="vhi", **settings)]


@pytest.mark.parametrize("analyse", ANALYSES)
def test_tasks_and_vowels_are_never_pooled(people, analyse):
    data = pd.concat([people.assign(item="a"), people.assign(item="i", x=50 - people["x"])]).assign(task="vowel")
    found = analyse(data, X=data[["x"]])
    pd.testing.assert_frame_equal(found.loc["vowel /a/"], analyse(people.assign(task="vowel"), X=people[["x"]]))
    assert found.index.tolist() == [("vowel /a/", "x"), ("vowel /i/", "x")]


@pytest.mark.parametrize("analyse", ANALYSES)
def test_columns_that_repeat_the_manifest_are_named_and_left_out_unless_asked_for(people, analyse):
    table = people.rename(columns={"x": "cpp_cpps_db", "age": "Age"}).drop(columns="tied")
    for manifest in (people, table):
        with pytest.warns(VoicepathWarning, match="repeat the manifest.*Age"):
            assert analyse(manifest, X=table).index.tolist() == ["cpp_cpps_db"]
    assert analyse(people, X=table[["Age", "cpp_cpps_db"]], keep_columns=["Age"]).index[0] == "Age"


def test_a_study_leaves_out_the_manifests_columns_too(people):
    table, classifier = people.rename(columns={"x": "own"}), vp.models.make_classifier("nb")
    result = vp.evaluate(classifier, people, X=table, keep_columns=["tied"], cv=2, repeats=1)
    assert list(result.features) == ["own", "tied"]
    assert ["sex, age, vhi" in finding.text for finding in result.findings if finding.topic == "keys"] == [True]


def test_a_person_in_two_groups_is_left_out(people):
    data = pd.concat([people, people[:1].assign(label="cyst")], ignore_index=True)
    with pytest.warns(VoicepathWarning, match="1 speakers who are in more than one group"):
        assert vp.compare_groups(data, X=data[["x"]]).loc["x", "n_speakers"] == 119


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: vp.compare_groups(data, label="lable"), "Did you mean 'label'"),
        (lambda data: vp.compare_groups(data.assign(label="healthy")), "'label' has 1"),
        (lambda data: vp.compare_groups(data.drop(columns="speaker")), "'speaker' column"),
        (lambda data: vp.cutoffs(data[data["label"] != "healthy"]), "needs controls"),
        (lambda data: vp.correlate(data, target="sex"), "'sex' must hold numbers"),
    ],
)
def test_a_manifest_that_cannot_answer_is_refused_before_measuring(people, call, message):
    with pytest.raises(ManifestError, match=message):
        call(people)


def test_a_group_of_under_three_people_is_described_and_never_tested(people):
    data = people[(people["label"] == "healthy") | people.index.isin([41, 45])]
    row = vp.compare_groups(data, X=data[["x"]]).loc["x"]
    assert row[["p", "q", "effect_size", "cliffs_delta", "adjusted_difference", "adjusted_p"]].isna().all()
    cysts = people["x"][[41, 45]]
    assert row[["n_cyst", "mean_cyst", "sd_cyst"]].tolist() == pytest.approx([2, cysts.mean(), cysts.std()])
    assert [tick.get_text() for tick in vp.reporting.plot_groups(data, data["x"]).get_yticklabels()] == [
        "healthy\nn = 30"
    ]
    assert vp.evaluation.cohort_table(data).filter(like="p_").columns.empty

    with_more = pd.concat([data, people[people["label"] == "palsy"]])
    samples = (people["x"][people["label"] == name] for name in ("healthy", "palsy"))
    found = vp.compare_groups(with_more, X=with_more[["x"]]).loc["x"]
    assert found["p"] == pytest.approx(stats.kruskal(*samples).pvalue)
