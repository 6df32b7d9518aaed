"""Fit any Bambi or PyMC model with NUTS: quietly, once, and never without checking it."""

from contextlib import suppress
from pickle import UnpicklingError
from typing import Any

import arviz_stats
import bambi as bmb
import pandas as pd
import pymc as pm
import pytensor
import xarray as xr

from sdtlib.base import cache
from sdtlib.base.errors import ConvergenceError, InputError
from sdtlib.base.standards import MAX_R_HAT, MIN_ESS

#: One for each attempt: the least ``target_accept`` of the next, if this one has divergences.
CAUTION = (0.95, 0.99, 0.99)


def fit_nuts(
    model: bmb.Model | pm.Model,
    *,
    seed: int,
    draws: int = 1000,
    chains: int = 4,
    reported: list[str] | None = None,
    cached: bool = True,
    **options: Any,
) -> xr.DataTree:
    """Sample with nutpie, through ``model.fit`` for Bambi and ``pm.sample`` for PyMC.

    A fit that has not converged, or has divergences, is run again with twice the draws and
    smaller steps. The result is cached under the model's own graph and data, so editing the
    text around a model never refits it.

    Parameters
    ----------
    reported
        The variables that must converge. By default, all of them.
    cached
        If false, nothing is left on disk. A fit holds its data, and so does its compiled code.
    options
        Passed on to the sampler: ``tune``, ``target_accept`` and so on.

    Raises
    ------
    ConvergenceError
        If three attempts are not enough.

    Examples
    --------
    >>> with pm.Model() as model:
    ...     hits = pm.Binomial("hits", 10, pm.Beta("rate", 1, 1), observed=7)
    >>> round(float(fit_nuts(model, seed=1).posterior["rate"].mean()), 1)  # 8 / 12
    0.7
    """
    if chains < 2:
        raise InputError("NUTS needs at least 2 chains to tell whether it has converged.")
    settings = {"draws": draws, "chains": chains, "random_seed": seed}
    settings |= {"progressbar": False} | options
    if cached:
        # Either error comes from a damaged file among those that PyTensor compiled earlier.
        with suppress(EOFError, UnpicklingError):
            return cache.cached(_converge)(model, settings, reported)
    with pytensor.config.change_flags(numba__cache=False):
        return _converge(model, settings, reported)


def _converge(
    model: bmb.Model | pm.Model, settings: dict[str, Any], reported: list[str] | None
) -> xr.DataTree:
    settings = dict(settings)
    for caution in CAUTION:
        if isinstance(model, bmb.Model):
            result = model.fit(inference_method="nutpie", **settings)
        else:
            result = pm.sample(model=model, nuts_sampler="nutpie", **settings)
        table = diagnostics(result, reported)
        divergences = int(result["sample_stats"]["diverging"].sum())
        if table["converged"].all() and not divergences:
            return result
        settings["draws"] *= 2
        if divergences:
            settings["target_accept"] = max(settings.get("target_accept", 0), caution)
    raise ConvergenceError(
        f"NUTS did not converge: {divergences} divergences, R-hat up to "
        f"{table['r_hat'].max():.3f}, ESS down to "
        f"{table[['ess_bulk', 'ess_tail']].min(axis=None):.0f}."
    )


def diagnostics(fit: xr.DataTree, variables: list[str] | None = None) -> pd.DataFrame:
    """The worst R-hat, bulk ESS and tail ESS of each variable, and whether it has converged."""
    posterior = fit["posterior"].to_dataset()
    posterior = posterior[variables] if variables else posterior
    worst = {
        "r_hat": arviz_stats.rhat(posterior).max(),
        "ess_bulk": arviz_stats.ess(posterior, method="bulk").min(),
        "ess_tail": arviz_stats.ess(posterior, method="tail", prob=(0.05, 0.95)).min(),
    }
    table = pd.DataFrame({name: values.to_pandas() for name, values in worst.items()})
    enough = table[["ess_bulk", "ess_tail"]].min(axis=1) >= MIN_ESS
    return table.assign(converged=enough & (table["r_hat"] <= MAX_R_HAT)).rename_axis("variable")
