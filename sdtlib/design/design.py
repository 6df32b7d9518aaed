"""An experiment and its planned analysis, described in the terms of signal detection theory."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Self

import numpy as np

from sdtlib.base.errors import InputError, unknown
from sdtlib.base.parameters import Parameter, check, check_all, declare, parameters_of
from sdtlib.design.crossing import (
    PlannedCovariate,
    PlannedFactor,
    check_covariates,
    check_factors,
    combinations_of,
)
from sdtlib.design.effects import Effect, Planned, from_means, named_effect, subsets
from sdtlib.design.model_values import TrueValues, true_values
from sdtlib.design.scale import RatingScale, check_ratings
from sdtlib.design.written import check_model_values, check_pilot, nested, numbers
from sdtlib.theory.definitions import DEFINITIONS, TASKS, alternatives
from sdtlib.theory.responses import ResponseModel

#: The effects of a design with two conditions.
EFFECTS = ("dprime", "criterion", "dprime_diff", "criterion_diff")
GROUPS = ("participant", "item")
MEASURES = ("dprime", "criterion")
#: The parameters that may be given as cell means, and those that then get the differences.
CELL_MEANS = {"dprime": "dprime_diff", "criterion": "criterion_diff", "signal_sd": "log_sigma_diff"}
#: The parameters that hold a value for each term.
BY_TERM = (*CELL_MEANS.values(), "dprime_slope", "criterion_slope")
MAX_TRIALS = 5_000_000
#: The most that one SD of a covariate may move d′ or c.
MAX_STANDARD_SLOPE = 5

_FACTOR = parameters_of(PlannedFactor)


def _sd(default: float, what: str) -> Any:
    return declare(default, f"SD of {what}.", 0, 5)


def _term_sd(default: float, what: str, high: float = 5) -> Any:
    return declare(
        default, f"SD of {what}: one for all, or one for each term.", 0, high, keyed=True
    )


def _correlation(group: str) -> Any:
    description = (
        f"Correlation of every pair of by-{group} effects, or of named pairs, "
        "as in {dprime/criterion: 0.3}."
    )
    return declare(0.0, description, -1, 1, keyed=True)


@dataclass(frozen=True, kw_only=True)
class Design:
    """The sizes, layout, true effects and variability of an experiment.

    A trial is answered "yes" with probability Φ(s·d′ − c), where s is +½ for signal and −½ for
    noise. Both d′ and c are sums: the population's average, the effects of the factors and
    covariates, and the participant's and the item's deviations in each of those. Without
    ``factors``, there are two conditions, ``first`` and ``second``, or one.

    The default SDs of d′ and c are those of a large recognition-memory study (Pratte, Rouder &
    Morey, 2010). That study has one condition, so the SDs of the differences are assumed: half
    as large.

    Examples
    --------
    >>> design = Design(participants=30, items=80, dprime=1.15, dprime_diff=0.3)
    >>> design.trials_per_participant
    80

    Cell means are turned into effects.

    >>> age = {"levels": ["young", "older"], "participants": "between"}
    >>> means = {"young": [1.0, 2.0], "older": [1.0, 1.5]}
    >>> Design(factors={"age": age, "task": ["read", "image"]}, dprime=means).dprime_diff
    {'age': -0.25, 'task': 0.75, 'age:task': -0.5}
    """

    participants: int = declare(24, "Participants in all.", 2, 100_000)
    items: int = declare(60, "Items in all.", 2, 100_000)
    conditions: int = declare(2, "Conditions, if no factors are named.", 1, 2)
    condition_participants: str = field(
        default="within", metadata={"parameter": _FACTOR["participants"]}
    )
    condition_items: str = field(
        default="counterbalanced", metadata={"parameter": _FACTOR["items"]}
    )
    factors: Any = nested(check_factors, "Crossed factors.", "{age: [young, older]}", text=True)
    covariates: Any = nested(check_covariates, "Numeric predictors.", "{span: {of: participant}}")
    item_roles: str = declare(
        "counterbalanced",
        "Whether an item is shown to each participant as signal and as noise (both), as one that "
        "changes across participants (counterbalanced), or always as the same (fixed).",
        choices=("both", "counterbalanced", "fixed"),
    )
    signal_rate: float = declare(0.5, "Share of trials that carry the signal.", 0.01, 0.99)
    repeats: int = declare(1, "Times that each trial is shown to a participant.", 1, 10_000)
    missing: float = declare(0.0, "Chance that a trial is lost, at random.", 0, 0.9)
    task: str = declare("yesno", "What the participants are asked to do.", choices=TASKS)
    ratings: Any = nested(check_ratings, "A scale of confidence.", "6 or {points: 6, gap: 0.5}")

    dprime: float = numbers(1.0, "Sensitivity d′: its average, or each condition's.", -10, 10)
    criterion: float = numbers(0.0, "Criterion c, likewise; positive is conservative.", -5, 5)
    dprime_diff: Any = numbers(0.0, "d′ at a later level minus the first, by term.", -10, 10)
    criterion_diff: Any = numbers(0.0, "c at a later level minus the first, by term.", -5, 5)
    dprime_slope: Any = numbers(0.0, "Change in d′ for a unit of each covariate.")
    criterion_slope: Any = numbers(0.0, "Change in c for a unit of each covariate.")

    participant_sd_dprime: float = _sd(0.44, "d′ across participants")
    participant_sd_criterion: float = _sd(0.32, "c across participants")
    participant_sd_dprime_diff: Any = _term_sd(0.22, "a difference in d′ across participants")
    participant_sd_criterion_diff: Any = _term_sd(0.16, "a difference in c across participants")
    participant_sd_dprime_slope: Any = _term_sd(0.0, "a slope of d′ across participants", 1e9)
    participant_sd_criterion_slope: Any = _term_sd(0.0, "a slope of c across participants", 1e9)
    participant_correlation: Any = _correlation("participant")
    item_sd_dprime: float = _sd(0.46, "d′ across items")
    item_sd_criterion: float = _sd(0.28, "c across items")
    item_sd_dprime_diff: Any = _term_sd(0.23, "a difference in d′ across items")
    item_sd_criterion_diff: Any = _term_sd(0.14, "a difference in c across items")
    item_sd_dprime_slope: Any = _term_sd(0.0, "a slope of d′ across items", 1e9)
    item_sd_criterion_slope: Any = _term_sd(0.0, "a slope of c across items", 1e9)
    item_correlation: Any = _correlation("item")

    signal_sd: float = numbers(
        1.0, "σ: the SD of the evidence on signal trials, where that on noise trials is 1.", 0.2, 5
    )
    log_sigma_diff: Any = numbers(0.0, "log σ at a later level minus the first, by term.", -4, 4)
    model: str = declare("", "A model that gives the answers, such as metad or dual_process.")
    model_values: Any = nested(
        check_model_values, "Its other parameters.", "{m_ratio: 0.8, m_ratio_diff: 0.2}"
    )
    link: str = declare("probit", "Link that generates responses.", choices=("probit", "logit"))

    dprime_formula: str = declare("", "Formula for d′; if empty, the factors are crossed.")
    criterion_formula: str = declare("", "Formula for c, likewise.")
    known_signal_sd: bool = declare(False, "Whether analyses of yes and no are told signal_sd.")
    priors: str = declare(
        "calibrated", "Priors of the Bayesian analyses.", choices=("calibrated", "wide", "brms")
    )
    correlated: bool = declare(False, "Whether the GLMM estimates correlations of group effects.")
    pool_conditions: bool = declare(
        False, "Whether point estimates of d′ and c pool the conditions or average over them."
    )
    pilot: Any = nested(
        check_pilot, "What a pilot estimated.", "sdt analyze writes it", compare=False, repr=False
    )
    #: Mech's logits suit her design only while it has no effects: a d′ that is given means d′.
    link_is_implied: bool = field(default=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        for name, value in check_all(self.parameters(), PARAMETERS).items():
            object.__setattr__(self, name, value)
        self._check_layout()
        self._check_task()
        self._settle_effects()
        if self.link_is_implied and any(getattr(self, name) for name in (*MEASURES, *BY_TERM)):
            object.__setattr__(self, "link", "probit")
            object.__setattr__(self, "link_is_implied", False)
        if self.ratings and self.link != "probit":
            raise InputError("Ratings come from Gaussian evidence, so they need link='probit'.")
        for group in GROUPS:
            self.correlations(group)

    def __hash__(self) -> int:
        return hash(json.dumps(self.parameters() | {"pilot": {}}, sort_keys=True))

    @classmethod
    def mech(cls, **changes: Any) -> Self:
        """The design of Mech (2022) and her analysis, with any changes.

        She simulated no effects, and drew responses through the logit link. Once an effect is
        given, the link is the probit unless another is asked for, so that d′ means d′.

        Examples
        --------
        >>> Design.mech(participants=20).trials_per_participant
        200
        >>> Design.mech().link, Design.mech(dprime=1.5).link
        ('logit', 'probit')
        """
        sds = {f"{group}_sd_{effect}": 1.0 for group in GROUPS for effect in EFFECTS}
        paper = sds | {
            "participants": 40, "items": 100, "condition_items": "between", "item_roles": "both",
            "dprime": 0.0, "item_sd_dprime_diff": 0.0, "item_sd_criterion_diff": 0.0,
            "link": "logit", "priors": "brms", "correlated": True, "pool_conditions": True,
        }  # fmt: skip
        return cls(**paper, link_is_implied=True).replace(**changes)  # type: ignore[arg-type]

    @classmethod
    def from_parameters(cls, values: Mapping[str, Any]) -> Self:
        """The design named by ``values["preset"]``, changed by every value that names a field.

        Other names are ignored, so a notebook can pass its ``globals()``.
        """
        changes = {name: value for name, value in values.items() if field_of(name) in PARAMETERS}
        preset = check("preset", values.get("preset", "default"))
        return cls.mech(**changes) if preset == "mech" else cls().replace(**changes)

    def parameters(self) -> dict[str, Any]:
        """Every field, as plain data."""
        return {name: getattr(self, name) for name in PARAMETERS}

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. A name such as ``dprime_diff.age`` changes one term."""
        whole = {name: value for name, value in changes.items() if name == field_of(name)}
        values = self.parameters() | check_all(whole, PARAMETERS)
        for name, differences in CELL_MEANS.items():
            if isinstance(values[name], Mapping) and differences not in whole:
                values[differences] = 0.0
        result = type(self)(**values, link_is_implied=self.link_is_implied and "link" not in whole)
        parts: dict[str, Any] = {}
        for name in (name for name in changes if name not in whole):
            owner, _, key = name.partition(".")
            parts.setdefault(owner, result._by_key(owner))[key] = changes[name]
        return result.replace(**parts) if parts else result

    def value(self, name: str) -> Any:
        """A field's value; or one term's, for a name such as ``dprime_diff.age``."""
        owner, _, key = name.partition(".")
        return self._by_key(owner).get(key, 0.0) if key else getattr(self, owner)

    @property
    def planned_factors(self) -> list[PlannedFactor]:
        """The factors, each with its layout. Two bare conditions are the factor ``condition``."""
        two = {"condition": {"levels": ["first", "second"]}} if self.conditions == 2 else {}
        usual = {"participants": self.condition_participants, "items": self.condition_items}
        return [
            PlannedFactor(name=name, **usual | options | {"levels": tuple(options["levels"])})
            for name, options in (self.factors or two).items()
        ]

    @property
    def planned_covariates(self) -> list[PlannedCovariate]:
        return [PlannedCovariate(name=name, **own) for name, own in self.covariates.items()]

    @property
    def scale(self) -> RatingScale | None:
        """The scale of ratings, if there is one."""
        return RatingScale(**self.ratings) if self.ratings else None

    @property
    def definition(self) -> ResponseModel | None:
        """The ``model`` that gives the answers. In same-different, the default is differencing."""
        name = self.model or ("differencing" if self.task == "same-different" else "")
        return DEFINITIONS[name] if name else None

    @property
    def true_values(self) -> list[TrueValues]:
        """Those of that model's parameters beyond d′ and c."""
        return true_values(self.definition, self.model_values, self._predictors)

    @property
    def accuracy_alone(self) -> bool:
        """Whether the answers are only scored as right or wrong."""
        return alternatives(self.task) > 2

    @property
    def effects(self) -> dict[str, Effect]:
        """The effects on d′ and c, by the names that `value` and `replace` take.

        Examples
        --------
        >>> list(Design().effects)
        ['dprime', 'criterion', 'dprime_diff', 'criterion_diff']
        """
        terms: list[tuple[Planned, ...]] = [(), *subsets(self.planned_factors)]
        terms += [(covariate,) for covariate in self.planned_covariates]
        found = [Effect(measure, term) for term in terms for measure in MEASURES]
        for name in (f"{measure}_slope" for measure in MEASURES):
            given = getattr(self, name)
            if isinstance(given, Mapping):
                found += [named_effect(name, term, self._predictors) for term in given]
        return {self.name_of(effect): effect for effect in found if effect.possible}

    def name_of(self, effect: Effect) -> str:
        """An effect's field, with its term unless the field can mean no other."""
        if not effect.predictors or (effect.field.endswith("_diff") and self._two_conditions):
            return effect.field
        return f"{effect.field}.{effect.term}"

    def sds(self, group: str) -> np.ndarray:
        """The SDs of the effects across participants or items, in the order of `effects`."""
        result = []
        for effect in self.effects.values():
            name = f"{group}_sd_{effect.field}"
            given = getattr(self, name)
            default = getattr(Design, name)
            result.append(given.get(effect.term, default) if isinstance(given, Mapping) else given)
        return np.array(result)

    def correlations(self, group: str) -> np.ndarray:
        """The correlations of the effects across participants or items. One of several values has none."""
        name = f"{group}_correlation"
        given, effects = getattr(self, name), self.effects
        names, sds = list(effects), self.sds(group)
        single = [place for place, effect in enumerate(effects.values()) if effect.width == 1]
        pairs = {f"{names[a]}/{names[b]}": (a, b) for a, b in combinations(single, 2)}
        if not isinstance(given, Mapping):
            given = {pair: given for pair, (a, b) in pairs.items() if sds[a] and sds[b]}
        either = pairs | {f"{names[b]}/{names[a]}": (a, b) for a, b in pairs.values()}
        matrix = np.eye(len(names))
        for pair, value in given.items():
            if pair not in either:
                raise unknown(f"pair in {name}", pair, pairs)
            matrix[either[pair]] = matrix.T[either[pair]] = value
        if np.linalg.eigvalsh(matrix)[0] < -1e-12:
            varying = np.count_nonzero(sds[single])
            raise InputError(
                f"{name}={getattr(self, name)} forms no valid correlation matrix. Move the "
                f"values towards 0: one shared by {varying} effects cannot be below "
                f"{-1 / max(varying - 1, 1):.2f}."
            )
        return matrix

    def truth(self, effect: str) -> float:
        """An effect's true value in d′ units; NaN if it was generated as a non-zero logit."""
        value = self.value(effect)
        return value if self.link == "probit" or value == 0 else np.nan

    @property
    def assumed_signal_sd(self) -> float:
        """The σ that analyses of yes and no assume."""
        return self.signal_sd if self.known_signal_sd else 1.0

    @property
    def between_participants(self) -> bool:
        return self.participant_groups > 1

    @property
    def participant_groups(self) -> int:
        """How many groups the participants form."""
        return combinations_of([f for f in self.planned_factors if f.participants == "between"])

    @property
    def rotations(self) -> int:
        """In how many ways the lists of items are assigned to conditions."""
        return combinations_of([factor for factor in self.planned_factors if factor.rotates])

    @property
    def item_lists(self) -> int:
        """How many lists the items are split into by condition."""
        own = [factor for factor in self.planned_factors if factor.items == "between"]
        return self.rotations * combinations_of(own)

    @property
    def fewest_participants(self) -> int:
        """Two in each group."""
        return 2 * self.participant_groups

    @property
    def fewest_items(self) -> int:
        """Enough for a signal and a noise trial in each list."""
        rarer = min(self.signal_rate, 1 - self.signal_rate)
        return self.item_lists * int(np.ceil(round(1 / rarer, 9)))

    @property
    def trials_per_item(self) -> float:
        """The trials that each item adds to a participant's session."""
        repeating = [factor for factor in self.planned_factors if factor.repeats_items]
        signal = combinations_of([factor for factor in repeating if factor.trials != "noise"])
        noise = combinations_of([factor for factor in repeating if factor.trials != "signal"])
        shown = noise + self.signal_rate * (signal - noise)
        if self.item_roles == "both":
            shown = signal + noise
        return self.repeats * shown / self._item_pools

    @property
    def trials_per_participant(self) -> int:
        """Trials shown to a participant, before any are lost (the largest group's, if several)."""
        pools = self._item_pools
        return round(math.ceil(self.items / pools) * pools * self.trials_per_item)

    @property
    def _item_pools(self) -> int:
        """How many sets of items there are, of which a participant meets only one."""
        factors = self.planned_factors
        return combinations_of([f for f in factors if f.participants == f.items == "between"])

    @property
    def _predictors(self) -> list[Planned]:
        return [*self.planned_factors, *self.planned_covariates]

    @property
    def _two_conditions(self) -> bool:
        return combinations_of(self.planned_factors) == 2

    def _by_key(self, name: str) -> dict[str, Any]:
        """A field as a mapping, whichever way it was written."""
        if name not in PARAMETERS:
            raise unknown("parameter", name, PARAMETERS)
        given = getattr(self, name)
        if isinstance(given, Mapping):
            return dict(given)
        if name.rpartition("_sd_")[2] in BY_TERM:
            kind = name.rpartition("_sd_")[2].replace("log_sigma", "dprime")
            terms = [effect.term for effect in self.effects.values() if effect.field == kind]
            return dict.fromkeys(terms, given) if given else {}
        if name.endswith("_correlation") and not given:
            return {}
        raise InputError(f"{name} has no parts to set one by one. Give it whole.")

    def _check_layout(self) -> None:
        if self.factors and self.conditions == 1:
            raise InputError(
                "conditions=1 means that there are no factors. Leave out one or the other."
            )
        names = [predictor.name for predictor in self._predictors]
        if len(set(names)) < len(names) or "condition" in self.covariates:
            raise InputError("A covariate cannot be called 'condition', or share a factor's name.")
        of_people = [f for f in self.planned_factors if f.participants == "between"]
        for predictor in (
            *of_people,
            *(c for c in self.planned_covariates if c.of == "participant"),
        ):
            if predictor.trials != "both":
                raise InputError(
                    f"'{predictor.name}' describes participants, so it applies to all their "
                    f"trials. Leave out 'trials: {predictor.trials}'."
                )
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

    def _check_task(self) -> None:
        models = [name for name in DEFINITIONS if name not in ("equal", "unequal")]
        if self.model and self.model not in models:
            raise unknown("model", self.model, models)
        model, forced = self.definition, alternatives(self.task)
        if model and self.task not in model.tasks:
            raise InputError(f"The {model.noun} needs the task {' or '.join(model.tasks)}.")
        if (model or forced) and (self.signal_sd != 1 or self.log_sigma_diff):
            raise InputError("In forced choice, and under a model, signal_sd is 1.")
        if (model or self.accuracy_alone) and self.link != "probit":
            raise InputError("This task or model needs link='probit'.")
        if forced and self.ratings and not model:
            raise InputError("In forced choice, ratings are analysed only by the model metad.")
        shared = model.shared if model else () if self.accuracy_alone else ("signal", "noise")
        for predictor in self._predictors:
            if predictor.trials not in ("both", *shared):
                raise InputError(f"In this task or model, '{predictor.name}' needs trials: both.")
        if self.accuracy_alone and self.item_roles == "both":
            raise InputError(f"Every trial of {self.task} has a target. Leave out item_roles.")
        has_c = "criterion" in model.labels if model else not self.accuracy_alone
        if not has_c and (self.criterion or self.criterion_diff or self.criterion_slope):
            raise InputError("This task or model has no c, so criterion and its effects are 0.")
        if model and model.needs_ratings and not self.ratings:
            object.__setattr__(self, "ratings", check_ratings(RatingScale()))
        true_values(model, self.model_values, self._predictors)

    def _settle_effects(self) -> None:
        """Check the true values and their SDs, and keep each in one form."""
        for name, differences in CELL_MEANS.items():
            if isinstance(means := getattr(self, name), Mapping):
                if getattr(self, differences):
                    raise InputError(f"Give {name} in each condition, or {differences}: not both.")
                measure = differences.removesuffix("_diff")
                average, by_term = from_means(measure, means, self.planned_factors)
                object.__setattr__(self, name, average if measure == name else math.exp(average))
                object.__setattr__(self, differences, by_term)
        for name in BY_TERM:
            object.__setattr__(self, name, self._settled(name))
        for group in GROUPS:
            for kind in {effect.field for effect in self.effects.values()} | set(BY_TERM):
                given = getattr(self, f"{group}_sd_{kind}", None)
                terms = [effect.term for effect in self.effects.values() if effect.field == kind]
                for term in given if isinstance(given, Mapping) else ():
                    if term not in terms:
                        raise unknown(f"term in {group}_sd_{kind}", term, terms)

    def _settled(self, name: str) -> Any:
        """Differences or slopes by term; or a bare number, for two conditions or no effect."""
        given, is_slope = getattr(self, name), name.endswith("_slope")
        if not given:
            return 0.0
        if not isinstance(given, Mapping):
            own = self.planned_covariates if is_slope else self.planned_factors
            if not own:
                needed = "covariates" if is_slope else "conditions=2"
                raise InputError(f"{name} and other such effects need {needed}.")
            if len(own) > 1:
                raise InputError(f"Say which term {name} is for, as in {{{own[0].name}: {given}}}.")
            given = {own[0].name: given}
        result = {}
        for term, values in given.items():
            effect = named_effect(name, term, self._predictors)
            values = effect.read(values)
            spread = math.prod(p.sd for p in effect.predictors if isinstance(p, PlannedCovariate))
            if is_slope and abs(values).max() * spread > MAX_STANDARD_SLOPE:
                raise InputError(
                    f"{name} of {term} is per unit, and one SD is {spread:g} units, so it would "
                    f"move {effect.measure} by {abs(values).max() * spread:g}."
                )
            result[term] = values.item() if effect.width == 1 else values.tolist()
        return next(iter(result.values())) if self._two_conditions and not is_slope else result


def field_of(name: str) -> str:
    """The field that a name such as ``dprime_diff.age`` is part of."""
    return name.partition(".")[0]


#: The type, description and range of each field of a design.
PARAMETERS: dict[str, Parameter] = parameters_of(Design)
