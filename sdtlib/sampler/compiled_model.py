"""A model's function, compiled into the log likelihood of one row of counts.

Only this is compiled for each model. The sweep calls it through a pointer.
"""

import math
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, errors, types
from numba.extending import get_cython_function_address, intrinsic, overload, register_jitable
from numba.np.unsafe.ndarray import to_fixed_tuple
from scipy.interpolate import CubicHermiteSpline

from sdtlib.base.errors import InputError
from sdtlib.sampler.jit import entry
from sdtlib.theory import definitions
from sdtlib.theory.responses import ResponseModel, phi, z

# numba's type stubs know neither this nor all its options.
_as_tuple: Any = to_fixed_tuple
_NUMBERS = types.CPointer(types.float64)
#: The values on the links' scales, the counts, the number of ratings, and how many mean no.
SIGNATURE = types.float64(_NUMBERS, _NUMBERS, types.int64, types.int64)
#: Φ is tabulated out to this z, in so many pieces a unit.
REACH, PIECES = 30, 64
LOG, PROBIT = 1, 2
LINK_CODES = {"identity": 0, "log": LOG, "probit": PROBIT}


def _pure(symbol: str) -> Any:
    """A C function of one number, declared free of effects, so that a repeated call is dropped."""

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()])
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        function.attributes.add("readnone")
        function.attributes.add("nounwind")
        return builder.call(function, arguments)

    return intrinsic(lambda context, x: (types.float64(types.float64), call))


binding.add_symbol(
    "sdtlib_ndtri", get_cython_function_address("scipy.special.cython_special", "ndtri")
)
_ndtri = _pure("sdtlib_ndtri")
_INLINED: Any = {"forceinline": True, "error_model": "numpy"}
_knots = np.linspace(-REACH, REACH, 2 * REACH * PIECES + 1)
_density = np.exp(-(_knots**2) / 2) / math.sqrt(2 * math.pi)
_CUBICS = CubicHermiteSpline(_knots, phi(_knots), _density).c.T.copy()


def _tabled_phi(x: float) -> float:
    """Φ from cubic pieces, which is quicker than erfc. Within ±8 it is right to six figures."""
    x = x if x > -REACH else -REACH
    x = x if x < REACH - 1e-9 else REACH - 1e-9
    piece = np.uint32((x + REACH) * PIECES)
    t = x + REACH - piece / PIECES
    return ((_CUBICS[piece, 0] * t + _CUBICS[piece, 1]) * t + _CUBICS[piece, 2]) * t + _CUBICS[
        piece, 3
    ]


overload(phi, jit_options=_INLINED, strict=False)(lambda x: _tabled_phi)
overload(z, jit_options=_INLINED, strict=False)(lambda p: lambda p: _ndtri(p))


@cache
def _offer(function: FunctionType) -> None:
    """Let compiled code call a function, and the Python functions that it calls."""
    if function not in (phi, z):
        register_jitable(**_INLINED)(function)
        for name in function.__code__.co_names:
            if isinstance(called := function.__globals__.get(name), FunctionType):
                _offer(called)


@cache
def _compile(beyond: Any, links: tuple[int, ...]) -> Any:
    _offer(beyond)
    count = len(links)

    def log_likelihood(values: Any, counts: Any, points: int, noes: int) -> float:
        for j in range(count + points - 2):
            if j >= count or links[j] == LOG:
                values[j] = math.exp(values[j])
            elif links[j] == PROBIT:
                values[j] = phi(values[j])
        parameters = _as_tuple(numba.carray(values, count), count)
        total = 0.0
        for row in range(2):
            for side, rating, last in ((-1, noes - 1, 0), (1, noes, points - 1)):
                # Go outward from the criterion, as far as any trial was rated.
                left = 0.0
                for k in range(rating, last + side, side):
                    left += counts[row * points + k]
                if left == 0:
                    continue
                signal, distance = 1.0 - row, 0.0
                tail = beyond(float(side), distance, signal, *parameters)
                for k in range(rating, last + side, side):
                    outer = 0.0
                    if k != last:
                        distance += values[count + k - 1]
                        outer = beyond(float(side), distance, signal, *parameters)
                    trials = counts[row * points + k]
                    if trials > 0:
                        total += trials * math.log(tail - outer)
                    tail = outer
                    left -= trials
                    if left == 0:
                        break
        return total

    # The cache on disk would not notice a change to a function outside the library.
    log_likelihood.__qualname__ += f"_{beyond.__name__}"
    ours = beyond.__module__ == definitions.__name__
    function = entry(log_likelihood) if ours else numba.njit(log_likelihood, error_model="numpy")
    function.compile(SIGNATURE)
    return types.CompileResultWAP(function.overloads[SIGNATURE.args])


def compiled(model: ResponseModel) -> Any:
    """The log likelihood of a row. It overwrites the values that it is given."""
    try:
        return _compile(model.beyond, tuple(LINK_CODES[part.link] for part in model.parts))
    except errors.TypingError as error:
        raise InputError(
            f"The function of the {model.noun} cannot be compiled. It may use arithmetic, NumPy's "
            f"elementwise functions, phi and z. numba says: {error}"
        ) from None
