import pandas as pd
import pytest
import xarray as xr
from factorial import mixed

import sdtlib
from sdtlib import InputError
from sdtlib.models import storage

TRIALS = mixed(people=8, repeats=6, shared=True).rename(columns={"age": "âge/group"})


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        ("point", float),
        ("point", object),
        ("glm", "category"),
        ("glmm", int),
        ("hierarchical", str),
    ],
)
def test_a_fit_comes_back_as_it_was(tmp_path, method, kind):
    trials = TRIALS.assign(participant=(TRIALS["participant"] * 3).astype(kind), secret="ZEBRA")
    formula = "`âge/group` * task" if method == "hierarchical" else "span + `âge/group` * task"
    fitted = sdtlib.fit(trials, method, dprime=formula, seed=1, draws=100, group_effects=True)
    fitted.save(tmp_path / "fit.nc")
    loaded = sdtlib.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.model.trials, fitted.model.trials)
    pd.testing.assert_frame_equal(loaded.estimates(), fitted.estimates())
    assert repr(loaded) == repr(fitted) and "secret" not in loaded.model.trials
    if fitted.has_levels("participant"):
        own = loaded.by_level("participant")
        pd.testing.assert_frame_equal(own, fitted.by_level("participant"))
        assert set(own["participant"]) == set(trials["participant"])


def test_only_a_fit_is_replaced_or_loaded(tmp_path):
    fitted, path = sdtlib.fit(TRIALS, "point"), tmp_path / "data.csv"
    path.write_text("mine")
    for action in (fitted.save, sdtlib.load):
        with pytest.raises(InputError, match="not a"):
            action(path)
    assert path.read_text() == "mine"
    fitted.save(tmp_path / "fit.nc")
    fitted.save(tmp_path / "fit.nc")
    assert xr.load_datatree(tmp_path / "fit.nc").attrs["sdtlib_format"] == 1


def test_a_later_format_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT", 99)
        sdtlib.fit(TRIALS, "point").save(tmp_path / "fit.nc")
    with pytest.raises(InputError, match="format 99"):
        sdtlib.load(tmp_path / "fit.nc")
