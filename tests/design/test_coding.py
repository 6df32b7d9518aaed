import numpy as np
import pandas as pd
import pytest

from sdtlib import Design, InputError, simulate
from sdtlib.design.coding import code, responses
from sdtlib.design.simulation import lay_out

ALL = ("signal", "condition", "signal_condition")


@pytest.mark.parametrize(
    ("changes", "participant", "item"),
    [
        ({}, ALL, ALL),
        ({"conditions": 1}, ("signal",), ("signal",)),
        ({"condition_participants": "between"}, ("signal",), ALL),
        ({"condition_items": "between"}, ALL, ("signal",)),
        ({"item_roles": "fixed"}, ALL, ("condition",)),
        ({"item_roles": "fixed", "condition_items": "between"}, ALL, ()),
    ],
)
def test_slopes_are_those_that_vary_within_a_level(changes, participant, item):
    assert code(lay_out(Design(**changes))).slopes == {"participant": participant, "item": item}


def test_factors_without_replication_are_left_out():
    trials = simulate(Design(), seed=1)
    assert list(code(trials.assign(item=range(len(trials)))).slopes) == ["participant"]
    assert code(trials[trials["participant"] == 0]).slopes == {}


@pytest.mark.parametrize("shared", [False, True])
def test_weights_recover_each_conditions_dprime_and_criterion(shared):
    trials = pd.DataFrame({"participant": 1, "signal": [0, 1] * 3, "condition": list("bbccaa")})
    if shared:
        trials.loc[trials["signal"] == 0, "condition"] = None
    z = np.array([-1.0, 0.5, -1.0, 1.5, -1.0, 0.2] if shared else [-1, 0.5, -0.3, 1.5, 0.1, 0.2])
    coding = code(trials)
    design = np.column_stack([np.ones(6), coding.cells])
    beta = np.linalg.lstsq(design, z)[0]
    dprime, criterion = z[1::2] - z[::2], -(z[1::2] + z[::2]) / 2
    assert coding.coefficient_weights(coding.by_condition).to_numpy() @ beta == pytest.approx(
        [*dprime, *criterion]
    )
    effects = {
        (one.effect, one.label): value
        for one, value in zip(coding.effects, coding.effect_weights @ beta, strict=True)
    }
    assert effects["dprime", ""] == pytest.approx(dprime.mean())
    assert effects["dprime_diff", "a − c"] == pytest.approx(dprime[2] - dprime[1])
    assert (("criterion_diff", "c − b") in effects) != shared


def test_a_groups_noise_trials_belong_to_its_condition():
    trials = simulate(Design(condition_participants="between"), seed=1)
    blanked = code(trials.assign(condition=trials["condition"].where(trials["signal"] > 0)))
    assert not blanked.shared_noise
    assert (blanked.cell == code(trials).cell).all()


def test_a_half_code_keeps_its_sign_whatever_comes_first():
    trials = simulate(Design(), seed=1).sort_values("condition", ascending=False)
    coding = code(trials)
    assert coding.conditions == ("first", "second")
    assert (
        coding.table(trials["response"].to_numpy())["condition"] == trials["condition"].to_numpy()
    ).all()


def test_faulty_tables_are_refused_by_cause():
    trials = simulate(Design(), seed=1)
    with pytest.raises(InputError, match="no 'participant' column"):
        code(trials.drop(columns="participant"))
    with pytest.raises(InputError, match="no noise trials"):
        code(trials.assign(signal=0.5))
    with pytest.raises(InputError, match=r"'response' must be coded 0 and 1\. Found: \[2"):
        responses(trials.assign(response=2))
