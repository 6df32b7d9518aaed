"""Pictures of power studies."""

from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from sdtlib.base.markup import EFFECT_LABELS, METHOD_LABELS
from sdtlib.base.standards import ALPHA
from sdtlib.report.style import GREY, METHOD_COLOURS, WIDTH, axes


def rates_by_method(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each method's detection rate for one effect, with its Monte Carlo interval and α."""
    ax = axes(ax, 2.2)
    for y, row in enumerate(summary.itertuples()):
        colour = METHOD_COLOURS[row.method]
        ax.hlines(y, row.rate_low, row.rate_high, color=colour, linewidth=2)
        ax.plot(row.rate, y, "o", color=colour, clip_on=False)
    ax.axvline(ALPHA, color=GREY, linestyle="--", linewidth=1)
    ax.set_yticks(range(len(summary)), summary["method"].map(METHOD_LABELS))
    ax.set(ylim=(len(summary) - 0.5, -0.5), xlim=(0, None))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def rates_along(summary: pd.DataFrame, name: str, ax: Axes | None = None) -> Axes:
    """Each method's detection rate for one effect, as one parameter changes."""
    ax, numeric = axes(ax), pd.api.types.is_any_real_numeric_dtype(summary[name])
    for method, rows in summary.groupby("method", sort=False):
        rows = rows.sort_values(name) if numeric else rows
        x, colour = rows[name] if numeric else rows[name].astype(str), METHOD_COLOURS[method]
        ax.plot(x, rows["rate"], "o-", color=colour, markersize=4, label=METHOD_LABELS[method])
        ax.fill_between(x, rows["rate_low"], rows["rate_high"], color=colour, alpha=0.15, lw=0)
    ax.axhline(ALPHA, color=GREY, linestyle="--", linewidth=1)
    ax.set(xlabel=name, ylim=(0, None))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def rate_panels(summary: pd.DataFrame, along: str | None = None) -> Any:
    """A panel for each effect: its rates by method, or along a parameter."""
    effects = list(summary.groupby("effect", sort=False))
    rows = len(effects) // 2
    figure, grid = plt.subplots(
        rows, 2, figsize=(WIDTH, 0.4 + rows * (2.3 if along else 1.6)), sharex=True, sharey=True
    )
    for ax, (effect, some) in zip(grid.flat, effects, strict=True):
        rates_along(some, along, ax) if along else rates_by_method(some, ax)
        null = some["truth"] == 0
        kind = "false positives" if null.all() else "detections" if null.any() else "power"
        ax.set_title(f"{EFFECT_LABELS[effect]}: {kind}")
        ax.set(**{"ylim" if along else "xlim": (0, 1.02)})
        ax.label_outer()
    if along:
        figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return grid
