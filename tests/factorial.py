"""Factorial data from cell values, made without the library's generator."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr


def mixed(seed=1, people=24, repeats=20, shared=False, dprime=None, criterion=None, sd=0.3):
    """Two ages (between) × three tasks (within), with a person's ``span`` and a trial's ``lag``."""
    rng = np.random.default_rng(seed)
    cells = product(range(people), ["read", "rhyme", "image"], [-0.5, 0.5], range(repeats))
    trials = pd.DataFrame(cells, columns=["participant", "task", "signal", "repeat"])
    who = trials["participant"].to_numpy()
    trials["age"] = np.where(who % 2, "older", "young")
    trials["span"] = rng.normal(50, 10, people)[who]
    trials["lag"] = rng.uniform(0, 8, len(trials))
    if shared:
        trials.loc[trials["signal"] < 0, "task"] = None
    d = (dprime(trials) if dprime else 1.2) + rng.normal(0, sd, people)[who]
    c = (criterion(trials) if criterion else 0.1) + rng.normal(0, sd / 2, people)[who]
    trials["response"] = (rng.random(len(trials)) < ndtr(trials["signal"] * d - c)).astype(int)
    return trials.drop(columns="repeat")


def row(table, effect, term="", contrast=None, at=""):
    """The one row of estimates with these labels."""
    rows = table[(table["effect"] == effect) & (table["term"] == term) & (table["at"] == at)]
    [found] = (rows if contrast is None else rows[rows["contrast"] == contrast]).itertuples()
    return found
