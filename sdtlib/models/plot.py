"""The picture of a fit: each condition's estimates, as an interaction plot."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sdtlib.base.errors import unknown
from sdtlib.design.coding import Coding
from sdtlib.design.quantities import effect_label

MARKERS = "os^DvPX*"
#: The lines of one panel share this much of the space between two levels.
DODGE = 0.3


def plot_conditions(
    estimates: pd.DataFrame, coding: Coding, measures: Sequence[str] | None = None
) -> np.ndarray:
    """A panel for each measure. The factor with most levels runs along it; the rest make lines."""
    known = list(estimates["effect"].unique())
    for measure in measures or ():
        if measure not in known:
            raise unknown("measure", measure, known)
    measures = measures or [name for name in known if name == known[0] or name == "criterion"]
    along = max(coding.factors, key=lambda factor: len(factor.levels), default=None)
    lines = _lines(coding, along)
    with plt.rc_context({"text.parse_math": False}):
        figure, panels = plt.subplots(
            1, len(measures), figsize=(7.2, 3.4), squeeze=False, layout="constrained"
        )
        for ax, measure in zip(panels[0], measures, strict=True):
            rows = estimates[estimates["effect"] == measure].set_index("condition")
            for k, (label, conditions) in enumerate(lines.items()):
                own = rows.reindex(conditions)
                x = np.arange(len(own)) + DODGE * ((k + 0.5) / len(lines) - 0.5)
                [line] = ax.plot(x, own["estimate"], marker=MARKERS[k % len(MARKERS)], label=label)
                ax.vlines(x, own["low"], own["high"], color=line.get_color())
            levels = along.levels if along else ("All trials",)
            slant = {"rotation": 40, "ha": "right"} if len("".join(levels)) > 28 else {}
            ax.set_xticks(range(len(levels)), levels, **slant)
            ax.set(xlabel=along.name if along else "", ylabel=effect_label(measure))
            ax.set_xlim(-0.5, len(levels) - 0.5)
        if len(lines) > 1:
            others = ", ".join(factor.name for factor in coding.factors if factor is not along)
            figure.legend(panels[0, 0].lines, list(lines), title=others, loc="outside right upper")
    return panels[0]


def _lines(coding: Coding, along: object) -> dict[str, list[str]]:
    """The conditions on each line, under the levels that they have in common."""
    lines: dict[str, list[str]] = {}
    for name, numbers in zip(coding.conditions["condition"], coding.levels, strict=True):
        pairs = zip(coding.factors, numbers, strict=True)
        label = ", ".join(factor.levels[level] for factor, level in pairs if factor is not along)
        lines.setdefault(label, []).append(name)
    return lines
