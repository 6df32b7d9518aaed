"""The maps' tables, and refits of the GLM."""

import numpy as np
import pandas as pd
import pytest

import sdtlib
from sdtlib import Design, InputError
from sdtlib.papers.mech import maps
from sdtlib.papers.mech.refits import refit_glm
from sdtlib.study import runner


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SDT_CACHE", str(tmp_path))


def test_a_map_is_complete_and_a_part_of_it_is_free(monkeypatch):
    sizes = {"replications": 4, "quick_replications": 40}
    cells = maps.size_map([16, 12], [48], [0.5], difference=2, **sizes)
    assert list(cells["participants"]) == [12] * 4 + [16] * 4
    assert list(cells["false_positives_fits"]) == [40, 40, 4, 4] * 2
    assert (cells["power"] == 1).all()
    assert (maps.pool(cells)["rate"] < 0.4).all()

    monkeypatch.setattr(runner, "replicate_batch", None)
    again = maps.size_map([16], [48], [0.5], difference=2, **sizes)
    pd.testing.assert_frame_equal(again, cells[4:].reset_index(drop=True))


@pytest.mark.parametrize("source", maps.SOURCES)
def test_a_source_varies_alone(source):
    design = maps.source_design(source, 0.7, 0.25)
    assert [name for name in maps.SDS if getattr(design, name)] == [maps.SOURCES[source][0]]


def test_pooling_weights_cells_by_their_fits():
    cells = pd.DataFrame({"method": "glm", "power": [0.1, 0.05], "power_fits": [20, 80]})
    assert list(maps.pool(cells, "power").loc["glm"].round(3)) == [0.06, 0.028, 0.125]


def test_a_map_needs_an_effect():
    with pytest.raises(InputError, match="true effect"):
        maps.size_map(difference=0)


def test_refits_share_the_studys_data_and_shrink_as_a_normal_prior_should():
    design = Design(dprime=0.3, dprime_diff=0.3, criterion=0.1, signal_rate=0.4, priors="brms")
    study = sdtlib.power(design, 5, ["glm"], seed=3).replications
    flat, tight = (refit_glm(design, 5, 3, sd, [2000]) for sd in (np.inf, 0.07))
    np.testing.assert_allclose(flat["estimate"], study["estimate"], atol=0.02)

    flat, tight = flat.query("effect == 'dprime'"), tight.query("effect == 'dprime'")
    weight = 1 / (1 + ((flat["high"] - flat["low"]) / 3.92 / 0.07) ** 2)
    np.testing.assert_allclose(tight["estimate"], weight * flat["estimate"], atol=0.01)
