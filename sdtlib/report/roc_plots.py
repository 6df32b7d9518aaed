"""ROC and zROC plots, and what unequal variance does to an analysis."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtr, ndtri

from sdtlib.base.standards import ALPHA
from sdtlib.report.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, WIDTH, axes
from sdtlib.theory.roc import roc_points

#: z-scores of the false-alarm rate along which curves are drawn.
ALONG = np.linspace(-5, 5, 300)


def plane(ax: Axes | None = None, z: bool = False) -> Axes:
    """Empty ROC or zROC axes, with the diagonal of guessing."""
    ax = ax if ax is not None else plt.subplots(figsize=(4.8, 4.4))[1]
    limits = (-2.8, 2.8) if z else (0, 1)
    names = ("z(false-alarm rate)", "z(hit rate)") if z else ("False-alarm rate", "Hit rate")
    ax.plot(limits, limits, color=GREY, linestyle=":", linewidth=1)
    ax.set(xlabel=names[0], ylabel=names[1], xlim=limits, ylim=limits, aspect=1)
    return ax


def curve(ax: Axes, dprime: float, sigma: float, z: bool = False, **style: object) -> None:
    """A Gaussian observer's ROC: z(H) = (d′ + z(F)) / σ."""
    line = np.array([ALONG, (dprime + ALONG) / sigma])
    ax.plot(*(line if z else ndtr(line))).pop().set(**style)


def points(ax: Axes, counts: np.ndarray, z: bool = False, **style: object) -> None:
    """The ROC points of signal and noise counts. A rate of 0 or 1 has no place on a zROC."""
    rates = roc_points(counts)[::-1]
    (dots,) = ax.plot(*(ndtri(rates) if z else rates), "o", markersize=5, zorder=3, clip_on=z)
    dots.set(**style)


def panels() -> np.ndarray:
    """An empty ROC beside an empty zROC."""
    pair = plt.subplots(1, 2, figsize=(WIDTH, 3.7))[1]
    for ax, z in zip(pair, (False, True), strict=True):
        plane(ax, z).set_title("zROC" if z else "ROC")
    return pair


def fitted(counts: np.ndarray, observers: Mapping[str, tuple[float, float]]) -> np.ndarray:
    """The ROC and zROC of some counts, with the curve of each named d′ and σ."""
    pair = panels()
    for z, ax in enumerate(pair):
        points(ax, counts, bool(z), color=INK, label="Ratings")
        for (name, observer), colour in zip(observers.items(), (GREEN, PURPLE), strict=False):
            curve(ax, *observer, bool(z), color=colour, label=name)
    pair[0].legend(loc="lower right")
    return pair


def of_conditions(observed: Mapping[str, np.ndarray], replicated: np.ndarray | None) -> np.ndarray:
    """Each condition's ROC points, over those of simulated counts (draw × condition × 2 × K)."""
    pair = panels()
    for z, ax in enumerate(pair):
        for k, counts in enumerate(observed.values()):
            if replicated is not None:
                rates = roc_points(replicated[:, k, ::-1]).transpose(1, 2, 0)
                ax.plot(*(ndtri(rates) if z else rates), color=f"C{k}", alpha=0.04, linewidth=1)
            points(ax, counts, bool(z), color=f"C{k}", markeredgecolor=INK)
    if len(observed) > 1:
        dots = [line for line in pair[0].lines if line.get_marker() == "o"]
        pair[0].legend(dots, list(observed), loc="lower right")
    return pair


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


def beside_theory(
    rows: pd.DataFrame, x: str, y: str, colour: str, label: str, ax: Axes | None = None
) -> Axes:
    """A study's ``mean_estimate`` or ``rate`` with its 95% Monte Carlo interval, along ``x``.

    A column ``<y>_theory`` is drawn as a line.
    """
    ax = axes(ax, 3.2)
    if y == "rate":
        errors = [rows[y] - rows["rate_low"], rows["rate_high"] - rows[y]]
        ax.axhline(ALPHA, color=GREY, linestyle=":", linewidth=1)
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.set_ylabel("False positives")
    else:
        errors = [1.96 * rows["bias_mcse"]] * 2
        ax.axhline(0, color=GREY, linestyle=":", linewidth=1)
    ax.errorbar(rows[x], rows[y], np.clip(errors, 0, None), fmt="o", color=colour, label=label)
    if f"{y}_theory" in rows:
        ax.plot(rows[x], rows[f"{y}_theory"], color=colour, linewidth=1.2)
    return ax


def pooling(cases: Mapping[str, tuple[np.ndarray, Sequence[tuple[float, float]]]]) -> np.ndarray:
    """A zROC for each case: its pooled counts, and the d′ and σ of some observers in the pool."""
    row = plt.subplots(1, len(cases), figsize=(WIDTH, 3.1), sharey=True, squeeze=False)[1][0]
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
    pair = plt.subplots(1, 2, figsize=(WIDTH, 3.7))[1]
    for ax, name, symbol in zip(pair, ("dprime", "sigma"), ("d′", "σ"), strict=True):
        ax.axline((1, 1), slope=1, color=GREY, linestyle=":", linewidth=1)
        ax.plot(truth[name], alone[name], "x", color=ORANGE, markersize=4, label="Fitted alone")
        ax.plot(truth[name], model[name], "o", color=BLUE, markersize=4, label="Hierarchical")
        ax.set(xlabel=f"True {symbol}", ylabel=f"Estimated {symbol}")
    pair[0].legend(loc="upper left")
    return pair
