"""Forced choice among m alternatives, by an observer who favours none (Green & Swets, 1966).

The choice is correct if the target's evidence, Normal(d′, 1), exceeds that of the m − 1 others:
P(correct) = ∫ φ(x − d′) Φ(x)^(m − 1) dx.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri, ndtri_exp

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import Parameter

ALTERNATIVES = Parameter(int, "Alternatives on each trial.", 2, 10)
#: The integral is tabulated for d′ up to ± this. Beyond, accuracy is within 10⁻¹⁶ of 0 or 1.
WIDEST = 12.0


def accuracy(dprime: ArrayLike, alternatives: int) -> np.ndarray:
    """The proportion correct.

    >>> accuracy([0, 1.8932], 4).round(3).tolist()
    [0.25, 0.8]
    """
    return ndtr(_curves(alternatives)[0](np.clip(dprime, -WIDEST, WIDEST)))


def choice_dprime(proportion_correct: ArrayLike, alternatives: int) -> np.ndarray:
    """d′ from the proportion correct among 2 to 10 alternatives; infinite for 0 and 1.

    Examples
    --------
    >>> [round(float(choice_dprime(0.8, m)), 4) for m in (2, 3, 4)]
    [1.1902, 1.6524, 1.8932]
    """
    share = np.asarray(proportion_correct, dtype=float)
    if ((share < 0) | (share > 1)).any():
        raise InputError("A proportion correct lies between 0 and 1. Divide percentages by 100.")
    return dprime_of_z(ndtri(share), alternatives)


def dprime_of_z(z_correct: np.ndarray, alternatives: int) -> np.ndarray:
    """d′ from z(P(correct)), of which it is √2 times for two alternatives, and nearly linear."""
    curve = _curves(alternatives)[1]
    inside = np.clip(z_correct, curve.x[0], curve.x[-1])
    return curve(inside) + (z_correct - inside) * curve(inside, 1)


@cache
def _curves(alternatives: int) -> tuple[CubicSpline, CubicSpline]:
    """z(P(correct)) as a function of d′, and its inverse."""
    others = ALTERNATIVES.check("alternatives", alternatives) - 1
    dprime = np.linspace(-WIDEST, WIDEST, 121)
    noise, weights = np.polynomial.hermite_e.hermegauss(120)
    weights = weights / weights.sum()
    log_wins = others * log_ndtr(dprime[:, None] + noise)
    # Each end is taken from its own tail, which keeps its digits.
    low, wrong = logsumexp(log_wins, axis=1, b=weights), -np.expm1(log_wins) @ weights
    z = np.where(dprime < 0, ndtri_exp(low.clip(max=0)), -ndtri(wrong))
    return CubicSpline(dprime, z), CubicSpline(z, dprime)
