"""Compile the sampler's kernels with numba, once per installation."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs

# numba's type stubs know neither its settings nor all its options.
_config: Any = numba.config
_njit: Any = numba.njit

# numba recompiles a function when its own file changes, but not when a function that it calls
# does. A folder named after all the kernels' source closes that gap, and is always writable.
_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_ROOT = Path(_config.CACHE_DIR or platformdirs.user_cache_path("sdtlib") / "compiled")
_FOLDER = _ROOT / hashlib.sha256(_SOURCE).hexdigest()[:16]

# Sums may be reordered and fused, which lets loops vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}


def entry(function: Callable[..., Any]) -> Any:
    """A kernel that Python calls: cached on disk, and free of the interpreter lock."""
    before, _config.CACHE_DIR = _config.CACHE_DIR, str(_FOLDER)
    try:
        return _njit(function, cache=True, nogil=True, **_OPTIONS)
    finally:
        _config.CACHE_DIR = before


def kernel(function: Callable[..., Any]) -> Any:
    """A kernel that only kernels call. It may not allocate, so it counts no references."""
    return _njit(function, _nrt=False, no_cpython_wrapper=True, **_OPTIONS)


def inline(function: Callable[..., Any]) -> Any:
    """A few operations that must melt into the loop around them, in the order written."""
    options = _OPTIONS | {"fastmath": {"contract"}, "forceinline": True}
    return _njit(function, _nrt=False, no_cpython_wrapper=True, **options)
