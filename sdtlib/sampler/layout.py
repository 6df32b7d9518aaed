"""Arrange a problem so that a sweep touches each trial as little as possible.

Trials that share a level of a factor and all their predictors share a *slot* of that factor. A
sweep does its algebra on slots and levels, and meets the trials only to look up and to add up.

Arrays keep the level on their last axis, so loops over levels vectorise. Levels with more slots
come first, and slots are in *rounds*: round r holds the r-th slot of every level that has one. So
a round lines up with the first levels, and needs no look-up.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sdtlib.sampler.problem import Group, Problem


class Factor(NamedTuple):
    """What is constant about a factor with k terms, in a model with p common coefficients."""

    slot: np.ndarray  # (trials,)
    level: np.ndarray  # (levels,) each one's number in the problem
    rounds: np.ndarray  # (rounds + 1,) the slot at which each starts
    size: np.ndarray  # (slots,) trials in each
    x: np.ndarray  # (p, slots)
    z: np.ndarray  # (k, slots)
    zz: np.ndarray  # (k, k, levels) Z′Z of each level
    zx: np.ndarray  # (k, p, levels) Z′X of each level
    weight: np.ndarray  # (k, 2) the mean and the largest, over levels, of Z′Z's diagonal
    nu: np.ndarray  # (k,)
    scale: np.ndarray  # (k,)
    edges: np.ndarray  # (SDs + 1,) the column at which each SD's columns start
    own: np.ndarray  # the columns with an SD of their own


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
    slots = [_slots(one, pattern) for one in groups]
    # The first factor is summed in runs, which are longest for the one with fewest slots.
    order = sorted(range(len(groups)), key=lambda i: len(slots[i].example))
    ordered = np.lexsort([slots[i].of_row for i in reversed(order)])
    trials = problem.trials[ordered]
    row = np.repeat(ordered, trials)
    rank = np.arange(len(row)) - np.repeat(np.cumsum(trials) - trials, trials)
    factors = [_factor(problem.x, groups[i], slots[i], row) for i in order]
    xx = (factors[0].x * factors[0].size) @ factors[0].x.T
    return Layout(row, rank, order, factors, xx, np.linalg.pinv(xx))


class _Slots(NamedTuple):
    of_row: np.ndarray
    example: np.ndarray
    level: np.ndarray
    rounds: np.ndarray


def _slots(group: Group, pattern: np.ndarray) -> _Slots:
    codes, example = distinct_rows([group.index, pattern, *group.z.T], len(pattern))
    owner = group.index[example]
    level = np.argsort(-np.bincount(owner, minlength=len(group.levels)), kind="stable")
    # The codes of one level are consecutive, so this counts them off.
    number = np.arange(len(owner))
    turn = number - np.maximum.accumulate(np.where(np.diff(owner, prepend=-1), number, 0))
    rounds = np.r_[0, np.cumsum(np.bincount(turn))]
    slot = rounds[turn] + np.argsort(level)[owner]
    return _Slots(slot[codes], example[np.argsort(slot)], level, rounds)


def _factor(common: np.ndarray, group: Group, slots: _Slots, row: np.ndarray) -> Factor:
    slot, example, levels = slots.of_row[row], slots.example, len(group.levels)
    level = np.argsort(slots.level)[group.index[example]]
    count = np.bincount(slot, minlength=len(example)).astype(float)
    x, z = np.ascontiguousarray(common[example].T), np.ascontiguousarray(group.z[example].T)

    def by_level(other: np.ndarray) -> np.ndarray:
        sums = [np.bincount(level, count * a * b, levels) for a in z for b in other]
        return np.reshape(sums, (len(z), len(other), levels))

    zz = by_level(z)
    diagonal = np.einsum("jjl->jl", zz)
    weight = np.column_stack([diagonal.mean(axis=1), diagonal.max(axis=1)])
    indices = slot.astype(np.uint32), slots.level, slots.rounds
    priors = (
        group.nu.copy(),
        group.scale.copy(),
        np.r_[group.first_columns, len(z)],
        group.own_columns,
    )
    return Factor(*indices, count, x, z, zz, by_level(x), weight, *priors)
