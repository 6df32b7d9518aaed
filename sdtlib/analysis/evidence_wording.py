"""Bayes factors, equivalence and the user's own priors, in plain text."""

import math
from typing import Any

from sdtlib.base.markup import number
from sdtlib.design.quantities import effect_label
from sdtlib.models.equivalence import DIFFERENT, EQUIVALENT
from sdtlib.models.evidence import LOWER, UPPER
from sdtlib.models.own_priors import OwnPrior, Prior

#: The least Bayes factor, either way, of each grade (Lee & Wagenmakers, 2014, after Jeffreys).
GRADES = {100: "extreme", 30: "very strong", 10: "strong", 3: "moderate"}
INCONCLUSIVE = "too little evidence either way"


def grade(bf10: float) -> str:
    """What a Bayes factor shows.

    Examples
    --------
    >>> grade(12), grade(0.2), grade(2)
    ('strong evidence for an effect', 'moderate evidence for no effect', 'too little evidence either way')
    """  # noqa: E501
    for least, word in GRADES.items():
        if bf10 >= least or bf10 <= 1 / least:
            return f"{word} evidence for {'an effect' if bf10 > 1 else 'no effect'}"
    return INCONCLUSIVE


def bayes_factor(row: Any) -> str:
    """A row's Bayes factor to two figures, after its relation; empty, if it has none."""
    if math.isnan(row.bf10):
        return ""
    relation = {LOWER: ">", UPPER: "<"}.get(row.bf10_note, "=")
    rounded = float(f"{row.bf10:.2g}")
    return f"{relation} {number(rounded, max(0, 1 - math.floor(math.log10(rounded))))}"


def evidence_words(row: Any) -> str:
    """The clause that follows an estimate or an overall test; empty, if there is nothing to say."""
    parts = []
    if value := bayes_factor(row):
        open_ended = row.bf10_note and grade(row.bf10) == INCONCLUSIVE
        words = "" if open_ended else f", {grade(row.bf10)}"
        if not row.term:
            words = words.replace("an effect", "a value other than 0").replace("no effect", "0")
        parts.append(f"BF10 {value}{words}")
    if verdict := getattr(row, "verdict", ""):
        region = f"±{row.rope:.3g}"
        parts.append(
            {
                EQUIVALENT: f"equivalent to 0 within {region}",
                DIFFERENT: f"different from 0 by more than {region}",
            }.get(verdict, f"undecided whether it is within {region}")
        )
    return "; ".join(parts)


def prior_words(prior: Prior) -> str:
    """A proper prior, as a paper gives it.

    Examples
    --------
    >>> prior_words(Prior(scale=0.3, sign=-1))
    'Normal(0, 0.3) restricted to values below 0'
    """
    family = {math.inf: "Normal(", 1: "Cauchy("}.get(prior.nu, f"Student t({prior.nu:g}, ")
    side = {1: " restricted to values above 0", -1: " restricted to values below 0"}
    return f"{family}{prior.mean:g}, {prior.scale:g}){side.get(prior.sign, '')}".replace("(-", "(−")


def own_prior_words(own: OwnPrior) -> str:
    """One of the user's priors, and what it is for."""
    measure, _, kind = own.effect.partition("_")
    name, term = effect_label(measure), " × ".join(sorted(own.term))
    subject = {
        "": f"the average {name}",
        "diff": f"the effect of {term} on {name}" if term else f"differences in {name}",
        "slope": f"the slope of {name} per unit of {term or 'a covariate'}",
    }[kind]
    if own.of_sd:
        subject = f"the SD of {subject} across {own.group or 'participants or item'}s"
    return f"{prior_words(own.prior)} for {subject}"
