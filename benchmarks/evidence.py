"""Bayes factors against marginal likelihoods, which take too long to find in a test."""

from collections.abc import Iterator
from typing import Any

import sdtlib
from sdtlib import Design
from sdtlib.models.evidence.weighing import prior_to_test
from tests.marginal_likelihood import bayes_factor

#: The method, whether items vary, the design, and the points that the integration takes.
CASES = [
    ("glm", False, Design(participants=60, items=1000), 20),
    ("glm", False, Design(participants=10, dprime_diff=0.7, criterion_diff=0.25), 100),
    ("glm", False, Design(participants=6, dprime=3, dprime_diff=1, criterion_diff=0.5), 100),
    ("glmm", False, Design(participants=4, items=200, dprime_diff=1.2, criterion=0.5), 12_000),
    ("glmm", False, Design(participants=12, items=80, dprime_diff=0.7, criterion_diff=0.3), 12_000),
    ("glmm_intercepts", True, Design(participants=10, items=32, dprime_diff=1.2), 3000),
]


def bayes_factors() -> Iterator[dict[str, Any]]:
    """Each effect's Bayes factor under the default priors, beside numerical integration."""
    for method, items, design, points in CASES:
        trials = sdtlib.simulate(design, seed=1)
        fit = sdtlib.fit(trials if items else trials.drop(columns="item"), method, seed=1)
        for quantity, row in zip(fit.model.effects, fit.evidence().itertuples(), strict=True):
            if not row.bf10_note:
                rows = fit.model.grid.coefficients([quantity])
                scale = prior_to_test(fit.model, quantity).scale
                expected, error = bayes_factor(fit.model, rows, scale, points)
                yield {
                    "method": method, "trials": len(trials), "effect": row.effect,
                    "bf10": row.bf10, "error": row.bf10_error, "integrated": expected,
                    "its error": error, "ratio": row.bf10 / expected,
                }  # fmt: skip
