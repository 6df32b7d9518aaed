"""What one chain carries from sweep to sweep, and the scratch space that spares it allocating."""

from typing import NamedTuple

import numpy as np

from sdtlib.sampler.layout import Factor, Layout
from sdtlib.sampler.problem import Problem


class Varying(NamedTuple):
    """One factor's parameters, then its scratch space."""

    effects: np.ndarray  # (k, levels)
    sd: np.ndarray  # (k,)
    correlation: np.ndarray  # (k, k)
    value: np.ndarray  # (slots,) the factor's share of the linear predictor
    sums: np.ndarray  # (slots,)
    scratch: np.ndarray  # (slots,)
    zr: np.ndarray  # (k, levels) Z′r, for r the evidence less the other factors' effects
    root: np.ndarray  # (k, k, levels)
    solved: np.ndarray  # (k, p + 1, levels)
    vectors: np.ndarray  # (2k + 2, levels)
    square: np.ndarray  # (2, k, k)
    words: np.ndarray  # random bits,
    bits: np.ndarray  # the same memory in 32s,
    normals: np.ndarray  # (levels,) and the draws made from them


class Common(NamedTuple):
    """The common coefficients and their priors, then scratch space."""

    beta: np.ndarray  # (p,)
    precision: np.ndarray  # (p,) of the normal that each Student-t prior currently is
    nu: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    xx: np.ndarray  # (p, p)
    inverse: np.ndarray  # (p, p) of xx
    xr: np.ndarray  # (p,)
    square: np.ndarray  # (p, p)
    tau: np.ndarray  # (1,)
    pooling: float


def start_common(problem: Problem, layout: Layout, rng: np.random.Generator) -> Common:
    """Coefficients scattered about 0, each by half a unit of the linear predictor."""
    p = len(layout.xx)
    beta = rng.uniform(-0.5, 0.5, p) / _size(np.diag(layout.xx), len(layout.row))
    priors = problem.nu.copy(), problem.mean.copy(), problem.scale.copy()
    return Common(
        beta,
        problem.scale**-2.0,
        *priors,
        layout.xx,
        layout.inverse,
        np.zeros(p),
        np.zeros((p, p)),
        np.ones(1),
        float(problem.pooling),
    )


def start_varying(factor: Factor, rng: np.random.Generator) -> Varying:
    """Effects of 0, and SDs scattered over the range that experiments show."""
    (k, p, levels), slots = factor.zx.shape, len(factor.size)
    size = _size(factor.weight[:, 0] * levels, len(factor.slot))
    words = np.zeros(levels // 2 + 1, dtype=np.uint64)
    return Varying(
        effects=np.zeros((k, levels)),
        sd=(rng.uniform(0.1, 1, k) / size)[factor.edges[:-1]].repeat(np.diff(factor.edges)),
        correlation=np.eye(k),
        value=np.zeros(slots, dtype=np.float32),
        sums=np.zeros(slots),
        scratch=np.zeros(slots),
        zr=np.zeros((k, levels)),
        root=np.zeros((k, k, levels)),
        solved=np.zeros((k, p + 1, levels)),
        vectors=np.zeros((2 * k + 2, levels)),
        square=np.zeros((2, k, k)),
        words=words,
        bits=words.view(np.uint32),
        normals=np.zeros(levels, dtype=np.float32),
    )


def _size(squares: np.ndarray, trials: int) -> np.ndarray:
    """The root mean square of each predictor, or 1 where that is 0."""
    return np.where(squares > 0, np.sqrt(squares / trials), 1.0)
