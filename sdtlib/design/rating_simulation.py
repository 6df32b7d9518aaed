"""Simulate confidence ratings: a design's yes/no experiment, with more criteria around its own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import check, check_all, declare
from sdtlib.design.design import GROUPS, Design
from sdtlib.design.simulation import REPLICATION, draw_deviations, lay_out, stream


@dataclass(frozen=True, kw_only=True)
class RatingScale:
    """A rating scale whose lower half means "no", and how people differ in using it."""

    points: int = declare(6, "Ratings on the scale, an even number.", 2, 20)
    gap: float = declare(0.5, "Typical distance between neighbouring criteria.", 0.01, 5)
    sd_log_gap: float = declare(0.3, "SD of the log of each gap across participants.", 0, 2)
    sd_log_sigma: float = declare(0.0, "SD of the log of signal_sd across participants.", 0, 2)

    def __post_init__(self) -> None:
        known = {name: one.metadata["parameter"] for name, one in self.__dataclass_fields__.items()}
        for name, value in check_all(vars(self), known).items():
            object.__setattr__(self, name, value)
        if self.points % 2:
            raise InputError(f"points must be even, so that half mean yes, not {self.points}.")


def offsets(points: int, noes: int) -> np.ndarray:
    """The matrix that turns gaps (rows) into each criterion's distance from the yes/no one.

    >>> (np.array([0.4, 0.7]) @ offsets(points=4, noes=2)).tolist()
    [-0.4, 0.0, 0.7]
    """
    passed = np.triu(np.ones((points - 2, points - 1)), 1)
    return passed - passed[:, [noes - 1]]


def simulate_ratings(
    design: Design, scale: RatingScale | None = None, seed: int | None = None, replication: int = 0
) -> pd.DataFrame:
    """One simulated experiment, with a ``rating`` from 1 ("sure no") upwards on each trial.

    A participant's criteria all move together with the design's c. While ``sd_log_sigma`` is 0,
    the other columns are those that `sdtlib.simulate` gives for the same seed.

    Examples
    --------
    >>> trials = simulate_ratings(Design(signal_sd=1.25), RatingScale(points=4), seed=1)
    >>> trials.groupby("rating")["response"].mean().to_dict()
    {1: 0.0, 2: 0.0, 3: 1.0, 4: 1.0}
    """
    if design.link != "probit":
        raise InputError("Ratings come from Gaussian evidence, so they need link='probit'.")
    scale, rng = scale or RatingScale(), _stream(seed, replication)
    sigma, gaps = _habits(design, scale, rng)
    trials = lay_out(design)
    who, signal, condition = (trials[c].to_numpy() for c in ("participant", "signal", "condition"))
    own = _population(design) + sum(draw_deviations(design, f, rng)[trials[f]] for f in GROUPS)
    weights = (signal, -1, signal * condition, -condition)
    mean = sum(weight * effect for weight, effect in zip(weights, own.T, strict=False))
    evidence = mean - np.where(signal > 0, sigma[who], 1) * ndtri(rng.random(len(trials)))
    criteria = gaps @ offsets(scale.points, scale.points // 2)
    rating = 1 + (evidence[:, None] > criteria[who]).sum(axis=1)
    trials = trials.assign(response=(evidence > 0).astype(np.int64), rating=rating)
    return trials[rng.random(len(trials)) >= design.missing].reset_index(drop=True)


def true_observers(
    design: Design, scale: RatingScale, seed: int, replication: int = 0
) -> pd.DataFrame:
    """The true effects and σ of each participant whom `simulate_ratings` draws.

    Examples
    --------
    >>> list(true_observers(Design(conditions=1), RatingScale(), seed=1))
    ['dprime', 'criterion', 'sigma']
    """
    rng = _stream(seed, replication)
    sigma, _ = _habits(design, scale, rng)
    own = _population(design) + draw_deviations(design, "participant", rng)
    return pd.DataFrame(own, columns=design.effects).assign(sigma=sigma).rename_axis("participant")


def pooled_observer(design: Design, over: tuple[str, ...] = GROUPS) -> tuple[float, float]:
    """The d′ and σ that counts show once pooled over participants or items, in one condition.

    Normal differences in d′ and c add their variance to that of the evidence: the variance of
    d′/2 − c on signal trials, and of −d′/2 − c on noise trials (Morey, Pratte & Rouder, 2008).

    Examples
    --------
    >>> [round(one, 2) for one in pooled_observer(Design(conditions=1, signal_sd=1.25))]
    [0.88, 1.2]
    """
    signal, noise = pooled_sds(design, over)
    return design.dprime / noise, signal / noise


def pooled_sds(design: Design, over: tuple[str, ...] = GROUPS) -> tuple[float, float]:
    """The SDs of signal and of noise evidence in pooled trials, within a condition."""
    variances = np.array([design.signal_sd**2, 1])
    conditions = np.array([-0.5, 0.5])
    for row, signal in enumerate((0.5, -0.5)):
        weights = np.array([[signal, -1, signal * k, -k] for k in conditions])
        for factor in over:
            loads = weights[:, : len(design.effects)] * design.sds(factor)
            variances[row] += (loads @ design.correlations(factor) * loads).sum(axis=1).mean()
    return float(variances[0] ** 0.5), float(variances[1] ** 0.5)


def _stream(seed: int | None, replication: int) -> np.random.Generator:
    REPLICATION.check("replication", replication)
    return np.random.default_rng() if seed is None else stream(check("seed", seed), replication)


def _population(design: Design) -> np.ndarray:
    return np.array([getattr(design, effect) for effect in design.effects])


def _habits(design: Design, scale: RatingScale, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Each participant's σ and gaps, from a child stream, which leaves the yes/no data alone."""
    normals = rng.spawn(1)[0].standard_normal((design.participants, scale.points - 1))
    sigma = design.signal_sd * np.exp(scale.sd_log_sigma * normals[:, 0])
    return sigma, scale.gap * np.exp(scale.sd_log_gap * normals[:, 1:])
