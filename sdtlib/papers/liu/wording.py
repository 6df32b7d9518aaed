"""Posterior summaries as they are printed."""

from collections.abc import Iterable

import pandas as pd

from sdtlib.base.markup import interval, listing, number
from sdtlib.base.standards import INTERVAL


def named(conditions: Iterable[str]) -> str:
    """Conditions in a sentence, where a bare "none" or "all" would mislead.

    Examples
    --------
    >>> named(["none", "CR"]), named([])
    ('the no-feedback condition and CR', 'not one condition')
    """
    names = {"none": "the no-feedback condition", "all": "full feedback"}
    return listing((names.get(one, one) for one in conditions), "not one condition")


def quoted(draws: pd.Series, digits: int = 2) -> str:
    """A posterior mean and its interval.

    Examples
    --------
    >>> quoted(pd.Series(range(201)), 0)
    '100 [5, 195]'
    """
    low, high = draws.quantile(list(INTERVAL))
    return f"{number(draws.mean(), digits)} {interval(low, high, digits)}"


def verdicts(found: pd.DataFrame, label: str) -> pd.DataFrame:
    """The result of `sdtlib.papers.liu.contrasts.judge`, ready for a page."""
    estimates = found[["mean", "low", "high"]].to_numpy()
    return pd.DataFrame(
        {
            "Estimate": [f"{number(mean)} {interval(*ends)}" for mean, *ends in estimates],
            "P(negligible)": found["inside"],
            "Verdict": found["verdict"].mask(found["close"], found["verdict"] + " †"),
        }
    ).rename_axis(label)
