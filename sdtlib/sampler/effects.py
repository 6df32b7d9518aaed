"""Draw the common coefficients and one factor's effects together.

Given the latent evidence they are jointly normal. Drawing the coefficients with the factor's
effects integrated out is what makes crossed designs mix (Papaspiliopoulos et al., 2020).
"""

import math

import numpy as np

from sdtlib.sampler.algebra import (
    add_scaled,
    cholesky,
    dot,
    multiply,
    set_scaled,
    solve_lower,
    solve_upper,
    subtract_product,
)
from sdtlib.sampler.jit import kernel
from sdtlib.sampler.latent import fill_normals
from sdtlib.sampler.layout import Factor
from sdtlib.sampler.state import Common, Varying


@kernel
def _factorise(factor: Factor, state: Varying) -> None:
    """For each level, L with LL′ = Z′Z + Σ⁻¹ (its diagonal inverted), and L⁻¹[Z′X, Z′r]."""
    k, p, levels = factor.zx.shape
    lower, inverse, root, solved = state.square[0], state.square[1], state.root, state.solved
    for a in range(k):
        set_scaled(lower[a], 1.0, state.correlation[a])
    cholesky(lower, k)
    for a in range(k):
        inverse[a, :] = 0.0
        inverse[a, a] = 1 / state.sd[a]
        solve_lower(lower, inverse[a], k)
    for a in range(k):
        for b in range(a + 1):
            entry, prior = root[a, b], dot(inverse[a], inverse[b])
            for i in range(levels):
                entry[i] = factor.zz[a, b, i] + prior
            for m in range(b):
                subtract_product(entry, root[a, m], root[b, m])
            if b < a:
                multiply(entry, root[b, b])
        for i in range(levels):
            root[a, a, i] = 1 / math.sqrt(root[a, a, i])
        for c in range(p + 1):
            set_scaled(solved[a, c], 1.0, factor.zx[a, c] if c < p else state.zr[a])
            for m in range(a):
                subtract_product(solved[a, c], root[a, m], solved[m, c])
            multiply(solved[a, c], root[a, a])


@kernel
def update_effects(
    rng: np.random.Generator, factor: Factor, state: Varying, common: Common
) -> None:
    """Draw β with the effects integrated out, then the effects given β."""
    k, p, levels = factor.zx.shape
    _factorise(factor, state)
    solved, square, beta = state.solved, common.square, common.beta
    for a in range(p):
        beta[a] = common.xr[a] + common.precision[a] * common.mean[a]
        for b in range(a + 1):
            square[a, b] = common.xx[a, b] + (common.precision[a] if a == b else 0.0)
        for j in range(k):
            beta[a] -= dot(solved[j, a], solved[j, p])
            for b in range(a + 1):
                square[a, b] -= dot(solved[j, a], solved[j, b])
    cholesky(square, p)
    solve_lower(square, beta, p)
    for a in range(p):
        beta[a] += rng.standard_normal()
    solve_upper(square, beta, p)

    for j in range(k - 1, -1, -1):
        effect = state.effects[j]
        fill_normals(rng, state.words, state.bits, state.normals)
        for i in range(levels):
            effect[i] = solved[j, p, i] + state.normals[i]
        for a in range(p):
            add_scaled(effect, -beta[a], solved[j, a])
        for m in range(j + 1, k):
            subtract_product(effect, state.root[m, j], state.effects[m])
        multiply(effect, state.root[j, j])
