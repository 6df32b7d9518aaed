"""Methods and simulated rates, as the chapters print them."""

import pandas as pd

from sdtlib.base.markup import interval
from sdtlib.models.methods import METHODS

#: What a table or a legend calls each method.
LABELS = {name: method.label for name, method in METHODS.items()}


def percent(row: pd.Series, digits: int = 0) -> str:
    """A row's ``rate`` with its Monte Carlo interval, ``rate_low`` to ``rate_high``.

    Examples
    --------
    >>> percent(pd.Series({"rate": 0.06, "rate_low": 0.028, "rate_high": 0.125}), digits=1)
    '6.0% [2.8, 12.5]'
    """
    ends = interval(100 * row["rate_low"], 100 * row["rate_high"], digits)
    return f"{row['rate']:.{digits}%} {ends}"
