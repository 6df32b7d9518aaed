"""The data sets that the benchmarks run on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from sdtlib import Design, simulate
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


def public(folder: Path) -> dict[str, pd.DataFrame]:
    """Two public data sets, where the folder has them.

    fne.csv is from Wright, London and Waechter (R package sdtalt), and prm09.csv from Pratte,
    Rouder and Morey (R package hbmem).
    """
    recipes = {
        "fne": {"participant": "id", "item": "face", "signal": "isold", "response": "sayold"},
        "prm09": {"participant": "sub", "item": "item", "signal": "cond", "response": "resp >= 3"},
    }
    result = {}
    for name, recipe in recipes.items():
        if (path := folder / f"{name}.csv").exists():
            table = pd.read_csv(path)
            result[name] = pd.DataFrame({key: table.eval(one) for key, one in recipe.items()})
    return result
