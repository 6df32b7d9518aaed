"""Designs, in words."""

import pandas as pd

from sdtlib.base.markup import listing, number
from sdtlib.design.design import GROUPS, PARAMETERS, Design

NAMES = {
    "dprime": "d′",
    "criterion": "c",
    "dprime_diff": "the difference in d′",
    "criterion_diff": "the difference in c",
}
ROLES = {
    "both": "Every item appears once as signal and once as noise",
    "counterbalanced": "Whether an item is signal or noise is counterbalanced across participants",
    "fixed": "Each item is always signal or always noise",
}


def layout(design: Design) -> str:
    """How conditions, participants and items are crossed, in a few sentences."""
    if design.conditions == 1:
        conditions = "There is one condition"
    else:
        items = {
            "within": "the same items in both",
            "counterbalanced": "items counterbalanced across them",
            "between": "different items in each",
        }
        shared = design.between_participants and design.item_lists == 1
        conditions = (
            f"Two conditions vary {design.condition_participants} participants, with "
            + items["within" if shared else design.condition_items]
        )
    text = f"{conditions}. {ROLES[design.item_roles]}, "
    text += f"and {design.signal_rate:.0%} of trials carry the signal."
    return text + (f" {design.missing:.0%} of trials are lost at random." if design.missing else "")


def assumptions(design: Design) -> pd.DataFrame:
    """Each effect's true value, and its SDs across participants and items."""
    columns = {"Effect": [NAMES[effect].removeprefix("the ") for effect in design.effects]}
    columns["True value"] = [getattr(design, effect) for effect in design.effects]
    sds = {f"SD across {factor}s": design.sds(factor) for factor in GROUPS}
    return pd.DataFrame(columns | sds)


def fine_print(design: Design) -> str:
    """What `assumptions` leaves out, as sentences."""
    sentences = []
    for factor in GROUPS:
        given = getattr(design, f"{factor}_correlation")
        if isinstance(given, dict) and given:
            pairs = [
                f"{number(value)} ({' with '.join(NAMES[name] for name in pair.split('/'))})"
                for pair, value in given.items()
            ]
            sentences.append(f"Effects by {factor} correlate at {listing(pairs)}.")
        elif given:
            sentences.append(f"Effects by {factor} correlate at {number(given)}.")
    sentences = sentences or ["The effects are uncorrelated."]
    if design.signal_sd != 1:
        sentences.append(f"The SD of the signal is {design.signal_sd:g} times that of the noise.")
    if design.link == "logit":
        sentences.append("All values are logits, and are analysed on the probit scale.")
    return " ".join(sentences)


def default_sds(design: Design) -> bool:
    """Whether every SD is still the library's default."""
    default = Design()
    return all(getattr(design, one) == getattr(default, one) for one in PARAMETERS if "_sd_" in one)
