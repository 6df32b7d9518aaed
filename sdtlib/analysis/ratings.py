"""The ROCs of a lab's ratings, and the unequal-variance model's tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sdtlib.analysis.individuals import with_model_values
from sdtlib.base.errors import ConvergenceError, InputError
from sdtlib.models.fit import Fit
from sdtlib.models.rating_counts import RatingCounts, tally_ratings
from sdtlib.reading.values import quote
from sdtlib.theory.roc import VARIANCE, encloses, fit_roc, roc_points

#: Each is saved as ``rating_<name>.csv``.
TABLES = ("estimates", "conditions", "participants", "variability", "roc", "pooled")
FITTED = ("dprime", "sigma", "d_a", "a_z")


@dataclass(frozen=True)
class Ratings:
    """The counts, and the model's fit if there is one. Without it, its tables are empty."""

    data: RatingCounts
    fit: Fit | None = None

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The model's d_a, d′, σ, A_z and c, and the effects on them."""
        return self.fit.estimates() if self.fit else pd.DataFrame()

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """The same in each condition."""
        return self.fit.estimates(by_condition=True) if self.fit else pd.DataFrame()

    @cached_property
    def variability(self) -> pd.DataFrame:
        """The model's SDs across participants and items."""
        return self.fit.sds() if self.fit else pd.DataFrame()

    @cached_property
    def participants(self) -> pd.DataFrame:
        """Each participant's own fit in each condition, and the model's shrunken values."""
        table = self.data.own_measures()
        if self.fit and self.fit.has_levels("participant"):
            return with_model_values(table, self.fit, "participant")
        return table

    @property
    def notes(self) -> list[str]:
        """A note that names anybody whose ratings alone fit no ROC."""
        unfit = ~encloses(self.data.counts).all(axis=1) | self.participants["d_a"].isna()
        if not len(names := self.participants.loc[unfit, "participant"].unique()):
            return []
        return [
            f"In some condition, the ratings of {quote(names)} are too few for an ROC of their "
            "own. In rating_participants.csv their own values rest on the correction, or are "
            "blank. The models use their trials as they are."
        ]

    @cached_property
    def roc(self) -> pd.DataFrame:
        """Pooled counts of each rating, and the rates if it and all above it count as "yes"."""
        tables = []
        for condition, counts in self.data.pooled.items():
            table = pd.DataFrame({"condition": condition, "rating": self.data.ratings})
            table[["signal", "noise"]] = counts.T
            table[["hit_rate", "false_alarm_rate"]] = np.vstack([[1, 1], roc_points(counts).T])
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """`fit_roc` of each condition's pooled counts, or the ``problem`` that prevents it.

        Standard errors and p-values would be wrong for several people, so only one gets them.
        """
        names = [*FITTED, "g_squared", "df"]
        if self.data.rows["participant"].nunique() == 1:
            names += ["p_value", *(f"{name}_se" for name in FITTED)]
        rows = []
        for condition, counts in self.data.pooled.items():
            for variance in VARIANCE.choices:
                row = {"condition": condition, "variance": variance, "problem": ""}
                try:
                    rows.append(row | vars(fit_roc(counts[0], counts[1], variance)))
                except (InputError, ConvergenceError) as error:
                    rows.append(row | {"problem": str(error).split(". ")[0].rstrip(".") + "."})
        return pd.DataFrame(rows, columns=["condition", "variance", *names, "problem"])

    def replicated(self, seed: int, times: int = 200) -> np.ndarray | None:
        """Pooled counts simulated from the model: simulation × condition × 2 × rating."""
        if self.fit is None:
            return None
        rng, coding, counts = np.random.default_rng(seed), self.fit.coding, []
        shown = coding.conditions["condition"].isin(self.data.pooled).to_numpy()
        for _ in range(times):
            if (answers := self.fit.replicate(rng)) is None:
                return None
            tallies = tally_ratings(coding, answers["rating"], len(self.data.ratings))
            counts.append(tallies.sum(axis=0)[shown])
        return np.array(counts)
