"""Parameters that are more than one number or word."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import Parameter


@dataclass(frozen=True)
class Numbers(Parameter):
    """A number, or a mapping from names to numbers, to lists of them or to further mappings."""

    def check(self, name: str, value: Any) -> Any:
        return (
            self._within(name, value) if isinstance(value, Mapping) else super().check(name, value)
        )

    def _within(self, name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): self._within(f"{name} {key}", part) for key, part in value.items()}
        if isinstance(value, list | tuple | np.ndarray):
            return [self._within(name, part) for part in value]
        return super().check(name, value)


@dataclass(frozen=True)
class Nested(Parameter):
    """A mapping, which a function of its own checks."""

    checker: Callable[[Any], Any] = dict
    example: str = ""

    @property
    def expects(self) -> str:
        return f"as in {self.example}"

    def check(self, name: str, value: Any) -> Any:
        return self.checker(value)


def numbers(default: float, description: str, low: float = -1e9, high: float = 1e9) -> Any:
    """A dataclass field of `Numbers`."""
    parameter = Numbers(float, description, low, high, keyed=True)
    return field(default=default, metadata={"parameter": parameter})


def nested(
    checker: Callable[[Any], Any],
    description: str,
    example: str,
    text: bool = False,
    **options: Any,
) -> Any:
    """A `Nested` dataclass field. With ``text``, typed values such as 01 or yes stay text."""
    parameter = Nested(
        str if text else float, description, many=text, checker=checker, example=example
    )
    return field(default_factory=dict, metadata={"parameter": parameter}, **options)


def check_model_values(given: Any) -> dict[str, Any]:
    """Numbers by name. Which names there are depends on the design's model."""
    if not isinstance(given, Mapping):
        raise InputError(
            f"model_values takes names and numbers, as in {{m_ratio: 0.8}}, not {given}."
        )
    return Numbers(float, "", -100, 100).check("model_values", given)


def check_pilot(given: Any) -> dict[str, Any]:
    """For each number that a pilot gave: the ``value`` that it gave, and posterior ``draws``."""
    pilot = Numbers(float, "").check("pilot", given)
    entries: Any = pilot.values() if isinstance(pilot, dict) else [None]
    if not all(
        isinstance(entry, dict) and set(entry) - {"draws"} == {"value"} for entry in entries
    ):
        raise InputError("Under pilot, each name needs a value, and may have draws.")
    draws = [entry["draws"] for entry in entries if "draws" in entry]
    if not all(isinstance(own, list) and own and len(own) == len(draws[0]) for own in draws):
        raise InputError("Under pilot, all draws must be lists of one length.")
    return pilot
