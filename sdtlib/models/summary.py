"""The one summary of posterior draws."""

import numpy as np
import pandas as pd

from sdtlib.base.standards import INTERVAL

SUMMARY = ["estimate", "low", "high", "se"]


def summarise(draws: np.ndarray | pd.DataFrame) -> pd.DataFrame:
    """The mean, 95% equal-tailed interval and SD of each column of draws.

    Examples
    --------
    >>> summarise(pd.DataFrame({"d": np.linspace(0, 1, 41)})).round(3)
       estimate    low   high     se
    d       0.5  0.025  0.975  0.299
    """
    values = np.asarray(draws)
    table = np.column_stack([mean_and_interval(values), values.std(axis=0, ddof=1)])
    return pd.DataFrame(table, draws.columns if isinstance(draws, pd.DataFrame) else None, SUMMARY)


def mean_and_interval(draws: np.ndarray) -> np.ndarray:
    """A row for each column of draws: its mean, and the ends of its interval."""
    return np.column_stack([draws.mean(axis=0), *np.quantile(draws, INTERVAL, axis=0)])


def side(low: float, high: float) -> int:
    """1 or −1 if an interval lies above or below 0; 0 if it includes 0, or is missing."""
    return int(low > 0) - int(high < 0)
