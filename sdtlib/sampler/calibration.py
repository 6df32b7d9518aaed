"""Checks that the sampler is exact."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from scipy import stats

from sdtlib.design.simulation import stream
from sdtlib.sampler.chains import Sampler, run
from sdtlib.sampler.posterior import column_names
from sdtlib.sampler.problem import Problem, read_model

#: A rank is among this many well-spaced draws, so it runs from 0 to RANKS.
RANKS = 99


def calibrate(model: Any, replications: int, seed: int, lkj: float = 0.0) -> pd.DataFrame:
    """The rank of each true parameter (column) in each replication (row).

    This is simulation-based calibration (Talts et al., 2018): with parameters from the prior and
    data from them, an exact sampler gives uniform ranks.

    The model's priors must be proper, and its responses are ignored. ``lkj`` above 0 correlates
    the group effects. Those are ranked too.
    """
    sampler = Sampler.prepare(read_model(model), lkj)
    problem = sampler.problem
    watch = slice(problem.x.shape[1] + sum(len(group.shares) for group in problem.groups[:1]))

    def ranks(number: int) -> np.ndarray:
        rng = stream(seed, number)
        truth, predictor = _draw_prior(problem, lkj, rng)
        successes = rng.binomial(problem.trials, stats.norm.cdf(predictor))
        fitted = sampler.with_responses(successes)
        draws = run(fitted, rng, draws=500, tune=100, effects=True, watch=watch).draws
        draws = draws.reshape(-1, len(truth))
        return (draws[np.linspace(0, len(draws) - 1, RANKS).astype(int)] < truth).sum(axis=0)

    with ThreadPoolExecutor(cpu_count()) as pool:
        rows = list(pool.map(ranks, range(replications)))
    return pd.DataFrame(rows, columns=column_names(problem, lkj > 0, effects=True))


def uniformity(ranks: pd.DataFrame, bins: int = 10) -> pd.Series:
    """Each parameter's p-value in a χ² test that its ranks are uniform."""
    counts = ranks.apply(lambda one: np.bincount(one * bins // (RANKS + 1), minlength=bins))
    return pd.Series(stats.chisquare(counts).pvalue, ranks.columns)


def _draw_prior(problem: Problem, lkj: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Parameters in the order of a chain's columns, and each row's linear predictor."""
    beta = stats.t.ppf(rng.random(len(problem.nu)), problem.nu, problem.mean, problem.scale)
    predictor = problem.x @ beta
    truth = [beta - np.eye(len(beta))[0] * (problem.centre @ beta)]
    tau = rng.lognormal(0, problem.pooling)
    for group in problem.groups:
        k = len(group.nu)
        half_t = stats.t.ppf(rng.uniform(0.5, 1, k), np.where(group.nu > 0, group.nu, 1))
        sd = tau * group.scale * np.where(group.nu > 0, half_t, rng.exponential(size=k))
        sd, own = sd[group.first_columns], group.own_columns
        correlation, block = np.eye(k), np.ix_(own, own)
        if (
            lkj and len(own) > 1
        ):  # LKJ(η) is the correlation matrix of a Wishart with 2η + k − 1 df.
            wishart = stats.wishart.rvs(2 * lkj + len(own) - 1, np.eye(len(own)), random_state=rng)
            correlation[block] = wishart / np.sqrt(np.outer(*[np.diag(wishart)] * 2))
        effects = rng.multivariate_normal(np.zeros(k), correlation, len(group.levels))
        effects *= sd.repeat(group.shares)
        predictor = predictor + (group.z * effects[group.index]).sum(axis=1)
        truth += [
            sd,
            correlation[block][np.triu_indices(len(own) if lkj else 0, 1)],
            effects.T.ravel(),
        ]
    if problem.pooling and problem.groups:
        truth.append(np.array([tau]))
    return np.concatenate(truth), predictor
