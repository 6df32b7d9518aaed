"""A probit method as a Bambi model, and as the code that builds one."""

from typing import Any

import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.design.coding import Term
from sdtlib.models.fit import build
from sdtlib.models.model import Model
from sdtlib.models.priors import Prior
from sdtlib.models.probit import Glmm
from sdtlib.sampler.shared_sd import SharedSd

OPTIONS = {"family": "bernoulli", "link": "probit", "noncentered": False}


def bambi_model(
    trials: pd.DataFrame, method: str = "glmm", prior: str = "calibrated", **options: Any
) -> Any:
    """A method's Bambi model of a trial table, with every slope that the design identifies.

    ``options`` are `sdtlib.fit`'s ``dprime``, ``criterion`` and ``signal_sd``.

    Examples
    --------
    >>> import sdtlib
    >>> trials = sdtlib.simulate(sdtlib.Design(conditions=1, item_roles="fixed"), seed=1)
    >>> bambi_model(trials).formula.main
    'response ~ signal + (signal | participant) + (1 | item)'
    """
    import bambi as bmb

    model = probit_only(build(trials, method, priors=prior, **options))
    return bmb.Model(model.formula, model.coded_trials(), priors=bambi_priors(model), **OPTIONS)


def bambi_priors(model: Model) -> dict[str, Any]:
    """The ``priors`` of a model's Bambi model, by term."""
    import bambi as bmb

    def made(prior: Prior) -> Any:
        args = {name: made(v) if isinstance(v, Prior) else v for name, v in prior.args.items()}
        return bmb.Prior(prior.name, **args)

    return {name: made(prior) for name, prior in _priors(probit_only(model)).items()}


def bambi_code(model: Model, path: str = "posterior.nc") -> str:
    """A program that repeats, in Bambi, the fit that was saved at ``path``."""

    def written(prior: Prior) -> str:
        args = [
            f"{name}={written(value) if isinstance(value, Prior) else repr(value)}"
            for name, value in prior.args.items()
        ]
        return f"bmb.Prior({', '.join([repr(prior.name), *args])})"

    priors = "".join(
        f"    {name!r}: {written(prior)},\n" for name, prior in _priors(probit_only(model)).items()
    )
    imports = "import bambi as bmb\nimport sdtlib\n"
    if "SharedSd" in priors:
        imports += "from sdtlib import SharedSd\n"
    formula = model.formula.replace(" + (", '"\n    " + (')
    options = ", ".join(f"{name}={value!r}" for name, value in OPTIONS.items())
    sampling = "posterior = sdtlib.sample(model, seed=1)  # or, far more slowly, model.fit()"
    if model.settings.correlated:
        sampling = "posterior = sdtlib.sample(model, seed=1, correlated=True)"
    return (
        f"{imports}\ndata = sdtlib.load({path!r}).coded_trials()\n"
        f'formula = (\n    "{formula}"\n)\npriors = {{\n{priors}}}\n'
        f"model = bmb.Model(formula, data, priors=priors, {options})\n{sampling}\n"
    )


def probit_only(model: Model) -> Glmm:
    """The model, or a refusal if Bambi cannot state it."""
    if not (isinstance(model, Glmm) and model.formula):
        raise InputError(f"The method '{model.method.name}' has no Bambi model.")
    return model


def _priors(model: Glmm) -> dict[str, Prior]:
    def deviations(term: Term, group: str) -> Prior:
        sd = model.priors.spread(term)
        if model.priors.pooling or len(term.columns) > 1:
            shared = SharedSd(model.sd_name(term, group), sd.name, model.priors.pooling)
            sd = Prior(sd.name, {**sd.args, "dist": shared})
        return Prior("Normal", {"mu": 0, "sigma": sd})

    priors = {}
    for term in model.coding.terms:
        for place in model.coding.places([term]):
            priors[model.coefficients[place]] = model.priors.coefficient(term)
    for group, terms in model.varying.items():
        for term in terms:
            for place in model.coding.places([term]):
                priors[f"{model.columns[place]}|{group}"] = deviations(term, group)
    return priors
