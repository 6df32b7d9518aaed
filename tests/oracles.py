"""Independent statements of what the sampler should do, for the tests and the benchmarks."""

import arviz_stats
import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt


def probit(formula, data, family="bernoulli", **options):
    return bmb.Model(formula, data, family=family, link="probit", **options)


def proper_priors():
    """Narrow enough for simulated data to look like experiments, and of several families."""
    return {
        "Intercept": bmb.Prior("StudentT", nu=7, mu=0.2, sigma=0.5),
        "common": bmb.Prior("Normal", mu=0.3, sigma=0.7),
        "group_specific": bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=0.7)),
        "1|item": bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfStudentT", nu=7, sigma=0.5)),
        "signal|item": bmb.Prior("Normal", mu=0, sigma=bmb.Prior("Exponential", lam=2)),
    }


def brms_model(table, common, varying):
    """brms's default probit model, in PyMC: flat slopes, half-t SDs and LKJ(1) correlations.

    `varying` maps each factor to its slopes. Variables are named as `sdtlib.sample` names them.
    """
    x = table[common].to_numpy()
    with pm.Model() as model:
        slopes = pt.stack([pm.Flat(name) for name in common])
        centred = pm.StudentT("centred", nu=3, mu=0, sigma=2.5)
        pm.Deterministic("Intercept", centred - x.mean(axis=0) @ slopes)
        predictor = centred + (x - x.mean(axis=0)) @ slopes
        for factor, names in varying.items():
            level, levels = pd.factorize(table[factor])
            k = len(names) + 1
            half_t = pm.HalfStudentT.dist(nu=3, sigma=2.5, shape=k)
            root, correlation, sds = pm.LKJCholeskyCov(f"{factor}_root", n=k, eta=1, sd_dist=half_t)
            for j, name in enumerate(["1", *names]):
                pm.Deterministic(f"{name}|{factor}_sigma", sds[j])
            pm.Deterministic(f"{factor}_correlation", correlation[np.triu_indices(k, 1)])
            effects = pm.Normal(f"{factor}_scores", shape=(len(levels), k)) @ root.T
            predictor += (effects[level] * table.assign(one=1)[["one", *names]].to_numpy()).sum(1)
        margin = predictor * (2 * table["response"].to_numpy() - 1)
        pm.Potential("likelihood", pm.logcdf(pm.Normal.dist(), margin))
    return model


def disagreement(ours, theirs):
    """Differences in mean, SD and tail quantiles, in Monte Carlo standard errors.

    A row for each scalar of `ours`, which `theirs` must have under the same name.
    """
    rows = {}
    for name, values in ours["posterior"].data_vars.items():
        pair = [one.to_numpy() for one in (values, theirs["posterior"][name])]
        for i in np.ndindex(pair[0].shape[2:]):
            (a, error_a), (b, error_b) = (_summary(one[(..., *i)]) for one in pair)
            rows[name + str(list(i) or "")] = (a - b) / np.hypot(error_a, error_b)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "sd", "2.5%", "97.5%"])


def _summary(draws):
    tails = (0.025, 0.975)
    errors = [arviz_stats.mcse(draws, method=method) for method in ("mean", "sd")]
    errors += [arviz_stats.mcse(draws, method="quantile", prob=tail) for tail in tails]
    return np.array([draws.mean(), draws.std(), *np.quantile(draws, tails)]), np.array(errors)
