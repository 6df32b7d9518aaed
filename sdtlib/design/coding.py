"""Code a trial table for analysis, and find which slopes its design identifies.

Signal is ±0.5, so its coefficient is d′ and the intercept is −c, both averaged over conditions.
With K conditions, predictor j is (1 if in condition j, else 0) − 1/K, so its coefficient
compares condition j with the first. With two that is ±0.5.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.design.design import FACTORS, MAX_TRIALS

MAX_CONDITIONS = 20
#: A term varies by a factor if more than this share of its levels, and two, can estimate it.
QUORUM = 0.25


@dataclass(frozen=True)
class Quantity:
    """d′ or c, weighted over conditions: an average, a contrast, or one condition's value."""

    effect: str
    label: str
    weights: np.ndarray

    @property
    def is_dprime(self) -> bool:
        return self.effect.startswith("dprime")


@dataclass(frozen=True)
class Coding:
    """The design of a trial table. Responses are no part of it.

    Attributes
    ----------
    factors
        ``participant`` and, if the table has it, ``item``, for each trial.
    conditions
        Their labels, in order. A table without conditions has one, ``""``.
    cell
        For each trial, 2 × the condition's number, plus 1 on signal trials.
    shared_noise
        All conditions share the noise trials, which count as the first condition's in ``cell``.
    """

    factors: dict[str, pd.Categorical]
    conditions: tuple[str, ...]
    cell: np.ndarray
    shared_noise: bool

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The predictors' values in each cell."""
        count = len(self.conditions)
        signal, number = np.tile([-0.5, 0.5], count), np.repeat(np.arange(count), 2)
        contrasts = {
            "condition" + f"_{j + 1}" * (count > 2): (number == j) - 1 / count
            for j in range(1, count)
        }
        multiplier = signal + 0.5 if self.shared_noise else signal
        products = {f"signal_{name}": multiplier * one + 0.0 for name, one in contrasts.items()}
        return pd.DataFrame(
            {"signal": signal} | ({} if self.shared_noise else contrasts) | products
        )

    @cached_property
    def slopes(self) -> dict[str, tuple[str, ...]]:
        """For each factor that can be modelled, the predictors whose effects can vary by it.

        A level can estimate a predictor's effect if that predictor adds to the rank of its own
        trials' design, with trials to spare. A factor with one level, or with one trial a
        level, is left out.
        """
        design = np.column_stack([np.ones(len(self.cells)), self.cells])
        result = {}
        for name, factor in self.factors.items():
            counts = self.tally(factor)
            quorum = max(1, QUORUM * len(counts))
            patterns, which = np.unique(counts > 0, axis=0, return_inverse=True)
            kept: list[int] = []
            rank = np.zeros(len(counts))
            for column in range(design.shape[1]):
                new = np.linalg.matrix_rank(
                    patterns[:, :, None] * design.take([*kept, column], axis=1)
                )[which]
                if ((new > rank) & (counts.sum(axis=1) > new)).sum() > quorum:
                    kept, rank = [*kept, column], new
                elif column == 0:
                    break
            if kept:
                result[name] = tuple(self.cells.columns[column - 1] for column in kept[1:])
        return result

    def tally(self, factor: pd.Categorical, weights: np.ndarray | None = None) -> np.ndarray:
        """The trials, or the sum of their weights, for each level (row) and cell (column)."""
        shape = len(factor.categories), 2 * len(self.conditions)
        index = factor.codes.astype(np.int64) * shape[1] + self.cell
        return np.bincount(index, weights, shape[0] * shape[1]).reshape(shape)

    @cached_property
    def effects(self) -> list[Quantity]:
        """d′ and c averaged over conditions, then their differences between each pair.

        With shared noise trials a difference in c is just −½ of that in d′, and is left out.
        """
        unit = np.eye(len(self.conditions))
        result = [Quantity(name, "", unit.mean(axis=0)) for name in ("dprime", "criterion")]
        for name in ("dprime_diff", "criterion_diff")[: 2 - self.shared_noise]:
            for (a, first), (b, second) in combinations(enumerate(self.conditions), 2):
                result.append(Quantity(name, f"{second} − {first}", unit[b] - unit[a]))
        return result

    @cached_property
    def by_condition(self) -> list[Quantity]:
        """d′ and c in each condition."""
        rows = list(zip(self.conditions, np.eye(len(self.conditions)), strict=True))
        return [Quantity(name, *row) for name in ("dprime", "criterion") for row in rows]

    def cell_weights(self, quantities: list[Quantity]) -> np.ndarray:
        """Each quantity (row) as a weighted sum of the cells' z-transformed "yes" rates."""
        weights = np.array(
            [np.kron(one.weights, [-1, 1] if one.is_dprime else [-0.5, -0.5]) for one in quantities]
        )
        if self.shared_noise:
            weights[:, 0], weights[:, 2::2] = weights[:, ::2].sum(axis=1), 0
        return weights

    def coefficient_weights(self, quantities: list[Quantity]) -> pd.DataFrame:
        """Each quantity (row) as a weighted sum of a model's intercept and coefficients."""
        design = self.cells.assign(Intercept=1.0)[["Intercept", *self.cells]]
        return (self.cell_weights(quantities) @ design).round(12)

    @cached_property
    def effect_weights(self) -> np.ndarray:
        """`coefficient_weights` of the effects."""
        return self.coefficient_weights(self.effects).to_numpy()

    def subset(self, keep: np.ndarray) -> "Coding":
        """The design of some of the trials."""
        factors = {name: factor[keep] for name, factor in self.factors.items()}
        return Coding(factors, self.conditions, self.cell[keep], self.shared_noise)

    def table(self, responses: np.ndarray) -> pd.DataFrame:
        """The coded trials, ready for a Bambi formula."""
        predictors = {name: values.to_numpy()[self.cell] for name, values in self.cells.items()}
        return pd.DataFrame(self.factors | predictors | {"response": responses})


def code(trials: pd.DataFrame) -> Coding:
    """The design of a trial table.

    ``item`` and ``condition`` are optional. Conditions are in the order of their categories, or
    else of appearance; −0.5 and +0.5 are the ``first`` and ``second``. Noise trials that every
    condition shares have no condition.

    Examples
    --------
    >>> import sdtlib
    >>> code(sdtlib.simulate(sdtlib.Design.mech(), seed=1)).slopes
    {'participant': ('signal', 'condition', 'signal_condition'), 'item': ('signal',)}
    """
    if len(trials) > MAX_TRIALS:
        raise InputError(f"The table has {len(trials):,} trials; the limit is {MAX_TRIALS:,}.")
    signal = _column(trials, "signal", (-0.5, 0.5), (0, 1)) > 0
    factors = {
        name: pd.Categorical(_column(trials, name), ordered=True).remove_unused_categories()
        for name in FACTORS
        if name == "participant" or name in trials
    }
    number, conditions = _conditions(trials)
    shared = bool((number[~signal] < 0).all())
    if (number[signal if shared else slice(None)] < 0).any():
        raise InputError(
            "Some trials have no condition. Only shared noise trials, all, may lack one."
        )
    if len(conditions) > MAX_CONDITIONS:
        raise InputError(f"There are {len(conditions)} conditions; the limit is {MAX_CONDITIONS}.")
    if shared:
        # Where each participant serves in one condition, their noise trials belong to it.
        own = pd.Series(np.where(signal, number, np.nan)).groupby(factors["participant"].codes)
        if (own.nunique() == 1).all():
            number, shared = own.transform("max").to_numpy(dtype=np.int64), False
    cell = 2 * number.clip(0) + signal
    for empty in np.flatnonzero(np.bincount(cell, minlength=2 * len(conditions)) == 0):
        if empty % 2 or empty == 0 or not shared:
            where = f"Condition '{conditions[empty // 2]}'" if len(conditions) > 1 else "The table"
            raise InputError(f"{where} has no {('noise', 'signal')[empty % 2]} trials, so no d′.")
    return Coding(factors, conditions, cell, shared and len(conditions) > 1)


def responses(trials: pd.DataFrame) -> np.ndarray:
    """The response column, checked: 1 for "yes" and 0 for "no"."""
    return _column(trials, "response", (0, 1)).astype(np.int64)


def _column(trials: pd.DataFrame, name: str, *codes: tuple[float, float]) -> np.ndarray:
    if name not in trials:
        raise InputError(f"The trial table has no '{name}' column. It has: {list(trials)}.")
    column = trials[name]
    if column.isna().any():
        raise InputError(f"'{name}' is empty on {column.isna().sum():,} trials. Drop or fill them.")
    if not codes:
        return column.array
    found = column.unique().tolist()
    if not any(set(found) <= set(pair) for pair in codes):
        allowed = " or ".join(f"{low} and {high}" for low, high in codes)
        raise InputError(f"'{name}' must be coded {allowed}. Found: {found[:8]}.")
    return column.to_numpy(dtype=float)


def _conditions(trials: pd.DataFrame) -> tuple[np.ndarray, tuple[str, ...]]:
    if "condition" not in trials or trials["condition"].isna().all():
        return np.zeros(len(trials), dtype=np.int64), ("",)
    column = trials["condition"]
    ordered = isinstance(column.dtype, pd.CategoricalDtype) or set(column.unique()) == {-0.5, 0.5}
    number, labels = pd.factorize(column, sort=ordered)
    if len(labels) == 1:
        return number, ("",)
    if set(labels) == {-0.5, 0.5}:
        return number, ("first", "second")
    return number, tuple(map(str, labels))
