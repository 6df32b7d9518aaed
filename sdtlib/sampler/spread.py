"""Update a factor's SDs and correlations, a term at a time, with its effects integrated out.

Given the factor's other terms, the effect of term j at a level is normal, with mean σ·w′e and
variance σ²(1 − w′w). Here e holds the level's other effects, standardised and decorrelated, and
w the correlations with term j in the same basis. An LKJ(η) prior is (1 − w′w)^(η − 1) on the
unit ball, and independent terms have w = 0. Integrating the effect out leaves a likelihood for σ
and w that mixes well whether the SD is large or next to 0, where the centred and the non-centred
form each fail in turn.
"""

import math
from typing import NamedTuple

import numpy as np

from sdtlib.sampler.algebra import (
    add_scaled,
    cholesky,
    dot,
    log_prior,
    set_scaled,
    solve_lower,
    subtract_product,
)
from sdtlib.sampler.jit import kernel
from sdtlib.sampler.latent import fill_normals
from sdtlib.sampler.layout import Factor
from sdtlib.sampler.state import Varying

MAX_STEPS = 32


class Column(NamedTuple):
    """One term's data and priors. A level's estimate of the effect is total / weight."""

    total: np.ndarray
    weight: np.ndarray
    heaviest: float
    predicted: np.ndarray  # w′e, less the part along `direction` while that is being moved
    nu: float
    scale: float
    lkj: float


@kernel
def _log_density(
    column: Column, direction: np.ndarray, sd: float, along: float, room: float
) -> float:
    """The log posterior where w′e = predicted + along·direction and 1 − w′w = room − along²."""
    room -= along * along
    if not (0 < sd < 1e100 and room > 0):
        return -math.inf
    variance, result = sd * sd * room, 0.0
    # A logarithm is slow, so take one for as many levels as can be multiplied without overflow.
    size = 1 + int(600 / math.log(2 + column.heaviest * variance))
    for start in range(0, column.total.size, size):
        part, product = slice(start, start + size), 1.0
        totals, weights = column.total[part], column.weight[part]
        predicted, shift = column.predicted[part], direction[part]
        for i in range(totals.size):
            mean, ratio = sd * (predicted[i] + along * shift[i]), 1 + weights[i] * variance
            result += (
                totals[i] ** 2 * variance + mean * (2 * totals[i] - weights[i] * mean)
            ) / ratio
            product *= ratio
        result -= math.log(product)
    if column.lkj > 0 and column.lkj != 1:
        result += 2 * (column.lkj - 1) * math.log(room)
    return result / 2 + log_prior(sd, column.nu, column.scale)


@kernel
def _slice(
    rng: np.random.Generator,
    column: Column,
    direction: np.ndarray,
    point: tuple[float, float, float],
    step: tuple[float, float],
) -> float:
    """Slice-sample (Neal, 2003) from (sd, along, room); the result is a multiple of ``step``."""
    sd, along, room = point

    def density(t: float) -> float:
        return _log_density(column, direction, sd + t * step[0], along + t * step[1], room)

    level = density(0.0) - rng.standard_exponential()
    if not math.isfinite(level):
        return 0.0
    left = -rng.random()
    right = left + 1
    leftward = int(MAX_STEPS * rng.random())
    for _ in range(leftward):
        if density(left) < level:
            break
        left -= 1
    for _ in range(MAX_STEPS - 1 - leftward):
        if density(right) < level:
            break
        right += 1
    while right - left > 1e-12:
        t = left + (right - left) * rng.random()
        if density(t) >= level:
            return t
        left, right = (t, right) if t < 0 else (left, t)
    return 0.0


@kernel
def _decorrelate(state: Varying, j: int, root: np.ndarray, w: np.ndarray) -> None:
    """Put e in the first rows of ``state.vectors``, with the other terms' Cholesky factor and w."""
    others, e = len(state.sd) - 1, state.vectors
    for a in range(others):
        w[a] = state.correlation[j, a + (a >= j)]
        for b in range(others):
            root[a, b] = state.correlation[a + (a >= j), b + (b >= j)]
    cholesky(root, others)
    solve_lower(root, w, others)
    for a in range(others):
        set_scaled(e[a], 1 / state.sd[a + (a >= j)] / root[a, a], state.effects[a + (a >= j)])
        for b in range(a):
            add_scaled(e[a], -root[a, b] / root[a, a], e[b])


@kernel
def update_spread(
    rng: np.random.Generator, factor: Factor, state: Varying, beta: np.ndarray, lkj: float
) -> None:
    """Move each SD, and with ``lkj`` above 0 each correlation. Then redraw that term's effects."""
    k, levels = state.effects.shape
    others = k - 1 if lkj > 0 else 0
    e, total, predicted = state.vectors, state.vectors[k], state.vectors[k + 1]
    for j in range(k):
        root, w = state.square[0], state.square[1, 0, :others]
        effect, weight, sd = state.effects[j], factor.zz[j, j], state.sd[j]
        set_scaled(total, 1.0, state.zr[j])
        for a in range(beta.size):
            add_scaled(total, -beta[a], factor.zx[j, a])
        for a in range(k):
            if a != j:
                subtract_product(total, factor.zz[j, a], state.effects[a])
        predicted[:] = 0.0
        if others:
            _decorrelate(state, j, root, w)
            for a in range(others):
                add_scaled(predicted, w[a], e[a])

        priors = factor.nu[j], factor.scale[j], lkj
        column = Column(total, weight, factor.weight[j, 1], predicted, *priors)
        # A few posterior SDs of σ, judged from the data alone, as a slice's width must be.
        mean_weight = factor.weight[j, 0]
        width = factor.scale[j]
        if mean_weight > 0:
            width = min(width, 3 * math.sqrt(dot(total, total)) / (levels * mean_weight))
        sd += width * _slice(rng, column, total, (sd, 0.0, 1 - dot(w, w)), (width, 0.0))
        for a in range(others):
            add_scaled(predicted, -w[a], e[a])
            point = (sd, w[a], 1 - dot(w, w) + w[a] * w[a])
            w[a] += 2 * _slice(rng, column, e[a], point, (0.0, 2.0))
            add_scaled(predicted, w[a], e[a])

        state.sd[j] = sd
        for a in range(others):
            value = dot(root[a, : a + 1], w)
            state.correlation[j, a + (a >= j)] = state.correlation[a + (a >= j), j] = value
        if j == k - 1:
            break  # `update_effects` draws them all next.
        variance = sd * sd * (1 - dot(w, w))
        fill_normals(rng, state.words, state.bits, state.normals)
        for i in range(levels):
            ratio = 1 + weight[i] * variance
            gap = state.normals[i] * math.sqrt(variance * ratio)
            effect[i] = (gap + sd * predicted[i] + variance * total[i]) / ratio
