"""The linear predictor, of slots and of trials."""

from typing import Any

import numpy as np

from sdtlib.sampler.algebra import add_product, add_scaled, set_scaled
from sdtlib.sampler.jit import entry, kernel
from sdtlib.sampler.layout import Factor
from sdtlib.sampler.state import Varying


@kernel
def slot_values(factor: Factor, state: Varying, beta: np.ndarray, out: np.ndarray) -> None:
    """x′β + z′u in each slot. An empty ``beta`` leaves the first part out."""
    out[:] = 0.0
    for a in range(beta.size):
        add_scaled(out, beta[a], factor.x[a])
    for j in range(len(state.effects)):
        for r in range(factor.rounds.size - 1):
            start, end = factor.rounds[r], factor.rounds[r + 1]
            add_product(out[start:end], factor.z[j, start:end], state.effects[j])


@kernel
def _add_factor(
    factor: Factor, state: Varying, beta: np.ndarray, first: bool, out: np.ndarray
) -> None:
    """Start the trials' linear predictor with the first factor and β, or add another factor."""
    slot_values(factor, state, beta if first else beta[:0], state.sums)
    value, slot, start = state.value, factor.slot, 0
    set_scaled(value, 1.0, state.sums)
    if first:
        for s in range(value.size):
            run = out[start : start + int(factor.size[s])]
            run[:] = value[s]
            start += run.size
    else:
        for i in range(out.size):
            out[i] += value[slot[i]]


@entry
def predict(parts: Any, beta: np.ndarray, out: np.ndarray) -> None:
    """Each trial's linear predictor. ``parts`` pairs each `Factor` with its `Varying`."""
    for g, (factor, state) in enumerate(parts):
        _add_factor(factor, state, beta, g == 0, out)
