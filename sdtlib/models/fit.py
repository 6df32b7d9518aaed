"""Fit a Bayesian analysis to a trial table, and read the result as d′ and c."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

from sdtlib.base.errors import InputError
from sdtlib.base.standards import INTERVAL
from sdtlib.design.coding import Coding, Quantity, code, responses
from sdtlib.design.design import EFFECTS
from sdtlib.models.point import label
from sdtlib.models.probit import formula, miniature
from sdtlib.sampler.posterior import sample_problem
from sdtlib.sampler.problem import read_model


@dataclass(frozen=True)
class Fit:
    """A method's posterior, from `fit` or from Bambi, with the design that gives it meaning.

    Tables have the posterior mean (``estimate``), its 95% equal-tailed interval (``low``,
    ``high``) and the posterior SD (``se``).
    """

    method: str
    coding: Coding
    posterior: xr.DataTree

    @property
    def formula(self) -> str:
        """The model, as a Bambi formula over the coded trials."""
        return formula(self.coding, self.method)

    def draws(self, quantities: list[Quantity] | None = None) -> np.ndarray:
        """Draws (rows) of the effects, or of other quantities (columns)."""
        weights = self.coding.coefficient_weights(quantities or self.coding.effects)
        return self._coefficients() @ weights.to_numpy().T

    def estimates(self, by_condition: bool = False) -> pd.DataFrame:
        """d′, c and their contrasts; or d′ and c in each condition."""
        quantities = self.coding.by_condition if by_condition else self.coding.effects
        return label(quantities, self.method, by_condition).join(summarise(self.draws(quantities)))

    def sds(self) -> pd.DataFrame:
        """How much each effect varies across participants and across items."""
        rows, draws = [], []
        for factor, slopes in self.coding.slopes.items():
            for term in ("1", *slopes):
                if f"{term}|{factor}_sigma" in self.posterior["posterior"]:
                    rows.append((self.method, factor, *self._meaning(term)))
                    draws.append(flat_draws(self.posterior, f"{term}|{factor}_sigma"))
        table = pd.DataFrame(rows, columns=["method", "factor", "effect", "contrast"])
        return table.join(summarise(np.transpose(draws))) if rows else table

    def correlations(self) -> pd.DataFrame:
        """Correlations of the effects within each factor. They refer to c, not the intercept."""
        rows, draws = [], []
        for factor in self.coding.slopes:
            name = f"{factor}_correlation"
            if name not in self.posterior["posterior"]:
                continue
            pairs = self.posterior["posterior"][f"{factor}__pair_dim"].to_numpy()
            for pair, values in zip(pairs, flat_draws(self.posterior, name).T, strict=True):
                meanings = [self._meaning(term) for term in pair.split(", ")]
                flips = sum(effect.startswith("criterion") for effect, _ in meanings)
                rows.append((self.method, factor, *meanings[0], *meanings[1]))
                draws.append(values * (-1) ** flips)
        names = ["method", "factor", "effect", "contrast", "other_effect", "other_contrast"]
        table = pd.DataFrame(rows, columns=names)
        return table.join(summarise(np.transpose(draws))) if rows else table

    def by_level(self, factor: str, by_condition: bool = False) -> pd.DataFrame:
        """Each participant's or item's own values, shrunk towards the population's."""
        quantities = self.coding.by_condition if by_condition else self.coding.effects
        weights = self.coding.coefficient_weights(quantities).to_numpy()
        names = label(quantities, self.method, by_condition)
        levels, deviations = self.coding.factors[factor].categories, self._deviations(factor)
        tables = []
        for row, common in enumerate(self.draws(quantities).T):
            own = sum(weights[row, column] * values for column, values in deviations.items())
            tables.append(
                summarise(common[:, None] + own).assign(**names.iloc[row], **{factor: levels})
            )
        return pd.concat(tables, ignore_index=True)[
            [factor, *names, "estimate", "low", "high", "se"]
        ]

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        """New responses to the same trials, from one posterior draw: for predictive checks."""
        coefficients, cell = self._coefficients(), self.coding.cell
        draw = rng.integers(len(coefficients))
        design = np.column_stack([np.ones(len(self.coding.cells)), self.coding.cells])
        predictor = (design @ coefficients[draw])[cell]
        for factor in self.coding.slopes if self.method != "glm" else ():
            level = self.coding.factors[factor].codes
            for column, values in self._deviations(factor).items():
                predictor += design[cell, column] * values[draw][level]
        return (rng.random(len(cell)) < ndtr(predictor)).astype(np.int64)

    def _coefficients(self) -> np.ndarray:
        return np.column_stack(
            [flat_draws(self.posterior, name) for name in ("Intercept", *self.coding.cells)]
        )

    def _deviations(self, factor: str) -> dict[int, np.ndarray]:
        """Draws × levels of each term that varies by the factor, by the term's column."""
        posterior = self.posterior["posterior"]
        if f"1|{factor}" not in posterior:
            raise InputError(
                f"The fit has no effects by {factor}. Fit a GLMM with group_effects=True."
            )
        names = (f"{term}|{factor}" for term in ("1", *self.coding.cells))
        return {
            column: flat_draws(self.posterior, name)
            for column, name in enumerate(names)
            if name in posterior
        }

    def _meaning(self, term: str) -> tuple[str, str]:
        """The effect, and its contrast, that a term is or is minus."""
        effect = EFFECTS[2 * ("condition" in term) + (not term.startswith("signal"))]
        if "condition" not in term:
            return effect, ""
        number, conditions = term.split("_")[-1], self.coding.conditions
        return effect, f"{conditions[int(number) - 1 if number.isdigit() else 1]} − {conditions[0]}"


def flat_draws(fit: xr.DataTree, name: str) -> np.ndarray:
    """A variable's draws, with the chains end to end on the first axis."""
    values = fit["posterior"][name].to_numpy()
    return values.reshape(-1, *values.shape[2:])


def summarise(draws: np.ndarray) -> pd.DataFrame:
    """The mean, interval and SD of each column of draws."""
    low, high = np.quantile(draws, INTERVAL, axis=0)
    mean, sd = draws.mean(axis=0), draws.std(axis=0, ddof=1)
    return pd.DataFrame({"estimate": mean, "low": low, "high": high, "se": sd})


def fit(
    trials: pd.DataFrame,
    method: str = "glmm",
    *,
    seed: int | None = None,
    priors: str = "wide",
    correlated: bool | None = None,
    group_effects: bool = False,
    draws: int = 1000,
    chains: int = 4,
) -> Fit:
    """Fit ``"glm"``, ``"glmm_intercepts"`` or ``"glmm"`` to a trial table, with the fast sampler.

    Parameters
    ----------
    priors
        ``"wide"`` or ``"brms"``.
    correlated
        Whether group effects correlate. By default they do with three or more conditions,
        whose contrasts share a baseline.
    group_effects
        Keep each participant's and item's draws, for `Fit.by_level` and `Fit.replicate`.

    Examples
    --------
    >>> import sdtlib
    >>> trials = sdtlib.simulate(sdtlib.Design(dprime=1.5), seed=1)
    >>> dprime = fit(trials, seed=1).estimates().iloc[0]
    >>> bool(dprime["low"] < 1.5 < dprime["high"])
    True
    """
    coding = code(trials)
    problem = read_model(miniature(coding, method, priors))
    problem = problem.with_trials(coding.cell, coding.factors, responses(trials))
    lkj = float(len(coding.conditions) > 2 if correlated is None else bool(correlated))
    return Fit(method, coding, sample_problem(problem, draws, chains, seed, lkj, group_effects))
