"""The true values of a model's parameters beyond d′ and c, as a design gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdtlib.base.errors import InputError, unknown
from sdtlib.design.crossing import PlannedFactor
from sdtlib.design.effects import Planned, named_effect
from sdtlib.theory.responses import Part, ResponseModel

#: Unless it is given, a parameter's SD across people is this share of its prior's scale. That of
#: a difference is half as large.
USUAL_SD = 2 / 3
NAMES = ("{}", "{}_diff", "{}_slope", "participant_sd_{}", "participant_sd_{}_diff")


@dataclass(frozen=True)
class TrueValues:
    """One parameter's average (term ``""``) and effects, and their SDs on its link's scale."""

    part: Part
    by_term: dict[str, np.ndarray]
    sd: float
    sd_diff: float


def true_values(
    model: ResponseModel | None, given: Mapping[str, Any], predictors: Sequence[Planned]
) -> list[TrueValues]:
    """Read a design's ``model_values``."""
    parts = [p for p in model.parts if p.name not in ("dprime", "criterion")] if model else []
    known = [name.format(part.name) for part in parts for name in NAMES]
    for name in given:
        if not known:
            raise InputError("model_values needs a model with parameters beyond d′ and c.")
        if name not in known:
            raise unknown("name in model_values", name, known)
    return [_read(part, given, predictors) for part in parts]


def _read(part: Part, given: Mapping[str, Any], predictors: Sequence[Planned]) -> TrueValues:
    average, difference, slope, of_average, of_difference = (n.format(part.name) for n in NAMES)
    sd = _number(given, of_average, USUAL_SD * part.priors[2])
    sd_diff = _number(given, of_difference, sd / 2)
    if min(sd, sd_diff) < 0:
        raise InputError("An SD in model_values cannot be negative.")
    by_term = {"": np.array([_number(given, average, part.typical)])}
    for name, of_factors in ((difference, True), (slope, False)):
        effects = given.get(name) or {}
        if not isinstance(effects, Mapping):
            own = [p.name for p in predictors if isinstance(p, PlannedFactor) == of_factors]
            if len(own) != 1:
                raise InputError(f"Say which of the design's terms {name} is for, as {{TERM: N}}.")
            effects = {own[0]: effects}
        for term, values in effects.items():
            by_term[term] = named_effect(name, term, predictors).read(values)
    return TrueValues(part, by_term, sd, sd_diff)


def _number(given: Mapping[str, Any], name: str, default: float) -> float:
    if not isinstance(value := given.get(name, default), float):
        raise InputError(f"{name} in model_values takes one number, not {value!r}.")
    return value
