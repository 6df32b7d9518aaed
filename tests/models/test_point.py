import numpy as np
import pytest
from scipy import stats

from sdtlib import Design, measures, participant_measures, point_estimates, simulate


def wide(trials, name):
    table = participant_measures(trials)
    return table.pivot(index="participant", columns="condition", values=name).to_numpy().T


def agrees(row, test):
    interval = test.confidence_interval()
    expected = [test.statistic, test.pvalue, test.df, interval.low, interval.high]
    return row[["t", "p", "df", "low", "high"]].tolist() == pytest.approx(expected)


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
