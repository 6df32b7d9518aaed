"""Write an analysis to a folder, replacing an earlier one there and nothing else."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sdtlib.analysis import ratings
from sdtlib.analysis.pilot import pilot_text
from sdtlib.base.errors import InputError
from sdtlib.base.tables import write_csv

if TYPE_CHECKING:
    import pandas as pd

    from sdtlib.analysis.results import Analysis

TABLES = (
    "estimates", "conditions", "participants", "items", "variability", "correlations",
    "convergence",
)  # fmt: skip
RESULTS = (
    *(f"{name}.csv" for name in TABLES), "rows.csv", "posterior.nc", "pilot.yml", "summary.txt",
    *(f"rating_{name}.csv" for name in ratings.TABLES),
)  # fmt: skip
SETTINGS = "settings.yml"
#: Its presence says that files with the names above are an earlier analysis's.
MARKER = ".sdt-analysis"


def claim(out: Path, inputs: Iterable[Path] = ()) -> None:
    """Make the folder ready, unless writing there would destroy a file or pollute the input."""
    ours = [out / name for name in (*RESULTS, SETTINGS)]
    for given in inputs:
        if given.resolve() in [path.resolve() for path in (out, *ours)]:
            raise InputError(f"{given} is input, so the results need another folder than {out}.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and the results need a folder.")
    if not (out / MARKER).exists() and (taken := [path for path in ours if path.exists()]):
        raise InputError(
            f"{taken[0]} exists and is not from an earlier analysis. "
            "Move it, or choose another folder."
        )
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()


def save(analysis: Analysis, out: Path) -> None:
    """Write everything that the analysis has, and remove what an earlier one left."""
    claim(out)
    tables = {name: getattr(analysis, name) for name in TABLES} | {"rows": analysis.data.rows}
    if analysis.ratings:
        tables |= {f"rating_{name}": getattr(analysis.ratings, name) for name in ratings.TABLES}
    texts = {"summary.txt": summary(analysis), "pilot.yml": pilot_text(analysis)}
    # An earlier analysis's report would contradict the new tables.
    reported = list(out.glob("tables/analysis_*.csv"))
    stale = [*RESULTS, *["report.html", "report.ipynb"] * bool(reported)]
    for path in (*reported, *(out / name for name in stale)):
        path.unlink(missing_ok=True)
    for name, table in tables.items():
        if len(table):
            write_csv(table, out / f"{name}.csv")
    for name, text in texts.items():
        if text:
            (out / name).write_text(text, encoding="utf-8")
    _write_posterior(analysis, out / "posterior.nc")


def summary(analysis: Analysis) -> str:
    """How the data were read, and the recommended estimates, as plain text."""
    data = analysis.data
    people = len(analysis.coding.factors["participant"].categories)
    lines = [f"{len(data.trials):,} trials from {people:,} participant{'s' * (people > 1)}."]
    lines += [*data.coding, "Rows:"]
    lines += [f"{n:>10,}  {outcome}" for outcome, n in data.outcomes.items()]
    lines += [f"Note: {note}" for note in analysis.notes]
    if analysis.layout:
        lines.append(f"Design: {', '.join(f'{k}={v}' for k, v in analysis.layout.items())}")
    if formula := getattr(analysis.fits.get(analysis.recommended), "formula", None):
        lines.append(f"Model: {formula}")
    lines.append(f"Estimates and 95% intervals, by {analysis.recommended}:")
    lines += _lines(analysis.best(analysis.estimates))
    if analysis.ratings and analysis.ratings.model:
        lines.append("From the ratings, by the unequal-variance model, which pools over items:")
        lines += _lines(analysis.ratings.estimates)
    elif analysis.ratings:
        lines.append("The ratings' ROC fits are in rating_participants.csv and rating_pooled.csv.")
    lines += [f"WARNING: {warning}" for warning in analysis.warnings]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _lines(estimates: pd.DataFrame) -> list[str]:
    return [
        f"  {row.effect:<15}{row.estimate:z6.2f}  [{row.low:z.2f}, {row.high:z.2f}]  {row.contrast}"
        for row in estimates.itertuples()
    ]


def _write_posterior(analysis: Analysis, path: Path) -> None:
    """The best model's draws under its own names, with the effects added in SDT's."""
    if (fit := analysis.model) is None:
        return
    tree = fit.posterior.copy()
    posterior = tree["posterior"].to_dataset().assign_attrs(method=fit.method)
    if hasattr(fit, "formula"):
        posterior.attrs["formula"] = fit.formula
    else:
        posterior = posterior.assign_coords(participant=("row", list(fit.rows["participant"])))
    shape = posterior.sizes["chain"], posterior.sizes["draw"], -1
    for effect in dict.fromkeys(one.effect for one in fit.coding.effects):
        quantities = [one for one in fit.coding.effects if one.effect == effect]
        draws = fit.draws(quantities).reshape(shape)
        draws = draws * (analysis.scale if quantities[0].is_dprime else 1)
        if effect.endswith("_diff"):
            posterior.coords["contrast"] = [one.label for one in quantities]
            posterior[effect] = ("chain", "draw", "contrast"), draws
        else:
            posterior[effect] = ("chain", "draw"), draws[..., 0]
    # NetCDF takes neither pandas' strings nor an absent label.
    labels = {
        k: v.astype(np.str_) for k, v in posterior.coords.items() if v.dtype.kind not in "iuf"
    }
    tree = type(tree).from_dict(
        {"posterior": posterior.assign_coords(labels)}
        | {
            name: node.to_dataset()
            for name, node in tree.children.items()
            if name == "sample_stats"
        }
    )
    tree.to_netcdf(path, engine="h5netcdf")
