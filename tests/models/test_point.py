import numpy as np
import pandas as pd
import pytest
from factorial import mixed, row
from scipy import stats

from sdtlib import Design, fit, measures, participant_measures, point_estimates, simulate


def wide(trials, name):
    table = participant_measures(trials)
    return table.pivot(index="participant", columns="condition", values=name).to_numpy().T


def agrees(found, test):
    interval = test.confidence_interval()
    expected = [test.statistic, test.pvalue, test.df, interval.low, interval.high]
    return found[["t", "p", "df", "low", "high"]].tolist() == pytest.approx(expected)


def test_within_participants_is_scipys_paired_test():
    trials = simulate(Design(criterion_diff=0.2), seed=1)
    table = point_estimates(trials).set_index("effect")
    assert agrees(table.loc["dprime"], stats.ttest_1samp(wide(trials, "dprime").mean(axis=0), 0))
    assert agrees(table.loc["criterion_diff"], stats.ttest_rel(*wide(trials, "criterion")[::-1]))


def test_between_participants_is_welchs_test():
    trials = simulate(Design(participants=21, condition_participants="between"), seed=1)
    first, second = (one[~np.isnan(one)] for one in wide(trials, "dprime"))
    row = point_estimates(trials).set_index("effect").loc["dprime_diff"]
    assert agrees(row, stats.ttest_ind(second, first, equal_var=False))


def test_pooling_ignores_the_condition():
    trials = simulate(Design(criterion_diff=1.0), seed=1)
    pooled = point_estimates(trials, pool_conditions=True).iloc[0]
    assert agrees(pooled, stats.ttest_1samp(wide(trials.drop(columns="condition"), "dprime")[0], 0))


def test_a_lone_participant_gets_the_binomial_standard_error():
    trials = simulate(Design(conditions=1), seed=1).query("participant == 0")
    yes = trials.groupby("signal")["response"].sum()
    expected = measures(yes[0.5], 30 - yes[0.5], yes[-0.5], 30 - yes[-0.5]).iloc[0]
    row = point_estimates(trials).iloc[0]
    assert [row["estimate"], row["se"]] == pytest.approx(
        [expected["dprime"], expected["dprime_se"]]
    )


def test_an_infinite_dprime_gives_no_mean_rather_than_a_biased_one():
    trials = simulate(Design(dprime=5.0), seed=1)
    assert np.isnan(point_estimates(trials, "none")["estimate"][0])


def scores(trials, *columns):
    """Each person's d′ in each task, counted without the library's coding."""
    yes = trials.groupby(["participant", *columns, "task", "signal"])["response"].agg(
        ["sum", "size"]
    )
    z = stats.norm.ppf((yes["sum"] + 0.5) / (yes["size"] + 1))
    return pd.Series(z, yes.index).unstack().diff(axis=1)[0.5].unstack()


def test_a_mixed_designs_interaction_is_welchs_test_of_the_differences():
    trials = mixed(people=21)
    gain = scores(trials, "age").eval("image - read")
    table = fit(trials, "point", dprime="age * task").estimates().query("effect == 'dprime_diff'")
    found = table.set_index("contrast").loc["(older − young) × (image − read)"]
    assert agrees(found, stats.ttest_ind(gain[:, "older"], gain[:, "young"], equal_var=False))


def test_three_levels_get_the_repeated_measures_f_with_greenhouse_and_geissers_df():
    trials = mixed()
    y = scores(trials).to_numpy()
    n, k = y.shape
    residuals = y - y.mean(axis=0) - y.mean(axis=1, keepdims=True) + y.mean()
    f = n * y.mean(axis=0).var(ddof=1) / ((residuals**2).sum() / ((n - 1) * (k - 1)))
    roots = np.linalg.eigvalsh(np.cov(residuals.T))
    df = roots.sum() ** 2 / (roots**2).sum()
    found = fit(trials, "point", dprime="task").tests().iloc[0]
    expected = [f, df, df * (n - 1), stats.f.sf(f, df, df * (n - 1))]
    assert found[["statistic", "df", "error_df", "p"]].tolist() == pytest.approx(expected)


def test_three_groups_of_one_size_get_the_one_way_f():
    trials = mixed().query("task == 'read'")
    y = scores(trials)["read"]
    found = fit(trials.assign(condition=trials["participant"] % 3), "point").tests().iloc[0]
    assert found["statistic"] == pytest.approx(stats.f_oneway(y[::3], y[1::3], y[2::3]).statistic)


def test_a_persons_covariate_is_a_regression_and_a_trials_is_left_out():
    trials = mixed()
    y = scores(trials, "span").mean(axis=1)
    line = stats.linregress(y.index.get_level_values("span"), y)
    fitted = fit(trials, "point", dprime="task + span + lag")
    found = row(fitted.estimates(), "dprime_slope", "span")
    assert [found.estimate, found.se, found.p] == pytest.approx(
        [line.slope, line.stderr, line.pvalue]
    )
    assert set(fitted.left_out()["term"]) == {"lag"}


def test_people_who_each_serve_in_two_of_three_conditions_still_give_intervals():
    trials = mixed(people=30)
    skipped = np.array(["read", "rhyme", "image"])[trials["participant"] % 3]
    table = fit(trials[trials["task"] != skipped], "point", dprime="task").estimates()
    assert table["se"].between(0.01, 0.2).all()
