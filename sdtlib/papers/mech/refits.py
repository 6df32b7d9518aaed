"""Fit the GLM to the same simulated experiments under other priors, and with longer chains."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from joblib import cpu_count

from sdtlib.base.cache import cached
from sdtlib.base.errors import InputError
from sdtlib.base.parameters import check
from sdtlib.base.standards import INTERVAL
from sdtlib.design.coding import code
from sdtlib.design.design import Design
from sdtlib.design.simulation import draw_responses, lay_out, stream
from sdtlib.models.probit import miniature
from sdtlib.sampler.chains import Sampler
from sdtlib.sampler.problem import read_model
from sdtlib.study.replication import DRAWS, TUNE, encode, experiment
from sdtlib.study.summary import score

CHAINS = 4


def refit_glm(
    design: Design, replications: int, seed: int, prior_sd: float, lengths: Sequence[int]
) -> pd.DataFrame:
    """The GLM's scored estimates in each experiment that `sdtlib.power` would simulate. Cached.

    Parameters
    ----------
    prior_sd
        The SD of a normal prior, centred on 0, on every slope. Infinity gives a flat prior.
    lengths
        Draws from each of four chains, reported as ``draws``. The chains are stopped there,
        converged or not, because what short chains do is the question.

    Examples
    --------
    >>> fits = refit_glm(Design(dprime=1.0), 2, 1, prior_sd=0.001, lengths=[100])
    >>> bool(fits.query("effect == 'dprime'")["estimate"].abs().max() < 0.01)
    True
    """
    if design.missing or not prior_sd > 0:
        raise InputError("refit_glm needs a prior_sd above 0 and a design with no missing trials.")
    replications, seed = check("replications", replications), check("seed", seed)
    settings = replications, seed, prior_sd, sorted({check("draws", one) for one in lengths})
    return score(cached(_refit)(design, *settings))


def _refit(
    design: Design, replications: int, seed: int, prior_sd: float, lengths: list[int]
) -> pd.DataFrame:
    trials = lay_out(design)
    coding = code(trials)
    problem = read_model(miniature(coding, "glm", design.priors))
    problem = problem.with_trials(coding.cell, coding.factors, np.zeros_like(coding.cell))
    slope = np.arange(len(problem.scale)) > 0
    nu, scale = np.where(slope, np.inf, problem.nu), np.where(slope, prior_sd, problem.scale)
    sampler, rows = Sampler.prepare(replace(problem, nu=nu, scale=scale)), []
    for number in range(replications):
        responses = draw_responses(design, trials, stream(seed, number))[0]
        chains = sampler.with_responses(responses).start(stream(seed, number, 1), CHAINS, False)
        draws = np.array([chain.advance(TUNE + lengths[-1], 1)[TUNE:] for chain in chains])
        draws[..., 0] -= draws @ problem.centre
        for length in lengths:
            effects = coding.effect_weights @ draws[:, :length].reshape(-1, len(slope)).T
            summaries = effects.mean(axis=1), *np.quantile(effects, INTERVAL, axis=1)
            rows += [(number, length, *one) for one in zip(design.effects, *summaries, strict=True)]
    return pd.DataFrame(rows, columns=["replication", "draws", "effect", "estimate", "low", "high"])


def refit(design: Design, replications: int, seed: int, times: int) -> pd.DataFrame:
    """A study's GLMM results, beside (``…_long``) those of fresh chains many times as long."""
    prepared = experiment(encode(design))

    def results(draws: int, attempt: int) -> pd.DataFrame:
        replicate = partial(
            prepared.replicate, seed, methods=["glmm"], draws=draws, attempt=attempt
        )
        with ThreadPoolExecutor(cpu_count()) as pool:
            rows = [row for some in pool.map(replicate, range(replications)) for row in some]
        names = ["replication", "method", "effect", "estimate", "low", "high"]
        return score(pd.DataFrame(rows, columns=names)).set_index(names[:3])

    return results(DRAWS, 0).join(results(times * DRAWS, 1), rsuffix="_long").reset_index()
