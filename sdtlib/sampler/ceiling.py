"""Moves for responses near ceiling.

There the responses allow a wide range of values, but latent evidence, once drawn, pins the
parameters down. So the rest of the sweep takes steps that are much too small.
"""

import math
from typing import Any

import numpy as np

from sdtlib.sampler.algebra import add_scaled, dot, log_prior, set_scaled
from sdtlib.sampler.jit import entry
from sdtlib.sampler.latent import log_likelihood
from sdtlib.sampler.predictor import predict
from sdtlib.sampler.state import Common

#: A leap's size, in probits or log SD, is log-uniform between these. Stretching every parameter
#: at once takes a tenth of that.
SMALLEST, LARGEST = 0.2, 4.0


@entry
def _log_priors(parts: Any, common: Common, stretch: float) -> float:
    """Of the coefficients and SDs, were they all multiplied by ``stretch``."""
    total = 0.0
    for a in range(common.beta.size):
        total += log_prior(stretch * common.beta[a] - common.mean[a], common.nu[a], common.scale[a])
    for factor, state in parts:
        for j in factor.edges[:-1]:
            total += log_prior(stretch * state.sd[j], factor.nu[j], common.tau[0] * factor.scale[j])
    return total


@entry
def _count(parts: Any, common: Common) -> int:
    """How many coefficients and SDs there are."""
    count = common.beta.size
    for factor, _ in parts:
        count += factor.edges.size - 1
    return count


@entry
def _stretch_all(parts: Any, common: Common, stretch: float) -> None:
    set_scaled(common.beta, stretch, common.beta)
    for _, state in parts:
        set_scaled(state.sd, stretch, state.sd)
        for j in range(state.sd.size):
            set_scaled(state.effects[j], stretch, state.effects[j])


@entry
def rescale(
    rng: np.random.Generator, parts: Any, common: Common, trials: int, squares: float
) -> float:
    """Stretch the evidence and every parameter by one factor, which is returned (Liu & Wu, 1999).

    No response changes, so this moves freely along the ridge that forms near ceiling. The
    proposal is exact under flat priors, and the real ones accept or refuse it.
    """
    size = trials + _count(parts, common)
    stretch = math.sqrt(2 * rng.standard_gamma(size / 2) / squares)
    gain = _log_priors(parts, common, stretch) - _log_priors(parts, common, 1.0)
    if not gain + rng.standard_exponential() > 0:
        return 1.0
    _stretch_all(parts, common, stretch)
    return stretch


@entry
def leap(
    rng: np.random.Generator,
    parts: Any,
    common: Common,
    sign: np.ndarray,
    predictor: np.ndarray,
) -> None:
    """Metropolis steps with the evidence integrated out, so that only the responses resist.

    In turn they stretch every parameter, shift one cell of the design, and stretch one SD
    together with its effects.
    """
    shift = common.xr
    predict(parts, common.beta, predictor)
    current = log_likelihood(predictor, sign) + _log_priors(parts, common, 1.0)
    for move in range(3):
        factor, state = parts[int(rng.random() * len(parts))]
        size = SMALLEST * (LARGEST / SMALLEST) ** rng.random() * rng.standard_normal()
        which = int(rng.random() * (factor.edges.size - 1))
        if move == 0:
            size /= 10
        elif move == 1:
            # (X′X)⁻¹x moves the cell x and, in a factorial design, no other.
            cell = factor.x[:, int(rng.random() * factor.x.shape[1])]
            for a in range(shift.size):
                shift[a] = dot(common.inverse[a], cell)
            set_scaled(shift, 1 / max(dot(shift, cell), 1e-300), shift)
        elif not state.sd.size:
            return
        jacobian = size * (_count(parts, common), 0, 1)[move]
        for way in range(2):  # there, and back if it is refused
            step = -size if way else size
            if move == 0:
                _stretch_all(parts, common, math.exp(step))
            elif move == 1:
                add_scaled(common.beta, step, shift)
            else:
                for j in range(factor.edges[which], factor.edges[which + 1]):
                    state.sd[j] *= math.exp(step)
                    set_scaled(state.effects[j], math.exp(step), state.effects[j])
            if not way:
                predict(parts, common.beta, predictor)
                proposed = log_likelihood(predictor, sign) + _log_priors(parts, common, 1.0)
                if proposed - current + jacobian + rng.standard_exponential() > 0:
                    current = proposed
                    break
