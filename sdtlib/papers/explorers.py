"""Explorers of the book's results. Every number is computed here; the browser only selects."""

import json

import altair as alt
import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import gaussian_kde

from sdtlib.base.standards import ALPHA, INTERVAL
from sdtlib.explorers.explorer import INK, Choice, Explorer, single
from sdtlib.models.hierarchical_pymc import population_draws
from sdtlib.models.methods import METHODS
from sdtlib.papers.liu.wording import quoted
from sdtlib.report.style import BLUE, METHOD_COLOURS, ORANGE

DOTTED = [2, 3]


def methods(cells: pd.DataFrame) -> Explorer:
    """Participants, items and variability → each method's false positives and power.

    Parameters
    ----------
    cells
        The table of `sdtlib.papers.mech.maps.size_map`.
    """
    labels = {"participants": "Participants", "items": "Items", "variability": "Every SD times"}
    options = {name: sorted(set(cells[name].tolist())) for name in labels}
    controls = [
        Choice(name, labels[name], values[(len(values) - 1) // 2], values)
        for name, values in options.items()
    ]
    chosen = " && ".join(f"datum.{name} == {name}" for name in labels)
    alpha = single(rate=f"{ALPHA}").mark_rule(strokeDash=DOTTED).encode(x="rate:Q")
    panels = [
        _rates(cells, "false_positives", chosen, "False positives (dotted: α)") + alpha,
        _rates(cells, "power", chosen, "Power"),
    ]
    return Explorer("methods", controls, panels)  # type: ignore[arg-type]


def _rates(cells: pd.DataFrame, rate: str, chosen: str, title: str) -> alt.LayerChart:
    labels = cells["method"].map(lambda name: METHODS[name].label)
    rows = cells[["participants", "items", "variability"]].assign(
        rate=cells[rate],
        low=cells[f"{rate}_low"],
        high=cells[f"{rate}_high"],
        colour=cells["method"].map(METHOD_COLOURS),
        row=cells["method"].map(list(METHODS).index),
        text=labels + cells[rate].map(": {:.0%}".format),
    )
    # One scale for every cell, so that a change of design shows as a movement.
    scale = alt.Scale(domain=[0, 1 if rate == "power" else max(rows["high"].max(), 2 * ALPHA)])
    x = alt.X("rate:Q", title=None, scale=scale, axis=alt.Axis(format=".0%"))
    chart = alt.Chart(rows.round(4)).transform_filter(chosen).encode(alt.Y("row:O", axis=None))
    colour = alt.Color("colour:N", scale=None)
    layers = [
        chart.mark_rule(strokeWidth=3, yOffset=8).encode(alt.X("low:Q"), colour, x2="high:Q"),
        chart.mark_circle(size=110, opacity=1, yOffset=8).encode(x, colour),
        chart.mark_text(align="right", dy=-8, x="width").encode(text="text:N"),
    ]
    return alt.LayerChart(layer=layers, title=title, height=190)


def listeners(counts: pd.DataFrame, fit: xr.DataTree) -> Explorer:
    """Each of Davis's listeners in any two conditions, and the posteriors of the population.

    Parameters
    ----------
    counts, fit
        The table of `sdtlib.papers.liu.davis.counts`, and the result of `fit_hierarchical` on it.
    """
    names, people = (counts[name].unique().tolist() for name in ("condition", "participant"))
    controls = [
        Choice("first", "Feedback on (orange squares)", names[0], names),
        Choice("second", "Compared with (blue dots)", names[-1], names),
        Choice("listener", "Follow a listener (ringed)", people[0], people),
    ]
    readouts = {}
    for parameter, symbol in {"mu_c": "c", "mu_d": "d′"}.items():
        texts = population_draws(fit, parameter).apply(quoted).to_dict()
        for control, colour in (("first", "orange"), ("second", "blue")):
            readouts[f"Mean {symbol}, {colour}"] = f"{json.dumps(texts)}[{control}]"
    panels = [_people(counts, fit), _population(fit)]
    return Explorer("listeners", controls, panels, readouts=readouts)


def _pair(rows: pd.DataFrame) -> alt.Chart:
    """The rows of the two chosen conditions, each with its colour."""
    return (
        alt.Chart(rows.round(3))
        .transform_filter("datum.condition == first || datum.condition == second")
        .transform_calculate(
            colour=f"datum.condition == first ? '{ORANGE}' : '{BLUE}'",
            shape="datum.condition == first ? 'square' : 'circle'",
        )
    )


def _people(counts: pd.DataFrame, fit: xr.DataTree) -> alt.LayerChart:
    rows, scales = counts[["condition", "participant"]].copy(), {}
    for name in ("c", "d"):
        draws = fit["posterior"][name]
        low, high = draws.quantile(INTERVAL, ("chain", "draw")).to_numpy()
        rows[name] = draws.mean(("chain", "draw")).to_numpy()
        rows[f"{name}_low"], rows[f"{name}_high"] = low, high
        scales[name] = alt.Scale(domain=[low.min(), high.max()], nice=False)
    x = alt.X("c:Q", title="Criterion c", scale=scales["c"])
    y = alt.Y("d:Q", title="Sensitivity d′", scale=scales["d"])
    chart, colour = _pair(rows), alt.Color("colour:N", scale=None)
    followed = chart.transform_filter("datum.participant == listener")
    bars = chart.mark_rule(opacity=0.4)
    layers = [
        single(c="0").mark_rule(strokeDash=DOTTED).encode(x),
        chart.mark_line(color=INK, opacity=0.25, strokeWidth=1).encode(
            x, y, detail="participant:N"
        ),
        bars.encode(alt.X("c_low:Q"), y, colour, x2="c_high:Q"),
        bars.encode(x, alt.Y("d_low:Q"), colour, y2="d_high:Q"),
        chart.mark_point(filled=True, size=60, opacity=1).encode(
            x, y, colour, alt.Shape("shape:N", scale=None), tooltip=["participant:N", "c:Q", "d:Q"]
        ),
        followed.mark_line(color=INK, strokeWidth=1.5).encode(x, y),
        followed.mark_point(color=INK, size=200, opacity=1, strokeWidth=1.5).encode(x, y),
    ]
    return alt.LayerChart(layer=layers, title="Each listener", height=260)


def _population(fit: xr.DataTree) -> alt.LayerChart:
    draws, curves = population_draws(fit, "mu_c"), []
    for name, column in draws.items():
        grid = np.linspace(column.quantile(0.0005), column.quantile(0.9995), 50)
        curves.append(pd.DataFrame({"condition": name, "c": grid, "p": gaussian_kde(column)(grid)}))
    rows = pd.concat(curves)
    span = alt.Scale(domain=[rows["c"].min(), rows["c"].max()], nice=False)
    x = alt.X("c:Q", title="Mean criterion of the population", scale=span)
    y = alt.Y("p:Q", axis=None, stack=None, scale=alt.Scale(domain=[0, rows["p"].max()]))
    layers = [
        _pair(rows).mark_area(opacity=0.65).encode(x, y, alt.Color("colour:N", scale=None)),
        single(c="0").mark_rule(strokeDash=DOTTED).encode(x),
    ]
    return alt.LayerChart(layer=layers, title="Posterior of the mean criterion", height=260)
