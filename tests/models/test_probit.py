import numpy as np
import pytest
from oracles import probit
from scipy.stats import norm

from sdtlib import Design, bambi_model, simulate
from sdtlib.design.coding import code
from sdtlib.models.probit import miniature
from sdtlib.sampler.problem import read_model

TRIALS = simulate(Design.mech(participants=4, items=6, missing=0.2), seed=1)


def log_likelihoods(model, product):
    """Bambi's log-likelihood at a random point, and the same computed directly."""
    model.build()
    graph, rng = model.backend.model, np.random.default_rng(1)
    point = {name: rng.normal(0, 0.5, one.shape) for name, one in graph.initial_point().items()}
    theirs = graph.compile_fn(
        graph.logp(graph.observed_RVs),
        inputs=graph.value_vars,
        on_unused_input="ignore",
        mode="FAST_COMPILE",
    )(point)
    s, k = TRIALS["signal"].to_numpy(), TRIALS["condition"].to_numpy()
    predictor = point["Intercept"] + point["1|participant"][TRIALS["participant"]]
    predictor += point["1|item"][TRIALS["item"]] + s * point["signal|item"][TRIALS["item"]]
    for name, x in (("signal", s), ("condition", k), (product, s * k)):
        predictor += (x - x.mean()) * point[name] + x * point[f"{name}|participant"][
            TRIALS["participant"]
        ]
    return theirs, norm.logcdf(predictor * (2 * TRIALS["response"] - 1)).sum()


def test_bambi_gives_our_formula_the_right_likelihood():
    theirs, direct = log_likelihoods(bambi_model(TRIALS), "signal_condition")
    assert theirs == pytest.approx(direct)


def test_bambi_still_gets_a_product_slope_wrong():
    """Once this fails, Bambi is mended and the book's warning can go."""
    formula = "response ~ signal * condition + (signal * condition | participant) + (signal | item)"
    theirs, direct = log_likelihoods(probit(formula, TRIALS, noncentered=False), "signal:condition")
    assert theirs != pytest.approx(direct, rel=0.5)


def test_the_miniature_stands_for_the_whole_model():
    coding = code(TRIALS)
    small = read_model(miniature(coding, "glmm", "wide"))
    small = small.with_trials(coding.cell, coding.factors, TRIALS["response"].to_numpy())
    whole = read_model(bambi_model(TRIALS))
    for ours, theirs in [(small, whole), *zip(small.groups, whole.groups, strict=True)]:
        for name in vars(theirs).keys() - {"groups"}:
            a, b = getattr(ours, name), getattr(theirs, name)
            assert a == (pytest.approx(b) if isinstance(b, np.ndarray) else b), name
