"""The figure on the book's first page: the main result of each document, beside ours."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from sdtlib.base.standards import ALPHA
from sdtlib.models.methods import METHODS
from sdtlib.papers.liu.plots import COLOURS
from sdtlib.report.style import INK, METHOD_COLOURS, WIDTH

PUBLISHED = {"marker": "D", "markersize": 6, "markerfacecolor": "none", "markeredgewidth": 0.8}


def findings(rates: pd.DataFrame, criteria: pd.DataFrame) -> np.ndarray:
    """False-positive rates indexed by method, and mean criteria indexed by condition.

    Each table has our ``value``, its ``low`` and ``high``, and the ``published`` value if any.
    """
    panels = plt.subplots(1, 2, figsize=(WIDTH * 1.08, 2.3))[1]
    left, right = panels
    labelled = rates.rename(lambda name: METHODS[name].label)
    _dots(left, labelled, [METHOD_COLOURS[name] for name in rates.index], ALPHA)
    left.set(title="Which analysis cries wolf?", xlabel="False positives for d′ (dotted: α)")
    left.set_xlim(left=0)
    left.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _dots(right, criteria, [COLOURS[name] for name in criteria.index], 0)
    right.set(title="Which feedback removes bias?", xlabel="Mean c, in SDs (dotted: unbiased)")
    marks = [
        Line2D([], [], color=INK, marker="o", markersize=4, label="Ours"),
        Line2D([], [], color=INK, linestyle="", label="Published", **PUBLISHED),  # type: ignore[arg-type]
    ]
    right.legend(handles=marks, loc="lower right", fontsize=9, borderaxespad=0, handlelength=1.4)
    return panels


def _dots(ax: Axes, rows: pd.DataFrame, colours: list[str], ideal: float) -> None:
    y = np.arange(len(rows))
    ax.axvline(ideal, color=INK, linestyle=":", linewidth=1)
    ax.hlines(y, rows["low"], rows["high"], colours, linewidth=2)
    ax.scatter(rows["value"], y, 22, colours)
    ax.plot(rows["published"], y, color=INK, linestyle="", **PUBLISHED)  # type: ignore[arg-type]
    ax.set_yticks(y, rows.index, fontsize=9)
    ax.set_ylim(len(rows) - 0.4, -0.6)
