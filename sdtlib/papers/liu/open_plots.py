"""The open questions about Davis's experiment. Intervals come as `summarise` gives them."""

from collections.abc import Mapping
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from sdtlib.papers.liu.davis import FEEDBACK
from sdtlib.papers.liu.plots import COLOURS, LABELS, PALE
from sdtlib.report.style import BLUE, GREY, INK, ORANGE, PALETTE, WIDTH, axes


def forest(intervals: pd.DataFrame, label: str, rope: float = 0, ax: Axes | None = None) -> Axes:
    """An interval for each row, over the region within ``rope`` of 0."""
    ax = axes(ax, 0.9 + 0.26 * len(intervals))
    y, colours = -np.arange(len(intervals)), [COLOURS.get(name, INK) for name in intervals.index]
    ax.axvspan(-rope, rope, color=PALE, linewidth=0)
    ax.axvline(0, color=GREY, linewidth=1)
    ax.hlines(y, intervals["low"], intervals["high"], color=colours, linewidth=2)
    ax.scatter(intervals["estimate"], y, color=colours, zorder=3)
    ax.set_yticks(y, list(intervals.index))
    ax.set_xlabel(label, parse_math=True)
    ax.set_ylim(y[-1] - 0.6, 0.6)
    return ax


def questions(families: Mapping[str, pd.DataFrame], rope: float) -> np.ndarray:
    """A `forest` of contrasts in c for each question, on one scale."""
    sizes = [len(intervals) + 0.2 for intervals in families.values()]
    size = (WIDTH, 0.6 + 0.22 * sum(sizes) + 0.35 * len(sizes))
    panels = plt.subplots(len(sizes), figsize=size, sharex=True, height_ratios=sizes)[1]
    for ax, (title, intervals) in zip(panels, families.items(), strict=True):
        forest(intervals, "", rope, ax).set_title(title)
    panels[-1].set_xlabel("Difference in c")
    return panels


def amount(intervals: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each condition's μ_c against the number of outcomes fed back, marked by feedback on hits."""
    ax = axes(ax, 3.4)
    amounts = pd.Series({name: len(FEEDBACK[name]) for name in intervals.index})
    groups = amounts.groupby(amounts)
    x = amounts + 0.22 * (groups.cumcount() - (groups.transform("size") - 1) / 2)
    hits = np.array(["H" in FEEDBACK[name] for name in intervals.index])
    for label, rows, fill in (("Feedback on hits", hits, INK), ("None on hits", ~hits, "white")):
        ax.plot(
            x[rows], intervals["estimate"][rows], "o", color=INK, markerfacecolor=fill, label=label
        )
    colours = [COLOURS[name] for name in intervals.index]
    ax.vlines(x, intervals["low"], intervals["high"], color=colours, zorder=1)
    for name in intervals.index:
        ax.text(x[name], intervals["high"][name] + 0.01, name, ha="center", va="bottom", size=9)
    ax.axhline(0, color=GREY, linewidth=1)
    ax.margins(0.1)
    ax.set(xticks=amounts.unique(), xlabel="Number of outcomes fed back")
    ax.set_ylabel(LABELS["mu_c"], parse_math=True)
    ax.legend(loc="upper right")
    return ax


def sensitivity(factors: pd.DataFrame, chosen: float, enough: float) -> np.ndarray:
    """A panel for each condition (column): its Bayes factor for a bias against the prior's SD."""
    panels = plt.subplots(2, 5, figsize=(WIDTH, 3.9), sharex=True, sharey=True)[1]
    for ax, name in zip(panels.flat, factors, strict=True):
        ax.axhspan(1 / enough, enough, color=PALE, linewidth=0)
        ax.axvline(chosen, color=INK, linestyle=":", linewidth=1)
        ax.loglog(factors.index, factors[name], color=COLOURS[name], linewidth=2)
        ax.set(title=name, xlim=(factors.index[0], factors.index[-1]), ylim=(1 / 30, 100))
        ax.set_xticks([0.1, 0.3, 1], ["0.1", "0.3", "1"])
        ax.set_yticks([0.1, 1, 10, 100], ["1/10", "1", "10", "100"])
        ax.minorticks_off()
    figure = panels.flat[0].figure
    figure.supxlabel("SD of the prior on the mean criterion", size="medium")
    figure.supylabel("Bayes factor for a bias", size="medium")
    return panels


def refits(original: pd.DataFrame, variants: pd.DataFrame, label: str) -> np.ndarray:
    """A panel for each kind of change, with a thin interval for each refit under the original.

    ``variants`` is indexed by kind, refit and the rows of ``original``.
    """
    kinds = variants.index.unique(0)
    size = (WIDTH, 1 + 0.42 * len(original))
    panels = plt.subplots(1, len(kinds), figsize=size, sharex=True, sharey=True)[1]
    for ax, kind in zip(panels, kinds, strict=True):
        forest(original, label, ax=ax).set_title(kind)
        fits = variants.xs(kind).groupby(level=0, sort=False)
        for offset, (_, intervals) in zip(np.linspace(0.18, 0.6, len(fits)), fits, strict=True):
            y = -np.arange(len(intervals)) - offset
            ax.hlines(y, intervals["low"], intervals["high"], color=GREY, linewidth=0.6)
    panels[0].set_ylim(-len(original), 0.5)
    return panels


def checks(observed: pd.Series, predicted: Mapping[str, pd.DataFrame]) -> np.ndarray:
    """A panel for each statistic: each model's replicas, and a line for the real data."""
    panels = plt.subplots(3, 2, figsize=(WIDTH, 5.4))[1]
    for ax, (name, value) in zip(panels.flat, observed.items(), strict=True):
        values = np.concatenate([table[name] for table in predicted.values()])
        bins = np.linspace(min(values.min(), value), max(np.quantile(values, 0.99), value), 36)
        for colour, (model, table) in zip((ORANGE, BLUE), predicted.items(), strict=True):
            ax.hist(table[name], bins, color=colour, alpha=0.55, label=model)
        ax.axvline(value, color=INK, label="Davis's listeners")
        ax.set(title=name, yticks=[])
        ax.spines["left"].set_visible(False)
    legend = panels.flat[0].get_legend_handles_labels()
    panels.flat[0].figure.legend(*legend, loc="outside upper center", ncols=3)
    return panels


def costs(series: Mapping[str, pd.DataFrame], per_point: float, ax: Axes | None = None) -> Axes:
    """Each condition's loss in percentage points, with a second scale in dollars."""
    ax = axes(ax, 4.2)
    looks = ((0.15, "white"), (-0.15, INK))
    for (offset, fill), (label, intervals) in zip(looks, series.items(), strict=True):
        y = offset - np.arange(len(intervals))
        ax.hlines(
            y,
            intervals["low"],
            intervals["high"],
            color=[COLOURS[name] for name in intervals.index],
        )
        ax.plot(
            intervals["estimate"],
            y,
            "o",
            color=INK,
            markerfacecolor=fill,
            markersize=5,
            label=label,
        )
    ax.set_yticks(-np.arange(len(intervals)), list(intervals.index))
    ax.set(xlabel="Accuracy lost to bias (percentage points)", ylabel="Feedback")
    scale = (lambda x: np.multiply(x, per_point), lambda x: np.divide(x, per_point))
    money = ax.secondary_xaxis("top", scale)
    money.set_xlabel("Dollars lost over the condition's trials")
    ax.legend(loc="lower right")
    return ax


def power_curves(curves: pd.DataFrame, target: float) -> np.ndarray:
    """``power`` and ``assurance`` against ``n``: a panel per ``test``, a colour per ``share``."""
    tests = curves.groupby("test", sort=False)
    panels = plt.subplots(1, len(tests), figsize=(WIDTH, 3.5), sharey=True)[1]
    for ax, (test, rows) in zip(panels, tests, strict=True):
        for colour, (share, curve) in zip(cycle(PALETTE), rows.groupby("share")):
            ax.plot(curve["n"], curve["assurance"], color=colour, label=f"Removes {100 * share:g}%")
            ax.plot(curve["n"], curve["power"], color=colour, linestyle=":")
        ax.axhline(target, color=GREY, linewidth=1)
        ax.set(title=test, xscale="log", xlabel="Listeners per group", ylim=(0, 1.02))
        ax.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_locator=NullLocator())
    panels[0].set_ylabel("Chance of detecting the effect")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    legend = panels[0].get_legend_handles_labels()
    panels[0].figure.legend(*legend, loc="outside upper center", ncols=4)
    return panels
