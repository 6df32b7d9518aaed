import numpy as np
import pytest
from scipy.stats import norm

from sdtlib.papers.liu.cost import cost_of_bias
from sdtlib.theory.decision import Payoffs


def test_the_average_cost_matches_simulated_listeners():
    d, c = np.random.default_rng(1).normal([1.2, 0.4], [0.5, 0.3], (200_000, 2)).T
    lost = norm.cdf(d / 2) - (norm.cdf(d / 2 - c) + norm.cdf(d / 2 + c)) / 2
    assert cost_of_bias(1.2, 0.4, 0.5, 0.3) == pytest.approx(lost.mean(), rel=0.01)
    dollars = cost_of_bias(1.2, 0.4, 0.5, 0.3, Payoffs(5, 5, 5, 5))
    assert dollars == pytest.approx(10 * lost.mean(), rel=0.01)


def test_a_small_bias_costs_by_its_square():
    assert cost_of_bias(1.3, 0.02) == pytest.approx(1.3 * norm.pdf(0.65) * 0.02**2 / 4, rel=1e-3)
