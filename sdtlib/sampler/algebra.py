"""Small pieces of algebra and probability that kernels share. Calls to LAPACK cost more."""

import math

import numpy as np

from sdtlib.sampler.jit import inline, kernel


@kernel
def cholesky(matrix: np.ndarray, size: int) -> None:
    """Overwrite the lower triangle of ``matrix[:size, :size]`` with its Cholesky factor."""
    for i in range(size):
        for j in range(i + 1):
            total = matrix[i, j]
            for m in range(j):
                total -= matrix[i, m] * matrix[j, m]
            matrix[i, j] = math.sqrt(total) if i == j else total / matrix[j, j]


@kernel
def solve_lower(root: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite v with L⁻¹v."""
    for i in range(size):
        for j in range(i):
            vector[i] -= root[i, j] * vector[j]
        vector[i] /= root[i, i]


@kernel
def solve_upper(root: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite v with (L′)⁻¹v."""
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            vector[i] -= root[j, i] * vector[j]
        vector[i] /= root[i, i]


@kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@inline
def add_scaled(target: np.ndarray, factor: float, vector: np.ndarray) -> None:
    """target += factor · vector"""
    for i in range(target.size):
        target[i] += factor * vector[i]


@inline
def set_scaled(target: np.ndarray, factor: float, vector: np.ndarray) -> None:
    """target = factor · vector"""
    for i in range(target.size):
        target[i] = factor * vector[i]


@inline
def add_product(target: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """target += a · b, element by element"""
    for i in range(target.size):
        target[i] += a[i] * b[i]


@inline
def subtract_product(target: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """target −= a · b, element by element"""
    for i in range(target.size):
        target[i] -= a[i] * b[i]


@inline
def multiply(target: np.ndarray, vector: np.ndarray) -> None:
    """target ·= vector, element by element"""
    for i in range(target.size):
        target[i] *= vector[i]


@inline
def log_prior(value: float, nu: float, scale: float) -> float:
    """Up to a constant: a Student t about 0, a normal if ν is infinite, an exponential if 0."""
    x = value / scale
    if nu == 0:
        return -x
    return -x * x / 2 if math.isinf(nu) else -(nu + 1) / 2 * math.log1p(x * x / nu)
