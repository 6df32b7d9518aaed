"""The on-disk cache that chapters share.

A key covers the inputs, the source of the code that does the work, the data files and the
versions of the numerical packages, so a result is never served stale.
"""

import os
import pickle
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

import joblib
from filelock import FileLock

from sdtlib.base.paths import PACKAGE, book_root, cache_root

NUMERICAL = (
    "arviz-stats", "bambi", "formulae", "numba", "numpy", "nutpie", "pandas", "pymc", "pytensor",
    "scipy", "xarray",
)  # fmt: skip


@cache
def versions() -> dict[str, str]:
    """The installed version of each package that can change a number."""
    return {name: version(name) for name in ("sdtlib", *NUMERICAL)}


def key(*inputs: Any, source: tuple[str, ...] = ("**/*.py",)) -> str:
    """A digest of the inputs and of everything else that a result may depend on.

    Parameters
    ----------
    source
        Glob patterns, below ``sdtlib/``, for the code that computes the result. The default is
        the whole library.
    """
    code = sorted(path for pattern in source for path in PACKAGE.glob(pattern))
    data = sorted((book_root() / "data").glob("*.csv"))
    return joblib.hash([inputs, [path.read_bytes() for path in code + data], versions()])


def remember[T](digest: str, compute: Callable[[], T]) -> T:
    """The result stored under ``digest``, computed first if there is none."""
    path = cache_root() / "results" / f"{digest}.pickle"
    path.parent.mkdir(parents=True, exist_ok=True)
    # A second process that wants the same result waits for it, and does not compute it again.
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return pickle.loads(path.read_bytes())
        result = compute()
        # Written aside and renamed, so that a kill or a full disk never leaves half a file.
        aside = path.with_suffix(".part")
        with aside.open("wb") as file:
            pickle.dump(result, file)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
        return result
