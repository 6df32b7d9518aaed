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
    rng: np.random.Generator,
    factor: Factor,
    state: Varying,
    common: Common,
    relax: float,
    relax_common: float,
) -> None:
    """Draw both. ``relax`` in (−1, 0] is the correlation of the old and new standard scores.

    Landing on the far side of the conditional mean (Adler, 1981) leaves the posterior as it is,
    and cancels the pull of the latent evidence towards the values that it was drawn from.
    """
    k, p, levels = factor.zx.shape
    _factorise(factor, state)
    solved, square, beta, draw = state.solved, common.square, common.beta, common.xr
    for a in range(p):
        draw[a] += common.precision[a] * common.mean[a]
        for b in range(a + 1):
            square[a, b] = common.xx[a, b] + (common.precision[a] if a == b else 0.0)
        for j in range(k):
            draw[a] -= dot(solved[j, a], solved[j, p])
            for b in range(a + 1):
                square[a, b] -= dot(solved[j, a], solved[j, b])
    cholesky(square, p)
    solve_lower(square, draw, p)
    for a in range(p):
        draw[a] = (1 - relax_common) * draw[a] + math.sqrt(
            1 - relax_common**2
        ) * rng.standard_normal()
    solve_upper(square, draw, p)
    for a in range(p):
        new = relax_common * beta[a] + draw[a]
        common.shift[a] = new - relax * beta[a]
        beta[a] = new

    fresh = math.sqrt(1 - relax * relax)
    for j in range(k - 1, -1, -1):
        step = state.vectors[j]
        for i in range(levels):
            step[i] = (1 - relax) * solved[j, p, i] + fresh * rng.standard_normal()
        for a in range(p):
            add_scaled(step, -common.shift[a], solved[j, a])
        for m in range(j + 1, k):
            subtract_product(step, state.root[m, j], state.vectors[m])
        multiply(step, state.root[j, j])
        for i in range(levels):
            state.effects[j, i] = relax * state.effects[j, i] + step[i]
