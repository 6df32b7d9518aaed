"""Simulate and analyse single replications. This is all that a worker runs."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from sdtlib.base.errors import ConvergenceError, SdtError
from sdtlib.design.design import Design
from sdtlib.design.simulation import draw_responses, lay_out, stream
from sdtlib.models.fit import build
from sdtlib.models.methods import METHODS
from sdtlib.models.model import BRIEF_DRAWS, Model

#: Raised whenever a seed comes to give other data or another model, so that a saved study is
#: never extended with replications of a different kind.
STREAMS = 1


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
    models: dict[str, Model]

    def replicate(
        self,
        seed: int,
        number: int,
        methods: Sequence[str],
        draws: int = BRIEF_DRAWS,
        attempt: int = 0,
    ) -> list[Row]:
        """One row for each method and effect. Another ``attempt`` refits the same data."""
        responses, recorded = draw_responses(self.design, self.trials, stream(seed, number))
        rows: list[Row] = []
        for method in methods:
            model = self.model(method)
            effects, values = model.effects, np.full((len(model.effects), 3), np.nan)
            if self.design.missing:
                model = model.subset(recorded)
            rng = stream(seed, number, list(METHODS).index(method) + 100 * attempt)
            if not (self.design.missing and any(map(model.obstacle, effects))):
                with suppress(ConvergenceError):
                    values = model.intervals({"response": responses[recorded]}, effects, rng, draws)
            values[np.isnan(values).any(axis=1)] = np.nan
            for effect, (estimate, low, high) in zip(effects, values, strict=True):
                rows.append((number, method, effect.effect, estimate, low, high))
        return rows

    def model(self, method: str) -> Model:
        """A method's model of the design's trials, built once."""
        with _building:
            if method not in self.models:
                names = ("priors", "correlated", "pool_conditions")
                settings = {name: getattr(self.design, name) for name in names}
                self.models[method] = build(self.trials.assign(response=0), method, **settings)
            return self.models[method]


@lru_cache(maxsize=4)
def experiment(encoded: str) -> Experiment:
    """The experiment of an encoded design, built once in each process."""
    design = Design(**json.loads(encoded))
    trials = lay_out(design)
    return Experiment(design, trials, {})


def replicate_batch(
    encoded: str, seed: int, numbers: Sequence[int], methods: Sequence[str], streams: int
) -> list[Row]:
    """Several replications of one design."""
    if streams != STREAMS:
        raise SdtError("A worker runs another version of sdtlib. Install the same one on all.")
    prepared = experiment(encoded)
    return [row for number in numbers for row in prepared.replicate(seed, number, methods)]
