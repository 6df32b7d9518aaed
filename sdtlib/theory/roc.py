"""The Gaussian ROC of one observer's ratings, by maximum likelihood (Dorfman & Alf, 1969).

Evidence is Normal(0, 1) on noise trials and Normal(d′, σ) on signal trials, and ordered
thresholds cut it into ratings: P(rating ≤ k) = Φ((threshold k − mean) / SD).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtr, ndtri, xlogy

from sdtlib.base.errors import ConvergenceError, InputError
from sdtlib.base.parameters import Parameter

VARIANCE = Parameter(str, "Whether σ is estimated or is 1.", choices=("unequal", "equal"))
CORRECTION = Parameter(str, "What is added to the counts.", choices=("none", "loglinear"))
MAX_CATEGORIES = 201
MAX_STEPS = 2000


@dataclass(frozen=True)
class RocFit:
    """What `fit_roc` returns. Each ``…_se`` is a standard error, from the expected information.

    Attributes
    ----------
    dprime, sigma
        The mean and SD of the signal distribution, where those of noise are 0 and 1.
    thresholds
        The K − 1 boundaries between ratings, on the same scale. The two sides of an unused
        rating coincide, and are infinite at the ends of the scale.
    d_a, a_z
        Sensitivity in units of the root mean square of the two SDs, d′ √(2 / (1 + σ²)), and the
        area under the fitted ROC, Φ(d_a / √2).
    covariance
        Of d′, log σ and the thresholds, in that order.
    observed, expected
        Counts, with signal trials in the first row and noise trials in the second.
    g_squared, chi_squared, df, p_value
        Goodness of fit: the likelihood-ratio and Pearson statistics, and the p-value of the
        first. It is NaN if ``df`` is 0, and rough if several expected counts are below 5.
    log_likelihood
        Of the trials, without the multinomial coefficients.
    """

    variance: str
    dprime: float
    dprime_se: float
    sigma: float
    sigma_se: float
    log_sigma: float
    log_sigma_se: float
    d_a: float
    d_a_se: float
    a_z: float
    a_z_se: float
    thresholds: np.ndarray
    thresholds_se: np.ndarray
    covariance: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    g_squared: float
    chi_squared: float
    df: int
    p_value: float
    log_likelihood: float

    @property
    def slope(self) -> float:
        """The slope of the zROC, 1 / σ."""
        return 1 / self.sigma


def fit_roc(
    signal_counts: ArrayLike,
    noise_counts: ArrayLike,
    variance: str = "unequal",
    *,
    correction: str = "none",
) -> RocFit:
    """Fit the Gaussian signal detection model to counts of ratings.

    The standard errors treat trials as independent. They are too small for counts that are
    pooled over people.

    Parameters
    ----------
    signal_counts, noise_counts
        How often each rating was given, from "sure no" to "sure yes". Any count may be 0.
    variance
        ``"unequal"`` estimates the SD of the signal distribution; ``"equal"`` fixes it at 1.
    correction
        ``"loglinear"`` first spreads one more signal trial and one more noise trial evenly over
        the ratings in use, which keeps the estimates finite near ceiling.

    Raises
    ------
    InputError
        If the counts cannot identify the model.

    Examples
    --------
    >>> roc = fit_roc([46, 57, 66, 101, 154, 173], [174, 172, 104, 92, 41, 8])
    >>> round(roc.dprime, 3), round(roc.sigma, 3), round(roc.a_z, 3)
    (1.519, 1.417, 0.809)
    """
    unequal = VARIANCE.check("variance", variance) == "unequal"
    observed = _checked(signal_counts, noise_counts)
    used = observed.any(axis=0)
    if CORRECTION.check("correction", correction) == "loglinear":
        observed = observed + used / used.sum()
    counts = observed[:, used]
    _require_maximum(counts, unequal)
    estimate, covariance = (one[0] for one in maximise(counts[None], unequal))
    if np.isnan(estimate).any():
        raise ConvergenceError("The ROC fit found no maximum: the ratings are far from Gaussian.")
    fitted = probabilities(estimate[None])[0] * counts.sum(axis=1, keepdims=True)
    expected = np.zeros_like(observed)
    expected[:, used] = fitted

    # Each boundary of the full scale is the threshold above the last rating in use before it.
    below = np.cumsum(used)[:-1]
    thresholds = np.r_[-np.inf, estimate[2:], np.inf][below]
    place = np.r_[0, 1, np.where(np.isfinite(thresholds), below + 1, -1)]
    covariance = np.pad(covariance, (0, 1), constant_values=np.nan)[np.ix_(place, place)]
    errors = np.sqrt(covariance.diagonal())

    dprime, sigma = estimate[0], np.exp(estimate[1])
    d = d_a(dprime, sigma)
    gradient = np.array([d_a(1.0, sigma), -d * sigma**2 / (1 + sigma**2)])
    d_se = np.sqrt(gradient @ covariance[:2, :2] @ gradient)
    seen = fitted > 0
    g_squared = max(2 * xlogy(counts[seen], counts[seen] / fitted[seen]).sum(), 0)
    df = int(used.sum()) - 2 - unequal
    numbers = {
        "dprime": dprime, "dprime_se": errors[0],
        "sigma": sigma, "sigma_se": sigma * errors[1],
        "log_sigma": estimate[1], "log_sigma_se": errors[1],
        "d_a": d, "d_a_se": d_se,
        "a_z": a_z(dprime, sigma), "a_z_se": _density(d / 2**0.5) * d_se / 2**0.5,
        "g_squared": g_squared,
        "chi_squared": ((counts - fitted)[seen] ** 2 / fitted[seen]).sum(),
        "p_value": chdtrc(df, g_squared) if df else np.nan,
        "log_likelihood": xlogy(counts, fitted / counts.sum(axis=1, keepdims=True)).sum(),
    }  # fmt: skip
    return RocFit(
        variance=variance,
        thresholds=thresholds,
        thresholds_se=errors[2:],
        covariance=covariance,
        observed=observed,
        expected=expected,
        df=df,
        **{name: float(value) for name, value in numbers.items()},
    )


def d_a[T: (float, np.ndarray)](dprime: T, sigma: T) -> T:
    """The distance between the means, over the root mean square of the two SDs.

    >>> d_a(1.5, 1.0)
    1.5
    """
    return dprime * (2 / (1 + sigma**2)) ** 0.5


def a_z[T: (float, np.ndarray)](dprime: T, sigma: T) -> T:
    """The area under the ROC: the chance that a signal gives more evidence than a noise trial."""
    return ndtr(d_a(dprime, sigma) / 2**0.5)


def roc_points(counts: ArrayLike) -> np.ndarray:
    """The share of ratings above each threshold: hit rates, or false-alarm rates.

    >>> roc_points([1, 1, 2]).tolist()
    [0.75, 0.5]
    """
    at_least = np.cumsum(np.flip(counts, -1), axis=-1)[..., ::-1]
    return at_least[..., 1:] / at_least[..., :1]


def probabilities(estimates: np.ndarray) -> np.ndarray:
    """Each rating's chance (observer × signal, noise × rating), from d′, log σ and thresholds."""
    edges = np.pad(_scores(estimates), [(0, 0), (0, 0), (1, 1)], constant_values=np.inf)
    edges[..., 0] = -np.inf
    # In the upper tail, a difference of two values near 1 would lose its digits.
    return np.where(edges[..., :-1] > 0, -np.diff(ndtr(-edges)), np.diff(ndtr(edges)))


def maximise(counts: np.ndarray, unequal: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Fisher scoring for many observers at once: d′, log σ and thresholds, and their covariance.

    ``counts`` is observer × (signal, noise) × rating, and an observer without a maximum gets NaN.
    """
    total = counts.sum(axis=(1, 2))[:, None, None]
    shares = counts / total
    z = -ndtri(roc_points(counts + 1 / counts.shape[2]))
    start = (z[:, 1] - z[:, 0]).mean(axis=1, keepdims=True)
    estimates = np.hstack([start, 0 * start, (z.sum(axis=1) + start) / 2])
    free = np.delete(np.arange(estimates.shape[1]), [] if unequal else [1])
    active = np.arange(len(counts))
    for _ in range(MAX_STEPS):
        score, information = _derivatives(estimates[active], shares[active], free)
        step = np.zeros_like(estimates[active])
        step[:, free] = (np.linalg.pinv(information, hermitian=True) @ score[..., None])[..., 0]
        unfinished = (step[:, free] * score).sum(axis=1) > 1e-14
        active, step = active[unfinished], step[unfinished]
        estimates[active], rose = _climb(estimates[active], step, shares[active])
        if not len(active := active[rose]):
            break
    covariance = np.zeros((*estimates.shape, estimates.shape[1]))
    information = _derivatives(estimates, shares, free)[1] * total
    covariance[:, free[:, None], free] = np.linalg.pinv(information, hermitian=True)
    estimates[active], covariance[active] = np.nan, np.nan
    return estimates, covariance


def _scores(estimates: np.ndarray) -> np.ndarray:
    """The thresholds as z-scores of the signal and of the noise distribution."""
    dprime, log_sigma, thresholds = np.split(estimates, [1, 2], axis=1)
    return np.stack([(thresholds - dprime) / np.exp(log_sigma), thresholds], axis=1)


def _derivatives(
    estimates: np.ndarray, shares: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The score and the expected information of the free parameters, per trial."""
    z, slope = _scores(estimates), np.exp(-estimates[:, 1:2])
    each = np.arange(z.shape[2])
    dz = np.zeros((*z.shape, estimates.shape[1]))
    dz[:, 0, :, 0], dz[:, 0, :, 1] = -slope, -z[:, 0]
    dz[:, 0, each, each + 2], dz[:, 1, each, each + 2] = slope, 1
    dp = np.diff(_density(z)[..., None] * dz[..., free], axis=2, prepend=0, append=0)
    p = probabilities(estimates).clip(1e-300)
    relative = (dp / p[..., None]).reshape(len(p), -1, len(free))
    weights = (p * shares.sum(axis=2, keepdims=True)).reshape(len(p), -1, 1)
    score = (shares.reshape(len(p), 1, -1) @ relative)[:, 0]
    return score, relative.mT @ (weights * relative)


def _climb(start: np.ndarray, step: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, ...]:
    """Halve each step until the likelihood rises. Returns the new places, and which did."""

    def height(estimates: np.ndarray, which: np.ndarray) -> np.ndarray:
        # Thresholds out of order give a negative probability, so NaN, which is never higher.
        with np.errstate(invalid="ignore"):
            return xlogy(shares[which], probabilities(estimates)).sum(axis=(1, 2))

    end, stuck = start.copy(), np.ones(len(start), dtype=bool)
    before = height(start, stuck)
    step = step / np.abs(step).max(axis=1, keepdims=True).clip(1)
    for halvings in range(40):
        if not stuck.any():
            break
        end[stuck] = start[stuck] + step[stuck] / 2**halvings
        stuck[stuck] = ~(height(end[stuck], stuck) > before[stuck])
    end[stuck] = start[stuck]
    return end, ~stuck


def _density(z: ArrayLike) -> np.ndarray:
    return np.exp(-np.square(z) / 2) / np.sqrt(2 * np.pi)


def _checked(signal_counts: ArrayLike, noise_counts: ArrayLike) -> np.ndarray:
    try:
        signal, noise = (np.asarray(one, dtype=float) for one in (signal_counts, noise_counts))
    except (TypeError, ValueError):
        raise InputError("signal_counts and noise_counts must be lists of numbers.") from None
    if signal.ndim != 1 or signal.shape != noise.shape:
        raise InputError(
            "signal_counts and noise_counts must each have one count for every rating. "
            f"Their shapes are {signal.shape} and {noise.shape}."
        )
    if len(signal) > MAX_CATEGORIES:
        raise InputError(f"There are {len(signal):,} ratings; the limit is {MAX_CATEGORIES}.")
    for name, counts in (("signal", signal), ("noise", noise)):
        if not (np.isfinite(counts) & (counts >= 0)).all():
            raise InputError(f"{name}_counts must be counts, none negative or missing.")
        if not counts.any():
            raise InputError(f"There are no {name} trials, so there is no ROC.")
        if counts.sum() < 1.5 and (counts % 1).any():
            raise InputError(f"{name}_counts look like proportions. Give numbers of trials.")
    return np.array([signal, noise])


def _require_maximum(counts: np.ndarray, unequal: bool) -> None:
    """Refuse counts that are fitted best in a limit: d′ → ±∞, σ → 0 or σ → ∞."""
    if counts.shape[1] < 2:
        raise InputError("Every trial has the same rating, so there is no ROC.")
    if unequal and counts.shape[1] < 3:
        raise InputError(
            "Two ratings give one point of the ROC, which cannot show its slope. Unequal "
            "variance needs three ratings in use; variance='equal' needs two."
        )
    signal, noise = (np.flatnonzero(row) for row in counts)
    remedy = "correction='loglinear' for a finite estimate."
    if noise[-1] <= signal[0] or signal[-1] <= noise[0]:
        raise InputError(
            "The signal and noise ratings overlap in at most one category, so d′ is infinite. "
            f"Use {remedy}"
        )
    for name, outer, other, limit in (("signal", signal, 1, "0"), ("noise", noise, 0, "infinite")):
        if unequal and not counts[other, outer[0] + 1 : outer[-1]].any():
            raise InputError(
                f"No {('signal', 'noise')[other]} trial is rated between the lowest and highest "
                f"ratings of {name} trials, so the best σ is {limit}. Use variance='equal', or "
                f"{remedy}"
            )
