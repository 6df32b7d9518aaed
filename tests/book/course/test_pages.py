"""The Python in the teaching pages."""

import re

import jupytext
import numpy as np
import pymc as pm
import pytest
from scipy import stats

from sdtlib.base.paths import installed_book
from sdtlib.book.exercises import exercises


def page(name):
    return (installed_book() / f"book/teaching/{name}.md").read_text(encoding="utf-8")


def code(name):
    return re.search(r"```python\n(.*?)```", page(name), re.S)[1]


def test_the_guides_exercise_follows_the_convention():
    (one,) = exercises(jupytext.reads(code("guide"), fmt="py:percent"))
    assert (one.name, one.tolerance, len(one.solution)) == ("correct", 0.005, 2)
    assert one.hint.endswith("equals the hit rate.")


def test_the_translated_model_has_the_terms_of_the_r_formula():
    scope = {}
    exec(code("translation"), scope)
    terms = scope["model"].parameters["p"].terms
    assert set(terms) == {"Intercept", "signal", "1|participant", "signal|participant", "1|item"}


@pytest.mark.parametrize(
    ("bugs", "meaning"),
    [
        ("dnorm(0, 4)", stats.norm(0, 0.5)),
        ("dgamma(2, 3)", stats.gamma(2, scale=1 / 3)),
        ("dunif(0, 10)", stats.uniform(0, 10)),
        ("dbeta(1, 1)", stats.beta(1, 1)),
        ("dt(0, 4, 3)", stats.t(3, 0, 0.5)),
        ("dnorm(0, 4) T(0,)", stats.halfnorm(0, 0.5)),
    ],
)
def test_pymc_column_means_what_winbugs_does(bugs, meaning):
    translated = re.search(rf"`x ~ {re.escape(bugs)}` \| `(.+?)`", page("translation"))[1]
    with pm.Model():
        density = pm.logp(eval(translated), 0.7).eval(mode="FAST_COMPILE")
    assert np.isclose(density, meaning.logpdf(0.7))
