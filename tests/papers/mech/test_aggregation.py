"""The closed forms, against simulation."""

import numpy as np
import pytest

import sdtlib
from sdtlib import Design, InputError
from sdtlib.papers.mech.aggregation import expected_point_dprime, glm_errors, pooled_dprime
from sdtlib.papers.mech.maps import scale_sds


@pytest.mark.parametrize(
    "design",
    [
        scale_sds(Design.mech(link="probit", participants=20, items=40), 0.5),
        Design(items=80, dprime=1.2, criterion=0.3, item_roles="fixed", condition_items="between"),
    ],
)
def test_glm_errors_and_mean_match_simulation(design):
    rows = sdtlib.power(design, 500, ["glm"], seed=1).summary().set_index("effect")
    errors = glm_errors(design)
    np.testing.assert_allclose(errors["reported"], rows["width"] / 3.92, rtol=0.03)
    # An SD from 500 replications has a relative standard error of 3.2%.
    np.testing.assert_allclose(errors["actual"], rows["sd_estimate"], rtol=0.1)
    mean, error = rows.loc["dprime", ["mean_estimate", "bias_mcse"]]
    assert pooled_dprime(design, "participant", "item") == pytest.approx(mean, abs=3.5 * error)


def test_without_variability_nothing_is_inflated():
    np.testing.assert_allclose(glm_errors(scale_sds(Design(), 0))["inflation"], 1)


@pytest.mark.parametrize("changes", [{"items": 10}, {"items": 40, "signal_rate": 0.25}])
def test_expected_point_dprime_matches_simulation(changes):
    design = Design(conditions=1, dprime=2, criterion=0.4, item_sd_criterion=0.7, **changes)
    row = sdtlib.power(design, 1500, ["point"], seed=1).summary().iloc[0]
    expected = pytest.approx(row["mean_estimate"], abs=3.5 * row["bias_mcse"])
    assert expected_point_dprime(design) == expected
    assert pooled_dprime(design, "item") != expected


@pytest.mark.parametrize(
    "changes", [{"link": "logit"}, {"signal_sd": 1.25}, {"item_correlation": 0.3}, {"missing": 0.1}]
)
def test_designs_outside_the_theory_are_refused(changes):
    with pytest.raises(InputError, match="closed forms"):
        glm_errors(Design(**changes))
