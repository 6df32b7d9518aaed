"""The numbers that a plan assumes, and where each came from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sdtlib.base.markup import escape, listing
from sdtlib.design.design import GROUPS, Design
from sdtlib.design.quantities import SYMBOLS
from sdtlib.study.planning import from_pilot

PILOT, DEFAULT, GIVEN = "pilot", "default", "given"


@dataclass(frozen=True)
class Assumed:
    """An effect's value or values, or an SD, with its source."""

    values: np.ndarray
    source: str

    def __str__(self) -> str:
        return ", ".join(f"{value:z.3g}" for value in self.values).replace("-", "−")


def assumptions(design: Design) -> pd.DataFrame:
    """Each effect's true value and its SDs, each marked as the pilot's, a default, or given."""
    rows = [
        [label.removeprefix("the "), *(f"{assumed} ({assumed.source})" for assumed in numbers)]
        for label, numbers in _effects(design)
    ]
    columns = ["Effect", "True value", *(f"SD across {group}s" for group in GROUPS)]
    return pd.DataFrame(rows, columns=columns)


def assumed_values(design: Design) -> str:
    """The same as a sentence."""
    values = [
        f"{value} for {escape(label)} (SD {by_participant} across participants and {by_item} "
        "across items)"
        for label, (value, by_participant, by_item) in _effects(design)
    ]
    return f"We assumed population values of {listing(values)}."


def sources(design: Design) -> str:
    """Which SDs are the pilot's and which are defaults, in sentences."""
    kinds: dict[str, list[str]] = {PILOT: [], DEFAULT: [], GIVEN: []}
    for label, (_, *sds) in _effects(design):
        for group, sd in zip(GROUPS, sds, strict=True):
            kinds[sd.source].append(f"{escape(label)} across {group}s")
    sentences = []
    if kinds[PILOT]:
        total = sum(map(len, kinds.values()))
        share = "all" if len(kinds[PILOT]) == total else f"{len(kinds[PILOT])} of the"
        sentences.append(f"The pilot gave {share} {total} SDs.")
        if kinds[DEFAULT]:
            sentences.append(f"These are the library's defaults: {listing(kinds[DEFAULT])}.")
    elif kinds[DEFAULT]:
        sentences.append(f"{'Some' if kinds[GIVEN] else 'The'} SDs are the library's defaults.")
    if design.signal_sd != 1:
        origin = "is the pilot's" if "signal_sd" in from_pilot(design) else "was given"
        sentences.append(f"The signal's SD, σ = {design.signal_sd:.3g}, {origin}.")
    return " ".join(sentences)


def has_default_sds(design: Design) -> bool:
    """Whether any SD is one of the library's."""
    return any(sd.source == DEFAULT for _, (_, *sds) in _effects(design) for sd in sds)


def units(design: Design) -> str:
    """What the numbers mean, with ratings or covariates."""
    sentences = []
    if design.ratings and not design.definition:
        sentences.append(
            "The assumed d′ is in SDs of the noise, and the ratings are analysed for "
            "dₐ = d′/√((1 + σ²)/2)."
        )
    if design.covariates:
        sentences.append("A slope is per unit of its covariate.")
    return " ".join(sentences)


def _effects(design: Design) -> Iterator[tuple[str, list[Assumed]]]:
    """Each effect's name in plain text, with its value and its SDs by group."""
    piloted = from_pilot(design)
    sds = {group: design.sds(group) for group in GROUPS}

    def assumed(field: str, term: str, value: object) -> Assumed:
        values = np.atleast_1d(np.asarray(value, dtype=float))
        if field in piloted or f"{field}.{term}" in piloted:
            return Assumed(values, PILOT)
        default, given = getattr(Design, field), getattr(design, field)
        is_left_out = isinstance(given, Mapping) and term not in given
        return Assumed(values, DEFAULT if is_left_out or (values == default).all() else GIVEN)

    for place, (name, effect) in enumerate(design.effects.items()):
        symbol, term = SYMBOLS[effect.measure], effect.term.replace(":", " × ")
        label = f"the effect of {term} on {symbol}" if term else symbol
        if effect.field.endswith("_slope"):
            label = f"the slope of {symbol} for {term}"
        elif term and not design.factors:
            label = f"the difference in {symbol}"
        spreads = [assumed(f"{g}_sd_{effect.field}", effect.term, sds[g][place]) for g in GROUPS]
        yield label, [assumed(effect.field, effect.term, design.value(name)), *spreads]
