"""Davis's experiment and Liu's reanalysis of it."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyBboxPatch, Patch, Rectangle
from matplotlib.ticker import NullLocator
from scipy.stats import gaussian_kde

from sdtlib.base.standards import INTERVAL
from sdtlib.models.summary import summarise
from sdtlib.papers.liu.davis import FEEDBACK
from sdtlib.report import style
from sdtlib.report import theory_plots as theory
from sdtlib.report.style import GREY, INK, NOISE, SIGNAL, WIDTH, axes

#: A condition's colour says how many outcomes received feedback.
COLOURS = {
    name: (style.VERMILION, style.PURPLE, style.GREEN, style.SKY, style.BLUE)[len(outcomes)]
    for name, outcomes in FEEDBACK.items()
}
#: These hold maths, so they are set with ``parse_math=True``.
LABELS = {
    "mu_c": r"Mean criterion, $\mu_c$",
    "mu_d": r"Mean sensitivity, $\mu_d$",
    "sigma_c": r"SD of the criterion, $\sigma_c$",
    "sigma_d": r"SD of sensitivity, $\sigma_d$",
}
PALE = "#E4E4E4"


def trial(ax: Axes | None = None) -> Axes:
    """The course of one signal trial (Liu's Figure 1), in milliseconds."""
    ax = axes(ax, 2.2)
    phases = (
        (0, 1000, "Stimulus\n1,000 ms"),
        (1000, 700, "“Yes” or “no”?\npause for the answer"),
        (1700, 500, "Feedback\n500 ms"),
    )
    for start, length, name in phases:
        ax.add_patch(Rectangle((start + 6, 0), length - 12, 0.75, color=PALE))
        ax.text(start + length / 2, 0.36, name, ha="center", va="center")
    ax.add_patch(Rectangle((250, 0.85), 500, 0.45, color=NOISE))
    ax.add_patch(Rectangle((490, 0.85), 20, 0.75, color=SIGNAL))
    ax.text(500, 1.68, "1 kHz tone, 20 ms (signal trials only)", ha="center", color=SIGNAL)
    ax.text(770, 1.07, "white noise, 500 ms", va="center")
    ax.text(1950, 1.4, "✓ correct", ha="center", color=style.GREEN)
    ax.text(1950, 1.15, "✗ wrong", ha="center", color=style.VERMILION)
    ax.text(1950, 0.9, "or nothing", ha="center")
    ax.set(xlim=(0, 2200), ylim=(0, 1.95))
    ax.set_axis_off()
    return ax


def conditions() -> np.ndarray:
    """Each condition's outcome matrix, shaded where feedback was given (Liu's Figure 2)."""
    panels = plt.subplots(2, 5, figsize=(WIDTH, 3.3), sharex=True, sharey=True)[1]
    cells = {"H": (0, 1), "M": (1, 1), "FA": (0, 0), "CR": (1, 0)}
    for ax, (name, outcomes) in zip(panels.flat, FEEDBACK.items(), strict=True):
        for outcome, (x, y) in cells.items():
            fill = (COLOURS[name], 0.6) if outcome in outcomes else "white"
            ax.add_patch(Rectangle((x, y), 1, 1, facecolor=fill, edgecolor=GREY, clip_on=False))
            ink = INK if outcome in outcomes else GREY
            ax.text(x + 0.5, y + 0.5, outcome, ha="center", va="center", color=ink)
        ax.set(title=name, xlim=(0, 2), ylim=(0, 2), aspect=1)
        ax.set_xticks([0.5, 1.5], ["“yes”", "“no”"])
        ax.set_yticks([0.5, 1.5], ["noise", "signal"])
        ax.tick_params(length=0)
    return panels


def graphical_model() -> np.ndarray:
    """One listener's distributions beside the graph of the whole model (Liu's Figure 3)."""
    panels = plt.subplots(1, 2, figsize=(WIDTH, 3.8), width_ratios=(1.25, 1))[1]
    left, ax = panels
    theory.evidence(1.6, 0.5, left).set(title="One listener", ylim=(0, 0.66))
    nodes = {
        "μ_c": (0, 3), "σ_c": (1, 3), "μ_d": (2, 3), "σ_d": (3, 3), "c": (0.8, 2), "d": (2.2, 2),
        "θ_h": (0.8, 1), "θ_f": (2.2, 1), "h": (0.8, 0), "f": (2.2, 0),
        "s": (-0.35, 0), "n": (3.35, 0),
    }  # fmt: skip
    parents = {
        "c": ("μ_c", "σ_c"), "d": ("μ_d", "σ_d"), "θ_h": ("c", "d"), "θ_f": ("c", "d"),
        "h": ("θ_h", "s"), "f": ("θ_f", "n"),
    }  # fmt: skip
    shapes = {}
    for name, (x, y) in nodes.items():
        if name in ("h", "f", "s", "n"):
            shape: Patch = Rectangle((x - 0.25, y - 0.25), 0.5, 0.5, facecolor=PALE, edgecolor=INK)
        else:
            shape = Circle((x, y), 0.31, facecolor="white", edgecolor=INK)
        shapes[name] = ax.add_patch(shape)
        if name.startswith("θ"):
            ax.add_patch(Circle((x, y), 0.26, fill=False, edgecolor=INK))
        ax.text(x, y, f"${name}$", ha="center", va="center", parse_math=True)
    for child, names in parents.items():
        for name in names:
            arrow = {"arrowstyle": "-|>", "patchA": shapes[name], "patchB": shapes[child]}
            ax.annotate("", nodes[child], nodes[name], arrowprops=arrow | {"color": INK})
    ax.add_patch(FancyBboxPatch((0.35, -0.6), 2.3, 2.95, "round,pad=0.1", fill=False, color=GREY))
    ax.text(1.5, -0.55, "each listener i", ha="center")
    ax.set(title="The population", xlim=(-0.7, 3.7), ylim=(-0.8, 3.45), aspect=1)
    ax.set_axis_off()
    return panels


def listeners(scores: pd.DataFrame, label: str, reference: float, ax: Axes | None = None) -> Axes:
    """A dot for each listener (row) in each condition (column), and the conditions' means."""
    ax = axes(ax, 3.4)
    x = np.arange(scores.shape[1])
    ax.plot(x, scores.T.to_numpy(), color=GREY, alpha=0.35, linewidth=0.7)
    for position, name in enumerate(scores):
        ax.plot(np.full(len(scores), position), scores[name], "o", color=COLOURS[name], alpha=0.7)
    ax.hlines(scores.mean(), x - 0.3, x + 0.3, color=INK, linewidth=2, zorder=3)
    ax.axhline(reference, color=INK, linestyle="--", linewidth=1)
    ax.set_xticks(x, list(scores))
    ax.set(xlabel="Outcomes that received feedback", ylabel=label)
    return ax


def ridges(draws: pd.DataFrame, parameter: str, ax: Axes | None = None) -> Axes:
    """A posterior density for each condition (column), over its mean and 95% interval."""
    ax = axes(ax, 4.4)
    x = np.linspace(draws.quantile(0.002).min(), draws.quantile(0.998).max(), 200)
    densities = {name: gaussian_kde(draws[name])(x) for name in draws}
    scale = 0.9 / np.max(list(densities.values()))
    summary = summarise(draws)
    for row, (name, density) in enumerate(densities.items()):
        ax.fill_between(x, -row, scale * density - row, color=COLOURS[name], alpha=0.6, lw=0)
        ax.hlines(-row, summary["low"][name], summary["high"][name], color=INK)
        ax.plot(summary["estimate"][name], -row, "o", color=INK, markersize=4)
    if parameter == "mu_c":
        ax.axvline(0, color=INK, linestyle="--", linewidth=1)
    ax.set_yticks(-np.arange(draws.shape[1]), list(draws))
    ax.set_xlabel(LABELS[parameter], parse_math=True)
    ax.set_ylabel("Feedback")
    return ax


def shrinkage(own: np.ndarray, pooled: np.ndarray, mean: float, ax: Axes | None = None) -> Axes:
    """Each listener's d′ from their own counts, joined to their posterior mean."""
    ax = axes(ax, 2.2)
    ax.plot([own, pooled], [1, 0], "o-", color=style.GREEN, linewidth=1)
    ax.axvline(mean, color=INK, linestyle="--", linewidth=1)
    ax.set_yticks([1, 0], ["Own counts alone", "Hierarchical model"])
    ax.set(xlabel="d′", ylim=(-0.25, 1.25))
    return ax


def explanations(betas: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The beliefs and stakes under which each condition's β (a column of draws) is optimal."""
    ax = axes(ax, 3.8)
    p = np.linspace(0.2, 0.7, 100)
    for name in betas:
        low, middle, high = np.outer(
            betas[name].quantile([INTERVAL[0], 0.5, INTERVAL[1]]), p / (1 - p)
        )
        ax.plot(p, middle, color=COLOURS[name], label=f"Feedback: {name}")
        ax.fill_between(p, low, high, color=COLOURS[name], alpha=0.2, linewidth=0)
    ax.plot(0.5, 1, "*", color=INK, markersize=12, label="The task as it really was")
    ax.axhline(1, color=GREY, linestyle=":")
    ax.axvline(0.5, color=GREY, linestyle=":")
    ax.set(yscale="log", xlabel="Believed probability of a signal", xlim=(p[0], p[-1]))
    ax.set_ylabel("Stakes on noise trials ÷\nstakes on signal trials")
    ax.set_yticks([0.25, 0.5, 1, 2, 4], ["¼", "½", "1", "2", "4"])
    ax.yaxis.set_minor_locator(NullLocator())
    ax.legend(loc="upper left")
    return ax


def account(draws: pd.DataFrame, predicted: Mapping[str, float], ax: Axes | None = None) -> Axes:
    """Each condition's posterior for μ_c (a column of draws) beside a predicted value."""
    ax = axes(ax, 3.4)
    x, colours = np.arange(draws.shape[1]), [COLOURS[name] for name in draws]
    summary = summarise(draws)
    ax.vlines(x, summary["low"], summary["high"], color=colours)
    ax.scatter(x, summary["estimate"], color=colours, label="Posterior mean and 95% interval")
    ax.plot(x + 0.2, [predicted[name] for name in draws], "x", color=INK, label="The account")
    ax.axhline(0, color=INK, linestyle="--", linewidth=1)
    ax.set_xticks(x, list(draws))
    ax.set_xlabel("Outcomes that received feedback")
    ax.set_ylabel(LABELS["mu_c"], parse_math=True)
    ax.legend(loc="upper right")
    return ax
