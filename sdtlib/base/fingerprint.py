"""A digest of a value that changes with anything that could change what is computed from it.

A function of the library stands for the source of every module that it can reach. One from a
notebook stands for its own code and the values of the names that it reads. One from an installed
package stands for its name, since the cache's key holds the packages' versions.
"""

import copyreg
import dis
import hashlib
import os
import random
import re
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.base.files import contents, digest
from sdtlib.base.imports import LIBRARY, source_digest
from sdtlib.base.model_parts import model_parts

ATOMS = (type(None), type(...), bool, int, float, complex, bytes)
#: pandas' queries and Bambi's formulas look up names in the code that calls them.
QUERY_NAME, FORMULA_CALL = re.compile(r"@(\w+)"), re.compile(r"(\w+)\(")
#: What Python writes into a class, beyond what its author did.
CLASS_BOOKKEEPING = (
    "__dict__", "__weakref__", "__doc__", "__firstlineno__", "__dataclass_fields__",
    "__dataclass_params__", "__annotations__", "__slotnames__", "_abc_impl",
)  # fmt: skip


def fingerprint(value: Any) -> str:
    """The digest, which is the same in every process.

    >>> fingerprint(lambda x: x + 1) == fingerprint(lambda x: x + 1) != fingerprint(lambda x: x + 2)
    True
    """
    walk = _Walk()
    return hashlib.sha256(walk.digest(value) + source_digest(walk.modules).encode()).hexdigest()


class _Walk:
    """Visits each part of a value once, and notes the library's modules that it meets."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        # Each value is kept beside its digest, so that no other can take its id.
        self.seen: dict[int, tuple[Any, bytes]] = {}

    def digest(self, value: Any) -> bytes:
        if type(value) in ATOMS or (type(value) is str and "." not in value):
            text = value if type(value) is bytes else ascii(value).encode()
            return hashlib.sha256(type(value).__name__.encode() + text).digest()
        if id(value) not in self.seen:
            self.seen[id(value)] = value, f"within itself, at {len(self.seen)}".encode()
            parts = b"".join(map(self.digest, [type(value).__name__, *self._parts(value)]))
            self.seen[id(value)] = value, hashlib.sha256(parts).digest()
        return self.seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return list(value.items())
        match value:
            case str():  # It may name a file that will be read.
                is_file = os.path.isfile(value)  # noqa: PTH113 (a long text makes Path raise)
                return [ascii(value).encode(), digest(Path(value)) if is_file else None]
            case Path():
                return [os.fsencode(value), contents(value)]
            case set() | frozenset():
                return sorted(map(self.digest, value))
            case np.ndarray() if type(value) is np.ndarray:
                data = value.tolist() if value.dtype.hasobject else value.tobytes()
                return [str(value.dtype), value.shape, data]
            case pd.DataFrame():
                return [value.index, value.columns, *(column.array for _, column in value.items())]
            case pd.Series():
                return [value.index, value.name, value.array]
            case np.random.RandomState() if value is np.random.mtrand._rand:
                return []  # NumPy's global one, which each of SciPy's distributions holds.
            case np.random.Generator() | np.random.RandomState() | random.Random():
                raise InputError(
                    "A cached function cannot share a random generator, for what is drawn after it "
                    "would depend on whether it ran. Give it a seed."
                )
            case ModuleType():
                return self._module(value, dir(value))
            case type():
                return self._class(value)
            case FunctionType():
                return self._function(value)
            case CodeType():
                names = value.co_names, value.co_varnames, value.co_freevars
                shape = value.co_argcount, value.co_kwonlyargcount, value.co_exceptiontable
                return [value.co_code, value.co_consts, names, shape]
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
        if callable(value) and hasattr(value, "__wrapped__"):  # lru_cache, numba, staticmethod
            return [value.__wrapped__]
        if isinstance(value, classmethod):
            return [value.__func__]
        return model_parts(value) or _pickled_parts(value)

    def _is_known_by_name(self, module: str) -> bool:
        if module.partition(".")[0] == LIBRARY:
            self.modules.add(module)
            return True
        return _is_installed(module)

    def _module(self, module: ModuleType, wanted: list[str]) -> list[Any]:
        """A module, of which some code reads the wanted names."""
        name = module.__name__
        if name == LIBRARY:
            # Only the names in use, or else editing a plot would run every study again.
            offered = {*module.__all__, *vars(module)}
        elif _is_installed(name):
            return [name]
        else:
            self._is_known_by_name(name)
            offered = set(vars(module))
        parts: list[Any] = [name]
        for attribute in wanted:
            if attribute in offered and not attribute.startswith("__"):
                value = getattr(module, attribute)
                if isinstance(value, ModuleType):
                    value = self._module(value, [other for other in wanted if other != attribute])
                parts.append((attribute, value))
        return parts

    def _class(self, kind: type) -> list[Any]:
        if self._is_known_by_name(kind.__module__):
            return [kind.__module__, kind.__qualname__]
        own = {name: part for name, part in vars(kind).items() if name not in CLASS_BOOKKEEPING}
        return [kind.__qualname__, kind.__bases__, own]

    def _function(self, function: FunctionType) -> list[Any]:
        code, scope = function.__code__, function.__globals__
        home = scope.get("__name__") or ""
        parts: list[Any] = [code, function.__defaults__, function.__kwdefaults__]
        if self._is_known_by_name(home):
            if hasattr(function, "__wrapped__"):  # Its closure is the decorator's machinery.
                return [home, code.co_qualname, function.__wrapped__]
            if "<" not in code.co_qualname:
                return [home, code.co_qualname]
            return [home, *parts, *_closure(function)]  # A lambda, or made by another function.
        wanted = list(dict.fromkeys(name for inner in _codes(code) for name in inner.co_names))
        for value in (*_closure(function), *_globals(code, scope)):
            parts.append(self._module(value, wanted) if isinstance(value, ModuleType) else value)
        return parts


@cache
def _is_installed(name: str) -> bool:
    """Whether a module came with Python or in a package, so that a version describes it."""
    top = name.partition(".")[0]
    file = getattr(sys.modules.get(name) or sys.modules.get(top), "__file__", None)
    if top in (LIBRARY, "__main__") or not file:
        return top in sys.stdlib_module_names
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return any(Path(file).resolve().is_relative_to(Path(folder).resolve()) for folder in folders)


def _codes(code: CodeType) -> Iterator[CodeType]:
    """Some code, and that of the functions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _closure(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It has no value yet.
            yield cell.cell_contents


def _globals(code: CodeType, scope: Mapping[str, Any]) -> Iterator[Any]:
    """The global values that some code reads, and the modules that it imports."""
    names = []
    for inner in _codes(code):
        for step in dis.get_instructions(inner):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                names.append(step.argval)
            elif step.opname == "IMPORT_NAME":
                with suppress(ImportError, ValueError):
                    yield import_module(step.argval)
        for text in inner.co_consts:
            if isinstance(text, str):
                names += QUERY_NAME.findall(text)
                names += FORMULA_CALL.findall(text) if "~" in text else []
    if hidden := {"globals", "eval", "exec"} & set(names) - set(scope):
        raise InputError(
            f"The cache cannot tell what {code.co_name} reads through {min(hidden)}(). "
            "Pass those values as arguments."
        )
    yield from (scope[name] for name in names if name in scope)


def _pickled_parts(value: Any) -> list[Any]:
    """What pickle would save of any other object."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except TypeError:
        raise InputError(
            f"A cached function uses a {type(value).__name__}, and the cache cannot tell when that "
            "changes. Give the function plain values in its place."
        ) from None
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
