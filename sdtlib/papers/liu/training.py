"""The power of a two-group experiment in which training removes a share of the bias."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from sdtlib.base.standards import ALPHA
from sdtlib.design.design import PARAMETERS, Design
from sdtlib.papers.liu.davis import TRIALS
from sdtlib.papers.liu.joint import Population
from sdtlib.theory.measures import rates, z_variance

#: The search for a group size gives up here.
MAX_GROUP = 100_000


def outcome(fit: Population, conditions: Sequence[str], trials: int = 2 * TRIALS) -> pd.DataFrame:
    """Draws of what makes up an untrained listener's measured c, averaged over conditions.

    ``bias`` is its mean. Its variance is the sum of ``listener``, ``run`` and ``binomial``, the
    last for ``trials`` in each condition, at the typical listener's rates.
    """
    mu_d, mu_c, k = fit.mu_d[list(conditions)], fit.mu_c[list(conditions)], len(conditions)
    binomial = z_variance(np.array(rates(mu_d, mu_c)), np.array(trials / 2)).sum(axis=0) / 4
    return pd.DataFrame(
        {
            "bias": mu_c.mean(axis=1),
            "listener": fit.sd["listener_c"] ** 2,
            "run": fit.sd["run_c"] ** 2 / k,
            "binomial": binomial.mean(axis=1) / k,
        }
    )


def t_power(n: ArrayLike, effect: ArrayLike, ratio: float = 1) -> np.ndarray:
    """The chance that a two-sided t-test with n in each group finds an effect in its direction.

    Parameters
    ----------
    effect
        Cohen's d, on the root mean square of the two SDs.
    ratio
        Of the two variances, which sets Welch's degrees of freedom.

    Examples
    --------
    >>> round(float(t_power(64, 0.5)), 2)
    0.8
    """
    size = np.asarray(n)
    df = (size - 1) * (1 + ratio) ** 2 / (1 + ratio**2)
    return stats.nct.sf(stats.t.isf(ALPHA / 2, df), df, np.abs(effect) * np.sqrt(size / 2))


def assurance(n: int, effects: ArrayLike, ratio: float = 1) -> float:
    """Power averaged over draws of the effect, through at most 200 evenly spaced quantiles."""
    points = min(np.size(effects), 200)
    spaced = np.quantile(np.abs(effects), (np.arange(points) + 0.5) / points, method="hazen")
    return float(t_power(n, spaced, ratio).mean())


def group_size(effects: ArrayLike, target: float = 0.8, ratio: float = 1) -> float:
    """The fewest per group whose `assurance` meets the target; infinite past `MAX_GROUP`.

    Examples
    --------
    >>> group_size(0.5), group_size(0)
    (64, inf)
    """
    n = bisect_left(range(MAX_GROUP + 1), target, lo=2, key=lambda n: assurance(n, effects, ratio))
    return n if n <= MAX_GROUP else math.inf


def as_design(fit: Population, condition: str, share: float, n: int, trials: int) -> Design:
    """The experiment in one condition at the posterior medians, for `sdtlib.power`.

    Every trial is the same tone or fresh noise, so the design's items are trials that do not vary.
    """
    bias, sd = fit.mu_c[condition].median(), fit.sd.median()
    constant = Design().replace(**{name: 0 for name in PARAMETERS if "_sd_" in name})
    return constant.replace(
        participants=2 * n,
        items=trials,
        condition_participants="between",
        condition_items="within",
        item_roles="fixed",
        dprime=fit.mu_d[condition].median(),
        criterion=bias * (1 - share / 2),
        criterion_diff=-share * bias,
        participant_sd_dprime=math.hypot(sd["listener_d"], sd["run_d"]),
        participant_sd_criterion=math.hypot(sd["listener_c"], sd["run_c"]),
    )
