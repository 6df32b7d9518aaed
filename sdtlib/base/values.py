"""Parameter values as people type them, on a command line or in a YAML file."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import Parameter

NUMBER = re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?", re.I)
TRUTH = {"true": True, "yes": True, "false": False, "no": False}


class _TextLoader(yaml.BaseLoader):
    """Leaves every scalar as text, for YAML 1.1 reads 010 as 8, 1e-3 as text and `no` as False."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        if twice := [key for key in mapping if keys.count(key) > 1]:
            raise yaml.YAMLError(f"{twice[0]} is given twice.")
        return mapping


def read_file(path: Path) -> dict[str, Any]:
    """The ``name: value`` pairs of a YAML file, with every scalar still text."""
    values = _load(path.read_bytes(), str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold `name: value` pairs, one on each line.")
    return values


def interpret(name: str, given: Any, parameter: Parameter | None) -> Any:
    """What typed text means as a value of this parameter. It is not yet checked.

    ``a,b`` and ``[a, b]`` are lists, except for a parameter that is one free text.

    >>> interpret("x", "1e-3,-2", None), interpret("x", "007,8", Parameter(str, "A label."))
    ([0.001, -2], '007,8')
    """
    text = parameter is not None and parameter.kind is str

    def convert(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: convert(one) for key, one in value.items()}
        if isinstance(value, list):
            return [convert(one) for one in value]
        if text:
            return value
        if NUMBER.fullmatch(value):
            digits = value.replace("_", "")
            return int(digits) if digits.lstrip("+-").isdigit() else float(digits)
        return TRUTH.get(value.lower(), value)

    free = parameter is not None and text and not (parameter.many or parameter.choices)
    if isinstance(given, str) and not free:
        if given.startswith(("[", "{")):
            given = _load(given, f"The value of {name}")
        elif "," in given:
            given = [one.strip() for one in given.split(",")]
    return convert(given)


def spell(value: Any) -> str:
    """A value as it is typed after ``-p NAME``.

    >>> spell([0.5, 1]), spell(True), spell(["a,b", "c"])
    ('0.5,1', 'true', '["a,b", "c"]')
    """
    if isinstance(value, list) and all(re.fullmatch(r"[\w.+-]+", spell(one)) for one in value):
        return ",".join(map(spell, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _load(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None
