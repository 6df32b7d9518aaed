"""The model that the chapter ``joint_model`` builds, for the chapters that carry on from it."""

from dataclasses import dataclass

import bambi as bmb
import pandas as pd

from sdtlib.base.cache import cached
from sdtlib.papers.liu.davis import TRIALS
from sdtlib.sampler.posterior import sample

#: The SD of the normal prior on each condition's mean d′ and c.
MEAN_PRIOR_SD = 5
#: Bambi's name for each SD. A run is one listener in one condition.
SPREADS = {
    "listener_c": "1|participant_sigma",
    "run_c": "1|run_sigma",
    "listener_d": "signal|participant_sigma",
    "run_d": "signal|run_sigma",
}


@dataclass(frozen=True)
class JointDraws:
    """Posterior draws, a row each. The means have a column per condition; ``sd`` has `SPREADS`."""

    mu_c: pd.DataFrame
    mu_d: pd.DataFrame
    sd: pd.DataFrame


def joint_model(counts: pd.DataFrame) -> bmb.Model:
    """One model for all conditions of a table like `sdtlib.papers.liu.davis.counts`."""
    runs = counts[["participant", "condition"]]
    runs = runs.assign(run=runs["participant"] + " in " + runs["condition"]).astype("category")
    signal = runs.assign(signal=0.5, yes=counts["hits"], trials=TRIALS)
    noise = runs.assign(signal=-0.5, yes=counts["false_alarms"], trials=TRIALS)
    spread = bmb.Prior("HalfStudentT", nu=3, sigma=1)
    return bmb.Model(
        "p(yes, trials) ~ 0 + condition + condition:signal"
        " + (signal | participant) + (signal | run)",
        pd.concat([signal, noise], ignore_index=True),
        family="binomial",
        link="probit",
        priors={
            "common": bmb.Prior("Normal", mu=0, sigma=MEAN_PRIOR_SD),
            "group_specific": bmb.Prior("Normal", mu=0, sigma=spread),
        },
    )


@cached
def fit_joint(counts: pd.DataFrame, *, seed: int, draws: int = 2000, chains: int = 4) -> JointDraws:
    """The converged, cached posterior of `joint_model`, in terms of c and d′."""
    posterior = sample(joint_model(counts), draws, chains, seed)["posterior"].to_dataset()
    flat = posterior.stack(sample=("chain", "draw")).transpose("sample", ...)
    order = list(counts["condition"].unique())
    intercepts = pd.DataFrame(flat["condition"].to_pandas())[order]
    slopes = pd.DataFrame(flat["condition:signal"].to_pandas())[order]
    sds = pd.DataFrame({name: flat[term].to_series() for name, term in SPREADS.items()})
    return JointDraws(-intercepts, slopes, sds)
