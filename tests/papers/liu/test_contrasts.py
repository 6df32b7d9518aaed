import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sdtlib.papers.liu.contrasts import amount_slope, jointly_nonzero, judge, pairwise
from sdtlib.papers.liu.davis import FEEDBACK, INCOMPLETE


def normal(means, sd):
    rows = pd.MultiIndex.from_product([range(4), range(5000)], names=["chain", "draw"])
    values = np.random.default_rng(1).normal(list(means.values()), sd, (len(rows), len(means)))
    return pd.DataFrame(values, rows, list(means))


def test_each_verdict_and_its_monte_carlo_error():
    means = {"negligible": 0.01, "substantial": -0.3, "not zero": 0.1, "undecided": -0.05}
    found = judge(normal(means | {"edge": 0.03 * 1.96}, 0.03), rope=0.1)
    assert list(found["verdict"][:4]) == list(means)
    assert list(found["close"]) == [False] * 4 + [True]
    assert found["inside"]["not zero"] == pytest.approx(0.5, abs=0.02)
    expected = 0.03 * np.sqrt(0.025 * 0.975 / 20_000) / stats.norm.pdf(1.96)
    assert found["mcse"].mean() == pytest.approx(expected, rel=0.3)


def test_joint_intervals_follow_sidaks_rule_for_independent_contrasts():
    limit = stats.norm.isf((1 - 0.95 ** (1 / 4)) / 2)
    draws = normal({"a": limit + 0.1, "b": limit - 0.1, "c": -limit - 0.1, "d": 0}, 1)
    assert jointly_nonzero(draws) == ["a", "c"]


def test_contrasts_run_the_way_their_labels_say():
    draws = normal(dict.fromkeys(INCOMPLETE, 0), 1)[:3]
    assert pairwise(draws, ["H", "M"])["M − H"].equals(draws["M"] - draws["H"])
    slopes = np.polyfit([len(FEEDBACK[name]) for name in INCOMPLETE], draws.T, 1)[0]
    assert amount_slope(draws, INCOMPLETE).to_numpy() == pytest.approx(slopes)
