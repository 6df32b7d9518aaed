"""A fit's evidence for and against its effects, as tables."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdtlib.base.standards import INTERVAL
from sdtlib.design.predictors import Factor
from sdtlib.design.quantities import LABELS, Quantity
from sdtlib.models.bayes_factors import LARGEST, STATED, SURE, WIDTHS, NullTest, refine
from sdtlib.models.equivalence import half_width, verdict
from sdtlib.models.methods import SETTINGS
from sdtlib.models.model import Model
from sdtlib.models.own_priors import Prior
from sdtlib.models.priors import closest, log_density
from sdtlib.models.summary import SUMMARY

if TYPE_CHECKING:
    from sdtlib.models.fit import Fit

#: The measures that are tested against 0, and whose priors each takes.
TESTED = {"dprime": "dprime", "d_a": "dprime", "criterion": "criterion"}
#: The SDs of the default test priors. A unit of c moves the rates as far as two of d′.
OF_AVERAGES, OF_DIFFERENCES = {"dprime": 1.0, "criterion": 0.5}, {"dprime": 0.5, "criterion": 0.25}
COLUMNS = ["bf10", "bf10_error", "bf10_prior", "bf10_note"]
LOWER, UPPER = "lower bound", "upper bound"
NO_POSTERIOR, NO_NULL = "point estimates have no posterior", "only d′, dₐ and c are tested"
UNRESOLVED = "the draws do not resolve it"
#: A Bayes factor is given as a bound if its error is above the second, or if it is beyond
#: `LARGEST` and its error is above the first.
PRECISE, USABLE = 0.1, 0.25
#: The work, in `Model.sweep_cost`, that a fit and its anchored runs may do together: so much, and
#: so much more for each trial. That is a few seconds, unless the trials are very many.
WORK, WORK_A_TRIAL = 9e8, 12_000
#: The sweeps that are counted for the fit itself.
FIT_SWEEPS = 4400
#: An estimate under another prior needs this many effective draws.
FEWEST_EFFECTIVE = 200


def prior_to_test(model: Model, quantity: Quantity) -> Prior:
    """What an effect is like if it exists: the user's own prior, or else the default."""
    measure = TESTED[quantity.measure]
    effect = quantity.effect.replace(quantity.measure, measure)
    if own := closest(model.settings.own_priors, effect, quantity.term):
        return own.prior
    size = (OF_DIFFERENCES if quantity.term else OF_AVERAGES)[measure]
    return Prior(scale=half_width(model.coding, quantity, size))


@dataclass(frozen=True, eq=False)
class Evidence:
    """The tests of a fit's effects, or of its conditions. The same draws give the same results.

    Attributes
    ----------
    share
        How much of the allowed sampling may go to the tests that need more than the fit.
    """

    fit: Fit
    by_condition: bool = False
    share: float = 1.0

    def estimates(self, rope: float | None = None) -> pd.DataFrame:
        """The fit's estimates with the `COLUMNS` and, if there is a region, the verdicts."""
        model = self.fit.model
        rope = model.settings.rope if rope is None else SETTINGS["rope"].check("rope", rope)
        table = self.fit.estimates(self.by_condition)
        table = table.join(_table(self._tests[: len(table)]))
        if not rope:
            return table
        tested = np.array([quantity.measure in TESTED for quantity in self._singles], dtype=bool)
        widths = [half_width(model.coding, quantity, rope) for quantity in self._singles]
        table["rope"], table["p_rope"] = np.where(tested, widths, np.nan), np.nan
        if self.fit.posterior is not None:
            table["p_rope"] = (abs(self.fit.draws(self._singles)) < widths).mean(axis=0)
        table["verdict"] = verdict(table["low"], table["high"], table["rope"])
        table.loc[~tested, ["p_rope", "verdict"]] = np.nan, ""
        return table

    def overall(self) -> pd.DataFrame:
        """The fit's overall tests, with the `COLUMNS`."""
        return self.fit.tests().join(_table(self._tests[len(self._singles) :]))

    def sensitivity(self) -> pd.DataFrame:
        """A row for each effect that has a Bayes factor, and each ``width`` of its prior."""
        rows = []
        for test in self._tests:
            if isinstance(test, NullTest):
                names = {name: getattr(test.quantities[0], name) for name in LABELS}
                for width, prior, row in zip(WIDTHS, test.priors, _rows(test), strict=True):
                    rows.append(names | {"width": width} | row | _posterior(test, prior))
        return pd.DataFrame(rows, columns=[*LABELS, "width", *COLUMNS, *SUMMARY[:3]])

    @cached_property
    def _singles(self) -> list[Quantity]:
        return self.fit.model.conditions if self.by_condition else self.fit.model.effects

    @cached_property
    def _tests(self) -> list[NullTest | str]:
        """For each estimate and then each overall test, its test or why it has none."""
        model, draws = self.fit.model, self.fit.variables
        overall = [] if self.by_condition else [_as_differences(model, s) for s in model.spanning]
        hypotheses = [[quantity] for quantity in self._singles] + overall
        if not (draws and model.population_priors):
            reason = f"the {model.method.noun} does not give one" if draws else NO_POSTERIOR
            return [reason] * len(hypotheses)
        parameters = model.population(draws)
        values = self.fit.draws([quantity for some in hypotheses for quantity in some])
        loadings = np.linalg.lstsq(parameters - parameters.mean(axis=0), values, rcond=None)[0].T
        several = {(some[0].effect, some[0].term) for some in overall}
        tests: list[NullTest | str] = []
        leading: list[NullTest] = []
        others: list[NullTest] = []
        end = 0
        for some in hypotheses:
            first, own = some[0], slice(end, end := end + len(some))
            if first.measure not in TESTED:
                tests.append(NO_NULL)
                continue
            prior = prior_to_test(model, first)
            test = NullTest(model, some, prior, values[:, own], parameters, loadings[own])
            tests.append(test.obstacle or test)
            detail = first.contrast and (first.at or (first.effect, first.term) in several)
            (leading if first.measure in model.headline and not detail else others).append(test)
        work = model.settings.bf_effort * (WORK + WORK_A_TRIAL * len(model.trials))
        sweeps = self.share * (work / model.sweep_cost - FIT_SWEEPS)
        refine([leading, others], sweeps, np.random.default_rng(0))
        return tests


def _as_differences(model: Model, spanning: Sequence[Quantity]) -> list[Quantity]:
    """Contrasts that span a term, scaled so that they vary as differences between levels do."""
    term = next(term for term in model.coding.terms if term.label == spanning[0].term)
    stretch = 2 ** sum(isinstance(predictor, Factor) for predictor in term.predictors)
    return [replace(q, weights={q.measure: stretch * q.weights[q.measure]}) for q in spanning]


def _table(tests: Sequence[NullTest | str]) -> pd.DataFrame:
    table = pd.DataFrame([_rows(test)[STATED] for test in tests], columns=COLUMNS)
    return table.astype(dict(zip(COLUMNS, [float, float, "str", "str"], strict=True)))


def _rows(test: NullTest | str) -> list[dict[str, Any]]:
    """The `COLUMNS` at each width."""
    if isinstance(test, str):
        results = [(math.nan, math.nan, "", test)] * len(WIDTHS)
    else:
        if test.likelihood:
            values = [_reported(*pair) for pair in zip(*test.log_bayes_factors(), strict=True)]
        else:
            values = [_bound(low, math.inf) for low in test.lower_bounds]
        results = [(*v[:2], str(prior), v[2]) for v, prior in zip(values, test.priors, strict=True)]
    return [dict(zip(COLUMNS, result, strict=True)) for result in results]


def _reported(log: float, error: float) -> tuple[float, float, str]:
    beyond = abs(log) - SURE * error > math.log(LARGEST)
    if error > (PRECISE if beyond else USABLE):
        return _bound(log - SURE * error, log + SURE * error)
    return float(f"{math.exp(log):.3g}"), float(f"{error:.2g}"), ""


def _bound(low: float, high: float) -> tuple[float, float, str]:
    """A round number on the safe side of logs that lie wholly above or below 0."""
    if not (low > 0 or high < 0):
        return math.nan, math.nan, UNRESOLVED
    size = max(
        step for step in (1, 3, 10, 30, 100, 300, LARGEST) if math.log(step) < max(low, -high)
    )
    return (size, math.nan, LOWER) if low > 0 else (1 / size, math.nan, UPPER)


def _posterior(test: NullTest, prior: Prior) -> dict[str, float]:
    """An effect's estimate under a prior, by weighting the fit's draws, if enough of them count."""
    if len(test.quantities) > 1:
        return {}
    values = test.values[:, 0]
    points = np.linspace(values.min(), values.max(), 100)
    logs = log_density(prior, values) - np.interp(values, points, test.fitted_density(points))
    if logs.max() == -np.inf:
        return {}
    weights = np.exp(logs - logs.max())
    if weights.sum() ** 2 < FEWEST_EFFECTIVE * (weights @ weights):
        return {}
    ends = np.quantile(values, INTERVAL, weights=weights, method="inverted_cdf")
    return dict(zip(SUMMARY[:3], [np.average(values, weights=weights), *ends], strict=True))
