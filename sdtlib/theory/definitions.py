"""Each model of responses, defined once. `sdtlib.theory.responses` explains the functions."""

from dataclasses import replace
from typing import Any

import numpy as np

from sdtlib.theory.responses import Part, ResponseModel, phi, z

#: A number, or an array of them.
type X = Any

DPRIME = Part("dprime", "d′", 0.0, (2.0, 1.0, 0.5), start=lambda hit, false: z(hit) - z(false))
CRITERION = Part(
    "criterion",
    "c",
    0.0,
    (1.0, 0.5, 0.3),
    follows="criterion",
    start=lambda hit, false: -(z(hit) + z(false)) / 2,
)
#: Two stimuli cannot be less than identical. Below 0, d′ stands for guessing.
DISTANCE = replace(DPRIME, typical=1.5, priors=(1.5, 1.0, 0.7), lowest=0.0)


def unequal_variance(side: X, distance: X, signal: X, dprime: X, criterion: X, sigma: X) -> X:
    """Normal evidence, whose SD is 1 on noise trials and σ on signal trials."""
    mean = (signal - 0.5) * dprime - criterion
    return phi((side * mean - distance) / (1 + signal * (sigma - 1)))


def equal_variance(side: X, distance: X, signal: X, dprime: X, criterion: X) -> X:
    """The same with σ = 1."""
    return unequal_variance(side, distance, signal, dprime, criterion, 1.0)


def dual_process(side: X, distance: X, signal: X, dprime: X, criterion: X, recollection: X) -> X:
    """A recollected item gets the surest "yes". Others go by familiarity (Yonelinas, 1994)."""
    familiar = phi(side * ((signal - 0.5) * dprime - criterion) - distance)
    recollected = signal * recollection
    return recollected * (side > 0) + (1 - recollected) * familiar


def metad(side: X, distance: X, signal: X, dprime: X, criterion: X, m_ratio: X) -> X:
    """Given the answer, confidence is that of an observer whose d′ and c are both M times as large.

    So c/d′ is held fixed, as by Maniscalco and Lau (2012). HMeta-d holds c fixed.
    """
    mean = side * ((signal - 0.5) * dprime - criterion)
    return phi(mean) * phi(m_ratio * mean - distance) / phi(m_ratio * mean)


def differencing(side: X, distance: X, signal: X, dprime: X, tau: X) -> X:
    """The answer is "different" if two observations lie more than τ apart (Sorkin, 1962).

    Thresholds must stay positive, so their distances are on the log scale.
    """
    apart, limit = signal * np.maximum(dprime, 0.0), tau * np.exp(side * distance)
    different = phi((apart - limit) / 2**0.5) + phi((-apart - limit) / 2**0.5)
    return (side < 0) + side * different


def independent_observation(side: X, distance: X, signal: X, dprime: X, criterion: X) -> X:
    """Each of two known stimuli is identified on its own.

    Without bias, the answer is wrong if just one of them is mistaken. Bias moves the rates along
    an ROC of unit slope, as in Macmillan and Creelman (2005, chapter 9).
    """
    mistaken = phi(-np.maximum(dprime, 0.0) / 2)
    separation = -2 * z(2 * mistaken * (1 - mistaken))
    return phi(side * ((signal - 0.5) * separation - criterion) - distance)


def d_a(dprime: X, sigma: X) -> X:
    """The distance between the means, over the root mean square of the two SDs.

    >>> d_a(1.5, 1.0)
    1.5
    """
    return dprime * (2 / (1 + sigma**2)) ** 0.5


def a_z(dprime: X, sigma: X) -> X:
    """The area under the ROC: the chance that a signal gives more evidence than a noise trial."""
    return phi(d_a(dprime, sigma) / 2**0.5)


UNEQUAL = ResponseModel(
    "unequal",
    "Unequal variance",
    "unequal-variance model",
    unequal_variance,
    (DPRIME, CRITERION, Part("sigma", "σ", 1.0, (1.0, 0.5, 0.25), "log")),
    derived={
        "log_sigma": ("log σ", lambda dprime, _, sigma: np.log(sigma)),
        "slope": ("zROC slope", lambda dprime, _, sigma: 1 / sigma),
        "d_a": ("dₐ", lambda dprime, _, sigma: d_a(dprime, sigma)),
        "a_z": ("Az", lambda dprime, _, sigma: a_z(dprime, sigma)),
    },
)
EQUAL = ResponseModel(
    "equal",
    "Equal variance",
    "equal-variance model",
    equal_variance,
    (DPRIME, CRITERION),
    derived={
        name: (label, lambda dprime, c, f=function: f(dprime, c, np.ones_like(dprime)))
        for name, (label, function) in {"sigma": ("σ", lambda *p: p[2]), **UNEQUAL.derived}.items()
    },
)
DUAL_PROCESS = ResponseModel(
    "dual_process",
    "Dual process",
    "dual-process model",
    dual_process,
    (
        DPRIME,
        CRITERION,
        Part("recollection", "Recollection", 0.2, (1.0, 0.5, 0.5), "probit", lowest=0.0),
    ),
)
METAD = ResponseModel(
    "metad",
    "Meta-d′",
    "meta-d′ model",
    metad,
    (
        replace(DPRIME, held=True),
        replace(CRITERION, held=True),
        Part("m_ratio", "M-ratio", 1.0, (0.5, 0.5, 0.3), ratio=True),
    ),
    derived={"meta_dprime": ("Meta-d′", lambda dprime, _, m_ratio: m_ratio * dprime)},
    tasks=("yesno", "2afc"),
    shared=(),
)
DIFFERENCING = ResponseModel(
    "differencing",
    "Same-different, differencing",
    "differencing model",
    differencing,
    (
        DISTANCE,
        Part(
            "tau",
            "τ",
            1.5,
            (0.75, 0.5, 0.3),
            "log",
            follows="criterion",
            start=lambda hit, false: -(2**0.5) * z(false / 2),
        ),
    ),
    tasks=("same-different",),
    shared=("signal",),
)
INDEPENDENT_OBSERVATION = ResponseModel(
    "independent_observation",
    "Same-different, independent observation",
    "independent-observation model",
    independent_observation,
    (DISTANCE, CRITERION),
    tasks=("same-different",),
    shared=(),
)

#: `sdtlib.register_model` adds to these, and to their measures' labels.
DEFINITIONS = {
    model.name: model
    for model in (UNEQUAL, EQUAL, DUAL_PROCESS, METAD, DIFFERENCING, INDEPENDENT_OBSERVATION)
}
LABELS = {name: text for model in DEFINITIONS.values() for name, text in model.labels.items()}
TASKS = ("yesno", *(f"{m}afc" for m in range(2, 11)), "same-different")


def alternatives(task: str) -> int:
    """How many a forced-choice task has; 0 for any other task.

    >>> alternatives("4afc"), alternatives("yesno")
    (4, 0)
    """
    return int(task.removesuffix("afc")) if task.endswith("afc") else 0
