"""Liu's hierarchical model fitted to a lab's data, and read in the same way as a `Fit`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

from sdtlib.design.coding import Coding, Quantity
from sdtlib.models.fit import summarise
from sdtlib.models.hierarchical_pymc import fit_hierarchical
from sdtlib.models.point import label
from sdtlib.sampler.nuts import diagnostics

LETTERS = {"dprime": "d", "criterion": "c"}


@dataclass(frozen=True)
class PopulationFit:
    """The posterior, and the participant and condition of each of its rows."""

    coding: Coding
    rows: pd.DataFrame
    posterior: xr.DataTree
    method: str = "hierarchical"

    def draws(self, quantities: list[Quantity] | None = None) -> np.ndarray:
        """Draws (rows) of the effects, or of other quantities (columns)."""
        means = {name: self._flat(f"mu_{letter}") for name, letter in LETTERS.items()}
        return np.column_stack(
            [
                means[one.effect.removesuffix("_diff")] @ one.weights
                for one in quantities or self.coding.effects
            ]
        )

    def estimates(self, by_condition: bool = False) -> pd.DataFrame:
        """d′, c and their contrasts; or d′ and c in each condition."""
        quantities = self.coding.by_condition if by_condition else self.coding.effects
        return label(quantities, self.method, by_condition).join(summarise(self.draws(quantities)))

    def sds(self) -> pd.DataFrame:
        """The SDs across participants: the root mean square of each condition's."""
        draws = [np.sqrt((self._flat(f"sigma_{x}") ** 2).mean(axis=1)) for x in LETTERS.values()]
        names = {"method": self.method, "factor": "participant", "effect": list(LETTERS)}
        return pd.DataFrame(names | {"contrast": ""}).join(summarise(np.transpose(draws)))

    def by_participant(self) -> pd.DataFrame:
        """Each participant's d′ and c in each of their conditions."""
        return pd.concat(
            self.rows.assign(effect=name).join(summarise(self._flat(letter)))
            for name, letter in LETTERS.items()
        )

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        """New responses to the same trials, from one posterior draw."""
        people, cell = self.coding.factors["participant"], self.coding.cell
        place = np.zeros((len(people.categories), len(self.coding.conditions)), dtype=int)
        person = people.categories.get_indexer(self.rows["participant"])
        condition = pd.Index(self.coding.conditions).get_indexer(self.rows["condition"])
        place[person, condition] = np.arange(len(self.rows))
        row, draw = place[people.codes, cell // 2], rng.integers(len(self._flat("d")))
        z = (cell % 2 - 0.5) * self._flat("d")[draw, row] - self._flat("c")[draw, row]
        return (rng.random(len(cell)) < ndtr(z)).astype(np.int64)

    def _flat(self, name: str) -> np.ndarray:
        values = self.posterior["posterior"][name]
        if "condition" in values.dims:
            values = values.sel(condition=list(self.coding.conditions))
        return values.to_numpy().reshape(-1, values.shape[-1])


def fit_population(
    counts: pd.DataFrame, coding: Coding, priors: str, seed: int, draws: int
) -> PopulationFit:
    """Fit the model to a row of counts for each participant and condition."""
    posterior = fit_hierarchical(counts, priors, seed=seed, draws=draws, cached=False)
    note_convergence(posterior)
    rows = counts[["participant", "condition"]].reset_index(drop=True)
    return PopulationFit(coding, rows, posterior)


def note_convergence(posterior: xr.DataTree) -> None:
    """Record a NUTS fit's worst diagnostics where the fast sampler records its own."""
    table = diagnostics(posterior)
    posterior["posterior"].attrs.update(
        max_r_hat=table["r_hat"].max(),
        min_ess_bulk=table["ess_bulk"].min(),
        min_ess_tail=table["ess_tail"].min(),
    )
