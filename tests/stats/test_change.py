import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

import voicepath as vp
from voicepath.errors import VoicepathWarning


def visits_of(names, n_speakers=20, n_columns=1):
    """Two takes a visit. People differ with SD 2, their visits with SD 1 and takes with SD 0.5; a visit adds 1."""
    random = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([range(n_speakers), names, [1, 2]], names=["speaker", "visit", "take"])
    shape = (n_speakers, len(names), 2, n_columns)
    values = random.normal(0, 0.5, shape) + random.normal(0, 2, (n_speakers, 1, 1, n_columns))
    values += random.normal(0, 1, (n_speakers, len(names), 1, n_columns)) + np.arange(len(names))[:, None, None]
    return index.to_frame(index=False), pd.DataFrame(values.reshape(-1, n_columns)).add_prefix("x")


def test_each_later_visit_is_compared_with_the_first_in_each_person_and_on_average():
    data, table = visits_of(["T1", "T2", "T10"])
    data = data[:-2].sample(frac=1, random_state=0)  # the last person drops out
    means = table["x0"].groupby([data["speaker"], data["visit"]]).mean().unstack().dropna()
    found, own = vp.change(data, X=table), vp.change(data, X=table, per_speaker=True).sort_index().loc["T10", "x0"]
    assert found["n_speakers"].to_dict() == {("T2", "x0"): 20, ("T10", "x0"): 19}
    test = stats.ttest_rel(means["T10"], means["T1"])
    assert found.iloc[1][["p", "ci_low", "ci_high"]].tolist() == pytest.approx(
        [test.pvalue, *test.confidence_interval()]
    )
    assert own["difference"].to_dict() == pytest.approx({str(k): means["T10"][k] - means["T1"][k] for k in range(19)})
    assert own["beyond_error"].sum() == found.iloc[1][["n_rose", "n_fell"]].sum() > 0


@pytest.mark.parametrize("column", ["visit", "Date of recording"])
def test_visits_months_apart_under_one_label_are_not_repeats(column):
    data, table = visits_of(["2024-01-05", "2024-06-01", "2024-12-24"], n_speakers=100)
    data = data.assign(label=np.where(data["visit"] < "2024-02", "pre", "post")).rename(columns={"visit": column})
    assert vp.change(data, X=table).loc["x0", "repeat_sd"] == pytest.approx(0.5, rel=0.1)
    single = vp.change(data[data["take"] == 1], X=table).loc["x0"]
    assert single[["smallest_change", "icc", "n_rose"]].isna().all()


def test_the_iccs_are_those_of_the_analysis_of_variance():
    data, table = visits_of([1, 2])
    row, takes = vp.change(data, X=table).loc["x0"], data.join(table)
    people, error = anova_lm(ols("x0 ~ C(speaker)", takes[takes["visit"] == 1]).fit())["mean_sq"]
    assert row["icc"] == pytest.approx((people - error) / (people + error))
    means = takes.groupby(["speaker", "visit"], as_index=False).mean()
    people, visits, error = anova_lm(ols("x0 ~ C(speaker) + C(visit)", means).fit())["mean_sq"]
    assert row["icc_visits"] == pytest.approx((people - error) / (people + error + 2 * (visits - error) / 20))


def test_the_intervals_of_the_iccs_cover_the_truth():
    data, table = visits_of([1, 2], n_speakers=30, n_columns=1000)
    found = vp.change(data, X=table.sub(data["visit"], axis=0))
    for name, truth in (("icc", 5 / 5.25), ("icc_visits", 4 / 5.125)):
        assert ((found[f"{name}_low"] < truth) & (truth < found[f"{name}_high"])).mean() == pytest.approx(
            0.95, abs=0.02
        )


@pytest.mark.parametrize(
    "names",
    [
        ["Baseline", "1 month", "12 months"],
        ["pre-op", "6 weeks", "3 months"],
        [0, 6, 12],
        pd.to_datetime(["2023-12-01", "2024-02-01", "2024-10-01"]),
    ],
)
def test_an_order_that_is_plain_is_not_asked_for(names):
    data, table = visits_of(names, n_speakers=200)
    assert vp.change(data[::-1], X=table)["difference"].tolist() == pytest.approx([1, 2], abs=0.3)


def test_an_order_is_never_taken_from_the_alphabet():
    data, table = visits_of(["winter", "autumn"])
    with pytest.raises(ValueError, match="Say in which order"):
        vp.change(data, X=table)
    data, table = visits_of(["pre", "post", "later"])
    with pytest.warns(VoicepathWarning, match="later"):
        two = vp.change(data, X=table)
    pd.testing.assert_frame_equal(two, vp.change(data, X=table, visits=["pre", "post", "later"]).loc["post"])


def test_a_corpus_that_numbers_all_its_visits_gives_each_persons_first_and_second():
    data, table = visits_of([1, 2])
    numbered = data.assign(visit=100 * data["visit"] + data["speaker"])
    pd.testing.assert_frame_equal(vp.change(numbered, X=table), vp.change(data, X=table))


@pytest.mark.parametrize(("n_speakers", "n_takes"), [(1, 2), (2, 2), (20, 3)])
def test_one_in_twenty_unchanged_people_is_beyond_the_error_however_few_the_repeats(n_speakers, n_takes):
    keys = [range(n_speakers), ["pre", "post"], range(n_takes)]
    data = pd.MultiIndex.from_product(keys, names=["speaker", "visit", "take"]).to_frame(index=False)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(data), 4000 // n_speakers)))
    assert vp.change(data, X=noise, per_speaker=True)["beyond_error"].mean() == pytest.approx(0.05, abs=0.012)


def test_a_persons_limit_is_that_of_the_t_test_on_their_takes():
    data = pd.DataFrame({"speaker": "one", "visit": ["pre"] * 3 + ["post"] * 2})
    takes = pd.DataFrame({"x": [1.0, 1.5, 2.5, 4.0, 5.0]})
    own = vp.change(data, X=takes, per_speaker=True).iloc[0]
    assert own[["earlier_visit", "later_visit"]].tolist() == ["pre", "post"]
    limits = stats.ttest_ind(takes["x"][3:], takes["x"][:3]).confidence_interval()
    assert own["smallest_change"] == pytest.approx(np.ptp(limits) / 2)


def test_a_row_that_is_listed_twice_is_no_repeat():
    data = pd.DataFrame({"path": list("xxy"), "speaker": "one", "visit": ["pre", "pre", "post"]})
    with pytest.warns(VoicepathWarning, match="listed twice, and count once; the first is row 2"):
        own = vp.change(data, X=pd.DataFrame({"x": [1.0, 1.0, 1.1]}), per_speaker=True)
    assert own["beyond_error"].isna().all()


def test_the_change_of_two_people_gets_no_test():
    data, table = visits_of(["pre", "post"], n_speakers=2)
    assert vp.change(data, X=table)[["p", "ci_low", "difference"]].isna().iloc[0].tolist() == [True, True, False]
