"""Closed forms for what pooling trials does to an estimate of d′ and to its test."""

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri
from scipy.stats import binom

from sdtlib.base.errors import InputError
from sdtlib.base.standards import INTERVAL
from sdtlib.design.coding import code
from sdtlib.design.design import GROUPS, Design
from sdtlib.design.simulation import lay_out
from sdtlib.study.variance import variance_components
from sdtlib.theory.measures import corrected_rate, z_variance

#: The square of the weight that a trial gives to a deviation in each effect.
LOADINGS = np.array([1 / 4, 1, 1 / 16, 1 / 4])


def added_variance(design: Design, *factors: str) -> float:
    """The variance that these factors add to a trial's evidence, whose own variance is 1.

    Examples
    --------
    >>> design = Design(conditions=1, item_sd_criterion=0.5, item_sd_dprime=1.0)
    >>> added_variance(design, "item")  # 0.5² + (1.0 / 2)²
    0.5
    """
    correlated = design.participant_correlation or design.item_correlation
    if correlated or design.missing or design.link != "probit" or design.signal_sd != 1:
        raise InputError(
            "The closed forms need link='probit', signal_sd=1, no correlations and none missing."
        )
    loadings = LOADINGS[: len(design.effects)]
    return float(sum(design.sds(factor) ** 2 @ loadings for factor in factors))


def pooled_dprime(design: Design, *factors: str) -> float:
    """The d′ of rates pooled over these factors, in endless data: d′ / √(1 + added variance).

    Examples
    --------
    >>> design = Design(conditions=1, dprime=2.0, item_sd_criterion=0.75, item_sd_dprime=0.0)
    >>> pooled_dprime(design, "item")
    1.6
    """
    return design.dprime / (1 + added_variance(design, *factors)) ** 0.5


def expected_point_dprime(design: Design) -> float:
    """The exact mean of log-linear point estimates of d′, in a design with one condition.

    Over new samples of items, a participant's count of "yes" answers is binomial. The estimate
    is summed over the counts, and integrated over participants by quadrature.
    """
    if design.conditions != 1:
        raise InputError("expected_point_dprime needs conditions=1.")
    nodes, masses = hermegauss(61)
    people = added_variance(design, "participant") ** 0.5 * nodes
    spread = (1 + added_variance(design, "item")) ** 0.5
    sizes = np.bincount(code(lay_out(design)).cell) // design.participants
    z = []
    for signal, trials in zip((-0.5, 0.5), sizes, strict=True):
        rate = ndtr((signal * design.dprime - design.criterion + people) / spread)
        yes = np.arange(trials + 1)
        chances = binom.pmf(yes[:, None], trials, rate) @ masses / masses.sum()
        z.append(chances @ ndtri(corrected_rate(yes, trials - yes, "loglinear")))
    return float(z[1] - z[0])


def glm_errors(design: Design) -> pd.DataFrame:
    """For each effect, the standard error that the GLM has ``reported`` and its ``actual`` one.

    ``inflation`` is the ratio of their squares. To first order a cell's z-score moves by
    1 / √(1 + v) for each unit of a deviation, where v is the `added_variance`. The GLM counts
    that movement as if it were new on every trial; it is in fact shared.

    Examples
    --------
    >>> design = Design.mech(link="probit")  # 1 + (200 + 80 − 4v) / 2π(1 + v), with v = 2.8125
    >>> round(float(glm_errors(design).loc["dprime", "inflation"]), 1)
    12.2
    """
    v, coding = added_variance(design, *GROUPS), code(lay_out(design))
    size, weights = np.bincount(coding.cell), coding.cell_weights(coding.effects)
    means = np.linalg.solve(weights, [getattr(design, effect) for effect in design.effects])
    reported = weights**2 @ z_variance(ndtr(means / np.sqrt(1 + v)), size)
    shared = variance_components(design)[list(GROUPS)].sum(axis=1)
    actual = reported + (shared - weights**2 @ (v / size)) / (1 + v)
    return pd.DataFrame(
        {"reported": reported**0.5, "actual": actual**0.5, "inflation": actual / reported}
    )


def false_positive_rate(inflation: ArrayLike) -> np.ndarray:
    """The size of a nominal 5% z-test whose estimate has this many times the assumed variance.

    Examples
    --------
    >>> false_positive_rate([1, 4]).round(3).tolist()
    [0.05, 0.327]
    """
    return 2 * ndtr(ndtri(INTERVAL[0]) / np.sqrt(inflation))
