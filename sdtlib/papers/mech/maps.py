"""Each method's false positives and power, mapped over sample sizes and over variability.

Every cell is cached, so a second call with the same settings simulates nothing.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError, unknown
from sdtlib.base.markup import METHOD_LABELS, interval, listing
from sdtlib.base.parameters import check
from sdtlib.models.methods import DEFAULT_METHODS
from sdtlib.design.design import PARAMETERS, Design
from sdtlib.study.simulation_study import power
from sdtlib.study.summary import wilson

QUICK, MIXED = DEFAULT_METHODS[:2], DEFAULT_METHODS[2:]
SDS = tuple(name for name in PARAMETERS if "_sd_" in name)

#: Each kind of variability in `source_map`: the SD that is not 0, and how items get their roles.
SOURCES = {
    "Participants' c": ("participant_sd_criterion", "counterbalanced"),
    "Items' c": ("item_sd_criterion", "counterbalanced"),
    "Items' c, roles fixed": ("item_sd_criterion", "fixed"),
    "Participants' d′": ("participant_sd_dprime", "counterbalanced"),
    "Items' d′": ("item_sd_dprime", "counterbalanced"),
}


def scale_sds(design: Design, factor: float) -> Design:
    """The design with every participant and item SD multiplied by the factor.

    Examples
    --------
    >>> scale_sds(Design(item_sd_dprime=0.4), 2).item_sd_dprime
    0.8
    """
    return design.replace(**{name: factor * getattr(design, name) for name in SDS})


def size_design(participants: int, items: int, variability: float, difference: float) -> Design:
    """A cell of `size_map`. As in Mech (2022), conditions are within people and between items."""
    design = Design(
        participants=participants, items=items, condition_items="between", dprime_diff=difference
    )
    return scale_sds(design, variability)


def source_design(source: str, sd: float, dprime: float) -> Design:
    """A cell of `source_map`: one condition, 24 participants, 48 items, and one SD above 0."""
    if source not in SOURCES:
        raise unknown("source", source, SOURCES)
    name, roles = SOURCES[source]
    design = Design(participants=24, items=48, conditions=1, item_roles=roles, dprime=dprime)
    return scale_sds(design, 0).replace(**{name: sd})


def size_map(
    participants: Sequence[int] = (12, 24, 48),
    items: Sequence[int] = (24, 48, 96),
    variability: Sequence[float] = (1.0, 2.0),
    difference: float = 0.5,
    *,
    replications: int = 100,
    quick_replications: int = 500,
    seed: int = 1,
) -> pd.DataFrame:
    """`error_rates` for a difference in d′, by ``participants``, ``items`` and ``variability``.

    ``variability`` multiplies every default SD of `sdtlib.Design`.
    """
    tables = []
    cells = product(_distinct(variability), _distinct(participants), _distinct(items))
    for scale, people, things in cells:
        design = size_design(people, things, scale, difference)
        rates = error_rates(design, "dprime_diff", replications, quick_replications, seed)
        cell = {"participants": people, "items": things, "variability": scale}
        tables.append(rates.assign(**cell)[[*cell, *rates]])
    return pd.concat(tables, ignore_index=True)


def source_map(
    sds: Sequence[float] = (0.25, 0.5, 1.0),
    dprime: float = 0.25,
    *,
    replications: int = 120,
    quick_replications: int = 500,
    seed: int = 1,
) -> pd.DataFrame:
    """`error_rates` for d′ against 0, by the ``source`` of variability and its ``sd``."""
    tables = []
    for source, sd in product(SOURCES, _distinct(sds)):
        design = source_design(source, sd, dprime)
        rates = error_rates(design, "dprime", replications, quick_replications, seed)
        tables.append(rates.assign(source=source, sd=sd)[["source", "sd", *rates]])
    return pd.concat(tables, ignore_index=True)


def error_rates(
    design: Design, effect: str, replications: int, quick_replications: int, seed: int
) -> pd.DataFrame:
    """A row for each method: its ``false_positives`` and ``power`` for an effect that exists.

    Each rate comes with ``…_low``, ``…_high`` and the fits that it rests on, ``…_fits``. Fits
    that ``failed`` are only counted.

    The quick methods' false positives come from experiments with the effect set to 0. For the
    mixed models they are the intervals that miss the true effect, which needs no further fits:
    `check_shortcut` compares the two definitions.
    """
    present = _fits(design, effect, DEFAULT_METHODS, replications, seed)
    absent = _fits(design, effect, QUICK, quick_replications, seed, null=True)
    rows = []
    for method in DEFAULT_METHODS:
        found = present[present["method"] == method]
        wrong = absent[absent["method"] == method] if method in QUICK else found
        failed = found["failed"].sum() + (wrong["failed"].sum() if method in QUICK else 0)
        rates = _rate("false_positives", wrong["missed"]) | _rate("power", found["detected"])
        rows.append({"method": method} | rates | {"failed": failed})
    return pd.DataFrame(rows)


def check_shortcut(design: Design, effect: str, replications: int, seed: int) -> pd.DataFrame:
    """For each mixed model, how often it ``missed`` the true effect, and its rate at the ``null``.

    The two sets of experiments share their random numbers. ``error`` is the Monte Carlo standard
    error of the difference between the rates.
    """
    missed, null = (
        _fits(design, effect, MIXED, replications, seed, null)
        .pivot(index="replication", columns="method", values="missed")
        .astype(float)
        for null in (False, True)
    )
    columns = {"missed": missed.mean(), "null": null.mean(), "error": (missed - null).sem()}
    return pd.DataFrame(columns).loc[list(MIXED)]


def describe_shortcut(shortcut: pd.DataFrame) -> str:
    """The result of `check_shortcut`, as part of a sentence."""
    apart = (shortcut["missed"] - shortcut["null"]).abs() > 1.96 * shortcut["error"]
    return listing(
        f"{row['missed']:.0%} against {row['null']:.0%} for the *{METHOD_LABELS[name]}* "
        f"({'beyond' if apart[name] else 'within'} Monte Carlo error)"
        for name, row in shortcut.iterrows()
    )


def pool(cells: pd.DataFrame, rate: str = "false_positives") -> pd.DataFrame:
    """Each method's ``rate`` over some cells of a map, with ``low`` and ``high``.

    The interval treats the cells' rates as one, and is a little wide where they differ.
    """
    counts = cells.assign(fits=cells[f"{rate}_fits"], yes=cells[rate] * cells[f"{rate}_fits"])
    totals = counts.groupby("method", sort=False)[["yes", "fits"]].sum()
    low, high = wilson(totals["yes"], totals["fits"])
    return pd.DataFrame({"rate": totals["yes"] / totals["fits"], "low": low, "high": high})


def percent(rate: float, low: float, high: float, digits: int = 0) -> str:
    """A rate with its Monte Carlo interval, for print.

    Examples
    --------
    >>> percent(0.06, 0.028, 0.125, digits=1)
    '6.0% [2.8, 12.5]'
    """
    return f"{rate:.{digits}%} {interval(100 * low, 100 * high, digits)}"


def _fits(
    design: Design,
    effect: str,
    methods: Sequence[str],
    replications: int,
    seed: int,
    null: bool = False,
) -> pd.DataFrame:
    """The scored replications, and whether each interval ``missed`` the truth."""
    if not getattr(design, effect):
        raise InputError(f"Power needs a true effect, and {effect} is 0.")
    # With one seed all cells would draw the same participants, and could not be pooled.
    sds = [round(1000 * getattr(design, name)) for name in SDS]
    entropy = [check("seed", seed), design.participants, design.items, *sds]
    own = int(np.random.SeedSequence([*entropy, design.item_roles == "fixed"]).generate_state(1)[0])
    design = design.replace(**{effect: 0.0}) if null else design
    rows = power(design, replications, methods, own, cached=True).replications
    rows, truth = rows[rows["effect"] == effect], design.truth(effect)
    missed = ((rows["low"] > truth) | (rows["high"] < truth)).astype("boolean")
    return rows.assign(missed=missed.mask(rows["failed"]))


def _rate(name: str, decisions: pd.Series) -> dict[str, float]:
    low, high = wilson(decisions.sum(), decisions.count())
    values = decisions.astype(float).mean(), float(low), float(high), decisions.count()
    return dict(zip((name, f"{name}_low", f"{name}_high", f"{name}_fits"), values, strict=True))


def _distinct[T: float](values: Sequence[T]) -> list[T]:
    return sorted(set(values))
