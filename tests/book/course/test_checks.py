import base64

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from sdtlib.base.errors import InputError
from sdtlib.book.course.checks import Answer

RATES = Answer.of("rates", np.array([0.8, 0.3]), hint="Mind the *denominators*.")


@pytest.mark.parametrize(
    ("attempt", "verdict"),
    [
        ([0.8, 0.3], "correct"),
        (pd.Series([0.79, 0.31], index=["H", "F"]), "correct"),
        (np.array([[0.8], [0.3]]), "correct"),
        (..., "blank"),
        (None, "blank"),
        ([0.8, ...], "blank"),
        ("0.8, 0.3", "type"),
        (["0.8", "0.3"], "type"),
        ({"H": 0.8}, "type"),
        (norm.cdf, "type"),
        ([[0.8], [0.3, 1]], "type"),
        (0.8, "shape"),
        ([], "shape"),
        ([np.nan, 0.3], "not finite"),
        ([0.8, -0.3], "sign"),
        ([80, 30], "percentage"),
        ([0.3, 0.8], "order"),
        ([0.83, 0.3], "close"),
        ([0.5, 0.3], "wrong"),
    ],
)
def test_feedback_names_the_mistake_and_keeps_the_answer(attempt, verdict):
    feedback = RATES.judge(attempt)
    assert feedback.verdict == verdict
    assert ("denominators" in feedback.message) == (verdict not in ("correct", "blank"))
    assert "0.8" not in feedback.message


def test_feedback_points_at_the_wrong_value():
    assert "value 2;" in RATES.judge([0.8, 0.6]).message


def test_z_scores_from_a_two_decimal_table_pass():
    for hit, false in np.random.default_rng(1).uniform([0.6, 0.05], [0.95, 0.4], (200, 2)):
        z = norm.ppf([hit, false])
        exact, by_hand = ([a - b, -(a + b) / 2] for a, b in (z, z.round(2)))
        assert Answer.of("x", exact).judge(np.round(by_hand, 2)).verdict == "correct"


def test_tolerance_suits_the_kind_of_answer():
    def passes(value, attempt, **options):
        return Answer.of("x", value, **options).judge(attempt).verdict == "correct"

    assert passes(0.41, 0.435, simulated=True) and not passes(0.41, 0.435)
    assert passes(0.0123, 0.012) and not passes(0.0123, 0.02)
    assert not passes(0.0123, 0, simulated=True)
    assert passes(60, 60.0) and not passes(60, 61)
    assert passes(0.0, 1e-12)
    assert passes(60, 64, tolerance=5) and not passes(0.5, 0.502, tolerance=0.001)


@pytest.mark.parametrize("value", ["H", None, [], [1, np.inf]])
def test_a_solution_must_give_numbers(value):
    with pytest.raises(InputError, match="`x` must be"):
        Answer.of("x", value)


def test_seal_hides_the_answer_and_notices_damage():
    seal = RATES.seal()
    assert Answer.unseal(seal) == RATES
    assert b"0.8" not in base64.b64decode(seal)
    with pytest.raises(InputError, match="edited"):
        Answer.unseal(seal[4:])
