"""Arrange a problem so that a sweep touches each trial as little as possible.

Trials that share a level of a factor and all their predictors share a *slot* of that factor. A
sweep does its algebra on slots and levels, and meets the trials only to look up and to add up.
Arrays keep the level on their last axis, so loops over levels vectorise.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sdtlib.sampler.problem import Group, Problem


class Factor(NamedTuple):
    """What is constant about a factor with k terms, in a model with p common coefficients."""

    slot: np.ndarray  # (trials,)
    level: np.ndarray  # (slots,)
    size: np.ndarray  # (slots,) trials in each
    x: np.ndarray  # (p, slots)
    z: np.ndarray  # (k, slots)
    zz: np.ndarray  # (k, k, levels) Z′Z of each level
    zx: np.ndarray  # (k, p, levels) Z′X of each level
    weights: np.ndarray  # (k, distinct) the distinct values on the diagonals of Z′Z,
    repeats: np.ndarray  # (k, distinct) and how many levels have each
    nu: np.ndarray  # (k,)
    scale: np.ndarray  # (k,)


@dataclass(frozen=True)
class Layout:
    """A problem's single trials, sorted by the slots of ``factors[0]``.

    Trial i is the ``rank[i]``-th of the problem's row ``row[i]``, and ``factors[i]`` belongs to
    ``problem.groups[order[i]]``.
    """

    row: np.ndarray
    rank: np.ndarray
    order: list[int]
    factors: list[Factor]
    xx: np.ndarray
    inverse: np.ndarray


def distinct_rows(columns: list[np.ndarray], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row's pattern across the columns, and one row that has each code."""
    codes = np.zeros(rows, dtype=np.int64)
    for column in columns:
        more, values = pd.factorize(column)
        codes = pd.factorize(codes * len(values) + more, sort=True)[0]
    example = np.empty(codes.max() + 1, dtype=np.int64)
    example[codes] = np.arange(rows)
    return codes, example


def arrange(problem: Problem) -> Layout:
    """Sort the trials and total what no draw changes. Responses are not used."""
    rows, nothing = len(problem.x), np.empty(0)
    groups = problem.groups or (
        Group("", (), [""], np.zeros(rows, dtype=int), np.empty((rows, 0)), nothing, nothing),
    )
    pattern = distinct_rows(list(problem.x.T), rows)[0]
    slots = [distinct_rows([one.index, pattern, *one.z.T], rows) for one in groups]
    # The first factor is summed in runs, which are longest for the one with fewest slots.
    order = sorted(range(len(groups)), key=lambda i: len(slots[i][1]))
    ordered = np.lexsort([slots[i][0] for i in reversed(order)])
    trials = problem.trials[ordered]
    row = np.repeat(ordered, trials)
    rank = np.arange(len(row)) - np.repeat(np.cumsum(trials) - trials, trials)
    factors = [_factor(problem.x, groups[i], slots[i][0][row], slots[i][1]) for i in order]
    xx = (factors[0].x * factors[0].size) @ factors[0].x.T
    return Layout(row, rank, order, factors, xx, np.linalg.pinv(xx))


def _factor(common: np.ndarray, group: Group, slot: np.ndarray, example: np.ndarray) -> Factor:
    level, levels = group.index[example], len(group.levels)
    count = np.bincount(slot, minlength=len(example)).astype(float)
    x, z = np.ascontiguousarray(common[example].T), np.ascontiguousarray(group.z[example].T)

    def by_level(other: np.ndarray) -> np.ndarray:
        sums = [np.bincount(level, count * a * b, levels) for a in z for b in other]
        return np.reshape(sums, (len(z), len(other), levels))

    zz = by_level(z)
    distinct = [np.unique(zz[j, j], return_counts=True) for j in range(len(z))]
    weights, repeats = np.zeros((2, len(z), max((len(one) for one, _ in distinct), default=0)))
    for j, (values, counts) in enumerate(distinct):
        weights[j, : len(values)], repeats[j, : len(values)] = values, counts
    indices = slot.astype(np.uint32), level.astype(np.uint32)
    priors = group.nu.copy(), group.scale.copy()
    return Factor(*indices, count, x, z, zz, by_level(x), weights, repeats, *priors)
