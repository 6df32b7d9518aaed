"""The look of every figure. Colours are Okabe and Ito's, which survive colour blindness."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, YELLOW, INK, GREY = "#56B4E9", "#CC79A7", "#F0E442", "#222222", "#8A8A8A"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, GREY, INK)

SIGNAL, NOISE = BLUE, ORANGE
METHOD_COLOURS = {"point": ORANGE, "glm": VERMILION, "glmm_intercepts": PURPLE, "glmm": BLUE}

#: Inches. A figure this wide fills the page's column at about the size of its text.
WIDTH = 7.2

STYLE: dict[Any, Any] = {
    "figure.figsize": (WIDTH, 3.6),
    "figure.constrained_layout.use": True,
    "figure.facecolor": "white",
    "font.size": 10,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": plt.cycler(color=PALETTE),
    "legend.frameon": False,
    # Labels may be users' text, in which a dollar sign is a dollar sign.
    "text.parse_math": False,
}


def axes(ax: Axes | None = None, height: float = 3.6) -> Axes:
    """The given axes, or new ones as wide as the page."""
    return ax if ax is not None else plt.subplots(figsize=(WIDTH, height))[1]


def subplots(rows: int, columns: int, height: float, **shared: Any) -> np.ndarray:
    """A rows × columns array of new axes, as wide as the page."""
    return plt.subplots(rows, columns, figsize=(WIDTH, height), squeeze=False, **shared)[1]
