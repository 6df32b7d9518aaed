"""The registry of methods, and the settings that they share. This module loads quickly."""

from dataclasses import dataclass, field, fields
from pkgutil import resolve_name
from typing import Any

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import SHARED, Parameter, check_all, declare
from sdtlib.design.design import PARAMETERS
from sdtlib.models.own_priors import OwnPrior, OwnPriors, parse_prior


@dataclass(frozen=True)
class Method:
    """A way to analyse a trial table.

    Attributes
    ----------
    label, noun
        What a table calls it, and what a sentence does.
    model
        Its subclass of `sdtlib.models.model.Model`; or ``"module:Class"``, to import when needed.
    needs_ratings
        Whether it models a ``rating`` and not just yes or no.
    """

    name: str
    label: str
    noun: str
    model: Any
    needs_ratings: bool = False

    def build(self, *arguments: Any) -> Any:
        """Its model of some trials, from the table, its coding and the settings."""
        model = resolve_name(self.model) if isinstance(self.model, str) else self.model
        return model(self, *arguments)


#: A method's place names its random stream in a study, so a new one goes last.
METHODS: dict[str, Method] = {}


def register(method: Method) -> None:
    """Offer a method to `sdtlib.fit`, `sdtlib.analyze` and `sdtlib.power`."""
    if method.name in METHODS:
        raise InputError(f"There is a method called '{method.name}' already.")
    METHODS[method.name] = method


for _method in (
    Method("point", "Point estimates", "point estimates", "sdtlib.models.point:Point"),
    Method("glm", "GLM", "GLM", "sdtlib.models.probit:Glm"),
    Method(
        "glmm_intercepts",
        "GLMM, intercepts only",
        "GLMM with intercepts only",
        "sdtlib.models.probit:Intercepts",
    ),
    Method("glmm", "GLMM with slopes", "GLMM with slopes", "sdtlib.models.probit:Glmm"),
    Method(
        "hierarchical",
        "Hierarchical model",
        "hierarchical model",
        "sdtlib.models.hierarchical:Hierarchical",
    ),
    Method(
        "ratings",
        "Unequal-variance model",
        "unequal-variance model of the ratings",
        "sdtlib.models.ratings:UnequalVariance",
        needs_ratings=True,
    ),
):
    register(_method)

#: The analyses of yes and no that run unless others are named.
DEFAULT_METHODS = ("point", "glm", "glmm_intercepts", "glmm")


def methods_parameter() -> Parameter:
    """What a list of methods may hold."""
    return Parameter(str, "Analyses to run.", choices=tuple(METHODS), many=True)


def check_methods(names: Any) -> list[str]:
    """Some methods' names, each once."""
    return list(dict.fromkeys(methods_parameter().check("methods", names)))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The choices that decide a fit's result, apart from its formulas and its random draws."""

    task: str = declare("yesno", "Yes/no, or forced choice between two.", choices=("yesno", "2afc"))
    priors: str = declare(
        "calibrated", "Priors of the models.", choices=(*PARAMETERS["priors"].choices, "liu")
    )
    prior: tuple[str, ...] = field(
        default=(),
        metadata={"parameter": OwnPriors(str, "Your own prior on an effect or SD, in d′ or c.")},
    )
    rope: float = declare(0.0, "Effects within this much d′ or c of 0 are as good as none.", 0, 10)
    bf_effort: float = declare(1.0, "Multiplies the time that Bayes factors may take.", 0, 1000)
    correlated: bool = declare(False, PARAMETERS["correlated"].description)
    signal_sd: float = declare(
        1.0, "A known σ, the SD of signal over that of noise, for yes/no data.", 0.2, 5
    )
    correction: str = declare(
        "loglinear", SHARED["correction"].description, choices=SHARED["correction"].choices
    )
    pool_conditions: bool = declare(False, PARAMETERS["pool_conditions"].description)

    def __post_init__(self) -> None:
        for name, value in check_all(vars(self), SETTINGS).items():
            object.__setattr__(self, name, value)
        if self.task == "2afc" and self.signal_sd != 1:
            raise InputError("In forced choice both alternatives vary alike, so signal_sd is 1.")

    @property
    def own_priors(self) -> list[OwnPrior]:
        return [parse_prior(text) for text in self.prior]

    def scale(self, measure: str) -> float:
        """What turns z(H) − z(F) into the task's d′ (Macmillan & Creelman, 2005, chapter 7)."""
        return 2**-0.5 if self.task == "2afc" and measure == "dprime" else 1.0


SETTINGS: dict[str, Parameter] = {
    setting.name: setting.metadata["parameter"] for setting in fields(Settings)
}
