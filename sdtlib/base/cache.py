"""The one cache of results. No key is written by hand, so none can leave anything out."""

import pickle
import sys
from collections.abc import Callable
from functools import cache, wraps
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from sdtlib.base.files import contents, read_sealed, write_sealed
from sdtlib.base.fingerprint import fingerprint
from sdtlib.base.paths import book_root, cache_root

#: The packages whose versions a report or a study states. A key covers every installed package.
NUMERICAL = (
    "arviz-stats", "bambi", "formulae", "numba", "numpy", "nutpie", "pandas", "pymc", "pytensor",
    "scipy", "xarray",
)  # fmt: skip


def cached[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """The same function, but keeping its results on disk.

    It runs again after a change to its arguments, its code, any value or function that it reads,
    a module of the library that those import, a file that they name, ``data/`` or an installed
    package. It must take its randomness from a seed, and its result must pickle.

    Examples
    --------
    >>> @cached
    ... def square(x):
    ...     return x * x
    >>> square(12)
    144
    """

    @wraps(function)
    def recall(*arguments: P.args, **options: P.kwargs) -> T:
        return remember(key(function, arguments, options), lambda: function(*arguments, **options))

    return recall


def key(*inputs: Any) -> str:
    """A digest of some values and functions, with the data files and the installed packages."""
    return fingerprint([inputs, contents(book_root() / "data"), _packages()])


def remember[T](digest: str, compute: Callable[[], T]) -> T:
    """The result stored under a `key`, computed first if it is absent or damaged."""
    path = cache_root() / "results" / f"{digest}.pickle"
    path.parent.mkdir(parents=True, exist_ok=True)
    # A second process that wants the same result waits for it, and does not compute it again.
    with FileLock(path.with_suffix(".lock")):
        if stored := read_sealed(path):
            return pickle.loads(stored)
        result = compute()
        write_sealed(path, pickle.dumps(result))
        return result


@cache
def versions() -> dict[str, str]:
    """The installed version of the library and of the main numerical packages."""
    return {name: version(name) for name in ("sdtlib", *NUMERICAL)}


@cache
def _packages() -> list[str]:
    """Python's version, and the name and version of every installed package."""
    # Importing setuptools puts its private packages on the path, which changes no result.
    folders = [Path(folder) for folder in sys.path if Path(folder).name != "_vendor"]
    names = {path.name for folder in folders for path in folder.glob("*.*-info")}
    return [sys.version, *sorted(names)]
