"""What a fit found, in plain sentences: the headline of an analysis."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdtlib.analysis.unknown_sigma import PLAUSIBLE, SIGMAS
from sdtlib.base.markup import interval, listing, number
from sdtlib.base.standards import ALPHA
from sdtlib.design.quantities import Quantity, effect_label
from sdtlib.models.fit import Fit
from sdtlib.models.summary import side

#: After a term's overall test, at most this many of its contrasts are named.
MOST_CONTRASTS = 6
NO_SPREAD = "the participants' scores are too few, or too alike, to show any spread"


@dataclass(frozen=True)
class Finding:
    """One conclusion, as plain text.

    Attributes
    ----------
    claim, evidence
        What is concluded, and the numbers behind it.
    effect, term
        As in the table of estimates.
    found
        Whether its interval excludes 0, or its overall test is significant.
    depends_on_sigma
        Whether it was found, but would not be under some plausible σ.
    """

    claim: str
    evidence: str
    effect: str
    term: str
    found: bool
    depends_on_sigma: bool = False

    def __str__(self) -> str:
        return f"{self.claim}: {self.evidence}."


def findings(fit: Fit, sigma_ranges: pd.DataFrame) -> list[Finding]:
    """The averages, and then each term's effect on sensitivity and on c."""
    estimates = fit.estimates().query("at == ''")
    tests = {(row.effect, row.term): row for row in fit.tests().itertuples()}
    marginal = sigma_ranges[sigma_ranges["at"] == ""]
    ranges = {(row.effect, row.term, row.contrast): row for row in marginal.itertuples()}
    result = []
    for (effect, term), rows in estimates.groupby(["effect", "term"], sort=False):
        measure = Quantity(effect, {}).measure
        if not term:
            result += [
                _average(fit, row) for row in rows.itertuples() if _leads(fit, measure, True)
            ]
        elif (effect, term) in tests and _leads(fit, measure):
            result.append(_overall(fit, tests[effect, term], rows, ranges))
        elif _leads(fit, measure):
            for row in rows.itertuples():
                evidence = f"{row.contrast} = " if row.contrast else "the slope is "
                claim = _claim(fit, effect, term, side(row.low, row.high), np.isfinite(row.low))
                found = bool(side(row.low, row.high))
                finding = Finding(claim, evidence + quoted(fit, row), effect, term, found)
                result.append(_allow_for_sigma(finding, ranges.get((effect, term, row.contrast))))
    return result


def quoted(fit: Fit, row: Any) -> str:
    """An estimate with its interval, or with the reason why it has none."""
    if not np.isfinite(row.estimate):
        return "undefined, because an uncorrected rate of 0 or 1 is infinite as a z-score"
    if np.isfinite(row.low):
        digits = decimals(row)
        kind = "CI" if fit.posterior is None else "CrI"
        return f"{number(row.estimate, digits)}, 95% {kind} {interval(row.low, row.high, digits)}"
    return f"{number(row.estimate)}, with no interval, because {NO_SPREAD}"


def decimals(row: Any) -> int:
    """Two, or as many as a slope per unit needs to show its interval's width."""
    if not row.effect.endswith("_slope"):
        return 2
    return int(np.clip(1 - np.floor(np.log10(row.high - row.low)), 2, 12))


def overall_words(test: Any) -> str:
    """An overall test, as a paper gives it."""
    if not np.isfinite(test.p):
        return "too few participants, or too little spread, for an overall test"
    p = "p < .001" if test.p < 0.001 else f"p = {f'{test.p:.3f}'.removeprefix('0')}"
    if np.isnan(test.error_df):
        return f"posterior contour {p}"
    df = ", ".join(f"{round(value, 1):g}".replace("inf", "∞") for value in (test.df, test.error_df))
    return f"F({df}) = {number(test.statistic)}, {p}"


def _leads(fit: Fit, measure: str, average: bool = False) -> bool:
    """Whether a measure belongs in the headline."""
    return measure in fit.model.headline or (average and measure == "sigma")


def _average(fit: Fit, row: Any) -> Finding:
    null = 1 if row.effect == "sigma" else 0
    direction = side(row.low - null, row.high - null)
    no, yes = '"no"', '"yes"'
    if fit.model.settings.task == "2afc":
        no, yes = "the second alternative", "the first alternative"
    subject, above, neither, below = {
        "criterion": (
            "The criterion",
            f"shows a bias towards {no}",
            "shows no clear bias",
            f"shows a bias towards {yes}",
        ),
        "sigma": (
            "The evidence",
            "varies more on signal trials than on noise trials",
            "is not shown to vary more on either kind of trial",
            "varies less on signal trials than on noise trials",
        ),
        fit.model.measures[0]: (
            "Sensitivity",
            "is better than guessing",
            "is not shown to differ from guessing",
            "is below guessing",
        ),
    }.get(row.effect, (effect_label(row.effect), "is above 0", "may be 0", "is below 0"))
    verdict = {1: above, 0: neither, -1: below}[direction]
    claim = f"{subject} {verdict if np.isfinite(row.low) else 'cannot be tested'}"
    evidence = f"{effect_label(row.effect)} = {quoted(fit, row)}"
    return Finding(claim, evidence, row.effect, "", bool(direction))


def _claim(fit: Fit, effect: str, term: str, direction: int, testable: bool) -> str:
    name = effect_label(Quantity(effect, {}).measure)
    predictors = next(t.predictors for t in fit.coding.terms if t.label == term)
    if not testable:
        return f"The effect of {term} on {name} cannot be tested"
    if len(predictors) > 1:
        verb = "interact" if direction else "are not shown to interact"
        return f"For {name}, {listing(predictor.name for predictor in predictors)} {verb}"
    if effect.endswith("_slope"):
        verb = {1: "rises", 0: "is not shown to change", -1: "falls"}[direction]
        return f"{name} {verb} with {term}"
    return f"{name} {'differs' if direction else 'is not shown to differ'} by {term}"


def _overall(fit: Fit, test: Any, rows: pd.DataFrame, ranges: dict) -> Finding:
    """A term of several contrasts: its test, and then the clearest contrasts that bear it out."""
    found = bool(test.p < ALPHA)
    claim = _claim(fit, test.effect, test.term, found, np.isfinite(test.p))
    evidence = overall_words(test)
    clear = [row for row in rows.itertuples() if side(row.low, row.high)] if found else []
    if len(clear) > MOST_CONTRASTS:
        evidence += f". Of {len(clear)} contrasts whose interval excludes 0, the clearest are these"
        clear = sorted(clear, key=lambda row: -abs(row.estimate / row.se))[:MOST_CONTRASTS]
    for row in clear:
        span = ranges.get((row.effect, row.term, row.contrast))
        only = f", only {_condition_on_sigma(span)}" if span and not span.robust else ""
        evidence += f"; {row.contrast} = {quoted(fit, row)}{only}"
    finding = Finding(claim, evidence, test.effect, test.term, found)
    return _allow_for_sigma(finding, ranges.get((test.effect, test.term, "")))


def _allow_for_sigma(finding: Finding, span: Any) -> Finding:
    if span is None:
        return finding
    claim, condition = finding.claim, _condition_on_sigma(span)
    if span.robust:
        evidence = f"{finding.evidence}. Although c changes too, this holds {condition}"
    else:
        claim = f"The effect of {finding.term} on d′ may be an artefact of its effect on c"
        evidence = (
            f"with equal variances, {finding.evidence}. That holds only {condition}; yes/no data "
            f"cannot show σ, and {PLAUSIBLE[0]:g} to {PLAUSIBLE[1]:g} is usual"
        )
    return Finding(claim, evidence, finding.effect, finding.term, True, not span.robust)


def _condition_on_sigma(span: Any) -> str:
    if span.lowest_sigma == SIGMAS[0] and span.highest_sigma < SIGMAS[-1]:
        return f"if the ratio of signal SD to noise SD, σ, is at most {span.highest_sigma:g}"
    ends = f"{span.lowest_sigma:g} to {span.highest_sigma:g}"
    return f"for any ratio of signal SD to noise SD, σ, from {ends}"
