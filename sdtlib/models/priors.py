"""The named sets of priors, on the scale of the model's coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sdtlib.design.coding import Term


class Prior(NamedTuple):
    """A distribution, with the name and the arguments that it has in PyMC and Bambi."""

    name: str
    args: Mapping[str, Any]


def normal(sd: float) -> Prior:
    return Prior("Normal", {"mu": 0, "sigma": sd})


INTERCEPT = Prior("StudentT", {"nu": 3, "mu": 0, "sigma": 2.5})


@dataclass(frozen=True)
class PriorSet:
    """Priors for every term of any design.

    Attributes
    ----------
    effect
        Of the average d′, of each difference, and of each slope over two SDs of its covariate.
    sd, sd_scales
        Of the SDs across participants and items, and its scale for those of d′ and of c. A unit
        of c moves the rates as far as two of d′.
    pooling
        If above 0, one unknown τ multiplies all those scales, with log τ ~ Normal(0, pooling).
    """

    words: str
    effect: Prior
    sd: Prior
    sd_scales: tuple[float, float]
    pooling: float = 0.0
    intercept: Prior = INTERCEPT

    def coefficient(self, term: Term) -> Prior:
        """The prior of each of a term's coefficients."""
        return self.effect if term.predictors or term.measure == "dprime" else self.intercept

    def spread(self, term: Term) -> Prior:
        """The prior of a term's SD across participants or items."""
        scale = self.sd_scales[0] if term.measure == "dprime" else self.sd_scales[1]
        return Prior(self.sd.name, {**self.sd.args, "sigma": scale})


HALF_T, FLAT = Prior("HalfStudentT", {"nu": 3}), Prior("Flat", {})

PRIORS = {
    # Where errors are few, the data cannot tell a higher d′ from larger SDs, and many vague SDs
    # add up to a large one. With one τ, each SD learns its likely size from the others.
    "calibrated": PriorSet(
        "weakly informative",
        effect=normal(2),
        sd=Prior("HalfNormal", {}),
        sd_scales=(0.4, 0.2),
        pooling=0.8,
    ),
    "wide": PriorSet("wide", normal(5), HALF_T, (1, 0.5)),
    "brms": PriorSet("the brms package's default", FLAT, HALF_T, (2.5, 2.5)),
}
