import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sdtlib import InputError
from sdtlib.papers.liu import davis, quadrature
from sdtlib.papers.liu.contrasts import describe
from sdtlib.papers.liu.joint import Population, fit_joint
from sdtlib.papers.liu.replicas import features, replicas
from sdtlib.papers.published import published

COLUMNS = ["mean", "low", "high"]
SDS = {"listener_c": 0.3, "run_c": 0.15, "listener_d": 0.2, "run_d": 0.4}
TRUTH = Population(
    pd.DataFrame({"a": [0.5], "b": -0.2, "c": 0.0}),
    pd.DataFrame({"a": [1.0], "b": 1.4, "c": 0.7}),
    pd.DataFrame([SDS]),
)


def test_the_sampler_and_quadrature_agree_on_the_joint_model():
    exact, grid = fit_joint(davis.counts(), seed=1), quadrature.jointly(davis.counts(), seed=1)
    for name in ("mu_c", "mu_d", "sd"):
        gap = describe(getattr(exact, name))[COLUMNS] - describe(getattr(grid, name))[COLUMNS]
        assert gap["mean"].abs().max(skipna=False) < 0.015
        assert gap.abs().max(axis=None) < 0.04


def test_the_joint_model_recovers_known_parameters():
    d, c = (one[0].ravel() for one in replicas(TRUTH, 300, 1, seed=1))
    hits, false = (np.rint(250 * stats.norm.cdf(side * d / 2 - c)) for side in (1, -1))
    rows = pd.MultiIndex.from_product([range(300), list("abc")], names=["participant", "condition"])
    counts = rows.to_frame(index=False).assign(
        hits=hits, misses=250 - hits, false_alarms=false, correct_rejections=250 - false
    )
    fit = quadrature.jointly(counts, seed=1)
    for name in ("mu_c", "mu_d", "sd"):
        draws, truth = getattr(fit, name), getattr(TRUTH, name).iloc[0]
        assert ((draws.mean() - truth).abs() < 3 * draws.std()).all()
        assert draws.std().max() < 0.04


def test_quadrature_gives_lius_table():
    fit = quadrature.separately(davis.counts(), seed=1)
    for row in published("liu_table2").itertuples():
        ours = describe(fit[row.parameter][[row.condition]]).iloc[0]
        assert ours["mean"] == pytest.approx(row.mean, abs=0.015)
        assert [ours["low"], ours["high"]] == pytest.approx([row.low, row.high], abs=0.04)


def test_the_gamma_prior_is_carried_over_to_the_sd():
    sigma = np.array([0.05, 0.3, 2])
    expected = stats.gamma(0.1, scale=10).logpdf(sigma**-2) + np.log(2 * sigma**-3)
    assert np.diff(quadrature.gamma_precision(0.1)(sigma)) == pytest.approx(np.diff(expected))


def test_quadrature_refuses_what_it_cannot_integrate():
    counts = davis.counts()
    with pytest.raises(InputError, match="every listener"):
        quadrature.jointly(counts[1:], seed=1)
    clones = counts.assign(hits=170, misses=80, false_alarms=80, correct_rejections=170)
    with pytest.raises(InputError, match="off the grid"):
        quadrature.jointly(clones, seed=1)


def test_extreme_counts_are_the_last_that_print_as_the_table():
    rates = published("davis_table1")[["hit_rate", "false_alarm_rate"]].to_numpy()
    for table, step in zip(davis.extreme_counts(), (-1, 1), strict=True):
        yes = table[["hits", "false_alarms"]].to_numpy()
        assert abs(yes / 250 - rates).max() < 0.005 < abs((yes + step) / 250 - rates).min()
        assert (yes + table[["misses", "correct_rejections"]].to_numpy() == 250).all()


def test_features_match_plain_correlations():
    scores = davis.scores()
    d, c = scores["dprime"], scores["criterion"]
    found = features(d.to_numpy()[None], c.to_numpy()[None]).iloc[0]
    across = c.corr().to_numpy()[np.triu_indices(10, 1)].mean()
    assert found["Correlation of c across conditions"] == pytest.approx(across)
    assert found["Correlation of c with d′"] == pytest.approx(c.corrwith(d).mean())
    assert found["Largest ÷ smallest SD of c"] == pytest.approx(c.std().max() / c.std().min())
