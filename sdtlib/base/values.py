"""Parameter values as people type them, on a command line or in a YAML file."""

import json
import math
import re
import shlex
import sys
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
            return {key: convert(part) for key, part in value.items()}
        if isinstance(value, list):
            return [convert(part) for part in value]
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
            given = [part.strip() for part in given.split(",")]
    return convert(given)


def spell(value: Any) -> str:
    """A value as it is typed after ``-p NAME``. Single quotes let a shell's double ones enclose it.

    >>> spell([0.5, 1]), spell(True), spell(["a,b", "c"]), spell({"dprime/criterion": 0.3})
    ('0.5,1', 'true', "['a,b', c]", '{dprime/criterion: 0.3}')
    """
    if isinstance(value, str):
        return value
    if not isinstance(value, list | dict):
        return json.dumps(value)
    if isinstance(value, list) and all(re.fullmatch(r"[\w.+-]+", spell(part)) for part in value):
        return ",".join(map(spell, value))
    options: Any = {"allow_unicode": True, "sort_keys": False, "width": math.inf}
    return yaml.safe_dump(value, default_flow_style=True, **options).strip()


def shell_quote(word: str) -> str:
    """One word of a command, as it is typed in cmd.exe, PowerShell and a POSIX shell alike.

    >>> print(*map(shell_quote, ["id=7", "secs>3", "", "@file", "my data/*.csv"]))
    id=7 "secs>3" "" "@file" "my data/*.csv"
    """
    if re.fullmatch(r"[\w=,.:/+-]+", word):
        return word
    # No quoting of these characters suits every shell, so it is that of this system's.
    if not re.search(r'["$`!]|\\(\\|$)', word):
        return f'"{word}"'
    if sys.platform != "win32":
        return shlex.quote(word)
    before_quotes_doubled = re.sub(r'(\\+)(?="|$)', r"\1\1", word)
    return '"{}"'.format(before_quotes_doubled.replace('"', '""'))


def _load(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.YAMLError as error:
        message = f"{source} is not valid YAML: {error}"
    if "\N{NO-BREAK SPACE}".encode() in (text if isinstance(text, bytes) else text.encode()):
        message += "\nIt holds a no-break space, as pasted text often does. Type a plain one."
    raise InputError(message)
