"""The three Bayesian analyses, each stated once, as a Bambi formula with explicit priors."""

from typing import Any

import bambi as bmb
import formulae
import numpy as np
import pandas as pd

from sdtlib.base.errors import unknown
from sdtlib.base.parameters import METHODS
from sdtlib.design.coding import Coding, code, responses
from sdtlib.design.design import PARAMETERS

BAYESIAN = METHODS[1:]


def formula(coding: Coding, method: str = "glmm") -> str:
    """The method's formula for a design.

    Products are columns of their own, such as ``signal_condition``: Bambi 0.21 builds a wrong
    likelihood from ``(signal * condition | participant)``.
    """
    if method not in BAYESIAN:
        raise unknown("model", method, BAYESIAN)
    terms = list(coding.cells)
    for factor, slopes in coding.slopes.items() if method != "glm" else ():
        varying = " + ".join(slopes) if method == "glmm" and slopes else "1"
        terms.append(f"({varying} | {factor})")
    return "response ~ " + " + ".join(terms)


def priors(name: str = "wide", formula: str | None = None) -> dict[str, Any]:
    """Priors for ``bambi.Model``: this book's ``"wide"`` ones, or the defaults of ``"brms"``.

    Given one of this module's formulas, the wide priors halve the scale of the SDs of c and its
    differences. A unit of c moves the rates as far as two of d′, and where errors are few, a
    prior that expects too much variation inflates d′.

    Examples
    --------
    >>> priors("brms")["common"]
    Flat()
    >>> priors("wide", "response ~ signal + (signal | item)")["1|item"].args["sigma"]
    HalfStudentT(nu: 3.0, sigma: 0.5)
    """

    def varying(scale: float) -> bmb.Prior:
        return bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfStudentT", nu=3, sigma=scale))

    wide = PARAMETERS["priors"].check("priors", name) == "wide"
    terms = formulae.model_description(formula).group_terms if formula and wide else []
    return {
        "Intercept": bmb.Prior("StudentT", nu=3, mu=0, sigma=2.5),
        "common": bmb.Prior("Normal", mu=0, sigma=5) if wide else bmb.Prior("Flat"),
        "group_specific": varying(1 if wide else 2.5),
    } | {term.name: varying(0.5) for term in terms if not term.name.startswith("signal")}


def bambi_model(trials: pd.DataFrame, method: str = "glmm", prior: str = "wide") -> bmb.Model:
    """A method's Bambi model of a trial table, with every slope that the design identifies.

    Examples
    --------
    >>> import sdtlib
    >>> trials = sdtlib.simulate(sdtlib.Design(conditions=1, item_roles="fixed"), seed=1)
    >>> bambi_model(trials).formula.main
    'response ~ signal + (signal | participant) + (1 | item)'
    """
    coding = code(trials)
    return _model(coding, coding.table(responses(trials)), method, prior)


def miniature(coding: Coding, method: str, prior: str) -> bmb.Model:
    """The same model on one made-up trial per cell, to be given the real trials later.

    Bambi keeps a dense trials × levels table for each factor, which a million trials cannot afford.
    """
    alternating = np.arange(len(coding.cells)) % 2
    table = coding.cells.assign(participant=alternating, item=alternating, response=alternating)
    return _model(coding, table, method, prior)


def _model(coding: Coding, table: pd.DataFrame, method: str, prior: str) -> bmb.Model:
    options = {"family": "bernoulli", "link": "probit", "noncentered": False}
    text = formula(coding, method)
    return bmb.Model(text, table, priors=priors(prior, text), **options)
