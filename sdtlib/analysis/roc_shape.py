"""Whether the ROCs' shape tells recollection from unequal variance.

Both models are fitted to each person's ratings in each condition, and the log likelihoods are
summed. They have equally many parameters, but can mimic each other unequally well, so the
difference is compared with what it is in data that each hierarchical fit simulates (Wagenmakers
et al., 2004).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit, xlogy

from sdtlib.base.markup import number
from sdtlib.base.standards import INTERVAL
from sdtlib.models.fit import Fit
from sdtlib.models.rating_counts import rated, tally_ratings
from sdtlib.theory.definitions import DUAL_PROCESS, UNEQUAL
from sdtlib.theory.likelihood import maximise

#: Each fit simulates about this many ROCs, in no fewer and no more data sets than these.
ROCS, FEWEST, MOST = 2000, 20, 200


@dataclass(frozen=True)
class RocShape:
    """``table`` has the ``observed`` advantage, and each ``method``'s 95% range for it."""

    table: pd.DataFrame

    @property
    def compatible(self) -> list[str]:
        """The methods under which the observed difference is unremarkable."""
        inside = self.table["observed"].between(self.table["low"], self.table["high"])
        return self.table.loc[inside, "method"].tolist()

    def __str__(self) -> str:
        claim = {
            ("dual_process",): "The ROCs favour dual process over unequal variance",
            ("ratings",): "The ROCs favour unequal variance over dual process",
            (): "The ROCs have the shape of neither dual process nor unequal variance",
        }.get(
            tuple(self.compatible), "These data cannot tell dual process and unequal variance apart"
        )
        dual, unequal = (
            f"{number(row.low, 1)} to {number(row.high, 1)}" for row in self.table.itertuples()
        )
        return (
            f"{claim}: over the participants' own fits, the log likelihood of dual process less "
            f"that of unequal variance is {number(self.table['observed'].iloc[0], 1)}. Dual "
            f"process predicts {dual}, and unequal variance {unequal} (95% ranges)."
        )


def advantage(counts: np.ndarray, noes: int) -> np.ndarray:
    """Dual process's log likelihood less unequal variance's, for each ROC; 0 if either has none."""
    padded, heights = counts + 1 / counts.shape[2], []
    for model in (DUAL_PROCESS, UNEQUAL):
        chances = model.probabilities(maximise(model, padded, noes)[0], noes)
        heights.append(xlogy(padded, chances).sum(axis=(1, 2)))
    return np.nan_to_num(heights[0] - heights[1])


def roc_shape(fits: dict[str, Fit], seed: int) -> RocShape | None:
    """The comparison, if both models were fitted and can simulate."""
    rivals = [fits[method] for method in ("dual_process", "ratings") if method in fits]
    if len(rivals) < 2 or not all(fit.model.has_effects(fit.variables) for fit in rivals):
        return None
    coding, rng = rivals[0].coding, np.random.default_rng(seed)
    place, ratings, noes = rated(rivals[0].model.trials)
    observed = tally_ratings(coding, place, len(ratings))
    whole = observed.any(axis=3).all(axis=2)
    if not whole.any():
        return None
    times, rows = int(np.clip(ROCS / whole.sum(), FEWEST, MOST)), []
    for fit in rivals:
        invented = filter(None, (fit.replicate(rng) for _ in range(times)))
        counts = [tally_ratings(coding, new["rating"], len(ratings))[whole] for new in invented]
        totals = advantage(np.concatenate(counts), noes).reshape(times, -1).sum(axis=1)
        spread = totals.std(ddof=1) * np.sqrt(1 + 1 / times) * stdtrit(times - 1, INTERVAL)
        rows.append((fit.method, totals.mean(), *totals.mean() + spread))
    table = pd.DataFrame(rows, columns=["method", "estimate", "low", "high"])
    return RocShape(table.assign(observed=advantage(observed[whole], noes).sum()))
