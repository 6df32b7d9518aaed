"""Both documents' main tables against ours."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sdtlib.models.methods import METHODS
from sdtlib.report.style import GREEN, GREY, METHOD_COLOURS, WIDTH
from sdtlib.study.summary import wilson


def agreement(mech: pd.DataFrame, liu: pd.DataFrame) -> np.ndarray:
    """Published values against ours, from `beside_table1` and `beside_table2`."""
    left, right = panels = plt.subplots(1, 2, figsize=(WIDTH, 3.8))[1]
    for method, rows in mech.groupby("method", sort=False):
        n, colour = rows["replications_published"], METHOD_COLOURS[method]
        left.hlines(rows["rate"], *wilson(rows["rate_published"] * n, n), colour, linewidth=1)
        label = METHODS[str(method)].label
        left.scatter(rows["rate_published"], rows["rate"], 22, colour, label=label, zorder=3)
    left.legend(loc="upper left", handletextpad=0, borderaxespad=0)
    left.set_title(f"Mech: {len(mech)} false-positive rates")
    right.scatter(liu["mean_published"], liu["mean"], 22, GREEN, alpha=0.7, linewidths=0, zorder=3)
    right.set_title(f"Liu: {len(liu)} posterior means")
    for ax in panels:
        ends = 0, max(ax.get_xlim()[1], ax.get_ylim()[1])
        ax.plot(ends, ends, color=GREY, linestyle=":", linewidth=1)
        ax.set(xlabel="Published", ylabel="Ours", xlim=ends, ylim=ends, aspect="equal")
    return panels
