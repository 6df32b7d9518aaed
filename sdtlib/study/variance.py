"""What theory says about an effect's sampling variance, to set beside simulation."""

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import log_ndtr

from sdtlib.design.coding import code
from sdtlib.design.design import GROUPS, Design
from sdtlib.design.quantities import FROM_MEANS, Grid
from sdtlib.design.simulation import lay_out


def variance_components(design: Design) -> pd.DataFrame:
    """The variance of each effect's estimate that is due to participants, items and trials.

    An estimate is, to first order, a weighted sum of the trials' latent evidence. Each level's
    deviations enter it with the sum of its trials' weights, which is 0 wherever the design
    balances them. Trials add the inverse of their Fisher information. Logits are taken as 1.7
    probits.

    Examples
    --------
    >>> parts = variance_components(Design(participants=40, participant_sd_dprime=0.4))
    >>> round(float(parts.loc["dprime", "participant"]), 4)  # 0.4² / 40
    0.004
    """
    trials = lay_out(design)
    coding, unit = code(trials), 1 if design.link == "probit" else 1.7
    size = np.bincount(coding.cell)
    effects = Grid(coding).effects(list(FROM_MEANS))
    from_cells = np.array([np.kron(q.weights[q.measure], FROM_MEANS[q.measure]) for q in effects])
    weights = from_cells / size
    # How a deviation in each effect (column) moves each cell (row).
    loadings = np.linalg.inv(from_cells) / unit
    parts, spread = {}, np.zeros(len(size))
    for factor in GROUPS:
        sds = design.sds(factor)
        covariance = loadings @ (design.correlations(factor) * np.outer(sds, sds)) @ loadings.T
        shares = coding.tally(factor)[None] * weights[:, None]
        parts[factor] = np.einsum("elc,cd,eld->e", shares, covariance, shares)
        spread += np.diag(covariance)
    nodes, masses = hermegauss(31)
    means = loadings @ [getattr(design, effect) for effect in design.effects]
    x = means[:, None] + np.sqrt(spread)[:, None] * nodes
    information = np.exp(-x * x - log_ndtr(x) - log_ndtr(-x)) / (2 * np.pi) @ masses / masses.sum()
    parts["trial"] = weights**2 @ (size / information) / (1 - design.missing)
    return pd.DataFrame(parts, index=pd.Index(design.effects, name="effect"))
