"""What a model of responses is, and the probabilities that follow from its one function.

The function is ``beyond(side, distance, signal, *parameters)``: the chance that the answer is
"yes" (``side`` is 1) or "no" (−1), with the evidence at least ``distance`` past the criterion.
``signal`` is 1 or 0. A rating is what lies between two distances; yes/no data have only 0.

NumPy runs the function on arrays, and numba compiles it for the sampler. So it may use arithmetic,
NumPy's elementwise functions, `phi` and `z`, and no ``if``. This module loads quickly.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

#: The step of a numerical derivative, whose relative error is then about its square.
STEP = 1e-5


def phi(x: Any) -> Any:
    """Φ, the normal distribution function."""
    from scipy.special import ndtr

    return ndtr(x)


def z(p: Any) -> Any:
    """The inverse of Φ."""
    from scipy.special import ndtri

    return ndtri(p)


#: By name: the function from the scale on which people vary normally, and its inverse.
LINKS: dict[str, tuple[Callable, Callable]] = {
    "identity": (np.positive, np.positive),
    "log": (np.exp, np.log),
    "probit": (phi, z),
}


@dataclass(frozen=True)
class Part:
    """One parameter of a model.

    Attributes
    ----------
    typical
        The centre of its prior.
    priors
        On the link's scale: the SDs of the normal priors on its average and on each difference
        or slope, and the scale of the half-normal prior on its SD across people.
    follows
        Whose formula it has: that of ``"dprime"`` or of ``"criterion"``.
    lowest
        A bound that its estimate may reach.
    start
        A first guess from the hit and false-alarm rates, if `typical` will not do.
    held
        Whether one observer's fit leaves it at that guess.
    ratio
        Whether it is a ratio to d′, and so means nothing for an observer at chance.
    """

    name: str
    label: str
    typical: float
    priors: tuple[float, float, float]
    link: str = "identity"
    follows: str = "dprime"
    lowest: float = -np.inf
    start: Callable[[Any, Any], Any] | None = None
    held: bool = False
    ratio: bool = False

    def natural(self, linked: Any) -> Any:
        """Its value, from that on the link's scale."""
        return LINKS[self.link][0](linked)

    def linked(self, value: Any) -> Any:
        """Its value on the link's scale."""
        return LINKS[self.link][1](value)


#: The width of each rating but the two outermost.
GAP = Part("gap", "Gap between thresholds", 0.5, (1.0, 0.5, 0.5), "log", "criterion")


@dataclass(frozen=True)
class ResponseModel:
    """A model's function, with its parameters, priors and labels.

    Attributes
    ----------
    label, noun
        What a table calls it, and what a sentence does.
    parts
        The function's parameters, in order. The first is ``dprime``.
    derived
        Further measures by name: a label, and a function of the parameters.
    shared
        The kinds of trial that a predictor may be confined to, while conditions share the others.
    """

    name: str
    label: str
    noun: str
    beyond: Callable[..., Any]
    parts: tuple[Part, ...]
    derived: Mapping[str, tuple[str, Callable[..., Any]]] = field(default_factory=dict)
    tasks: tuple[str, ...] = ("yesno",)
    shared: tuple[str, ...] = ("signal", "noise")

    @property
    def needs_ratings(self) -> bool:
        """Two rates cannot give more than two parameters."""
        return len(self.parts) > 2

    @property
    def labels(self) -> dict[str, str]:
        """How each of its measures is printed."""
        derived = {name: label for name, (label, _) in self.derived.items()}
        return {part.name: part.label for part in self.parts} | derived

    def measures(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Its parameters and what is derived from them, given as to `probabilities`."""
        own = {p.name: np.maximum(values[..., j], p.lowest) for j, p in enumerate(self.parts)}
        return own | {name: function(*own.values()) for name, (_, function) in self.derived.items()}

    def natural(self, linked: np.ndarray) -> np.ndarray:
        """Parameters and gaps, from their values on the links' scales."""
        count = len(self.parts)
        own = [part.natural(linked[..., j : j + 1]) for j, part in enumerate(self.parts)]
        return np.concatenate([*own, GAP.natural(linked[..., count:])], axis=-1)

    def probabilities(self, values: np.ndarray, noes: int) -> np.ndarray:
        """Each rating's chance: … × (signal, noise) × rating, from "sure no" to "sure yes".

        The last axis of ``values`` holds the parameters, and then the gaps from the second
        rating's upwards. ``noes`` of the ratings mean "no".
        """
        count = len(self.parts)
        gaps = values[..., count:]
        points = gaps.shape[-1] + 2
        side = np.where(np.arange(points) < noes, -1.0, 1.0)
        edges = thresholds(gaps, noes)
        inner = side * np.concatenate([edges[..., :noes], edges[..., noes - 1 :]], axis=-1)
        parameters = (values[..., j, None, None] for j in range(count))
        with np.errstate(all="ignore"):
            tails = self.beyond(side, inner[..., None, :], np.array([[1.0], [0.0]]), *parameters)
        result = tails.copy()
        result[..., 1:noes] -= tails[..., : noes - 1]
        result[..., noes:-1] -= tails[..., noes + 1 :]
        return result


def thresholds(gaps: np.ndarray, noes: int) -> np.ndarray:
    """The boundaries between ratings, measured from the criterion that parts "no" from "yes".

    >>> thresholds(np.array([0.25, 0.5]), noes=2).tolist()
    [-0.25, 0.0, 0.5]
    """
    edges = np.concatenate([np.zeros((*gaps.shape[:-1], 1)), gaps.cumsum(axis=-1)], axis=-1)
    return edges - edges[..., noes - 1 : noes]


def slopes(function: Callable[[np.ndarray], np.ndarray], at: np.ndarray) -> np.ndarray:
    """A function's derivatives by each value on the last axis, which becomes the first."""
    steps = STEP * np.eye(at.shape[-1]).reshape(-1, *[1] * (at.ndim - 1), at.shape[-1])
    above, below = function(np.stack([at + steps, at - steps]))
    return (above - below) / (2 * STEP)


def score_and_information(
    chances: Callable[[np.ndarray], np.ndarray], values: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log likelihood's gradient and the expected information, for each row of counts."""
    p = chances(values).clip(1e-300).reshape(len(values), -1, 1)
    change = slopes(chances, values).reshape(values.shape[1], len(values), -1).transpose(1, 2, 0)
    relative = change / p
    trials = np.broadcast_to(counts.sum(axis=2, keepdims=True), counts.shape).reshape(p.shape)
    return (counts.reshape(len(p), 1, -1) @ relative)[:, 0], relative.mT @ (trials * change)


def draw_ratings(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A rating, from 0, for each row of probabilities."""
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
