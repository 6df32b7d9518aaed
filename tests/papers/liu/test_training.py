import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sdtlib
from sdtlib.papers.liu.joint import Population
from sdtlib.papers.liu.replicas import replicas
from sdtlib.papers.liu.training import as_design, assurance, group_size, outcome, t_power

FIT = Population(
    pd.DataFrame({"a": [0.5], "b": 0.1}),
    pd.DataFrame({"a": [1.3], "b": 1.0}),
    pd.DataFrame([{"listener_c": 0.1, "run_c": 0.12, "listener_d": 0.2, "run_d": 0.3}]),
)


def test_group_sizes_match_the_textbook_values():
    assert [group_size(d) for d in (0.2, 0.5, -0.8)] == [394, 64, 26]


def test_power_with_unequal_variances_matches_simulated_welch_tests():
    a, b = np.random.default_rng(1).standard_normal((2, 20_000, 12))
    test = stats.ttest_ind(a + 0.7, 0.3 * b, axis=1, equal_var=False)
    expected = t_power(12, 0.7 / np.sqrt(1.09 / 2), ratio=0.09)
    assert (test.pvalue < 0.05).mean() == pytest.approx(expected, abs=0.012)


def test_assurance_is_mean_power():
    effects = np.random.default_rng(1).normal(0.4, 0.3, 5000)
    assert assurance(50, effects) == pytest.approx(t_power(50, effects).mean(), abs=0.001)


def test_the_outcomes_variance_is_that_of_simulated_scores():
    scores = replicas(FIT, 40_000, 1, seed=1)[1][0].mean(axis=1)
    parts = outcome(FIT, ["a", "b"]).iloc[0]
    assert scores.mean() == pytest.approx(parts["bias"], abs=0.005)
    assert scores.var() == pytest.approx(parts.drop("bias").sum(), rel=0.03)


def test_the_design_has_a_control_group_and_a_trained_one():
    trials = sdtlib.simulate(as_design(FIT, "a", share=0.5, n=300, trials=500), seed=1)
    c = sdtlib.participant_measures(trials).groupby("condition", sort=False)["criterion"]
    assert list(c.size()) == [300, 300]
    assert list(c.mean()) == pytest.approx([0.5, 0.25], abs=0.03)
    variance = outcome(FIT, ["a"]).drop(columns="bias").sum(axis=None)
    assert c.var().mean() == pytest.approx(variance, rel=0.15)
