"""Simulate and analyse single replications. This is all that a worker runs."""

import json
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from sdtlib.base.errors import ConvergenceError, SdtError
from sdtlib.base.parameters import METHODS
from sdtlib.base.standards import INTERVAL
from sdtlib.design.coding import Coding, code
from sdtlib.design.design import Design
from sdtlib.design.simulation import draw_responses, lay_out, stream
from sdtlib.models.point import t_tests
from sdtlib.sampler.chains import Sampler, run
from sdtlib.sampler.problem import read_model

#: Raised whenever a seed comes to give other data or another model, so that a saved study is
#: never extended with replications of a different kind.
STREAMS = 1

#: Each of four chains starts with this many sweeps of warm-up, and this many draws.
TUNE, DRAWS = 30, 200
#: An interval's end counts as close to 0 within this many Monte Carlo standard errors. Chains
#: then double, until each has MOST_DRAWS or more.
CLOSE, MOST_DRAWS = 1.5, 1600
#: The standard error of a normal's 2.5% quantile is this many SDs, over √ESS.
QUANTILE_ERROR = 2.67

#: replication, method, effect, estimate, low, high. The last three are NaN if the fit failed.
type Row = tuple[int, str, str, float, float, float]

_building = threading.Lock()


def encode(design: Design) -> str:
    """A design as canonical JSON: what workers are sent and the store keeps."""
    return json.dumps(asdict(design), sort_keys=True)


@dataclass(frozen=True)
class Experiment:
    """What every replication of a design shares. Only the responses change."""

    design: Design
    trials: pd.DataFrame
    coding: Coding
    samplers: dict[str, Sampler]

    def replicate(
        self, seed: int, number: int, methods: Sequence[str], draws: int = DRAWS, attempt: int = 0
    ) -> list[Row]:
        """One row for each method and effect. Another ``attempt`` refits the same data."""
        responses, recorded = draw_responses(self.design, self.trials, stream(seed, number))
        coding = self.coding
        if self.design.missing:
            coding, responses = coding.subset(recorded), responses[recorded]
        rows: list[Row] = []
        for method in methods:
            if method == "point":
                pool = self.design.pool_conditions
                values = t_tests(coding, responses, self.coding.effects, "loglinear", pool)[:, :3]
            else:
                rng = stream(seed, number, METHODS.index(method) + 100 * attempt)
                values = self._fit(method, coding, responses, rng, draws)
            values[np.isnan(values).any(axis=1)] = np.nan
            for effect, (estimate, low, high) in zip(self.design.effects, values, strict=True):
                rows.append((number, method, effect, estimate, low, high))
        return rows

    def _fit(
        self,
        method: str,
        coding: Coding,
        responses: np.ndarray,
        rng: np.random.Generator,
        draws: int,
    ) -> np.ndarray:
        weights = self.coding.effect_weights
        failed = np.full((len(weights), 3), np.nan)
        sampler = self._sampler(method)
        if not self.design.missing:
            sampler = sampler.with_responses(responses)
        elif len(np.unique(coding.cell)) < len(self.coding.cells):
            return failed
        else:
            # The first trial of each cell stands for its predictors.
            row = np.unique(self.coding.cell, return_index=True)[1][coding.cell]
            problem = sampler.problem.with_trials(row, coding.factors, responses)
            sampler = Sampler.prepare(problem, sampler.lkj)
        options = {"keep": 2 * max(draws, MOST_DRAWS), "watch": slice(weights.shape[1])}
        try:
            fit = run(sampler, rng, draws=draws, tune=TUNE, settled=_settled, **options)  # type: ignore[arg-type]
        except ConvergenceError:
            return failed
        effects = weights @ fit.draws[..., : weights.shape[1]].reshape(-1, weights.shape[1]).T
        return np.column_stack([effects.mean(axis=1), *np.quantile(effects, INTERVAL, axis=1)])

    def _sampler(self, method: str) -> Sampler:
        with _building:
            if method not in self.samplers:
                from sdtlib.models.probit import miniature  # Bambi takes seconds to import.

                coding, design = self.coding, self.design
                problem = read_model(miniature(coding, method, design.priors))
                problem = problem.with_trials(
                    coding.cell, coding.factors, np.zeros_like(coding.cell)
                )
                self.samplers[method] = Sampler.prepare(problem, float(design.correlated))
            return self.samplers[method]


def _settled(draws: np.ndarray, diagnostics: np.ndarray) -> bool:
    """Whether more draws could hardly change a decision. Each coefficient is ± an effect."""
    if draws.shape[1] >= MOST_DRAWS:
        return True
    flat = draws.reshape(-1, draws.shape[2])
    margin = abs(np.quantile(flat, INTERVAL, axis=0)).min(axis=0)
    return bool((margin > CLOSE * QUANTILE_ERROR * flat.std(axis=0) / diagnostics[2] ** 0.5).all())


@lru_cache(maxsize=4)
def experiment(encoded: str) -> Experiment:
    """The experiment of an encoded design, built once in each process."""
    design = Design(**json.loads(encoded))
    trials = lay_out(design)
    return Experiment(design, trials, code(trials), {})


def replicate_batch(
    encoded: str, seed: int, numbers: Sequence[int], methods: Sequence[str], streams: int
) -> list[Row]:
    """Several replications of one design."""
    if streams != STREAMS:
        raise SdtError("A worker runs another version of sdtlib. Install the same one on all.")
    prepared = experiment(encoded)
    return [row for number in numbers for row in prepared.replicate(seed, number, methods)]
