"""The chance of success at any size: theory carries it over from the sizes that were simulated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sdtlib.design.design import Design
from sdtlib.study.chance import Chance

#: The stretches of a standard error at which a chance is worked out, most of them near 1.
STRETCHES = np.exp(np.sinh(np.linspace(-4, 4, 61)) / 8)
#: Intervals are wider by about this over the participants, and over the items, as with Student's t.
SMALL_SAMPLE = 1.2
#: Sizes whose logs differ by less than this speak for each other about equally.
NEARBY = 0.15
#: Any larger size is as far from those simulated as this one is.
VAST = 10_000


@dataclass(frozen=True, eq=False)
class Point:
    """A design that was simulated. ``gain`` multiplies the effect that its search began with."""

    design: Design
    chance: Chance
    replications: int
    gain: float = 1.0

    @property
    def failed(self) -> int:
        """How many of its fits did not converge."""
        return self.replications - len(self.chance.ends)

    @cached_property
    def curve(self) -> np.ndarray:
        """Its chance at each of `STRETCHES`."""
        return np.array([self.chance.moved(stretch) for stretch in STRETCHES])


@dataclass(frozen=True)
class Surface:
    """With P participants and I items, an estimate's variance is a/P + b/I + c/PI.

    Theory gives a, b and c. Each simulated point's intervals, stretched by the ratio of two
    standard errors, give the chance at another size. The nearest points count for most.
    """

    components: np.ndarray
    points: tuple[Point, ...]

    def power(self, participants: ArrayLike, items: ArrayLike, gain: ArrayLike = 1) -> np.ndarray:
        """The chance of success. Sizes may be infinite."""
        noise = standard_error(self.components, participants, items) / gain
        total = weights = np.zeros(np.shape(noise))
        for point in self.points:
            own = point.design.participants, point.design.items
            stretch = noise * point.gain / standard_error(self.components, *own)
            distance = sum(
                np.log(np.minimum(size, VAST) / min(simulated, VAST)) ** 2
                for size, simulated in zip((participants, items), own, strict=True)
            )
            distance = distance + np.log(np.divide(gain, point.gain)) ** 2
            weight = point.replications / (distance + NEARBY**2) ** 2
            total = total + weight * np.interp(stretch, STRETCHES, point.curve)
            weights = weights + weight
        return total / weights


def standard_error(components: np.ndarray, participants: ArrayLike, items: ArrayLike) -> np.ndarray:
    """Theory's standard error, with an allowance for small samples."""
    a, b, c = components
    p, i = np.divide(1, participants), np.divide(1, items)
    return np.sqrt(a * p + b * i + c * p * i) * (1 + SMALL_SAMPLE * (p + i))
