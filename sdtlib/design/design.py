"""An experiment and its planned analysis, described in the terms of signal detection theory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import combinations, product
from typing import Any, Self

import numpy as np

from sdtlib.base.errors import InputError, unknown
from sdtlib.base.parameters import Parameter, check, check_all, declare

EFFECTS = ("dprime", "criterion", "dprime_diff", "criterion_diff")
GROUPS = ("participant", "item")
MAX_TRIALS = 5_000_000
MAX_GRID = 1000

type Correlation = float | Mapping[str, float]


def _sd(default: float, what: str) -> Any:
    return declare(default, f"SD of {what}.", 0, 5)


def _correlation(factor: str) -> Any:
    description = (
        f"Correlation of every pair of by-{factor} effects, or of named pairs, "
        "as in {dprime/criterion: 0.3}."
    )
    return declare(0.0, description, -1, 1, keyed=True)


@dataclass(frozen=True, kw_only=True)
class Design:
    """The sizes, layout, true effects and variability of a yes/no experiment.

    A trial is answered "yes" with probability Φ(s·d′ − c), where s is +½ for signal and −½ for
    noise. Both d′ and c are sums: the population's value, the participant's and the item's
    deviations, and ±½ of the difference between conditions, which has deviations of its own.

    The default SDs of d′ and c are those of a large recognition-memory study (Pratte, Rouder &
    Morey, 2010). That study has one condition, so the SDs of the differences are assumed: half
    as large.

    Examples
    --------
    >>> design = Design(participants=30, items=80, dprime=1.15, dprime_diff=0.3)
    >>> design.trials_per_participant
    80
    """

    participants: int = declare(24, "Participants in all.", 2, 100_000)
    items: int = declare(60, "Items in all.", 2, 100_000)
    conditions: int = declare(2, "Conditions.", 1, 2)
    condition_participants: str = declare(
        "within",
        "Whether each participant serves in both conditions (within) or in one (between).",
        choices=("within", "between"),
    )
    condition_items: str = declare(
        "counterbalanced",
        "Whether an item is shown in every condition that a participant serves in (within), in "
        "one that changes across participants (counterbalanced), or always in the same (between).",
        choices=("within", "counterbalanced", "between"),
    )
    item_roles: str = declare(
        "counterbalanced",
        "Whether an item is shown to each participant as signal and as noise (both), as one that "
        "changes across participants (counterbalanced), or always as the same (fixed).",
        choices=("both", "counterbalanced", "fixed"),
    )
    signal_rate: float = declare(0.5, "Share of trials that carry the signal.", 0.01, 0.99)
    missing: float = declare(0.0, "Chance that a trial is lost, at random.", 0, 0.9)

    dprime: float = declare(1.0, "Sensitivity d′, averaged over conditions.", -10, 10)
    criterion: float = declare(0.0, "Criterion c; positive is conservative.", -5, 5)
    dprime_diff: float = declare(0.0, "d′ in the second condition minus the first.", -10, 10)
    criterion_diff: float = declare(0.0, "c in the second condition minus the first.", -5, 5)

    participant_sd_dprime: float = _sd(0.44, "d′ across participants")
    participant_sd_criterion: float = _sd(0.32, "c across participants")
    participant_sd_dprime_diff: float = _sd(0.22, "the difference in d′ across participants")
    participant_sd_criterion_diff: float = _sd(0.16, "the difference in c across participants")
    participant_correlation: Correlation = _correlation("participant")  # noqa: RUF009
    item_sd_dprime: float = _sd(0.46, "d′ across items")
    item_sd_criterion: float = _sd(0.28, "c across items")
    item_sd_dprime_diff: float = _sd(0.23, "the difference in d′ across items")
    item_sd_criterion_diff: float = _sd(0.14, "the difference in c across items")
    item_correlation: Correlation = _correlation("item")  # noqa: RUF009

    signal_sd: float = declare(
        1.0, "SD of the evidence on signal trials, where that on noise trials is 1.", 0.2, 5
    )
    link: str = declare("probit", "Link that generates responses.", choices=("probit", "logit"))
    priors: str = declare(
        "calibrated", "Priors of the Bayesian analyses.", choices=("calibrated", "wide", "brms")
    )
    correlated: bool = declare(False, "Whether the GLMM estimates correlations of group effects.")
    pool_conditions: bool = declare(
        False, "Whether point estimates of d′ and c pool the conditions or average over them."
    )

    def __post_init__(self) -> None:
        for name, value in check_all(vars(self), PARAMETERS).items():
            object.__setattr__(self, name, value)
        for factor in GROUPS:
            self.correlations(factor)
        if self.conditions == 1 and (self.dprime_diff or self.criterion_diff):
            raise InputError("dprime_diff and criterion_diff need conditions=2.")
        if self.item_roles == "both" and self.signal_rate != 0.5:
            raise InputError(
                "With item_roles='both' half the trials carry the signal. For another "
                "signal_rate, use item_roles='counterbalanced' or 'fixed'."
            )
        if self.participants < self.fewest_participants:
            raise InputError(f"This layout needs at least {self.fewest_participants} participants.")
        if self.items < self.fewest_items:
            raise InputError(
                f"This layout needs at least {self.fewest_items} items, so that each condition "
                "has signal and noise trials."
            )
        if (trials := self.participants * self.trials_per_participant) > MAX_TRIALS:
            raise InputError(f"The design has {trials:,} trials; the limit is {MAX_TRIALS:,}.")

    @classmethod
    def mech(cls, **changes: Any) -> Self:
        """The design of Mech (2022) and her analysis, with any changes.

        Examples
        --------
        >>> Design.mech(participants=20).trials_per_participant
        200
        """
        sds = {name: 1.0 for name in PARAMETERS if "_sd_" in name}
        paper = sds | {
            "participants": 40, "items": 100, "condition_items": "between", "item_roles": "both",
            "dprime": 0.0, "item_sd_dprime_diff": 0.0, "item_sd_criterion_diff": 0.0,
            "link": "logit", "priors": "brms", "correlated": True, "pool_conditions": True,
        }  # fmt: skip
        return cls(**check_all(paper | changes, PARAMETERS))

    @classmethod
    def from_parameters(cls, values: Mapping[str, Any]) -> Self:
        """The design named by ``values["preset"]``, changed by every value that names a field.

        Other names are ignored, so a notebook can pass its ``globals()``.
        """
        changes = {name: values[name] for name in PARAMETERS if name in values}
        preset = check("preset", values.get("preset", "default"))
        return cls.mech(**changes) if preset == "mech" else cls(**changes)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(**asdict(self) | check_all(changes, PARAMETERS))

    @property
    def effects(self) -> tuple[str, ...]:
        """The effects that the design has."""
        return EFFECTS[: 2 * self.conditions]

    @property
    def between_participants(self) -> bool:
        """Whether the participants form two groups."""
        return self.conditions == 2 and self.condition_participants == "between"

    @property
    def item_lists(self) -> int:
        """How many lists the items are split into by condition."""
        rotated = self.condition_items == "counterbalanced" and not self.between_participants
        return 2 if self.conditions == 2 and (rotated or self.condition_items == "between") else 1

    @property
    def fewest_participants(self) -> int:
        """Two in each group."""
        return 4 if self.between_participants else 2

    @property
    def fewest_items(self) -> int:
        """Enough for a signal and a noise trial in each list."""
        rarer = min(self.signal_rate, 1 - self.signal_rate)
        return self.item_lists * int(np.ceil(round(1 / rarer, 9)))

    @property
    def trials_per_item(self) -> float:
        """The trials that each item adds to a participant's session."""
        sessions = 1 if self.between_participants else self.conditions
        return (2 if self.item_roles == "both" else 1) * sessions / self.item_lists

    @property
    def trials_per_participant(self) -> int:
        """Trials shown to a participant, before any are lost (the larger group's, if two)."""
        lists = self.item_lists if self.between_participants else 1
        return round(-(-self.items // lists) * lists * self.trials_per_item)

    def sds(self, factor: str) -> np.ndarray:
        """The SDs of the effects across participants or items, in the order of `effects`."""
        return np.array([getattr(self, f"{factor}_sd_{effect}") for effect in self.effects])

    def correlations(self, factor: str) -> np.ndarray:
        """The correlation matrix of the effects across participants or items."""
        name = f"{factor}_correlation"
        given, effects = getattr(self, name), self.effects
        varying = [effect for effect, sd in zip(effects, self.sds(factor), strict=True) if sd]
        if not isinstance(given, Mapping):
            given = {f"{a}/{b}": given for a, b in combinations(varying, 2)}
        matrix = np.eye(len(effects))
        for pair, value in given.items():
            names = str(pair).split("/")
            if len(names) != 2 or len(set(names) & set(effects)) != 2:
                raise unknown(f"pair in {name}", pair, map("/".join, combinations(effects, 2)))
            row, column = map(effects.index, names)
            matrix[row, column] = matrix[column, row] = value
        if np.linalg.eigvalsh(matrix)[0] < -1e-12:
            raise InputError(
                f"{name}={getattr(self, name)} forms no valid correlation matrix. Move the "
                f"values towards 0: one shared by {len(varying)} effects cannot be below "
                f"{-1 / max(len(varying) - 1, 1):.2f}."
            )
        return matrix

    def truth(self, effect: str) -> float:
        """An effect's true value in d′ units; NaN if it was generated as a non-zero logit."""
        value = getattr(self, effect)
        return value if self.link == "probit" or value == 0 else np.nan


#: The type, description and range of each field of a design.
PARAMETERS: dict[str, Parameter] = {one.name: one.metadata["parameter"] for one in fields(Design)}


def check_grid(grid: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    """Lists of values for a design's fields, checked, without repeats."""
    checked: dict[str, list[Any]] = {}
    for name, values in grid.items():
        if isinstance(values, str | Mapping) or not np.iterable(values) or not len(values):
            raise InputError(f"The grid needs a list of values for {name}, not {values!r}.")
        valid = [check_all({name: value}, PARAMETERS)[name] for value in values]
        checked[name] = list({repr(value): value for value in valid}.values())
    if (size := math.prod(map(len, checked.values()))) > MAX_GRID:
        raise InputError(f"The grid has {size:,} designs; the limit is {MAX_GRID:,}.")
    return checked


def expand_grid(design: Design, grid: Mapping[str, Sequence[Any]]) -> list[Design]:
    """The design with every combination of the grid's values, the last changing fastest."""
    points = product(*grid.values())
    return [design.replace(**dict(zip(grid, point, strict=True))) for point in points]
