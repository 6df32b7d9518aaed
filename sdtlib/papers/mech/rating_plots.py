"""Figures of what unequal variance and pooling do to an analysis."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtr

from sdtlib.base.standards import ALPHA
from sdtlib.papers.mech.wording import LABELS
from sdtlib.report.roc_plots import curve, plane, points
from sdtlib.report.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    METHOD_COLOURS,
    ORANGE,
    PURPLE,
    axes,
    subplots,
)


def two_criteria(dprime: float, sigma: float, shift: float, ax: Axes | None = None) -> Axes:
    """One observer at two criteria, and the equal-variance ROC through each point."""
    ax = plane(ax)
    curve(ax, dprime, sigma, color=INK, label=f"The observer, σ = {sigma:g}")
    for name, c, colour in (("Liberal", -shift / 2, GREEN), ("Conservative", shift / 2, PURPLE)):
        z_hit, z_false = (dprime / 2 - c) / sigma, -dprime / 2 - c
        label = f"{name}: d′ = {z_hit - z_false:.2f}"
        curve(ax, z_hit - z_false, 1, color=colour, linestyle="--", linewidth=1.2, label=label)
        ax.plot(ndtr(z_false), ndtr(z_hit), "o", color=colour, markeredgecolor=INK, zorder=3)
    ax.legend(loc="lower right")
    return ax


def leak(rows: pd.DataFrame) -> np.ndarray:
    """Each method's ``mean_estimate`` and ``rate`` against the shift, over their ``…_theory``."""
    left, right = pair = subplots(1, 2, 3.3)[0]
    left.axhline(0, color=GREY, linestyle=":", linewidth=1)
    for place, (method, own) in enumerate(rows.groupby("method", sort=False)):
        shifts, colour = own["criterion_diff"], METHOD_COLOURS[method]
        x = shifts + (place - 0.5) * shifts.max() / 40
        error, label = 1.96 * own["bias_mcse"], LABELS[method]
        left.errorbar(x, own["mean_estimate"], error, fmt="o", color=colour, label=label)
        left.plot(x, own["mean_estimate_theory"], color=colour, linewidth=1.2)
        _false_positives(right, x, own, colour, label)
    for ax in pair:
        ax.set(xlabel="True difference in c", xticks=shifts)
    left.set_ylabel("Estimated difference in d′")
    left.legend(loc="upper left")
    right.set_ylim(bottom=0)
    return pair


def leak_by_size(unequal: pd.DataFrame, equal: pd.DataFrame, sigma: float) -> Axes:
    """The t-test's false positives against the ``participants``, at this σ and at σ = 1."""
    ax, sizes = axes(None, 3.2), unequal["participants"]
    _false_positives(ax, sizes, unequal, METHOD_COLOURS["point"], f"σ = {sigma:g}")
    _false_positives(ax, sizes, equal, GREY, "σ = 1")
    ax.set(xlabel="Participants", xticks=sizes, ylim=(0, None))
    ax.legend(loc="upper left")
    return ax


def _false_positives(ax: Axes, x: pd.Series, rows: pd.DataFrame, colour: str, label: str) -> None:
    ax.axhline(ALPHA, color=GREY, linestyle=":", linewidth=1)
    ax.vlines(x, rows["rate_low"], rows["rate_high"], colour)
    ax.plot(x, rows["rate"], "o", color=colour, label=label)
    if "rate_theory" in rows:
        ax.plot(x, rows["rate_theory"], color=colour, linewidth=1.2)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_ylabel("False positives")


def pooling(cases: Mapping[str, tuple[np.ndarray, Sequence[tuple[float, float]]]]) -> np.ndarray:
    """A zROC for each case: its pooled counts, and the d′ and σ of some observers in the pool."""
    row = subplots(1, len(cases), 3.1, sharey=True)[0]
    for ax, (name, (counts, observers)) in zip(row, cases.items(), strict=True):
        plane(ax, z=True).set_title(name)
        for observer in observers:
            curve(ax, *observer, z=True, color=GREEN, linewidth=1.2)
        points(ax, counts, z=True, color=INK, linestyle="-", linewidth=1, markersize=3)
        ax.label_outer()
    handles = [row[0].lines[1], row[0].lines[-1]]
    row[0].figure.legend(handles, ["Before pooling", "Pooled"], loc="outside lower center", ncols=2)
    return row


def recovery(truth: pd.DataFrame, alone: pd.DataFrame, model: pd.DataFrame) -> np.ndarray:
    """Each participant's estimated d′ and σ against the true ones, fitted alone and together."""
    pair = subplots(1, 2, 3.7)[0]
    for ax, name, symbol in zip(pair, ("dprime", "sigma"), ("d′", "σ"), strict=True):
        ax.axline((1, 1), slope=1, color=GREY, linestyle=":", linewidth=1)
        ax.plot(truth[name], alone[name], "x", color=ORANGE, markersize=4, label="Fitted alone")
        ax.plot(truth[name], model[name], "o", color=BLUE, markersize=4, label="In the model")
        ax.set(xlabel=f"True {symbol}", ylabel=f"Estimated {symbol}")
    pair[0].legend(loc="upper left")
    return pair
