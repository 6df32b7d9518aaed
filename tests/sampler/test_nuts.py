import numpy as np
import pymc as pm
import pytest

from sdtlib import ConvergenceError, fit_nuts


def normal(data):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mean", 0, 100), 1, observed=data)
    return model


def test_a_fit_is_cached_under_its_data_and_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("SDT_CACHE", str(tmp_path))
    data = np.zeros(2000)
    first = fit_nuts(normal(data), seed=1)
    with pytest.raises(ConvergenceError, match="ESS down to"):
        fit_nuts(normal(data), seed=1, draws=10, chains=2)
    monkeypatch.setattr(pm, "sample", lambda **_: pytest.fail("refitted"))
    assert fit_nuts(normal(data.copy()), seed=1)["posterior"].equals(first["posterior"])
    data[1000] = 1  # far from the ends, which are all that a printed graph shows
    with pytest.raises(pytest.fail.Exception, match="refitted"):
        fit_nuts(normal(data), seed=1)
