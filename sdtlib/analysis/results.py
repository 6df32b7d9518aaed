"""`analyze`: every method applied to one data set, and the tables that come of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sdtlib.analysis import checks, saving
from sdtlib.analysis.options import OPTIONS
from sdtlib.analysis.ratings import Ratings, analyze_ratings
from sdtlib.analysis.structure import layout
from sdtlib.base.errors import ConvergenceError, InputError
from sdtlib.base.parameters import METHODS, check_all
from sdtlib.design.coding import Coding, code
from sdtlib.models.point import participant_measures, point_estimates
from sdtlib.reading.result import USED, Reading
from sdtlib.theory.measures import OUTCOMES, rates

if TYPE_CHECKING:
    from sdtlib.analysis.population import PopulationFit
    from sdtlib.models.fit import Fit

#: Best first. Models that ignore slopes come last: they are overconfident, more so than a t-test.
PREFERENCE = ("glmm", "hierarchical", "point", "glmm_intercepts", "glm")
#: The draws of participants' and items' own effects are kept up to this many numbers (800 MB).
MAX_KEPT = 10**8
SUMMARY = ["estimate", "low", "high", "se"]


@dataclass(frozen=True)
class Analysis:
    """What `analyze` returns. In a forced-choice task, every table's d′ is divided by √2.

    Attributes
    ----------
    methods
        Those that gave a result.
    recommended
        The one to report.
    fits
        The Bayesian ones' posteriors.
    problems
        What could not be done, in sentences.
    ratings
        The unequal-variance analysis, if the trials have a ``rating``.
    """

    data: Reading
    coding: Coding
    methods: tuple[str, ...]
    recommended: str
    fits: dict[str, Fit | PopulationFit]
    correction: str
    task: str
    priors: str
    seed: int
    problems: tuple[str, ...]
    ratings: Ratings | None = None

    @property
    def scale(self) -> float:
        """What turns z(H) − z(F) into d′ (Macmillan & Creelman, 2005, chapter 7)."""
        return 2**-0.5 if self.task == "2afc" else 1.0

    @cached_property
    def layout(self) -> dict[str, str]:
        """How participants, items and conditions were combined."""
        return layout(self.data.trials)

    @property
    def model(self) -> Fit | PopulationFit | None:
        """The recommended fit, or failing that the best."""
        order = (self.recommended, *PREFERENCE)
        return next((self.fits[method] for method in order if method in self.fits), None)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """d′, c and their contrasts, by every method."""
        return self._estimates(by_condition=False)

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """d′ and c in each condition, by every method."""
        return self._estimates(by_condition=True)

    @cached_property
    def variability(self) -> pd.DataFrame:
        """The SDs across participants and items, by every model that has any."""
        tables = [table for fit in self.fits.values() if len(table := fit.sds())]
        return self._scaled(pd.concat(tables, ignore_index=True)) if tables else pd.DataFrame()

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """The correlations of group effects, if the GLMM estimated them."""
        return getattr(self.fits.get("glmm"), "correlations", pd.DataFrame)()

    @cached_property
    def participants(self) -> pd.DataFrame:
        """Counts, measures and the model's shrunken values, by participant and condition."""
        return self._levels("participant")

    @cached_property
    def items(self) -> pd.DataFrame:
        """The same by item. An item that is always signal, or always noise, has no d′."""
        return self._levels("item") if "item" in self.coding.factors else pd.DataFrame()

    @cached_property
    def convergence(self) -> pd.DataFrame:
        """The worst R-hat and effective sample sizes of each fit."""
        names = ["max_r_hat", "min_ess_bulk", "min_ess_tail"]
        rated = self.ratings.model if self.ratings else None
        rows = [
            (method, *(float(fit.posterior["posterior"].attrs[name]) for name in names))
            for method, fit in [*self.fits.items(), ("ratings", rated)]
            if fit
        ]
        return pd.DataFrame(rows, columns=["method", *names])

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Posterior predictive checks: features of the data beside each model's range for them."""
        fits = [fit for fit in self.fits.values() if self._can_replicate(fit)]
        return checks.predictions(self.data.trials, self.coding, fits, self.seed)

    @cached_property
    def warnings(self) -> list[str]:
        """What may make the results wrong, in sentences."""
        trials = self.data.trials
        return [*checks.reversals(trials), *checks.ceilings(trials, self.coding), *self.problems]

    @cached_property
    def notes(self) -> list[str]:
        """What else deserves a second look, in sentences."""
        return [*self.data.notes, *checks.gaps(self.participants, self.correction)]

    def best(self, table: pd.DataFrame) -> pd.DataFrame:
        """The recommended method's rows of a table."""
        return table[table["method"] == self.recommended] if len(table) else table

    def save(self, out: str | PathLike[str]) -> None:
        """Write the tables, the posterior and a pilot design, in place of an earlier analysis."""
        saving.save(self, Path(out))

    def _estimates(self, by_condition: bool) -> pd.DataFrame:
        tables = [
            self.fits[method].estimates(by_condition)
            if method in self.fits
            else point_estimates(self.data.trials, self.correction, by_condition=by_condition)
            for method in self.methods
        ]
        table = self._scaled(pd.concat(tables, ignore_index=True))
        # Identical scores give a t interval of no width, which is no interval.
        table.loc[table["se"] < 1e-9, table.columns.intersection(["low", "high", "t", "p"])] = (
            np.nan
        )
        if "participants" in table:
            table["participants"] = table["participants"].astype("Int64")
        return table.assign(recommended=table["method"] == self.recommended)

    def _scaled(self, table: pd.DataFrame) -> pd.DataFrame:
        factor = np.where(table["effect"].str.startswith("dprime"), self.scale, 1.0)
        return table.assign(**table[SUMMARY].mul(factor, axis=0))

    def _can_replicate(self, fit: Fit | PopulationFit) -> bool:
        varying = self.coding.slopes if fit.method.startswith("glmm") else {}
        return all(f"1|{factor}" in fit.posterior["posterior"] for factor in varying)

    def _levels(self, factor: str) -> pd.DataFrame:
        table = _measures(self.data.trials, self.coding, factor, self.correction)
        table[["dprime", "dprime_se"]] *= self.scale
        table["auc"] = rates(table["dprime"] * 2**0.5, 0)[0]
        own = self._shrunken(factor)
        for effect, rows in () if own is None else self._scaled(own).groupby("effect", sort=False):
            names = {"estimate": "", "low": "_low", "high": "_high"}
            rows = rows.set_index([factor, "condition"])[list(names)]
            rows.columns = [f"model_{effect}{suffix}" for suffix in names.values()]
            table = table.join(rows, on=[factor, "condition"])
        return table

    def _shrunken(self, factor: str) -> pd.DataFrame | None:
        fit = self.model
        if fit is None:
            return None
        if hasattr(fit, "by_participant"):
            return fit.by_participant() if factor == "participant" else None
        if f"1|{factor}" not in fit.posterior["posterior"]:
            return None
        own = fit.by_level(factor, by_condition=True)
        if self.coding.shared_noise:
            overall = fit.by_level(factor).query("contrast == ''")
            own = pd.concat([own, overall.rename(columns={"contrast": "condition"})])
        # Without a slope of its own, a level's d′ would only repeat the population's.
        sloped = f"signal|{factor}" in fit.posterior["posterior"]
        return own if sloped else own[own["effect"] == "criterion"]


def analyze(
    data: Reading | pd.DataFrame,
    methods: Sequence[str] | None = None,
    *,
    task: str = "yesno",
    correction: str = "loglinear",
    priors: str = "wide",
    correlated: bool = False,
    seed: int = 1,
    draws: int = 1000,
) -> Analysis:
    """Analyse data from `read_trials` or `read_counts`, or a trial table.

    A ``rating`` column adds ROCs and, unless ``point`` is the only method, the hierarchical
    unequal-variance model.

    Parameters
    ----------
    methods
        By default trials get ``point``, ``glm``, ``glmm_intercepts`` and ``glmm``. Counts get
        ``point`` and Liu's ``hierarchical`` model, and ``glmm`` if people served in several
        conditions, since her model cannot pair them.
    task
        ``"2afc"`` if each trial was a choice between two, with "signal" and "yes" both meaning
        the first. d′ is then divided by √2.
    priors
        ``"wide"``; ``"brms"`` for its defaults in the GLM and GLMMs; or ``"liu"`` for hers.
    correlated
        Estimate correlations of group effects. With three or more conditions they always are.

    Examples
    --------
    >>> import sdtlib
    >>> trials = sdtlib.simulate(sdtlib.Design(conditions=1), seed=1)
    >>> list(analyze(trials, ["point"]).estimates["effect"])
    ['dprime', 'criterion']
    """
    given = {"task": task, "correction": correction, "priors": priors, "correlated": correlated}
    check_all(given | {"seed": seed, "draws": draws}, OPTIONS)
    if isinstance(data, pd.DataFrame):
        rows = {"source": "the DataFrame", "outcome": USED, "rows": len(data), "first_row": 2}
        data = Reading(data, pd.DataFrame([rows]))
    coding = code(data.trials)
    chosen = choose_methods(data, methods, priors)
    check_task(data, task)

    fits: dict[str, Fit | PopulationFit] = {}
    problems = []
    keep = 4 * draws * _group_effects(coding) <= MAX_KEPT if set(chosen) - {"point"} else True
    if not keep:
        problems.append(
            "There are too many participants and items to keep the model's estimate "
            "for each, so the GLMMs have no shrinkage or predictive checks."
        )
    for method in [method for method in chosen if method != "point"]:
        try:
            fits[method] = _fit(data, coding, method, fits, priors, correlated, keep, seed, draws)
        except ConvergenceError as error:
            if len(chosen) == 1:
                raise
            problems.append(f"The {method} fit is left out. {error}")
    done = tuple(method for method in chosen if method in ("point", *fits))
    if not done:
        raise ConvergenceError(" ".join(problems))
    best = _recommend(data, coding, done)
    if best in ("glm", "glmm_intercepts") and coding.slopes:
        problems.append(
            f"The {best} model assumes that d′ is the same for everybody, so its intervals may be "
            "far too narrow. Report glmm."
        )
    ratings = None
    if "rating" in data.trials:
        ratings = analyze_ratings(data.trials, chosen != ("point",), seed, draws)
        problems += ratings.warnings
    settings = correction, task, priors, seed
    return Analysis(data, coding, done, best, fits, *settings, tuple(problems), ratings)


def check_task(data: Reading, task: str) -> None:
    """Refuse ratings of a forced choice, whose two alternatives have no σ to compare."""
    if task == "2afc" and "rating" in data.trials:
        raise InputError("Ratings are analysed for yes/no tasks only. Leave them out for 2afc.")


def choose_methods(data: Reading, methods: Sequence[str] | None, priors: str) -> tuple[str, ...]:
    """The methods asked for, checked, or those that suit the data."""
    if methods is not None:
        chosen = tuple(dict.fromkeys(OPTIONS["methods"].check("methods", methods)))
    elif not data.from_counts:
        chosen = (*METHODS, *["hierarchical"] * (priors == "liu"))
    elif data.trials["participant"].nunique() == 1:
        chosen = ("point", "glm")
    else:
        chosen = ("point", "hierarchical", *["glmm"] * _paired(data))
    if priors == "liu" and "hierarchical" not in chosen:
        raise InputError("Liu's priors belong to her model: add hierarchical to --methods.")
    if "hierarchical" in chosen and data.trials["participant"].nunique() == 1:
        raise InputError("The hierarchical model needs more than one participant.")
    return chosen


def _paired(data: Reading) -> bool:
    return layout(data.trials).get("condition_participants") == "within"


def _recommend(data: Reading, coding: Coding, methods: tuple[str, ...]) -> str:
    first: tuple[str, ...] = ()
    if len(methods) > 1 and not coding.slopes:
        first = ("glm",)
    elif data.from_counts and not _paired(data):
        first = ("hierarchical",)
    return next(method for method in (*first, *PREFERENCE) if method in methods)


def _group_effects(coding: Coding) -> int:
    levels = {name: len(factor.categories) for name, factor in coding.factors.items()}
    return sum(levels[name] * (1 + len(slopes)) for name, slopes in coding.slopes.items())


def _fit(
    data: Reading,
    coding: Coding,
    method: str,
    earlier: dict[str, Fit | PopulationFit],
    priors: str,
    correlated: bool,
    keep: bool,
    seed: int,
    draws: int,
) -> Fit | PopulationFit:
    if method == "hierarchical":
        from sdtlib.analysis.population import fit_population

        counts = _measures(data.trials, coding, "participant", "loglinear")
        counts = counts.loc[counts["condition"].isin(coding.conditions)]
        columns = ["participant", "condition", *OUTCOMES]
        return fit_population(
            counts[columns], coding, "liu" if priors == "liu" else "weak", seed, draws
        )
    from sdtlib.models.fit import Fit, fit
    from sdtlib.models.probit import formula

    for other in earlier.values():
        if isinstance(other, Fit) and other.formula == formula(coding, method):
            return replace(other, method=method)
    return fit(
        data.trials,
        method,
        seed=seed,
        draws=draws,
        priors="brms" if priors == "brms" else "wide",
        correlated=correlated or None,
        group_effects=keep,
    )


def _measures(trials: pd.DataFrame, coding: Coding, factor: str, correction: str) -> pd.DataFrame:
    """Point estimates by participant or item, in order of appearance, and condition."""
    table = participant_measures(trials.assign(participant=trials[factor]), correction)
    table = table.rename(columns={"participant": factor})
    if coding.shared_noise:
        # A word that is only ever a lure belongs to no condition.
        signals = table["hits"] + table["misses"]
        never = signals.groupby(table[factor]).transform("sum") == 0
        table.loc[never, "condition"] = ""
        table = table[(signals > 0) | never].drop_duplicates([factor, "condition"])
    appearance = pd.Index(trials[factor].unique()).get_indexer(table[factor])
    return table.iloc[np.argsort(appearance, kind="stable")].reset_index(drop=True)
