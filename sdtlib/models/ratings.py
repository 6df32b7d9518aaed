"""The hierarchical unequal-variance model of each participant's counts of ratings.

It has no item effects: its d′ and σ are those of a participant's trials pooled over items, and
its intervals generalise to new participants who see the same items.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from sdtlib.design.rating_simulation import offsets
from sdtlib.models.fit import flat_draws, summarise
from sdtlib.models.hierarchical_pymc import Standardised
from sdtlib.models.rating_counts import RatingCounts, count_ratings, measures_of
from sdtlib.sampler.nuts import fit_nuts
from sdtlib.theory.roc import probabilities

#: By parameter: the prior mean and SD of its population mean, and the scale of its SDs.
PRIORS = {
    "dprime": (0.0, 4.0, 1.0),
    "log_sigma": (0.0, 1.0, 0.5),
    "criterion": (0.0, 2.0, 1.0),
    "log_gap": (-1.0, 1.5, 1.0),
}


def rating_probabilities(own: Any, midpoint: Any, data: RatingCounts) -> Any:
    """Each row's chance of each rating, on signal trials and on noise trials."""
    dprime, sigma, criterion = own[:, :1], pt.exp(own[:, 1:2]), own[:, 2:3]
    gaps = pt.exp(own[:, 3:])
    thresholds = midpoint + criterion + gaps @ offsets(len(data.ratings), data.noes)
    below = pm.math.invprobit(pt.stack([(thresholds - dprime) / sigma, thresholds], axis=1))
    # Differences of 0, below and 1, by a matrix product. The floor keeps the gradient finite.
    steps = -np.diff(np.eye(len(data.ratings)), axis=0)
    return (below @ steps + np.eye(len(data.ratings))[-1]).clip(1e-14, 1)


def rating_model(data: RatingCounts) -> pm.Model:
    """The model: each person's d′, log σ, criterion and log gaps are drawn from a population.

    Where people serve in several conditions, their values in each vary around their own means.
    Conditions that share noise trials share criteria too.

    Returns
    -------
    Model
        ``mean`` by ``condition`` and ``parameter``, ``sd`` by ``parameter``, and ``own`` by
        ``row`` and ``parameter``. d′ is in units of the noise SD.
    """
    who, k = (data.rows[name].cat.codes.to_numpy() for name in ("participant", "condition"))
    conditions = list(data.rows["condition"].cat.categories)
    gaps = [f"log_gap_{j + 1}" for j in range(len(data.ratings) - 2)]
    names = [*list(PRIORS)[:3], *gaps]
    centre, width, spread = np.array([PRIORS.get(name, PRIORS["log_gap"]) for name in names]).T
    free = 2 if data.shared_noise else len(names)
    for_person, for_row = _coordinates(data, free)
    coords = {"condition": conditions, "parameter": names, "varying": names[:free]}

    with pm.Model(coords=coords | {"row": range(len(who))}) as model:
        grand = pm.Normal("grand", centre, width, dims="parameter")
        shift = pt.zeros((len(conditions), len(names)))
        if len(conditions) > 1:
            shifts = pm.ZeroSumNormal("shift", width[:free, None], dims=("varying", "condition"))
            shift = shift[:, :free].set(shifts.T)
        mean = pm.Deterministic("mean", grand + shift, dims=("condition", "parameter"))
        sd = pm.HalfNormal("sd", spread, dims="parameter")

        if data.rows["participant"].is_unique:
            own = person = pm.Normal("person", mean[k], sd, default_transform=for_person)
        else:
            shape = who.max() + 1, len(names)
            person = pm.Normal("person", grand, sd, shape=shape, default_transform=for_person)[who]
            within = pm.HalfNormal("sd_within", spread[:free] / 2, dims="varying")
            expected = (person + shift[k])[:, :free]
            own = person[:, :free].set(
                pm.Normal("cell", expected, within, default_transform=for_row)
            )
        pm.Deterministic("own", own, dims=("row", "parameter"))

        # As everywhere in the book, c is measured from halfway between the two means.
        midpoint = pm.Deterministic("midpoint", (person if data.shared_noise else own)[:, :1] / 2)
        counts = data.counts.copy()
        if data.shared_noise:
            counts[data.rows["participant"].duplicated(), 1] = 0
        p = rating_probabilities(own, midpoint, data)
        pm.Multinomial("counts", counts.sum(axis=2), p, observed=counts)
    return model


@dataclass(frozen=True)
class RatingFit:
    """What `fit_ratings` returns. Tables hold posterior means, 95% intervals and SDs (``se``)."""

    data: RatingCounts
    posterior: xr.DataTree

    def conditions(self) -> pd.DataFrame:
        """d′, σ, d_a, A_z and c of the typical participant, in each condition."""
        labels = pd.DataFrame({"condition": self.data.rows["condition"].cat.categories})
        return _table(labels, self._measures("mean"))

    def estimates(self) -> pd.DataFrame:
        """The same averaged over conditions, then their differences between each pair."""
        draws, names = self._measures("mean"), self.data.rows["condition"].cat.categories
        means = {name: one.mean(axis=1, keepdims=True) for name, one in draws.items()}
        tables = [_table(pd.DataFrame({"contrast": [""]}), means)]
        if pairs := list(combinations(range(len(names)), 2)):
            first, second = np.transpose(pairs)
            labels = pd.DataFrame({"contrast": [f"{names[b]} − {names[a]}" for a, b in pairs]})
            if self.data.shared_noise:
                del draws["criterion"]
            differences = {f"{k}_diff": one[:, second] - one[:, first] for k, one in draws.items()}
            tables.append(_table(labels, differences))
        return pd.concat(tables, ignore_index=True)

    def participants(self) -> pd.DataFrame:
        """Each participant's own values in each condition, shrunk towards the population's."""
        return _table(self.data.rows, self._measures("own"))

    def sds(self) -> pd.DataFrame:
        """How much each parameter varies across participants."""
        names = self.posterior["posterior"]["parameter"].to_numpy()
        return pd.DataFrame({"parameter": names}).join(summarise(flat_draws(self.posterior, "sd")))

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        """New counts for the same participants, from one posterior draw: for predictive checks."""
        draw = rng.integers(len(flat_draws(self.posterior, "own")))
        own, midpoint = (
            flat_draws(self.posterior, "own")[draw],
            flat_draws(self.posterior, "midpoint")[draw],
        )
        distances = np.exp(own[:, 3:]) @ offsets(len(self.data.ratings), self.data.noes)
        p = probabilities(np.hstack([own[:, :2], midpoint + own[:, 2:3] + distances]))
        return rng.multinomial(self.data.counts.sum(axis=2), p)

    def _measures(self, name: str) -> dict[str, np.ndarray]:
        draws = flat_draws(self.posterior, name)
        return measures_of(draws[..., 0], np.exp(draws[..., 1])) | {"criterion": draws[..., 2]}


def fit_ratings(
    trials: pd.DataFrame, *, seed: int = 1, draws: int = 1000, chains: int = 4, cached: bool = False
) -> RatingFit:
    """The converged posterior of `rating_model`, for a trial table with a ``rating``.

    With ``cached``, the fit is kept in the book's cache, data and all.

    Examples
    --------
    >>> import sdtlib
    >>> design = sdtlib.Design(participants=12, items=200, conditions=1, signal_sd=1.5)
    >>> trials = sdtlib.simulate_ratings(design, sdtlib.RatingScale(points=4), seed=1)
    >>> sigma = fit_ratings(trials, cached=True).estimates().set_index("effect").loc["sigma"]
    >>> bool(1 < sigma["low"] < 1.5 < sigma["high"])
    True
    """
    data = count_ratings(trials)
    model = rating_model(data)
    kept = [name for name in ("mean", "sd", "sd_within", "own", "midpoint") if name in model]
    options: dict[str, Any] = {"var_names": kept, "tune": 500, "target_accept": 0.9}
    return RatingFit(
        data, fit_nuts(model, seed=seed, draws=draws, chains=chains, cached=cached, **options)
    )


def _table(labels: pd.DataFrame, draws: dict[str, np.ndarray]) -> pd.DataFrame:
    tables = [labels.assign(effect=name).join(summarise(one)) for name, one in draws.items()]
    return pd.concat(tables, ignore_index=True)


def _coordinates(data: RatingCounts, free: int) -> tuple[Standardised, Standardised]:
    """Sampling coordinates for each person and each row, from the rows' own rough estimates."""
    fits, covariance = data.own_fits
    unit, gaps = np.eye(fits.shape[1]), np.diff(fits[:, 2:])
    linear = np.vstack([unit[:2], unit[1 + data.noes] - unit[0] / 2, np.diff(unit[2:], axis=0)])
    estimate = pd.DataFrame(np.hstack([fits @ linear[:3].T, np.log(gaps)]))
    variance = np.einsum("ij,rjk,ik->ri", linear, covariance, linear)
    variance[:, 3:] /= gaps**2
    precision, who = pd.DataFrame(1 / variance), data.rows["participant"].cat.codes
    total = precision.groupby(who).sum()
    return (
        Standardised((estimate * precision).groupby(who).sum() / total, total**-0.5),
        Standardised(estimate.iloc[:, :free], precision.iloc[:, :free] ** -0.5),
    )
