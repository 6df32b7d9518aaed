"""What a plan is asked for: the effect, the power, the costs and the sizes on offer."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import Parameter, check_all, declare
from sdtlib.design.design import EFFECTS, Design


@dataclass(frozen=True, kw_only=True)
class Goal:
    """The question that `sdtlib.plan` answers. Costs are in any one currency."""

    effect: str = declare(
        "auto",
        "Effect to detect; auto takes the first of dprime_diff, criterion_diff, dprime and "
        "criterion that is not 0.",
        choices=("auto", *EFFECTS),
    )
    target_power: float = declare(0.8, "Power to reach.", 0.2, 0.99)
    participant_cost: float = declare(10.0, "Cost of recruiting one participant.", 0, 1e6)
    trial_cost: float = declare(0.05, "Cost of one participant's doing one trial.", 0, 1e6)
    min_participants: int = declare(8, "Fewest participants to consider.", 2, 5000)
    max_participants: int = declare(200, "Most participants to consider.", 2, 5000)
    min_items: int = declare(16, "Fewest items to consider.", 2, 5000)
    max_items: int = declare(400, "Most items to consider.", 2, 5000)

    def __post_init__(self) -> None:
        for name, value in check_all(vars(self), PARAMETERS).items():
            object.__setattr__(self, name, value)
        for size in ("participants", "items"):
            if (low := getattr(self, f"min_{size}")) > (high := getattr(self, f"max_{size}")):
                raise InputError(f"min_{size} ({low}) is above max_{size} ({high}).")
        if not (self.participant_cost or self.trial_cost):
            raise InputError("participant_cost and trial_cost cannot both be 0.")

    def target(self, design: Design) -> str:
        """The effect to detect in this design."""
        order = EFFECTS[2:] + EFFECTS[:2] if self.effect == "auto" else (self.effect,)
        for effect in order:
            if getattr(design, effect):
                return effect
        raise InputError(f"{' and '.join(order)}: 0 in the design, so there is nothing to detect.")

    def sizes(self, design: Design) -> tuple[np.ndarray, np.ndarray]:
        """The participants and items on offer: those that balance the design, if any do."""
        between, rotated = design.between_participants, design.item_roles == "counterbalanced"
        turns = (
            2 if between or (design.item_lists == 2 and design.condition_items != "between") else 1
        )
        offers = (
            _range(
                design.fewest_participants,
                self.min_participants,
                self.max_participants,
                turns * (1 + rotated),
                "participants",
            ),
            _range(
                design.fewest_items, self.min_items, self.max_items, 2 * design.item_lists, "items"
            ),
        )
        design.replace(participants=int(offers[0][-1]), items=int(offers[1][-1]))
        return offers

    def cost(self, design: Design, participants: ArrayLike, items: ArrayLike) -> np.ndarray:
        """The cost of the design at these sizes."""
        trials = np.ceil(np.multiply(items, design.trials_per_item))
        return np.multiply(participants, self.participant_cost + self.trial_cost * trials)


def _range(fewest: int, low: int, high: int, step: int, what: str) -> np.ndarray:
    if high < fewest:
        raise InputError(f"This layout needs at least {fewest} {what}, but max_{what} is {high}.")
    sizes = np.arange(max(low, fewest), high + 1)
    return sizes[sizes % step == 0] if (sizes % step == 0).any() else sizes


PARAMETERS: dict[str, Parameter] = {one.name: one.metadata["parameter"] for one in fields(Goal)}
