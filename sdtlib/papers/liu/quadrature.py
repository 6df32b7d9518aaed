"""Liu's model and the joint model by numerical integration, for refits in a fraction of a second.

Each measured c and d′ is taken to have an independent normal error, which needs hundreds of
trials and rates away from 0 and 1. Given the SDs the means are then normal, and the SDs are
integrated on a grid (Gelman et al., 2013, section 5.4). One seed gives every refit the same random
numbers, so differences between refits have little Monte Carlo error.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from sdtlib.base.errors import InputError
from sdtlib.papers.liu.joint import Population
from sdtlib.theory.measures import measures

type LogPrior = Callable[[np.ndarray], np.ndarray]

SIZE = 20_000
MEASURES = {"c": "criterion", "d": "dprime"}


def gamma_precision(epsilon: float) -> LogPrior:
    """The log density of σ, up to a constant, when 1/σ² is Gamma(ε, ε)."""
    return lambda sigma: -(2 * epsilon + 1) * np.log(sigma) - epsilon / sigma**2


LIU, WIDE = gamma_precision(0.001), stats.t(3).logpdf
PRIORS: dict[str, LogPrior] = {
    "Gamma(.00001, .00001)": gamma_precision(0.00001),
    "Gamma(.001, .001)": LIU,
    "Gamma(.1, .1)": gamma_precision(0.1),
    "uniform": np.zeros_like,
    "half-t(3, 1)": WIDE,
    "half-normal(0.25)": stats.halfnorm(scale=0.25).logpdf,
}


def separately(
    counts: pd.DataFrame, prior: LogPrior = LIU, *, seed: int
) -> dict[str, pd.DataFrame]:
    """Draws of Liu's ``mu_c``, ``sigma_c``, ``mu_d`` and ``sigma_d``, a column per condition.

    Examples
    --------
    >>> from sdtlib.papers.liu import davis
    >>> round(float(separately(davis.counts(), seed=1)["sigma_c"]["none"].mean()), 1)
    0.3
    """
    rng, own = np.random.default_rng(seed), _measured(counts)
    sigma = np.geomspace(0.001, 10, 600)
    grid, log_mass = np.c_[0 * sigma, sigma], prior(sigma) + np.log(sigma)
    found = {}
    for letter, measure in MEASURES.items():
        y, se = own[measure], own[f"{measure}_se"]
        fits = {one: _draw(y[[one]], se[[one]], grid, log_mass, 0.001, rng) for one in y}
        found[f"mu_{letter}"] = pd.concat([mu for mu, _ in fits.values()], axis=1)
        found[f"sigma_{letter}"] = pd.DataFrame({one: sds[:, 1] for one, (_, sds) in fits.items()})
    return found


def jointly(counts: pd.DataFrame, prior: LogPrior = WIDE, *, seed: int) -> Population:
    """Draws from the posterior of `sdtlib.papers.liu.joint.joint_model`, with any prior on its SDs.

    Examples
    --------
    >>> from sdtlib.papers.liu import davis
    >>> round(float(jointly(davis.counts(), seed=1).sd["run_c"].mean()), 1)
    0.2
    """
    rng, own = np.random.default_rng(seed), _measured(counts)
    # The SD of runs rests on many more values than that of listeners, so its grid is finer.
    axes = np.meshgrid(np.geomspace(0.001, 3, 60), np.geomspace(0.05, 1, 50))
    grid = np.reshape(axes, (2, -1)).T
    log_mass = (prior(grid) + np.log(grid)).sum(axis=1)
    means = []
    sds: dict[str, np.ndarray] = {}
    for letter, measure in MEASURES.items():
        mu, sd = _draw(own[measure], own[f"{measure}_se"], grid, log_mass, 5**-2, rng)
        if np.isin(sd[:, 1], grid[[0, -1], 1]).mean() > 0.001:
            raise InputError(f"The SD of runs in {measure} is off the grid; use fit_joint.")
        means.append(mu)
        sds |= {f"listener_{letter}": sd[:, 0], f"run_{letter}": sd[:, 1]}
    return Population(means[0], means[1], pd.DataFrame(sds))


def _measured(counts: pd.DataFrame) -> pd.DataFrame:
    own = measures(**counts.set_index(["participant", "condition"]))
    own = own.unstack("condition", sort=False)
    if own["dprime"].isna().any(axis=None):
        raise InputError("Quadrature needs every listener in every condition.")
    return own


def _draw(
    scores: pd.DataFrame,
    errors: pd.DataFrame,
    grid: np.ndarray,
    log_mass: np.ndarray,
    prior_precision: float,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Draws of the conditions' means, and of the grid's rows of listener SD and run SD."""
    y, eye = scores.to_numpy(), np.eye(scores.shape[1])
    # A listener's covariance is diag(1/w) + σ²11′, with inverse diag(w) − shrink·ww′.
    w = 1 / (grid[:, 1, None, None] ** 2 + errors.to_numpy() ** 2)
    inflation = 1 + grid[:, :1] ** 2 * w.sum(axis=2)
    shrunk = (grid[:, :1] ** 2 / inflation)[..., None] * w
    weighted = w * y - shrunk * (w * y).sum(axis=2, keepdims=True)
    root = np.linalg.cholesky(eye * (w.sum(axis=1)[:, None] + prior_precision) - shrunk.mT @ w)
    inverse = np.linalg.inv(root)
    white = np.einsum("gab,gb->ga", inverse, weighted.sum(axis=1))

    deviance = (weighted * y - np.log(w)).sum(axis=(1, 2)) + np.log(inflation).sum(axis=1)
    deviance += (2 * np.log(root.diagonal(axis1=1, axis2=2)) - white**2).sum(axis=1)
    log_mass = log_mass - deviance / 2
    mass = np.exp(log_mass - log_mass.max()).cumsum()
    at = np.searchsorted(mass, rng.random(SIZE) * mass[-1])
    noisy = white[at] + rng.standard_normal((SIZE, len(eye)))
    return pd.DataFrame(np.einsum("gab,ga->gb", inverse[at], noisy), columns=list(scores)), grid[at]
