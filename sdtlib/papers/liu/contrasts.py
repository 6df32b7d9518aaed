"""Comparisons of conditions. Draws come and go as tables with a row per (chain, draw)."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import arviz_stats
import numpy as np
import pandas as pd

from sdtlib.base.standards import ALPHA, INTERVAL
from sdtlib.papers.liu.davis import FEEDBACK, INCOMPLETE

WITH_HITS = [name for name in INCOMPLETE if "H" in FEEDBACK[name]]
WITHOUT_HITS = [name for name in INCOMPLETE if name not in WITH_HITS]


def pairwise(draws: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """The difference within each pair of conditions, the later minus the earlier."""
    return pd.DataFrame({f"{b} − {a}": draws[b] - draws[a] for a, b in combinations(conditions, 2)})


def amount_slope(draws: pd.DataFrame, conditions: Sequence[str]) -> pd.Series:
    """The least-squares change for each further outcome that receives feedback."""
    amounts = np.array([len(FEEDBACK[name]) for name in conditions], dtype=float)
    centred = amounts - amounts.mean()
    return draws[list(conditions)] @ (centred / (centred @ centred))


def describe(draws: pd.DataFrame | Mapping[str, pd.Series]) -> pd.DataFrame:
    """Each column's ``mean``, interval (``low``, ``high``), and whether that ``excludes`` 0."""
    table = pd.DataFrame(draws)
    low, high = table.quantile(list(INTERVAL)).to_numpy()
    columns = {"mean": table.mean(), "low": low, "high": high, "excludes": low * high > 0}
    return pd.DataFrame(columns)


def judge(draws: pd.DataFrame | Mapping[str, pd.Series], rope: float) -> pd.DataFrame:
    """`describe`, with a verdict on the region of practical equivalence, ±``rope``.

    ``inside`` is the region's probability. The ``verdict`` is "negligible" if the interval lies
    within the region and "substantial" if it lies outside (Kruschke, 2018). Failing both it is
    "not zero" or "undecided". ``mcse`` is the Monte Carlo error of the less certain end, and the
    call is ``close`` if an end is within two such errors of 0 or of the region's edge.
    """
    table = pd.DataFrame(draws)
    found = describe(table)
    ends = found[["low", "high"]].abs()
    tests = {
        "negligible": ends.max(axis=1) < rope,
        "substantial": found["excludes"] & (ends.min(axis=1) > rope),
        "not zero": found["excludes"],
    }
    chains = table.to_xarray()
    errors = [arviz_stats.mcse(chains, method="quantile", prob=p).to_pandas() for p in INTERVAL]
    mcse = pd.concat(errors, axis=1).max(axis=1)
    return found.assign(
        inside=(table.abs() < rope).mean(),
        verdict=np.select(list(tests.values()), list(tests), "undecided"),
        mcse=mcse,
        close=pd.concat([ends, (ends - rope).abs()], axis=1).min(axis=1) < 2 * mcse,
    )


def jointly_nonzero(draws: pd.DataFrame) -> list[str]:
    """The columns that exclude 0 when intervals are widened to hold 95% of draws all at once."""
    mean, sd = draws.mean(), draws.std()
    reach = ((draws - mean) / sd).abs().max(axis=1).quantile(1 - ALPHA)
    return list(mean.index[mean.abs() > reach * sd])
