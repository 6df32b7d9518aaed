"""The options that several commands share: ``-p NAME VALUE`` and ``-f FILE``."""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import Parameter
from sdtlib.base.values import interpret, read_file


class Parser(argparse.ArgumentParser):
    """A parser for which ``-1e-3`` and ``-0.5,0.5`` are values, as they are from Python 3.14."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"-\.?\d")


def add_parameter_options(parser: argparse.ArgumentParser) -> None:
    """Add ``-p`` and ``-f``, which `given_values` reads."""
    parser.add_argument(
        "-p", "--parameter", dest="pairs", nargs=2, action="append", default=[],
        metavar=("NAME", "VALUE"), help="set a parameter; a list is written a,b",
    )  # fmt: skip
    parser.add_argument(
        "-f", "--file", dest="parameter_files", type=Path, action="append", default=[],
        metavar="FILE", help="read parameters from a YAML file; -p overrides it",
    )  # fmt: skip


def given_text(arguments: argparse.Namespace) -> tuple[dict[str, Any], dict[str, str]]:
    """What the files and what the ``-p`` options say, with every scalar still text."""
    names = [name for name, _ in arguments.pairs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"-p {twice[0]} is given twice. Write a list as a,b.")
    files = [read_file(path) for path in arguments.parameter_files]
    return {name: value for file in files for name, value in file.items()}, dict(arguments.pairs)


def given_values(arguments: argparse.Namespace, known: Mapping[str, Parameter]) -> dict[str, Any]:
    """The values of ``-f`` and ``-p``, not yet checked: any may be a list or have an unknown name.

    `sdtlib.base.parameters.check_all` checks them.
    """
    in_files, typed = given_text(arguments)
    return interpret_all(in_files | typed, known)


def interpret_all(text: Mapping[str, Any], known: Mapping[str, Parameter]) -> dict[str, Any]:
    """Each text as a value of the parameter of its name."""
    return {name: interpret(name, given, known.get(name)) for name, given in text.items()}
