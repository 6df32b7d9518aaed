"""Answers from observers whose evidence is not simply cut by criteria."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sdtlib.base.errors import InputError
from sdtlib.design.quantities import FROM_MEANS
from sdtlib.design.truth import Truth
from sdtlib.theory.choice import accuracy
from sdtlib.theory.definitions import alternatives


@dataclass(frozen=True, eq=False)
class Observers:
    """Those of a design with a ``model``, or with forced choice among three or more.

    Items move d′ and c, as in any design. Only people vary in the other parameters.
    """

    truth: Truth

    def __post_init__(self) -> None:
        for name, (typical, _) in self._further.items():
            if not np.isfinite(typical).all():
                raise InputError(
                    f"Under these model_values, {name} leaves its range on some trials."
                )

    def draw(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Each participant's (row) deviations in the coefficients of each further parameter."""
        shape = self.truth.design.participants, len(self.truth.coding.columns)
        return {name: rng.normal(0, sds, shape) for name, (_, sds) in self._further.items()}

    def chances(
        self, deviations: dict[str, np.ndarray], further: dict[str, np.ndarray], gaps: np.ndarray
    ) -> np.ndarray:
        """Each trial's (row) chance of each answer: wrong and right, or from "sure no" upwards."""
        design, coding = self.truth.design, self.truth.coding
        level = {group: levels.codes for group, levels in coding.groups.items()}
        coefficients = self.truth.coefficients + sum(
            (own @ self.truth.loadings)[level[group]] for group, own in deviations.items()
        )
        values = {name: (coefficients * loads).sum(axis=1) for name, loads in self._loads.items()}
        if not (model := design.definition):
            correct = accuracy(values["dprime"], alternatives(design.task))
            return np.column_stack([1 - correct, correct])
        for part in (true.part for true in design.true_values):
            own = (further[part.name][level["participant"]] * self._loads["dprime"]).sum(axis=1)
            values[part.name] = part.natural(self._further[part.name][0] + own)
        columns = [*(values[part.name] for part in model.parts), gaps[level["participant"]]]
        noes = design.scale.last_no if design.scale else 1
        both = model.probabilities(np.column_stack(columns), noes)
        return both[np.arange(len(both)), 1 - coding.cell % 2]

    @cached_property
    def _loads(self) -> dict[str, np.ndarray]:
        """How d′ and c on each trial (row) follow from the coefficients."""
        pairs = self.truth.coding.pairs(slice(None))
        return {measure: weights @ pairs for measure, weights in FROM_MEANS.items()}

    @cached_property
    def _further(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each one's typical value on each trial, on its link's scale, and its columns' SDs."""
        coding, result = self.truth.coding, {}
        for true in self.truth.design.true_values:
            sds = np.zeros(len(coding.columns))
            for term in coding.terms:
                reaches = all(predictor.applies != "noise" for predictor in term.predictors)
                if term.measure == "dprime" and reaches and not term.covariates:
                    sds[coding.places([term])] = true.sd_diff if term.predictors else true.sd
            with np.errstate(all="ignore"):
                typical = true.part.linked(self._loads["dprime"] @ self.truth.solved(true))
            result[true.part.name] = typical, sds
        return result
