"""The data sets that the benchmarks run on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sdtlib import Design, RatingScale, simulate, simulate_ratings
from sdtlib.design.design import PARAMETERS


def unbalanced(seed: int) -> pd.DataFrame:
    """Mech's design, where each participant and each item loses its own share of trials."""
    trials, rng = simulate(Design.mech(), seed), np.random.default_rng(seed)
    kept = rng.uniform(0.1, 1, 40)[trials["participant"]] * rng.uniform(0.3, 1, 100)[trials["item"]]
    return trials[rng.random(len(trials)) < kept]


NEAR_ZERO = {name: 0.02 for name in PARAMETERS if "_sd_" in name}
MECH_LAYOUT = {"participants": 40, "items": 100, "item_roles": "both", "condition_items": "between"}

SIMULATED: dict[str, Callable[[int], pd.DataFrame]] = {
    "mech": lambda seed: simulate(Design.mech(), seed),
    "unbalanced": unbalanced,
    "sparse": lambda seed: simulate(Design.mech(participants=80, items=150, missing=0.9), seed),
    "small": lambda seed: simulate(Design.mech(participants=12, items=20), seed),
    "near_ceiling": lambda seed: simulate(Design(**MECH_LAYOUT, dprime=3.5), seed),
    "near_zero_sd": lambda seed: simulate(Design(**MECH_LAYOUT, **NEAR_ZERO), seed),
    "between_participants": lambda seed: simulate(
        Design(participants=32, items=40, condition_participants="between"), seed
    ),
}


def rated(seed: int, **design: Any) -> pd.DataFrame:
    """Six ratings in one condition, with thresholds and σ that vary as in recognition memory."""
    scale = RatingScale(points=6, sd_log_gap=0.5, sd_log_sigma=0.12)
    return simulate_ratings(Design(conditions=1, dprime=1.4, signal_sd=1.3, **design), scale, seed)


RATED: dict[str, Callable[[int], pd.DataFrame]] = {
    "small": lambda seed: rated(seed, participants=12, items=40),
    "sparse": lambda seed: rated(seed, participants=80, items=300, missing=0.9),
}


def factorial(participants: int, items: int, **factors: int) -> pd.DataFrame:
    """Factors with these numbers of levels, within participants and items, and a trial's ``lag``.

    They have no effect: the responses are those of one condition.
    """
    trials = simulate(Design(participants=participants, items=items, conditions=1), seed=1)
    turn = trials.groupby(["participant", "signal"]).cumcount() + trials["participant"] // 2
    for name, levels in factors.items():
        turn, level = divmod(turn, levels)
        trials[name] = name + level.astype(str)
    return trials.assign(lag=np.random.default_rng(1).normal(size=len(trials)).round(3))


def counts(participants: int) -> pd.DataFrame:
    """Each person's four counts, from 200 trials."""
    trials = simulate(Design(participants=participants, items=200, conditions=1), seed=1)
    table = pd.crosstab(trials["participant"], [trials["signal"], trials["response"]])
    return table.set_axis(["rejections", "alarms", "misses", "hits"], axis=1).reset_index()


def public(folder: Path) -> dict[str, pd.DataFrame]:
    """Two public data sets, where the folder has them.

    fne.csv is from Wright, London and Waechter (R package sdtalt), and prm09.csv from Pratte,
    Rouder and Morey (R package hbmem).
    """
    recipes = {
        "fne": {"participant": "id", "item": "face", "signal": "isold", "response": "sayold"},
        "prm09": {"participant": "sub", "item": "item", "signal": "cond", "response": "resp >= 3"},
    }
    recipes["prm09"]["rating"] = "resp"
    result = {}
    for name, recipe in recipes.items():
        if (path := folder / f"{name}.csv").exists():
            table = pd.read_csv(path)
            result[name] = pd.DataFrame({key: table.eval(text) for key, text in recipe.items()})
    return result
