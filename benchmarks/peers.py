"""The sampler beside Bambi and a maximum-likelihood fitter, on one model in one run."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import arviz_stats
import glmm
import numpy as np
import nutpie
import pandas as pd
import xarray as xr
from joblib import cpu_count

import sdtlib
from tests.oracles import disagreement

type Data = dict[str, pd.DataFrame]
TUNE = 300


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def smallest_ess(fit: xr.DataTree) -> float:
    """ArviZ's bulk ESS, at its smallest over the common effects and the SDs."""
    names = [
        name
        for name in fit["posterior"]
        if name.endswith("_sigma")
        or (name.startswith(("Intercept", "signal", "condition")) and "|" not in name)
    ]
    return min(float(arviz_stats.ess(fit["posterior"][name].to_numpy())) for name in names)


def ours(model: Any, **options: Any) -> tuple[float, float]:
    """Median seconds and effective draws a second, for whole calls, over five seeds."""
    sdtlib.sample(model, seed=0, **options)
    runs = [timed(sdtlib.sample, model, seed=seed, **options) for seed in range(1, 6)]
    return tuple(np.median([(took, smallest_ess(fit) / took) for fit, took in runs], axis=0))


def _nutpie(compiled: Any, adaptation: str, chains: int, draws: int, limit: float | None) -> Any:
    """The fit and its sampling time, or None if it runs past the limit."""
    start = time.perf_counter()
    running = nutpie.sample(
        compiled, draws=draws, tune=TUNE, chains=chains, cores=cpu_count(), seed=draws,
        adaptation=adaptation, progress_bar=False, blocking=False, save_warmup=False,
    )  # fmt: skip
    try:
        return running.wait(timeout=limit), time.perf_counter() - start
    except TimeoutError:
        running.cancel()
        return None


def against_nutpie(data: Data) -> Iterator[dict[str, Any]]:
    """Smallest bulk ESS a second against Bambi with nutpie, and the largest disagreement with it.

    Short trials choose among centred and non-centred effects and diagonal and low-rank mass
    matrices. Bambi is not charged for those, for compiling or for building its model.
    """
    for name, trials in data.items():
        model, trials_run, limit = sdtlib.bambi_model(trials), [], None
        for form in ("centred", "non-centred"):
            model.noncentered = form != "centred"
            model.build()
            graph = model.backend.model
            kept = [one for one in graph.named_vars if one.endswith("_sigma") or "|" not in one]
            kept = [one for one in kept if one not in ("p", "response")]
            compiled = nutpie.compile_pymc_model(graph, var_names=kept)
            for adaptation in ("diag", "low_rank"):
                if pilot := _nutpie(compiled, adaptation, cpu_count(), 400, limit):
                    limit = limit or min(4 * pilot[1], pilot[1] + 10)
                    trials_run.append(
                        (smallest_ess(pilot[0]) / pilot[1], form, adaptation, compiled)
                    )
        _, form, adaptation, compiled = max(trials_run, key=lambda one: one[0])
        theirs, took = _nutpie(
            compiled, adaptation, 4, 1000 if len(trials) > 20_000 else 2000, None
        )
        # Bambi samples the intercept of centred predictors, and shifts it afterwards.
        posterior = theirs["posterior"]
        for term in model.parameters["p"].common_terms.values():
            posterior["Intercept"] = (
                posterior["Intercept"] - term.data.mean() * posterior[term.name]
            )
        seconds, rate = ours(model)
        yield {
            "data": name,
            "trials": len(trials),
            "bambi_settings": f"{form}, {adaptation}",
            "bambi_s": took,
            "bambi_ess_per_s": smallest_ess(theirs) / took,
            "divergences": int(theirs["sample_stats"]["diverging"].sum()),
            "sdtlib_s": seconds,
            "sdtlib_ess_per_s": rate,
            "ratio": rate * took / smallest_ess(theirs),
            "correlated_cost": rate / ours(model, correlated=True)[1],
            "largest_z": disagreement(sdtlib.sample(model, 10_000, seed=1), theirs)
            .abs()
            .max(axis=None),
        }


def against_default(data: Data) -> Iterator[dict[str, Any]]:
    """The first data set against Bambi's default: PyMC's NUTS, non-centred, on two chains."""
    name, trials = next(iter(data.items()))
    model = sdtlib.bambi_model(trials)
    model.noncentered = True
    options = {"chains": 2, "cores": 2, "random_seed": 1, "progressbar": False}
    fit = model.fit(draws=1000, tune=500, inference_method="pymc", **options)
    took = fit["posterior"].attrs["sampling_time"]
    theirs, rate = smallest_ess(fit) / took, ours(model)[1]
    yield {"data": name, "bambi_s": took, "bambi_ess_per_s": theirs, "ratio": rate / theirs}


def against_maximum_likelihood(data: Data) -> Iterator[dict[str, Any]]:
    """Seconds for a converged posterior, against a Laplace point estimate. Both are correlated."""
    for name, trials in data.items():
        model = sdtlib.bambi_model(trials)
        table = model.data.astype(dict.fromkeys(model.data.select_dtypes("category"), str))
        _, took = timed(glmm.fit, table, model.formula.main, "binomial", link="probit")
        seconds = ours(model, correlated=True)[0]
        yield {"data": name, "glmm_s": took, "sdtlib_s": seconds, "ratio": took / seconds}
