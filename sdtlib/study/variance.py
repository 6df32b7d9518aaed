"""What theory says about an estimate's error, to guide simulations and to sharpen them.

To first order an estimate is a weighted sum of the trials' evidence. A participant's or an item's
deviations enter it with the sum of their trials' weights, which is 0 wherever the design balances
them. Each answer adds its score, over its Fisher information.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit, ndtr, ndtri

from sdtlib.design.design import GROUPS, Design
from sdtlib.design.quantities import Quantity
from sdtlib.design.simulation import Population, Replication
from sdtlib.design.truth import baseline_contrasts

SOURCES = (*GROUPS, "trial")
LOGITS_PER_PROBIT = 1.7
#: Keeps an answer that is all but impossible from dividing by 0.
TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Influence:
    """How participants, items and answers move the estimate of a quantity of d′, dₐ or c."""

    population: Population
    quantity: Quantity

    @cached_property
    def variances(self) -> np.ndarray:
        """The estimate's variance that is due to each of `SOURCES`."""
        recorded = 1 - self.population.design.missing
        by_answers = (self._weights**2 / self._information).sum() / recorded
        return np.array([*((self._shares[group] ** 2).sum() for group in GROUPS), by_answers])

    def luck(self, replication: Replication) -> np.ndarray:
        """How far each of `SOURCES` pushed one experiment's estimate, in its own SDs.

        These are known only in a simulation. Whatever the errors of the theory, each has a mean
        of 0 and a variance of 1, and they are uncorrelated, so they serve as control variates.
        """
        population, sample = self.population, replication.sample
        pushes = []
        for group in GROUPS:
            push = (self._pulls[group] * sample.deviations[group]).sum()
            pushes.append(push / np.sqrt((self._shares[group] ** 2).sum() + TINY))
        if not self._is_gaussian:
            return np.array(pushes)
        mean, sd = population.evidence(sample)
        if scale := population.design.scale:
            criteria = scale.criteria(sample.gaps)[population.coding.groups["participant"].codes]
            answer = replication.answers["rating"] - 1
        else:
            criteria, answer = np.zeros(1), replication.answers["response"]
        scores, information = self._scores((criteria - mean[:, None]) / sd[:, None])
        weights = self._weights / self._information / sd * replication.recorded
        push = weights @ scores[np.arange(len(answer)), answer]
        return np.array([*pushes, push / np.sqrt(weights**2 @ information + TINY)])

    @property
    def _is_gaussian(self) -> bool:
        """Whether criteria cut normal evidence. Elsewhere that serves only as a rough guide."""
        return not (self.population.design.definition or self.population.design.accuracy_alone)

    @property
    def _sds(self) -> np.ndarray:
        """The SD of the evidence in each cell."""
        if self._is_gaussian:
            return self.population.truth.cell_sds
        return np.ones(len(self.population.coding.cells))

    @cached_property
    def _weights(self) -> np.ndarray:
        """Each trial's weight in the least-squares estimate."""
        truth, (measure, weights) = self.population.truth, *self.quantity.weights.items()
        unit = 2**-0.5 if (truth.design.task, measure) == ("2afc", "dprime") else 1.0
        if measure == "d_a":
            measure, unit = "dprime", np.sqrt(2 / (1 + truth.design.signal_sd**2))
        row = weights @ truth.grid.loadings(measure) * unit
        return self._matrix @ np.linalg.pinv(self._matrix.T @ self._matrix, hermitian=True) @ row

    @cached_property
    def _matrix(self) -> np.ndarray:
        return self.population.coding.matrix()

    @cached_property
    def _pulls(self) -> dict[str, np.ndarray]:
        """How much each deviation (column) of each participant or item (row) moves the estimate."""
        population, result = self.population, {}
        weights = self._weights / probit_unit(population.design)
        if not population.design.ratings and not population.design.known_signal_sd:
            weights = weights / self._sds[population.coding.cell]
        for group in GROUPS:
            level, count = population.trials[group], getattr(population.design, f"{group}s")
            sums = [np.bincount(level, weights * column, count) for column in self._matrix.T]
            result[group] = np.transpose(sums) @ population.truth.loadings.T
        return result

    @cached_property
    def _shares(self) -> dict[str, np.ndarray]:
        """`_pulls`, for independent standard normals in place of the deviations."""
        return {
            group: self._pulls[group] @ self.population.truth.roots[group].T for group in GROUPS
        }

    @cached_property
    def _information(self) -> np.ndarray:
        """What each answer tells of its evidence, averaged over the trials of its cell."""
        population = self.population
        truth, cell, typical = population.truth, population.coding.cell, population.typical_evidence
        spread = sum(
            ((self._matrix @ (truth.roots[group] @ truth.loadings).T) ** 2).sum(axis=1)
            for group in GROUPS
        )
        count = np.bincount(cell, minlength=len(self._sds)).clip(1)
        mean = np.bincount(cell, typical, len(count)) / count
        variance = np.bincount(cell, spread + (typical - mean[cell]) ** 2, len(count)) / count
        nodes, masses = hermegauss(31)
        evidence = mean[:, None] + np.sqrt(variance)[:, None] * nodes
        scale = population.design.scale
        criteria = scale.criteria(scale.gaps[None])[0] if scale else np.zeros(1)
        information = self._scores((criteria - evidence[..., None]) / self._sds[:, None, None])
        in_cells = information[1] @ masses / masses.sum()
        return (in_cells / (self._sds**2 if scale else 1) + TINY)[cell]

    def _scores(self, criteria: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each answer's score, and the information, where the criteria lie so far from the mean."""
        below = ndtr(criteria) if self.population.design.link == "probit" else expit(criteria)
        density = np.exp(-(ndtri(below) ** 2) / 2) / np.sqrt(2 * np.pi)
        chance = np.diff(below, prepend=0, append=1)
        scores = -np.diff(density, prepend=0, append=0) / (chance + TINY)
        return scores, (chance * scores**2).sum(axis=-1)


def probit_unit(design: Design) -> float:
    """How many of a design's units make one probit."""
    return 1.0 if design.link == "probit" else LOGITS_PER_PROBIT


def variance_components(design: Design) -> pd.DataFrame:
    """The variance of each effect's estimate that is due to participants, items and trials.

    An effect of several values is represented by its first. Logits are taken as 1.7 probits.

    Examples
    --------
    >>> parts = variance_components(Design(participants=40, participant_sd_dprime=0.4))
    >>> round(float(parts.loc["dprime", "participant"]), 4)  # 0.4² / 40
    0.004
    """
    population, rows = Population.of(design), {}
    terms = {(term.measure, term.label): term for term in population.coding.terms}
    for name, effect in design.effects.items():
        if term := terms.get((effect.measure, effect.term)):
            quantity = baseline_contrasts(population.truth.grid, term)[0]
            rows[name] = Influence(population, quantity).variances
    return pd.DataFrame.from_dict(rows, orient="index", columns=SOURCES).rename_axis("effect")
