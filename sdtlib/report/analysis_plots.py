"""Figures of one data set's analysis, drawn from the tables of `sdtlib.analyze`."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtr

from sdtlib.base import markup
from sdtlib.base.markup import EFFECT_LABELS
from sdtlib.report import style
from sdtlib.report.style import BLUE, GREEN, GREY, INK, PALETTE

METHOD_LABELS = markup.METHOD_LABELS | {"hierarchical": "Hierarchical model"}
METHOD_COLOURS = style.METHOD_COLOURS | {"hierarchical": GREEN}
MARKERS = "os^DvP"
MAX_PANELS = 8
EFFECTS = ("dprime", "criterion")


def effect_label(effect: str, contrast: str) -> str:
    """An effect's name, with its conditions if it is a contrast.

    >>> effect_label("dprime_diff", "deep − shallow")
    'Difference in d′, deep − shallow'
    """
    return EFFECT_LABELS[effect] + f", {contrast}" * bool(contrast)


def conditions(estimates: pd.DataFrame, participants: pd.DataFrame) -> np.ndarray:
    """d′ and c in each condition: one method's estimates, above each person's own."""
    labels = list(estimates["condition"].unique())
    panels = _panels(2, 1.0 + 0.6 * len(labels), sharey=True)
    jitter = np.random.default_rng(0)
    for ax, effect in zip(panels, EFFECTS, strict=True):
        for k, row in enumerate(estimates[estimates["effect"] == effect].itertuples()):
            own = participants.loc[participants["condition"] == row.condition, effect]
            heights = k + jitter.uniform(0.1, 0.35, len(own))
            ax.scatter(own, heights, s=12, color=_colour(k), alpha=0.4, linewidths=0)
            _interval(ax, row, k - 0.12, _colour(k))
        ax.axvline(0, color=GREY, linestyle=":", linewidth=1)
    panels[0].set(xlabel="Sensitivity d′", ylim=(len(labels) - 0.4, -0.5))
    panels[0].set_yticks(range(len(labels)), map(_short, labels))
    panels[1].set_xlabel("Criterion c")
    return panels


def methods(estimates: pd.DataFrame) -> np.ndarray:
    """A panel for each effect, with every method's interval."""
    groups = list(estimates.groupby(["effect", "contrast"], sort=False))[:MAX_PANELS]
    panels = _by_method([rows for _, rows in groups])
    for ax, ((effect, contrast), rows) in zip(panels, groups, strict=False):
        name = EFFECT_LABELS[effect.removesuffix("_diff")]
        ax.set_title(_short(name + f", {contrast}" * bool(contrast), 32))
        if effect != "dprime" or rows["low"].min() < 0.2:
            ax.axvline(0, color=GREY, linestyle=":", linewidth=1)
    return panels


def predictions(table: pd.DataFrame) -> np.ndarray:
    """A panel for each feature of the data, with every model's range for it."""
    groups = list(table.groupby("feature", sort=False))
    panels = _by_method([rows for _, rows in groups])
    for ax, (feature, rows) in zip(panels, groups, strict=False):
        ax.set_title(feature)
        ax.axvline(rows["observed"].iloc[0], color=INK, linewidth=1.2)
    return panels


def roc_space(participants: pd.DataFrame, dprimes: pd.Series, ax: Axes | None = None) -> Axes:
    """Each person's raw rates, and the curve of each condition's z(H) − z(F) in ``dprimes``."""
    ax = ax if ax is not None else plt.subplots(figsize=(4.8, 4.4))[1]
    z = np.linspace(-6, 6, 300)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    for k, (label, dprime) in enumerate(dprimes.items()):
        own = participants[participants["condition"] == label]
        own = own.value_counts(["raw_false_alarm_rate", "raw_hit_rate"]).reset_index()
        ax.plot(ndtr(z), ndtr(z + dprime), color=_colour(k))
        ax.scatter(
            own["raw_false_alarm_rate"], own["raw_hit_rate"], color=_colour(k), alpha=0.6,
            s=own["count"] * min(24, 400 / own["count"].max()), linewidths=0, clip_on=False,
            marker=MARKERS[k % len(MARKERS)],
        )  # fmt: skip
    if len(dprimes) > 1:
        ax.legend(ax.lines[1:], map(_short, dprimes.index), loc="lower right")
    ax.set(xlabel="False-alarm rate", ylabel="Hit rate", xlim=(0, 1), ylim=(0, 1), aspect="equal")
    return ax


def shrinkage(participants: pd.DataFrame, labels: Sequence[str], ax: Axes | None = None) -> Axes:
    """A line from each person's own d′ and c to the model's estimate of them."""
    ax = style.axes(ax, 4.0)
    filled = []
    for k, label in enumerate(labels):
        own = participants[participants["condition"] == label]
        x, y = own[["criterion", "model_criterion"]], own[["dprime", "model_dprime"]]
        look: dict[str, Any] = {
            "s": 22,
            "marker": MARKERS[k % len(MARKERS)],
            "edgecolors": _colour(k),
        }
        ax.plot(x.to_numpy().T, y.to_numpy().T, color=_colour(k), linewidth=0.6, alpha=0.4)
        ax.scatter(own["criterion"], own["dprime"], facecolors="white", zorder=2, **look)
        filled.append(ax.scatter(x.iloc[:, 1], y.iloc[:, 1], c=_colour(k), zorder=3, **look))
    if len(labels) > 1:
        ax.figure.legend(filled, map(_short, labels), loc="outside right upper")
    ax.set(xlabel="Criterion c", ylabel="Sensitivity d′")
    return ax


def ranked(items: pd.DataFrame) -> np.ndarray:
    """The model's values for items, from lowest to highest, in a band of their intervals."""
    effects = [effect for effect in EFFECTS if f"model_{effect}" in items]
    panels = style.subplots(1, len(effects), 2.8)[0]
    for ax, effect in zip(panels, effects, strict=True):
        name = f"model_{effect}"
        rows, rank = items.sort_values(name), np.arange(len(items)) + 1
        ax.vlines(rank, rows[f"{name}_low"], rows[f"{name}_high"], color=style.SKY, alpha=0.35)
        ax.plot(rank, rows[name], ".", color=BLUE, markersize=4)
        ax.set(xlabel="Rank", ylabel=EFFECT_LABELS[effect])
    return panels


def _by_method(tables: list[pd.DataFrame]) -> np.ndarray:
    names = list(tables[0]["method"])
    panels = _panels(len(tables), 0.75 + 0.22 * len(names), sharey=True)
    for ax, rows in zip(panels, tables, strict=False):
        for k, row in enumerate(rows.itertuples()):
            _interval(ax, row, k, METHOD_COLOURS[row.method])
        ax.locator_params(axis="x", nbins=5)
    panels[0].set_yticks(range(len(names)), [METHOD_LABELS[name] for name in names])
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    return panels


def _panels(count: int, height: float, sharey: bool) -> np.ndarray:
    rows = -(-count // 2)
    panels = style.subplots(rows, 2, rows * height, sharey=sharey).ravel()
    for ax in panels[count:]:
        ax.set_visible(False)
    return panels


def _interval(ax: Axes, row: pd.Series, height: float, colour: str) -> None:
    ax.plot([row.low, row.high], [height, height], color=colour, linewidth=2.2)
    ax.plot(row.estimate, height, "o", color=colour)


def _colour(condition: int) -> str:
    return PALETTE[condition % len(PALETTE)]


def _short(label: str, width: int = 24) -> str:
    return label if len(label) <= width else label[: width - 1] + "…"
