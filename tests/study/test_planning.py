import numpy as np
import pandas as pd
import pytest

from sdtlib import Design, Goal, plan, power
from sdtlib.report.plan_wording import methods_paragraph, verdict
from sdtlib.study.surface import Surface
from sdtlib.study.variance import variance_components


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"condition_participants": "between", "condition_items": "between", "item_roles": "fixed"},
    ],
)
def test_theory_predicts_the_spread_of_estimates(layout):
    design = Design(participants=24, items=48, **layout)
    simulated = power(design, 120, ["glmm"]).summary()["sd_estimate"].to_numpy()
    assert simulated == pytest.approx(
        variance_components(design).sum(axis=1).to_numpy() ** 0.5, rel=0.2
    )


def test_the_surface_learns_a_known_truth():
    theory = Surface.from_theory(Design(dprime_diff=0.3), "dprime_diff")
    truth = Surface(
        theory.size, theory.components * [1.2, 0.9, 1.3], theory.theta, theory.covariance
    )
    points = pd.DataFrame(
        {"participants": [20, 40, 80, 160], "items": [300, 100, 50, 30], "fits": 2000}
    )
    expected = truth.power(points["participants"], points["items"])
    fitted = theory.fitted(
        points.assign(detected=np.random.default_rng(1).binomial(2000, expected))
    )
    low, high = (fitted.power(40, 100, errors) for errors in (-3, 3))
    assert low < truth.power(40, 100) < high < theory.power(40, 100)
    assert high - low < 0.06


def test_a_fresh_study_confirms_a_plan():
    answer = plan(Design(conditions=1, dprime=0.5), Goal(max_participants=40, max_items=60), 160)
    fresh = power(answer.design, 300, ["glmm"], seed=99).summary().iloc[0]
    assert fresh["rate_high"] > 0.8
    assert fresh["rate"] < 0.93
    costs = answer.summary()["cost"]
    assert costs[1] > costs[0]
    assert f"{answer.design.participants} participants on" in methods_paragraph(
        answer, "y ~ x", "1"
    )


def test_a_plan_says_when_items_are_the_limit():
    design = Design(conditions=1, dprime=0.2)
    answer = plan(design, Goal(max_participants=40, min_items=12, max_items=12), 60)
    assert answer.design is None
    assert "The items are the limit: with 12" in verdict(answer)
    assert answer.alternatives()["participants"].isna().all()
