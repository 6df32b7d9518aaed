"""A saved fit: one NetCDF file, whose format the manual's page on the library describes."""

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from sdtlib.base.errors import InputError
from sdtlib.base.files import write_file
from sdtlib.models.fit import Fit, build

FORMAT = 1


def save_fit(fit: Fit, path: str | PathLike[str]) -> None:
    """Write a fit, whole or not at all. Only an earlier fit is replaced."""
    path = Path(path)
    if path.exists() and not _is_fit(path):
        raise InputError(f"{path} exists and is not a saved fit. Choose another name.")
    # In memory first, because HDF5 crashes on a full disk.
    write_file(path, _tree(fit).to_netcdf(engine="h5netcdf"))


def load_fit(path: Path) -> Fit:
    """Read a fit back."""
    try:
        tree = xr.load_datatree(path, engine="h5netcdf")
        version, description = tree.attrs["sdtlib_format"], json.loads(tree.attrs["sdtlib_fit"])
    except (OSError, ValueError, KeyError):
        raise InputError(f"{path} is not a fit that sdtlib saved, or it is damaged.") from None
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, from a later sdtlib. Ours is {FORMAT}.")
    trials = _read_trials(tree["trials"].to_dataset())
    trials.attrs = description["predictors"]
    model = build(
        trials, description["method"], **description["formulas"], **description["settings"]
    )
    rest = tree.drop_nodes("trials")
    return Fit(model, rest if "posterior" in rest else None)


def _is_fit(path: Path) -> bool:
    try:
        with xr.open_dataset(path, engine="h5netcdf") as root:
            return "sdtlib_format" in root.attrs
    except (OSError, ValueError):
        return False


def _tree(fit: Fit) -> xr.DataTree:
    coding = fit.coding
    description = {
        "method": fit.method,
        "settings": asdict(fit.model.settings),
        "formulas": coding.formulas,
        "predictors": {
            "factors": [factor.name for factor in coding.factors],
            "covariates": [covariate.name for covariate in coding.covariates],
        },
    }
    root = xr.Dataset(attrs={"sdtlib_format": FORMAT, "sdtlib_fit": json.dumps(description)})
    groups = {"/": root, "trials": _write_trials(fit.model.trials)}
    if fit.posterior is not None:
        groups["posterior"] = _with_effects(fit, fit.posterior["posterior"].to_dataset())
        if "sample_stats" in fit.posterior:
            groups["sample_stats"] = fit.posterior["sample_stats"].to_dataset()
    return xr.DataTree.from_dict(groups)


def _with_effects(fit: Fit, posterior: xr.Dataset) -> xr.Dataset:
    """The draws under the model's own names, with the effects added under those of SDT."""
    posterior = posterior.assign_attrs(method=fit.method, formula=fit.formula)
    marginal = [quantity for quantity in fit.model.effects if not quantity.at]
    several = len(fit.coding.predictors) > 1
    shape = posterior.sizes["chain"], posterior.sizes["draw"], -1
    dimensions: dict[tuple[str, ...], str] = {}
    for effect in dict.fromkeys(quantity.effect for quantity in marginal):
        own = [quantity for quantity in marginal if quantity.effect == effect]
        draws = fit.draws(own).reshape(shape)
        if not own[0].term:
            posterior[effect] = ("chain", "draw"), draws[..., 0]
            continue
        names = tuple(
            f"{q.term}: {q.contrast}" if several and q.contrast else q.contrast or q.term
            for q in own
        )
        dimension = dimensions.setdefault(names, f"{effect}_contrast" if dimensions else "contrast")
        posterior[effect] = xr.DataArray(
            draws, {dimension: list(names)}, ("chain", "draw", dimension)
        )
    # NetCDF takes neither pandas' strings nor an absent label.
    texts = {name: v for name, v in posterior.coords.items() if v.dtype.kind not in "iuf"}
    return posterior.assign_coords({name: v.astype(np.str_) for name, v in texts.items()})


def _write_trials(trials: pd.DataFrame) -> xr.Dataset:
    """Each column under its number, since a name may be any text. Labels are kept as JSON."""
    columns = {}
    for number, (name, column) in enumerate(trials.items()):
        about = {"name": name, "dtype": str(column.dtype)}
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
            values = column.to_numpy()
        else:
            categorical = pd.Categorical(column)
            about |= {"labels": categorical.categories.tolist(), "ordered": categorical.ordered}
            values = categorical.codes
        attrs, encoding = {"column": json.dumps(about, default=str)}, {"zlib": True, "complevel": 1}
        columns[f"column_{number}"] = xr.Variable("trial", values, attrs, encoding)
    return xr.Dataset(columns)


def _read_trials(saved: xr.Dataset) -> pd.DataFrame:
    columns = {}
    for number in range(len(saved.data_vars)):
        variable = saved[f"column_{number}"]
        about, values = json.loads(variable.attrs["column"]), variable.to_numpy()
        if "labels" in about:
            values = pd.Categorical.from_codes(values, about["labels"], about["ordered"])
        columns[about["name"]] = pd.Series(values).astype(about["dtype"])
    return pd.DataFrame(columns)
