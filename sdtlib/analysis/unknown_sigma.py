"""Whether an effect on yes/no d′ could be an artefact of an effect on c.

Yes and no cannot show σ. If it is not 1, the distance between the means is
σ·z(H) − z(F) = (σ + 1)/2 · d′ − (σ − 1) · c, for the equal-variance d′ and c. So conditions that
differ only in their criteria seem to differ in d′.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from sdtlib.base.standards import ALPHA
from sdtlib.design.quantities import LABELS, Quantity
from sdtlib.models.fit import Fit
from sdtlib.models.summary import side

#: Recognition and detection studies mostly find a σ in this range.
PLAUSIBLE = (1.0, 1.5)
SIGMAS = np.arange(10, 41) / 20
COLUMNS = [*LABELS, "lowest_sigma", "highest_sigma", "robust", "smallest"]


def under(sigma: float, quantity: Quantity) -> Quantity:
    """An effect on equal-variance d′, as it would be if σ were this."""
    weights = quantity.weights["dprime"]
    both = {"dprime": weights * (sigma + 1) / 2, "criterion": weights * (1 - sigma)}
    return replace(quantity, weights=both)


def ranges(fit: Fit | None) -> pd.DataFrame:
    """A row for each effect that is found on both d′ and c, and for each such overall test.

    It holds from ``lowest_sigma`` to ``highest_sigma``, and is ``robust`` if that takes in every
    plausible σ. ``smallest`` is the estimate nearest to 0 that a plausible σ gives.
    """
    if fit is None or fit.model.measures[0] != "dprime":
        return pd.DataFrame(columns=COLUMNS)
    table = fit.estimates()
    rows: list[tuple] = []
    found = {
        (row.effect, row.term, row.contrast, row.at): side(row.low, row.high)
        for row in table.itertuples()
    }
    shifted = set()
    for quantity in fit.model.effects:
        where = quantity.term, quantity.contrast, quantity.at
        on_criterion = quantity.effect.replace("dprime", "criterion")
        if quantity.measure == "dprime" and quantity.term and found.get((on_criterion, *where)):
            shifted.add(quantity.term)
            if direction := found[quantity.effect, *where]:
                at_each = fit.summarise([under(sigma, quantity) for sigma in SIGMAS])
                holds = np.array(list(map(side, at_each["low"], at_each["high"]))) == direction
                plausible = at_each["estimate"][pd.Series(SIGMAS).between(*PLAUSIBLE)]
                smallest = direction * max((direction * plausible).min(), 0)
                rows.append((quantity.effect, *where, *_span(holds), smallest))
    for spanning in fit.model.grid.joint(["dprime"]):
        first = spanning[0]
        if first.term in shifted and not any(map(fit.model.obstacle, spanning)):
            tests = [fit.model.test(fit.variables, [under(s, q) for q in spanning]) for s in SIGMAS]
            holds = np.array([test["p"] < ALPHA for test in tests])
            if holds[SIGMAS == 1].all():
                rows.append((first.effect, first.term, "", "", *_span(holds), np.nan))
    return pd.DataFrame(rows, columns=COLUMNS)


def _span(holds: np.ndarray) -> tuple[float, float, bool]:
    """The unbroken run of σ around 1 for which something holds, and whether that is enough."""
    run = np.cumsum(~holds)
    sigmas = SIGMAS[holds & (run == run[SIGMAS == 1])]
    return sigmas[0], sigmas[-1], bool(sigmas[0] <= PLAUSIBLE[0] and sigmas[-1] >= PLAUSIBLE[1])
