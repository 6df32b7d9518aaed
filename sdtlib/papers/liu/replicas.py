"""Replicas of Davis's experiment with new listeners, for posterior predictive checks."""

import numpy as np
import pandas as pd
from scipy import stats

from sdtlib.papers.liu.davis import TRIALS
from sdtlib.papers.liu.joint import Population
from sdtlib.theory.measures import corrected_rate, dprime_and_criterion, rates


def replicas(
    fit: Population | dict[str, pd.DataFrame], listeners: int, size: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Measured d′ and c of new listeners, each shaped (replica, listener, condition).

    ``fit`` is the joint model's posterior, or Liu's from `quadrature.separately`.
    """
    rng = np.random.default_rng(seed)
    means = {"mu_c": fit.mu_c, "mu_d": fit.mu_d} if isinstance(fit, Population) else fit
    draws, conditions = means["mu_c"].shape
    chosen = rng.integers(draws, size=size)

    def vary(sd: pd.DataFrame, columns: int) -> np.ndarray:
        return sd.to_numpy()[chosen, None] * rng.standard_normal((size, listeners, columns))

    true = []
    for letter in "dc":
        if isinstance(fit, Population):
            own = vary(fit.sd[[f"listener_{letter}"]], 1)
            own = own + vary(fit.sd[[f"run_{letter}"]], conditions)
        else:
            own = vary(fit[f"sigma_{letter}"], conditions)
        true.append(means[f"mu_{letter}"].to_numpy()[chosen, None] + own)
    yes = rng.binomial(TRIALS, rates(*true))
    return dprime_and_criterion(*corrected_rate(yes, TRIALS - yes, "half"))


def features(dprime: np.ndarray, criterion: np.ndarray) -> pd.DataFrame:
    """Statistics for predictive checks, a row for each replica of `replicas`."""

    def standard(x: np.ndarray) -> np.ndarray:
        return stats.zscore(x, axis=1)

    def consistency(z: np.ndarray) -> np.ndarray:
        # The variance of a sum of k standard scores is k + k(k − 1) × their mean correlation.
        k = z.shape[2]
        return (z.sum(axis=2).var(axis=1) - k) / (k * (k - 1))

    z_d, z_c, spread = standard(dprime), standard(criterion), criterion.std(axis=1, ddof=1)
    return pd.DataFrame(
        {
            "Correlation of c across conditions": consistency(z_c),
            "Correlation of d′ across conditions": consistency(z_d),
            "Correlation of c with d′": (z_c * z_d).mean(axis=(1, 2)),
            "Mean SD of c": spread.mean(axis=1),
            "Largest ÷ smallest SD of c": spread.max(axis=1) / spread.min(axis=1),
            "Most extreme listener's c, in SDs": abs(standard(criterion.mean(axis=2))).max(axis=1),
        }
    )
