"""A parameter's type, description and valid range, and the checking of values against them.

This module imports nothing heavy, so that the command line can refuse a value at once.
"""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from sdtlib.base.errors import InputError, unknown

KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclass(frozen=True)
class Parameter:
    """What values a parameter takes.

    Attributes
    ----------
    kind
        ``int``, ``float``, ``bool`` or ``str``.
    low, high
        Inclusive bounds of a number.
    choices
        The allowed values of a text.
    many
        The value is a non-empty list of such values. A single one is a list of one.
    keyed
        The value may also be a mapping from names to such values.
    """

    kind: type
    description: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    many: bool = False
    keyed: bool = False

    @property
    def expects(self) -> str:
        """The valid values, in words."""
        text = f"one of {', '.join(self.choices)}" if self.choices else KINDS[self.kind]
        if math.isfinite(self.high):
            text += f" from {self.low:,.10g} to {self.high:,.10g}"
        return f"a list, each {text}" if self.many else text

    def check(self, name: str, value: Any) -> Any:
        """The value as a plain Python object, or an ``InputError`` that says what is wrong."""
        if self.keyed and isinstance(value, Mapping):
            return {key: self._check_one(f"{name} {key}", part) for key, part in value.items()}
        if not self.many:
            return self._check_one(name, value)
        values = list(value) if isinstance(value, list | tuple) else [value]
        if not values:
            raise InputError(f"{name} must be {self.expects}; the list is empty.")
        return [self._check_one(name, part) for part in values]

    def _check_one(self, name: str, value: Any) -> Any:
        if self.choices and value not in self.choices:
            raise unknown(name, value, self.choices)
        if not self._admits(value):
            raise InputError(f"{name} must be {self.expects}, not {value!r}.")
        return self.kind(value)

    def _admits(self, value: Any) -> bool:
        if self.kind in (bool, str):
            return isinstance(value, self.kind)
        if isinstance(value, bool) or not isinstance(value, Real):
            return False
        number: Any = value
        if not (self.low <= number <= self.high and abs(number) <= sys.float_info.max):
            return False
        return self.kind is float or number == math.floor(number)


def declare(
    default: Any, description: str, low: float = -math.inf, high: float = math.inf, **options: Any
) -> Any:
    """A dataclass field that carries its `Parameter`, in ``metadata["parameter"]``."""
    parameter = Parameter(type(default), description, low, high, **options)
    return field(default=default, metadata={"parameter": parameter})


def check_all(values: Mapping[str, Any], known: Mapping[str, Parameter]) -> dict[str, Any]:
    """Check each value against the parameter of its name."""
    for name in values:
        if name not in known:
            raise unknown("parameter", name, known)
    return {name: known[name].check(name, value) for name, value in values.items()}


def parameters_of(kind: Any) -> dict[str, Parameter]:
    """The parameters that a dataclass has declared."""
    return {own.name: own.metadata["parameter"] for own in fields(kind) if own.metadata}


def check_fields(kind: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Check each value against the dataclass's parameter of its name."""
    return check_all(values, parameters_of(kind))


CORRECTIONS = ("loglinear", "half", "none")

#: Parameters that several chapters and commands share. Those of a design are in `Design`.
SHARED = {
    "seed": Parameter(int, "Seed of every random draw.", 0, 2**32 - 1),
    "replications": Parameter(int, "Simulated experiments per design.", 2, 1_000_000),
    "draws": Parameter(int, "Posterior draws per chain.", 1, 1_000_000),
    "chains": Parameter(int, "Markov chains.", 1, 64),
    "workers": Parameter(int, "Replications or chains run at once.", 1, 1024),
    "correction": Parameter(str, "Treatment of rates of 0 and 1.", choices=CORRECTIONS),
    "preset": Parameter(
        str, "Design that the other parameters modify.", choices=("default", "mech")
    ),
}


def check(name: str, value: Any) -> Any:
    """Check the value of a shared parameter."""
    return SHARED[name].check(name, value)
