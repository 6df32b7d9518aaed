"""The classical analysis: d′ and c for each participant, then a t-test across participants."""

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from sdtlib.base.parameters import check
from sdtlib.base.standards import INTERVAL
from sdtlib.design.coding import Coding, Quantity, code, responses
from sdtlib.theory.measures import OUTCOMES, corrected_rate, measures, z_variance

COLUMNS = ("estimate", "low", "high", "se", "df", "participants")


def count_outcomes(trials: pd.DataFrame) -> pd.DataFrame:
    """Hits, misses, false alarms and correct rejections, by participant and condition.

    Shared noise trials count in the first condition, and in each that has signal trials.
    """
    coding = code(trials)
    participant = coding.factors["participant"]
    shown, yes = coding.tally(participant), coding.tally(participant, responses(trials))
    no = shown - yes
    noise = [0] * len(coding.conditions) if coding.shared_noise else slice(0, None, 2)
    counts = yes[:, 1::2], no[:, 1::2], yes[:, noise], no[:, noise]
    table = pd.DataFrame(
        {name: one.ravel().astype(int) for name, one in zip(OUTCOMES, counts, strict=True)},
        pd.MultiIndex.from_product(
            [participant.categories, coding.conditions], names=["participant", "condition"]
        ),
    )
    return table[(shown[:, 1::2] + shown[:, ::2]).ravel() > 0]


def participant_measures(trials: pd.DataFrame, correction: str = "loglinear") -> pd.DataFrame:
    """Counts and `measures`, a row for each participant and condition.

    Examples
    --------
    >>> import sdtlib
    >>> trials = sdtlib.simulate(sdtlib.Design(participants=24), seed=1)
    >>> len(participant_measures(trials))
    48
    """
    counts = count_outcomes(trials)
    return counts.join(measures(**counts, correction=correction)).reset_index()


def point_estimates(
    trials: pd.DataFrame,
    correction: str = "loglinear",
    *,
    pool_conditions: bool = False,
    by_condition: bool = False,
) -> pd.DataFrame:
    """Mean d′ and c and their contrasts, with t intervals.

    A contrast is a paired test on the participants who have all its cells, if most do. Otherwise
    it is Welch's test between those who have one of its conditions. A lone participant's
    interval comes from binomial standard errors. An uncorrected rate of 0 or 1 gives NaN.

    Parameters
    ----------
    pool_conditions
        Compute overall d′ and c from counts pooled over conditions, as Mech (2022) did. The
        default averages each condition's, since pooling across criteria lowers d′.
    by_condition
        Give d′ and c in each condition instead of the effects.

    Examples
    --------
    >>> import sdtlib
    >>> list(point_estimates(sdtlib.simulate(sdtlib.Design(), seed=1))["effect"])
    ['dprime', 'criterion', 'dprime_diff', 'criterion_diff']
    """
    coding = code(trials)
    quantities = coding.by_condition if by_condition else coding.effects
    correction, pool = check("correction", correction), pool_conditions and not by_condition
    values = t_tests(coding, responses(trials), quantities, correction, pool)
    table = label(quantities, "point", by_condition).join(pd.DataFrame(values, columns=COLUMNS))
    t = table["estimate"] / table["se"]
    table = table.assign(t=t, p=2 * stdtr(table["df"], -abs(t)))
    return table.astype({"participants": int})


def label(quantities: list[Quantity], method: str, by_condition: bool) -> pd.DataFrame:
    """The columns that name each row of a table of estimates."""
    rows = [(method, one.effect, one.label) for one in quantities]
    return pd.DataFrame(
        rows, columns=["method", "effect", "condition" if by_condition else "contrast"]
    )


def t_tests(
    coding: Coding, response: np.ndarray, quantities: list[Quantity], correction: str, pool: bool
) -> np.ndarray:
    """A row of `COLUMNS` for each quantity."""
    participant = coding.factors["participant"]
    shown, yes = coding.tally(participant), coding.tally(participant, response)
    rows = []
    for quantity, weights in zip(quantities, coding.cell_weights(quantities), strict=True):
        counts = np.stack([yes, shown - yes])
        if pool and not quantity.effect.endswith("_diff"):
            counts = counts.reshape(2, len(yes), -1, 2).sum(axis=2)
            weights = weights.reshape(-1, 2).sum(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            estimate, variance, df, used = _test(counts, weights, correction)
        if not np.isfinite(estimate):
            estimate = np.nan
        low, high = estimate + np.sqrt(variance) * stdtrit(df, INTERVAL)
        rows.append((estimate, low, high, np.sqrt(variance), df, used))
    return np.array(rows)


def _test(counts: np.ndarray, weights: np.ndarray, correction: str) -> tuple[float, ...]:
    """A weighted sum of z-scores: its estimate, variance and df, and the participants used."""
    rate = corrected_rate(counts[0], counts[1], correction)
    needed, seen = weights != 0, ~np.isnan(rate)
    terms = np.where(needed, weights * ndtri(rate), 0)
    complete = seen[:, needed].all(axis=1)
    if 2 * complete.sum() > seen[:, needed].any(axis=1).sum():
        if complete.sum() == 1:
            noise = z_variance(rate, counts.sum(axis=0))[complete, :][0, needed]
            return terms[complete].sum(), weights[needed] ** 2 @ noise, np.inf, 1
        groups = [terms[complete].sum(axis=1)]
    else:
        pairs = terms.reshape(len(terms), -1, 2).sum(axis=2)[:, needed.reshape(-1, 2).any(axis=1)]
        has = ~np.isnan(pairs)
        groups = [one[has[:, j] & (has.sum(axis=1) == 1)] for j, one in enumerate(pairs.T)]
    sizes = np.array([len(one) for one in groups])
    means = np.array([one.sum() for one in groups]) / sizes
    squares = np.array([((one - mean) ** 2).sum() for one, mean in zip(groups, means, strict=True)])
    parts = squares / (sizes - 1) / sizes
    return means.sum(), parts.sum(), parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum(), sizes.sum()
