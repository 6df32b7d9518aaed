"""The linear predictor, of slots and of trials."""

from typing import Any

import numpy as np

from sdtlib.sampler.algebra import set_scaled
from sdtlib.sampler.jit import entry, kernel
from sdtlib.sampler.layout import Factor
from sdtlib.sampler.state import Varying


@kernel
def slot_values(factor: Factor, state: Varying, beta: np.ndarray, out: np.ndarray) -> None:
    """x′β + z′u in each slot. An empty ``beta`` leaves the first part out."""
    out[:] = 0.0
    for a in range(beta.size):
        for s in range(out.size):
            out[s] += beta[a] * factor.x[a, s]
    for j in range(len(state.effects)):
        for s in range(out.size):
            out[s] += factor.z[j, s] * state.effects[j, factor.level[s]]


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
