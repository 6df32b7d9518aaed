"""The unequal-variance analysis of a lab's ratings, which stands beside that of yes and no."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sdtlib.base.errors import ConvergenceError, InputError
from sdtlib.models.rating_counts import RatingCounts, count_ratings
from sdtlib.theory.roc import VARIANCE, fit_roc, roc_points

if TYPE_CHECKING:
    from sdtlib.models.ratings import RatingFit

#: Each is saved as ``rating_<name>.csv``.
TABLES = ("estimates", "conditions", "participants", "variability", "roc", "pooled")
#: Most participants × conditions × ratings for the hierarchical model: some minutes, and 1 GB.
MAX_SIZE = 10_000
FITTED = ("dprime", "sigma", "d_a", "a_z")


@dataclass(frozen=True)
class Ratings:
    """The counts, and the hierarchical model if it was fitted. Without it, its tables are empty."""

    data: RatingCounts
    model: RatingFit | None = None
    problems: tuple[str, ...] = ()

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The model's d′, σ, d_a, A_z and c, and their contrasts."""
        return self.model.estimates() if self.model else pd.DataFrame()

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """The same in each condition."""
        return self.model.conditions() if self.model else pd.DataFrame()

    @cached_property
    def variability(self) -> pd.DataFrame:
        """The model's SDs across participants."""
        return self.model.sds() if self.model else pd.DataFrame()

    @cached_property
    def participants(self) -> pd.DataFrame:
        """Each participant's own fit in each condition, and the model's shrunken values."""
        table = self.data.own_measures()
        for name, rows in self.model.participants().groupby("effect") if self.model else ():
            columns = [f"model_{name}{suffix}" for suffix in ("", "_low", "_high")]
            table[columns] = rows[["estimate", "low", "high"]].to_numpy()
        return table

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

    @property
    def unequal(self) -> bool:
        """Whether the model's interval for σ excludes 1 in any condition."""
        sigma = self.conditions.query("effect == 'sigma'") if self.model else None
        return sigma is not None and bool(((sigma["low"] > 1) | (sigma["high"] < 1)).any())

    @property
    def warnings(self) -> list[str]:
        """What may make the results wrong, in sentences."""
        confounded = (
            "The ratings show unequal variances, so a difference in equal-variance d′ may be an "
            "artefact of a difference in criterion. Compare the conditions on d_a."
        )
        return [*self.problems, *[confounded] * (self.unequal and len(self.data.pooled) > 1)]

    def replicated(self, seed: int, times: int = 200) -> np.ndarray | None:
        """Pooled counts simulated from the model: simulation × condition × 2 × rating."""
        if self.model is None:
            return None
        rng, members = np.random.default_rng(seed), pd.get_dummies(self.data.rows["condition"])
        counts = np.array([self.model.replicate(rng) for _ in range(times)])
        return np.einsum("rc,trsk->tcsk", members.to_numpy(dtype=int), counts)


def analyze_ratings(trials: pd.DataFrame, with_model: bool, seed: int, draws: int) -> Ratings:
    """Count the ratings and, if asked and if there are several people, fit the model."""
    data = count_ratings(trials)
    if not with_model or data.rows["participant"].nunique() == 1:
        return Ratings(data)
    left_out = "The hierarchical model of the ratings is left out."
    if (size := data.counts.size // 2) > MAX_SIZE:
        why = f"Participants × conditions × ratings is {size:,}; its limit is {MAX_SIZE:,}."
        return Ratings(data, problems=(f"{left_out} {why}",))

    from sdtlib.analysis.population import note_convergence
    from sdtlib.models.ratings import fit_ratings

    try:
        model = fit_ratings(trials, seed=seed, draws=draws)
    except ConvergenceError as error:
        return Ratings(data, problems=(f"{left_out} {error}",))
    note_convergence(model.posterior)
    return Ratings(data, model)
