"""Slice sampling along a line (Neal, 2003)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sdtlib.sampler.jit import kernel

MAX_STEPS = 32


def slice_sampler(log_density: Callable[[Any, float], float]) -> Callable[..., float]:
    """A kernel that moves from t = 0 under ``log_density(line, t)``, in steps of 1, to a new t."""

    @kernel
    def draw(rng: np.random.Generator, line: Any) -> float:
        level = log_density(line, 0.0) - rng.standard_exponential()
        if not math.isfinite(level):
            return 0.0
        left = -rng.random()
        right = left + 1
        leftward = int(MAX_STEPS * rng.random())
        for _ in range(leftward):
            if not log_density(line, left) >= level:
                break
            left -= 1
        for _ in range(MAX_STEPS - 1 - leftward):
            if not log_density(line, right) >= level:
                break
            right += 1
        while right - left > 1e-12:
            t = left + (right - left) * rng.random()
            if log_density(line, t) >= level:
                return t
            left, right = (t, right) if t < 0 else (left, t)
        return 0.0

    return draw
