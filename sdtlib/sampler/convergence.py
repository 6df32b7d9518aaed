"""Rank-normalised split R-hat and bulk and tail ESS (Vehtari et al., 2021).

These are ArviZ's numbers, and the tests hold them to that. They are compiled here because
ArviZ takes longer to judge a replication than the sampler takes to fit it.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from sdtlib.base.standards import MAX_R_HAT, MIN_ESS
from sdtlib.sampler.algebra import dot
from sdtlib.sampler.jit import entry

#: Variables are diagnosed this many at a time, so that the work stays in the processor's cache.
BLOCK = 32


def diagnose(draws: np.ndarray, mapper: Callable[..., Any] = map) -> np.ndarray:
    """Three rows, of R-hat, bulk ESS and tail ESS, from draws shaped (chain, draw, variable).

    ``mapper`` is ``map``, or a thread pool's.
    """
    chains, length, variables = draws.shape
    half = length // 2

    def block(start: int) -> np.ndarray:
        some = np.ascontiguousarray(draws[..., start : start + BLOCK]).transpose(2, 0, 1)
        values = np.empty((len(some), 2, chains, half))
        values[:, 0], values[:, 1] = some[..., :half], some[..., -half:]
        values = values.reshape(len(some), -1)
        return _diagnose(values, values.argsort(axis=1), _scores(2 * chains * half), 2 * chains)

    starts = range(0, variables, BLOCK)
    return np.hstack([np.empty((3, 0)), *(mapper if len(starts) > 1 else map)(block, starts)])


def converged(diagnostics: np.ndarray) -> bool:
    """Whether every variable meets the book's standard."""
    return bool((diagnostics[0] <= MAX_R_HAT).all() and (diagnostics[1:] >= MIN_ESS).all())


@lru_cache(maxsize=16)
def _scores(size: int) -> np.ndarray:
    """The normal scores of ranks 1, 1½, 2, …; ties share their average rank."""
    return ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))


@entry
def _normalise(values: np.ndarray, order: np.ndarray, scores: np.ndarray) -> np.ndarray:
    result, first = np.empty(values.size), 0
    for last in range(values.size):
        if last + 1 == values.size or values[order[last + 1]] != values[order[last]]:
            for i in range(first, last + 1):
                result[order[i]] = scores[first + last]
            first = last + 1
    return result


@entry
def _r_hat_and_ess(values: np.ndarray, chains: int) -> tuple[float, float]:
    """Of a series, which is overwritten. ESS follows Geyer's initial monotone sequence."""
    series = values.reshape(chains, -1)
    n, means = series.shape[1], np.empty(chains)
    for c in range(chains):
        means[c] = series[c].mean()
        for i in range(n):
            series[c, i] -= means[c]

    def autocovariance(lag: int) -> float:
        total = 0.0
        for c in range(chains):
            total += dot(series[c, lag:], series[c])
        return total / values.size

    within = autocovariance(0) * n / (n - 1)
    overall = within * (n - 1) / n + means.var() * chains / (chains - 1)
    even, tau, pair = 1.0, -1.0, math.inf
    for lag in range(0, n - 1, 2):
        if lag:
            even = 1 - (within - autocovariance(lag)) / overall
        odd = 1 - (within - autocovariance(lag + 1)) / overall
        if not even + odd > 0 or lag + 1 >= n - 3:
            tau += even if even > 0 or even + odd >= 0 else 0.0
            break
        pair = min(pair, even + odd)
        tau += 2 * pair
    return math.sqrt(overall / within), values.size / max(tau, 1 / math.log10(values.size))


@entry
def _diagnose(
    values: np.ndarray, orders: np.ndarray, scores: np.ndarray, chains: int
) -> np.ndarray:
    result, size = np.full((3, len(values)), np.nan), values.shape[1]
    for v in range(len(values)):
        x, order = values[v], orders[v]
        if not math.isfinite(x.sum()):
            continue
        r_hat, result[1, v] = _r_hat_and_ess(_normalise(x, order, scores), chains)

        # Distances from the median, put in order by merging its two sides.
        low, high = size // 2 - 1, size // 2
        folded, outward = np.abs(x - (x[order[low]] + x[order[high]]) / 2), np.empty_like(order)
        for i in range(size):
            if high == size or (low >= 0 and folded[order[low]] <= folded[order[high]]):
                outward[i], low = order[low], low - 1
            else:
                outward[i], high = order[high], high + 1
        result[0, v] = max(r_hat, _r_hat_and_ess(_normalise(folded, outward, scores), chains)[0])

        result[2, v] = math.inf
        for share in (0.05, 0.95):
            below = (x <= x[order[int(share * (size - 1))]]).astype(np.float64)
            result[2, v] = min(result[2, v], _r_hat_and_ess(below, chains)[1])
    return result
