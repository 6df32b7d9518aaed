import bambi as bmb
import pytest
from oracles import probit

from sdtlib import Design, InputError, sample, simulate

TRIALS = simulate(Design(participants=4, items=8), seed=1)
FORMULA = "response ~ signal + (1 | item)"
HALF = bmb.Prior("HalfNormal", sigma=1)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"priors": {"signal": bmb.Prior("Laplace", mu=0, b=1)}}, "Laplace.* on signal"),
        ({"priors": {"signal": bmb.Prior("Normal", mu=0, tau=4)}}, "tau"),
        ({"priors": {"1|item": bmb.Prior("StudentT", nu=3, sigma=HALF)}}, r"StudentT.* on 1\|item"),
        ({"priors": {"1|item": bmb.Prior("Normal", mu=1, sigma=HALF)}}, "mu must be 0"),
        (
            {"priors": {"1|item": bmb.Prior("Normal", sigma=bmb.Prior("Gamma", alpha=2, beta=1))}},
            r"Gamma.* on 1\|item_sigma",
        ),
        ({"priors": {"signal": bmb.Prior("Normal", sigma=0)}}, "must be positive"),
        ({"potentials": [("signal", abs)]}, "potentials"),
        ({"link": "logit"}, "logit link"),
        ({"family": "gaussian", "link": None}, "gaussian family"),
        ({"formula": "response ~ signal + offset(condition)"}, r"offset\(condition\)"),
        (
            {
                "formula": "response ~ signal + I(2 * signal)",
                "priors": {"common": bmb.Prior("Flat")},
            },
            "collinear",
        ),
    ],
)
def test_what_is_not_supported_is_refused_by_name(options, name):
    model = bmb.Model(
        data=TRIALS, **{"formula": FORMULA, "family": "bernoulli", "link": "probit"} | options
    )
    with pytest.raises(InputError, match=name):
        sample(model)


def test_bad_arguments_are_refused():
    with pytest.raises(InputError, match=r"takes a bambi\.Model"):
        sample(FORMULA)
    for options in ({"draws": 0}, {"chains": 1.5}, {"seed": -1}, {"correlated": "no"}):
        with pytest.raises(InputError, match=next(iter(options))):
            sample(probit(FORMULA, TRIALS), **options)
