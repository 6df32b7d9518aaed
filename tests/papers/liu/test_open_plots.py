import matplotlib.pyplot as plt
import pandas as pd
import pytest

from sdtlib.papers.liu import open_plots

FOUND = pd.DataFrame({"estimate": [0.5, 0.1], "low": [0.3, 0], "high": [0.7, 0.2]}, ["M", "H+M"])


def test_each_interval_stands_beside_its_label():
    ax = open_plots.forest(FOUND, "c", rope=0.1)
    rows = {label.get_position()[1]: label.get_text() for label in ax.get_yticklabels()}
    drawn = {rows[a[1]]: [a[0], b[0]] for a, b in ax.collections[0].get_segments()}
    assert drawn == {"M": [0.3, 0.7], "H+M": [0, 0.2]}
    plt.close(ax.figure)


def test_conditions_with_feedback_on_hits_are_marked_at_their_amount():
    ax = open_plots.amount(FOUND)
    marked = next(line for line in ax.lines if line.get_label() == "Feedback on hits")
    assert marked.get_xydata().ravel() == pytest.approx([2, 0.1])
    plt.close(ax.figure)
