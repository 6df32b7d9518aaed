"""Draw each trial's latent evidence from a truncated normal (Albert & Chib, 1993).

This is most of a sweep's arithmetic, so it inverts the normal CDF in single precision and
without a branch, which a processor does for 8 or 16 trials at a time. The special functions are
polynomials interpolated from SciPy's, accurate to that precision.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy import float32, int32, uint32, uint64
from numpy.polynomial import Chebyshev, chebyshev
from numpy.typing import ArrayLike
from scipy.special import erfcx, ndtri

from sdtlib.sampler.jit import entry, inline, kernel

#: A response more than this many SDs against its prediction is drawn by rejection instead.
FAR = 6.0
#: Beyond this, Φ(−x) < 1e-18 is far below the resolution of the uniform draws.
CERTAIN = 9.0


def _polynomial(function: Callable, degree: int, low: float, high: float) -> Callable:
    """A compiled interpolant of odd degree on [low, high], as two interleaved Horner chains."""
    series = Chebyshev.interpolate(function, degree, [low, high])
    shift, stretch = map(float32, series.mapparms())
    terms = tuple(chebyshev.cheb2poly(series.coef)[::-1].astype(float32))

    @inline
    def evaluate(x: float32) -> float32:
        t = shift + stretch * x
        square, odd, even = t * t, terms[0], terms[1]
        for i in range(2, degree, 2):
            odd = odd * square + terms[i]
            even = even * square + terms[i + 1]
        return odd * t + even

    return evaluate


def _quantile_factor(t: np.ndarray) -> np.ndarray:
    """t·Φ⁻¹(p) / (2p − 1) as a function of t = 1 / √(6 − log 4p(1 − p)), after Giles (2012)."""
    log_product = 6 - t**-2.0
    gap = np.sqrt(-np.expm1(log_product))
    return -t * ndtri(np.exp(log_product) / (2 + 2 * gap)) / gap


_exp2 = _polynomial(np.exp2, 5, 0, 1)
_log = _polynomial(np.log, 7, 1, 2)
_mills = _polynomial(lambda t: erfcx((1 / t - 4) / 2**0.5) / (2 * t), 9, 0, 1 / 4)
_quantile = _polynomial(_quantile_factor, 15, 1 / 7, 6**-0.5)


@inline
def _upper_tail(x: float32) -> float32:
    """Φ(−x) for 0 ≤ x ≤ CERTAIN: exp(−x²/2), built from its binary exponent, times Mills' ratio."""
    power = x * x * float32(-0.5 / math.log(2))
    whole = np.floor(power)
    t = float32(1) / (float32(4) + x)
    return int32((int32(whole) + 127) << 23).view(float32) * _exp2(power - whole) * t * _mills(t)


@inline
def _logarithm(x: float32) -> float32:
    bits = float32(x).view(int32)
    mantissa = int32((bits & 0x007FFFFF) | 0x3F800000).view(float32)
    return float32(int32((bits >> 23) - 127)) * float32(math.log(2)) + _log(mantissa)


@inline
def _inverse_cdf(gap: float32, product: float32) -> float32:
    """Φ⁻¹(p), given 2p − 1 and 4p(1 − p). The second keeps full precision in both tails."""
    root = np.sqrt(float32(6) - _logarithm(product))
    return gap * root * _quantile(float32(1) / root)


@kernel
def log_likelihood(predictor: np.ndarray, sign: np.ndarray) -> float:
    """Σ log Φ(sign · predictor): the evidence integrated out."""
    total = 0.0
    for i in range(sign.size):
        margin = sign[i] * predictor[i]
        t = float32(1) / (float32(4) + abs(margin))
        likely = float32(1) - _upper_tail(min(abs(margin), float32(CERTAIN)))
        total += _logarithm(likely if margin > 0 else t * _mills(t))
        total -= float32(0) if margin > 0 else float32(0.5) * margin * margin
    return total


@kernel
def fill_bits(rng: np.random.Generator, words: np.ndarray) -> None:
    """Random words from SplitMix64 (Steele et al., 2014), which unlike NumPy's vectorises."""
    state = uint64(rng.random() * 2.0**53) << uint64(11)
    for i in range(words.size):
        state += uint64(0x9E3779B97F4A7C15)
        word = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
        word = (word ^ (word >> uint64(27))) * uint64(0x94D049BB133111EB)
        words[i] = word ^ (word >> uint64(31))


@inline
def _uniform(bits: uint32) -> tuple[float32, float32]:
    """A uniform draw and its complement, each precise when it is small."""
    half, unit = float32(0.5), float32(2.0**-32)
    return (float32(bits) + half) * unit, (float32(uint32(~bits)) + half) * unit


@kernel
def fill_normals(
    rng: np.random.Generator, words: np.ndarray, bits: np.ndarray, out: np.ndarray
) -> None:
    """Standard normals, by the same inversion. ``bits`` is the memory of ``words``."""
    fill_bits(rng, words)
    for i in range(out.size):
        p, q = _uniform(bits[i])
        out[i] = _inverse_cdf(p - q, float32(4) * p * q)


@kernel
def _far_tail(rng: np.random.Generator, bound: float) -> float:
    """A standard normal above a large bound, by Marsaglia's (1964) rejection method."""
    while True:
        x = math.sqrt(bound * bound + 2 * rng.standard_exponential())
        if not rng.random() * x > bound:
            return x


@kernel
def draw_noise(
    rng: np.random.Generator,
    predictor: np.ndarray,
    sign: np.ndarray,
    bits: np.ndarray,
    scratch: np.ndarray,
    noise: np.ndarray,
) -> float:
    """Fill ``noise`` with standard normals, given that ``predictor + noise`` has ``sign``.

    ``bits`` holds 32 random bits a trial. Returns the sum of squares.
    """
    one, far = float32(1), int32(0)
    for i in range(noise.size):
        margin = sign[i] * predictor[i]
        tail = _upper_tail(min(abs(margin), float32(CERTAIN)))
        uniform, rest = _uniform(bits[i])
        p = uniform * (one - tail if margin > 0 else tail)
        q = rest + uniform * tail if margin > 0 else one - p
        noise[i] = sign[i] * (q - p)
        scratch[i] = float32(4) * p * q
        far = int32(far | int32(margin < float32(-FAR)))
    for i in range(noise.size):
        noise[i] = _inverse_cdf(noise[i], scratch[i])
    if far:
        for i in range(noise.size):
            if sign[i] * predictor[i] < -FAR:
                noise[i] = sign[i] * _far_tail(rng, -sign[i] * predictor[i])
    squares = 0.0
    for i in range(noise.size):
        squares += np.float64(noise[i]) ** 2
    return squares


@entry
def _draw_once(
    rng: np.random.Generator, predictor: np.ndarray, sign: np.ndarray, bits: np.ndarray
) -> np.ndarray:
    noise = np.empty_like(sign)
    if not bits.size:
        words = np.empty(sign.size // 2 + 1, dtype=np.uint64)
        fill_bits(rng, words)
        bits = words.view(np.uint32)
    draw_noise(rng, predictor, sign, bits, np.empty_like(sign), noise)
    return noise


def latent_noise(
    rng: np.random.Generator, predictor: ArrayLike, sign: int, bits: ArrayLike = ()
) -> np.ndarray:
    """The sweep's truncated-normal draw on its own, for inspection; from given bits if any."""
    values = np.ascontiguousarray(predictor, dtype=np.float32)
    return _draw_once(rng, values, np.full_like(values, sign), np.array(bits, np.uint32)).astype(
        float
    )
