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
    multiply,
    set_scaled,
    solve_lower,
    subtract_product,
)
from sdtlib.sampler.jit import kernel
from sdtlib.sampler.latent import fill_normals
from sdtlib.sampler.layout import Factor
from sdtlib.sampler.slicing import slice_sampler
from sdtlib.sampler.state import Varying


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
def _along_line(line: tuple, t: float) -> float:
    column, direction, (sd, along, room), step = line
    return _log_density(column, direction, sd + t * step[0], along + t * step[1], room)


_slice = slice_sampler(_along_line)


@kernel
def _decorrelate(own: np.ndarray, state: Varying, n: int, root: np.ndarray, w: np.ndarray) -> None:
    """Put e in the first rows of ``state.vectors``, with the other terms' Cholesky factor and w."""
    others, e = own.size - 1, state.vectors
    for a in range(others):
        w[a] = state.correlation[own[n], own[a + (a >= n)]]
        for b in range(others):
            root[a, b] = state.correlation[own[a + (a >= n)], own[b + (b >= n)]]
    cholesky(root, others)
    solve_lower(root, w, others)
    for a in range(others):
        j = own[a + (a >= n)]
        set_scaled(e[a], 1 / state.sd[j] / root[a, a], state.effects[j])
        for b in range(a):
            add_scaled(e[a], -root[a, b] / root[a, a], e[b])


@kernel
def _total(
    factor: Factor, state: Varying, beta: np.ndarray, j: int, first: int, end: int, out: np.ndarray
) -> None:
    """Column j of Z′r, less what β and the columns outside ``first:end`` explain."""
    set_scaled(out, 1.0, state.zr[j])
    for a in range(beta.size):
        add_scaled(out, -beta[a], factor.zx[j, a])
    for a in range(len(state.effects)):
        if not first <= a < end:
            subtract_product(out, factor.zz[j, a], state.effects[a])


@kernel
def _shared_density(line: tuple, t: float) -> float:
    """The log posterior of a shared SD. Leaves L, with LL′ = I + σ²Z′Z, and L⁻¹ total."""
    zz, total, root, solved, (start, step), nu, scale = line
    sd, result, product = start + t * step, 0.0, 1.0
    if not 0 < sd < 1e100:
        return -math.inf
    for a in range(len(total)):
        for b in range(a + 1):
            set_scaled(root[a, b], sd * sd, zz[a, b])
            for m in range(b):
                subtract_product(root[a, b], root[a, m], root[b, m])
            if b < a:
                multiply(root[a, b], root[b, b])
        for i in range(total.shape[1]):
            root[a, a, i] = 1 / math.sqrt(1 + root[a, a, i])
        set_scaled(solved[a], 1.0, total[a])
        for m in range(a):
            subtract_product(solved[a], root[a, m], solved[m])
        multiply(solved[a], root[a, a])
        result += sd * sd * dot(solved[a], solved[a]) / 2
        for value in root[a, a]:
            product *= value
            if product < 1e-150:
                result, product = result + math.log(product), 1.0
    return result + math.log(product) + log_prior(sd, nu, scale)


_slice_shared = slice_sampler(_shared_density)


@kernel
def _update_shared(
    rng: np.random.Generator,
    factor: Factor,
    state: Varying,
    beta: np.ndarray,
    tau: float,
    first: int,
    end: int,
) -> None:
    """Move the SD that some columns share, with all their effects integrated out."""
    size, root = end - first, state.root
    total, solved = state.vectors[:size], state.vectors[size : 2 * size]
    squares = weight = 0.0
    for a in range(size):
        _total(factor, state, beta, first + a, first, end, total[a])
        squares += dot(total[a], total[a])
        weight += factor.weight[first + a, 0] * total.shape[1]
    width = tau * factor.scale[first]
    if weight > 0:
        width = min(width, 3 * math.sqrt(squares) / weight)
    zz, priors = factor.zz[first:end, first:end], (factor.nu[first], tau * factor.scale[first])
    line = (zz, total, root, solved, (state.sd[first], width), *priors)
    t = _slice_shared(rng, line)
    _shared_density(line, t)
    sd = state.sd[first] + t * width
    state.sd[first:end] = sd
    for a in range(size - 1, -1, -1):
        effect = state.effects[first + a]
        fill_normals(rng, state.words, state.bits, state.normals)
        for i in range(effect.size):
            effect[i] = sd * (sd * solved[a, i] + state.normals[i])
        for m in range(a + 1, size):
            subtract_product(effect, root[m, a], state.effects[first + m])
        multiply(effect, root[a, a])


@kernel
def update_spread(
    rng: np.random.Generator,
    factor: Factor,
    state: Varying,
    beta: np.ndarray,
    tau: float,
    lkj: float,
) -> None:
    """Move each SD, and with ``lkj`` above 0 each correlation. Then redraw that term's effects."""
    k, levels = state.effects.shape
    own = factor.own
    for n in range(factor.edges.size - 1):
        if factor.edges[n + 1] - factor.edges[n] > 1:
            _update_shared(rng, factor, state, beta, tau, factor.edges[n], factor.edges[n + 1])
    others = own.size - 1 if lkj > 0 else 0
    e, total, predicted = state.vectors, state.vectors[k], state.vectors[k + 1]
    for n, j in enumerate(own):
        root, w = state.square[0], state.square[1, 0, :others]
        effect, weight, sd = state.effects[j], factor.zz[j, j], state.sd[j]
        _total(factor, state, beta, j, j, j + 1, total)
        predicted[:] = 0.0
        if others:
            _decorrelate(own, state, n, root, w)
            for a in range(others):
                add_scaled(predicted, w[a], e[a])

        priors = factor.nu[j], tau * factor.scale[j], lkj
        column = Column(total, weight, factor.weight[j, 1], predicted, *priors)
        # A few posterior SDs of σ, judged from the data alone, as a slice's width must be.
        mean_weight = factor.weight[j, 0]
        width = tau * factor.scale[j]
        if mean_weight > 0:
            width = min(width, 3 * math.sqrt(dot(total, total)) / (levels * mean_weight))
        sd += width * _slice(rng, (column, total, (sd, 0.0, 1 - dot(w, w)), (width, 0.0)))
        for a in range(others):
            add_scaled(predicted, -w[a], e[a])
            point = (sd, w[a], 1 - dot(w, w) + w[a] * w[a])
            w[a] += 2 * _slice(rng, (column, e[a], point, (0.0, 2.0)))
            add_scaled(predicted, w[a], e[a])

        state.sd[j] = sd
        for a in range(others):
            value, other = dot(root[a, : a + 1], w), own[a + (a >= n)]
            state.correlation[j, other] = state.correlation[other, j] = value
        if n == own.size - 1:
            break  # `update_effects` draws them all next.
        variance = sd * sd * (1 - dot(w, w))
        fill_normals(rng, state.words, state.bits, state.normals)
        for i in range(levels):
            ratio = 1 + weight[i] * variance
            gap = state.normals[i] * math.sqrt(variance * ratio)
            effect[i] = (gap + sd * predicted[i] + variance * total[i]) / ratio
