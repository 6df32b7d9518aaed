"""Power as a smooth function of participants and items, fitted to simulated detections."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import least_squares
from scipy.special import log_ndtr, ndtr, ndtri, xlogy

from sdtlib.base.standards import INTERVAL
from sdtlib.design.design import Design
from sdtlib.study.variance import variance_components

#: Theory's values of the corrections θ, and how far simulation may be expected to move them.
#: A t quantile exceeds the normal's by about 2.4/df, and a posterior interval by somewhat more.
PRIOR_MEAN = np.array([0, 0, 0, 3, 3])
PRIOR_SD = np.array([0.25, 0.25, 0.25, 3, 3])


@dataclass(frozen=True)
class Surface:
    """With P participants and I items, power is Φ(δ/SE − z) + Φ(−δ/SE − z), where

    SE² = e^θ₁ a/P + e^θ₂ b/I + e^θ₃ c/PI and z = 1.96 + θ₄/P + θ₅/I.

    Theory gives a, b and c. Simulation corrects them through θ.
    """

    size: float
    components: np.ndarray
    theta: np.ndarray
    covariance: np.ndarray

    @classmethod
    def from_theory(cls, design: Design, effect: str) -> Self:
        """The surface before any simulation."""
        participants, items = 40, 200  # Any size that counterbalances fully would do.
        parts = variance_components(design.replace(participants=participants, items=items))
        components = parts.loc[effect].to_numpy() * [participants, items, participants * items]
        size = abs(getattr(design, effect)) / (1 if design.link == "probit" else 1.7)
        return cls(size, components, PRIOR_MEAN.astype(float), np.diag(PRIOR_SD**2))

    def fitted(self, points: pd.DataFrame) -> Self:
        """The surface given ``detected`` out of ``fits`` at some ``participants`` and ``items``."""
        sizes = points["participants"].to_numpy(), points["items"].to_numpy()
        yes, n = points["detected"].to_numpy(), points["fits"].to_numpy()
        best = xlogy(yes, yes / n.clip(1)) + xlogy(n - yes, 1 - yes / n.clip(1))

        def residuals(theta: np.ndarray) -> np.ndarray:
            z = self._probit(theta, *sizes)
            deviance = 2 * (best - yes * log_ndtr(z) - (n - yes) * log_ndtr(-z))
            signed = np.sign(yes - n * ndtr(z)) * np.sqrt(deviance.clip(0))
            return np.r_[signed, (theta - PRIOR_MEAN) / PRIOR_SD]

        fit = least_squares(residuals, self.theta, x_scale=PRIOR_SD, diff_step=1e-5)
        return replace(self, theta=fit.x, covariance=np.linalg.inv(fit.jac.T @ fit.jac))

    def power(self, participants: ArrayLike, items: ArrayLike, errors: float = 0) -> np.ndarray:
        """Power, moved by this many of the surface's own standard errors. Sizes may be infinite."""
        z = self._probit(self.theta, participants, items)
        if not errors:
            return ndtr(z)
        steps = 1e-4 * np.linalg.cholesky(self.covariance).T
        slopes = [
            (self._probit(self.theta + step, participants, items) - z) / 1e-4 for step in steps
        ]
        return ndtr(z + errors * np.linalg.norm(slopes, axis=0))

    def _probit(self, theta: np.ndarray, participants: ArrayLike, items: ArrayLike) -> np.ndarray:
        a, b, c = np.exp(theta[:3]) * self.components
        p, i = np.divide(1, participants), np.divide(1, items)
        ratio = self.size / np.sqrt(a * p + b * i + c * p * i + 1e-12)
        critical = ndtri(INTERVAL[1]) + theta[3] * p + theta[4] * i
        return ndtri((ndtr(ratio - critical) + ndtr(-ratio - critical)).clip(1e-9, 1 - 1e-9))
