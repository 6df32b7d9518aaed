"""One model for listeners who each served in every condition."""

from dataclasses import dataclass

import bambi as bmb
import pandas as pd

from sdtlib.base import cache
from sdtlib.models.probit import priors
from sdtlib.sampler.posterior import sample

#: Bambi's name for each SD. A run is one listener in one condition.
SPREADS = {
    "listener_c": "1|participant_sigma",
    "run_c": "1|run_sigma",
    "listener_d": "signal|participant_sigma",
    "run_d": "signal|run_sigma",
}


@dataclass(frozen=True)
class Population:
    """Posterior draws, a row each. The means have a column per condition; ``sd`` has `SPREADS`."""

    mu_c: pd.DataFrame
    mu_d: pd.DataFrame
    sd: pd.DataFrame


def binomial_rows(counts: pd.DataFrame) -> pd.DataFrame:
    """Two rows for each row of counts: the "yes" answers to its signals, and to its noise."""
    labels = counts[["participant", "condition"]].astype(str)
    labels["run"] = labels["participant"] + " in " + labels["condition"]
    kinds = {0.5: ("hits", "misses"), -0.5: ("false_alarms", "correct_rejections")}
    parts = [
        labels.assign(signal=signal, yes=counts[yes], trials=counts[yes] + counts[no])
        for signal, (yes, no) in kinds.items()
    ]
    return pd.concat(parts, ignore_index=True).astype(dict.fromkeys(labels, "category"))


def joint_model(counts: pd.DataFrame) -> bmb.Model:
    """The model of a table like `sdtlib.papers.liu.davis.counts`, under the book's wide priors.

    Examples
    --------
    >>> from sdtlib.papers.liu import davis
    >>> len(joint_model(davis.counts()).data)
    200
    """
    formula = (
        "p(yes, trials) ~ 0 + condition + condition:signal"  # −c and d′ in each condition
        " + (signal | participant)"  # what a listener brings to every condition
        " + (signal | run)"  # what is peculiar to one listener in one condition
    )
    wide = {kind: priors("wide")[kind] for kind in ("common", "group_specific")}
    return bmb.Model(formula, binomial_rows(counts), family="binomial", link="probit", priors=wide)


def fit_joint(counts: pd.DataFrame, *, seed: int, draws: int = 2000, chains: int = 4) -> Population:
    """The converged, cached posterior of `joint_model`, in terms of c and d′."""

    def fit() -> Population:
        posterior = sample(joint_model(counts), draws, chains, seed)["posterior"].to_dataset()
        flat = posterior.stack(sample=("chain", "draw")).transpose("sample", ...)
        order = counts["condition"].astype(str).unique()
        intercepts, slopes = (
            pd.DataFrame(flat[name].to_pandas())[order].rename_axis(columns=None)
            for name in ("condition", "condition:signal")
        )
        sds = pd.DataFrame({name: flat[term].to_series() for name, term in SPREADS.items()})
        return Population(-intercepts, slopes, sds)

    source = ("feedback/joint.py", "models.py", "standards.py", "sampler/*.py")
    return cache.remember(cache.key(counts.to_csv(), seed, draws, chains, source=source), fit)
