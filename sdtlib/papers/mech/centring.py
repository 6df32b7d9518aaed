"""Choose, term by term, the form in which NUTS can explore a GLMM (Betancourt & Girolami, 2015)."""

from typing import Any

import bambi as bmb
import pandas as pd

from sdtlib.models.fit import fit
from sdtlib.models.probit import priors

#: An SD whose posterior SD exceeds this share of its mean may be near 0, where a centred term's
#: posterior narrows to a funnel.
VAGUE = 0.25


def nuts_priors(trials: pd.DataFrame, method: str, name: str, seed: int) -> dict[str, Any]:
    """`sdtlib.models.probit.priors`, with each term non-centred if a quick fit leaves its SD vague.

    They are for a model with ``noncentered=False``. The posterior is the same in either form.

    Examples
    --------
    >>> import sdtlib
    >>> design = sdtlib.Design(participants=40, conditions=1, item_sd_criterion=0)
    >>> chosen = nuts_priors(sdtlib.simulate(design, seed=1), "glmm_intercepts", "wide", seed=1)
    >>> [term for term, prior in chosen.items() if prior.noncentered]
    ['1|item']
    """
    pilot = fit(trials, method, seed=seed, priors=name, correlated=False)
    chosen = priors(name, pilot.formula)
    for variable, draws in pilot.posterior["posterior"].to_dataset().items():
        if str(variable).endswith("_sigma") and draws.std() > VAGUE * draws.mean():
            term = str(variable).removesuffix("_sigma")
            group = chosen.get(term, chosen["group_specific"])
            chosen[term] = bmb.Prior(group.name, noncentered=True, **group.args)
    return chosen
