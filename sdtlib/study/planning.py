"""`plan`: the cheapest participants × items that reach a target power with the GLMM."""

import itertools
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sdtlib.base.parameters import check
from sdtlib.design.design import PARAMETERS, Design
from sdtlib.models.methods import DEFAULT_METHODS
from sdtlib.study.goal import Goal
from sdtlib.study.runner import Runner, open_runner
from sdtlib.study.simulation_study import Study
from sdtlib.study.summary import score, wilson
from sdtlib.study.surface import Surface

#: A design is recommended if its power is this many standard errors above the target.
CAUTION = 1.645
#: The SDs are multiplied by this in the second search.
PESSIMISM = 1.5


@dataclass(frozen=True)
class Search:
    """One search's answer.

    Attributes
    ----------
    design
        The cheapest that reaches the target. If none on offer does, the largest.
    points
        Every size that was simulated, with its ``detected`` out of ``fits``.
    """

    design: Design
    reached: bool
    surface: Surface
    points: pd.DataFrame

    def at(self, design: Design) -> pd.Series:
        """The row of `points` for a design's sizes."""
        return self.points.set_index(["participants", "items"]).loc[
            design.participants, design.items
        ]

    @property
    def measured(self) -> pd.Series:
        """The row of `points` for the search's own design."""
        return self.at(self.design)

    @property
    def ceiling(self) -> float:
        """The power with the design's items and endless participants."""
        return float(self.surface.power(np.inf, self.design.items))


@dataclass(frozen=True)
class Plan:
    """The result of `plan`.

    Attributes
    ----------
    expected, pessimistic
        The searches with the SDs as given, and half as large again.
    null
        Every method on the chosen design without the effect: their false-positive rates.
    """

    goal: Goal
    effect: str
    seed: int
    expected: Search
    pessimistic: Search
    null: Study

    @property
    def design(self) -> Design | None:
        """The recommended design; None if no size on offer reaches the target."""
        return self.expected.design if self.expected.reached else None

    def false_positives(self) -> pd.DataFrame:
        """Each method's rate of detecting the effect, at the chosen size, when it is absent."""
        summary = self.null.summary()
        return summary[summary["effect"] == self.effect].reset_index(drop=True)

    def summary(self) -> pd.DataFrame:
        """A row for each search: its design and cost, and the power simulated there."""
        rows = []
        for scale, search in ((1.0, self.expected), (PESSIMISM, self.pessimistic)):
            design = search.design
            sizes = {"participants": design.participants, "items": design.items}
            rows.append(
                {"sd_scale": scale, "effect": self.effect, "reached": search.reached}
                | sizes
                | {"trials_per_participant": design.trials_per_participant}
                | {"cost": float(self.goal.cost(design, *sizes.values()))}
                | search.measured[["power", "power_low", "power_high"]].to_dict()
                | search.measured[["replications", "failed"]].astype(int).to_dict()
                | {"ceiling": search.ceiling}
            )
        return pd.DataFrame(rows)

    def alternatives(self, count: int = 8) -> pd.DataFrame:
        """The fewest participants for several numbers of items; missing where none on offer do."""
        design, surface = self.expected.design, self.expected.surface
        participants, offered = self.goal.sizes(design)
        items = np.union1d(_spread(offered, count), [design.items])
        enough = surface.power(participants[:, None], items, -CAUTION) >= self.goal.target_power
        needed = np.where(enough.any(axis=0), participants[enough.argmax(axis=0)], np.nan)
        if self.design:
            needed[items == design.items] = design.participants
        columns = {"items": items, "participants": pd.array(needed, dtype="Int64")}
        columns["cost"] = self.goal.cost(design, needed, items)
        columns["power"] = surface.power(needed, items)
        return pd.DataFrame(columns | {"ceiling": surface.power(np.inf, items)})


def plan(
    design: Design,
    goal: Goal | None = None,
    replications: int = 1000,
    seed: int = 1,
    *,
    out: Path | str | None = None,
    cached: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> Plan:
    """Search participants × items for the cheapest design that reaches a target power.

    Theory places the boundary roughly. Replications along it correct a smooth power surface,
    and the cheapest design that the surface is confident of is then simulated directly.

    Parameters
    ----------
    design
        The layout, effects and SDs. Its own numbers of participants and items play no part.
    replications
        For the recommended design. The whole plan takes about four times as many.
    out, cached, workers, scheduler, progress
        As for `sdtlib.power`.

    Examples
    --------
    >>> answer = plan(Design(dprime_diff=1.0), Goal(max_items=40), replications=40)
    >>> answer.effect, answer.design.items <= 40
    ('dprime_diff', True)
    """
    goal = goal or Goal()
    replications, seed = check("replications", replications), check("seed", seed)
    effect, (participants, items) = goal.target(design), goal.sizes(design)
    design = design.replace(participants=int(participants[0]), items=int(items[0]))
    wider = design.replace(
        **{
            name: min(PESSIMISM * getattr(design, name), one.high)
            for name, one in PARAMETERS.items()
            if "_sd_" in name
        }
    )
    fields = {
        name: value
        for name, value in asdict(design).items()
        if name not in ("participants", "items")
    }
    settings: dict[str, Any] = {"command": "plan", "design": fields, "seed": seed}
    settings |= asdict(goal)
    with open_runner(settings, out, cached, workers, scheduler, progress) as runner:
        expected = _search(runner, design, goal, replications, "SDs as given")
        chosen = expected.design
        pessimistic = _search(runner, wider, goal, replications // 3, "Larger SDs", chosen)
        null = chosen.replace(**{effect: 0.0})
        results = runner.run(
            [null], DEFAULT_METHODS, max(2 * replications // 5, 2), "False positives"
        )
    return Plan(
        goal,
        effect,
        seed,
        expected,
        pessimistic,
        Study(null, {}, list(DEFAULT_METHODS), seed, results),
    )


def _search(
    runner: Runner,
    design: Design,
    goal: Goal,
    replications: int,
    title: str,
    also: Design | None = None,
) -> Search:
    effect, (participants, items) = goal.target(design), goal.sizes(design)
    surface = Surface.from_theory(design, effect)
    rows: dict[tuple[int, int], tuple[int, int, int]] = {}
    cost = goal.cost(design, participants[:, None], items)

    def simulate(sizes: list[tuple[int, int]], count: int, stage: str) -> Surface:
        designs = [design.replace(participants=p, items=i) for p, i in sizes]
        for size, results in zip(
            sizes, runner.run(designs, ["glmm"], max(count, 2), f"{title}: {stage}"), strict=True
        ):
            scored = score(results[results["effect"] == effect])
            if len(scored) >= rows.get(size, (0,))[0]:
                rows[size] = len(scored), scored["failed"].sum(), scored["detected"].sum()
        return surface.fitted(_points(rows))

    def cheapest(errors: float, above: float = 0) -> tuple[int, int]:
        """The largest size stands in when none is enough."""
        power = surface.power(participants[:, None], items, errors)
        allowed = (power >= goal.target_power) & (cost > above)
        if not allowed.any():
            return int(participants[-1]), int(items[-1])
        p, i = np.unravel_index(np.where(allowed, cost - 1e-9 * power, np.inf).argmin(), cost.shape)
        return int(participants[p]), int(items[i])

    def boundary(columns: np.ndarray) -> list[tuple[int, int]]:
        short = surface.power(participants[:, None], columns) < goal.target_power
        needed = short.sum(axis=0)
        found = [
            (int(participants[p]), int(i))
            for p, i in zip(needed, columns, strict=True)
            if p < len(participants)
        ]
        return list(dict.fromkeys([*found, cheapest(0)]))

    reachable = items[surface.power(participants[-1], items) >= goal.target_power]
    surface = simulate(boundary(_spread(reachable, 5)), replications // 16, "the boundary")
    best = cheapest(0)[1]
    near = items[(items > best / 1.6) & (items < best * 1.6)]
    surface = simulate(boundary(_spread(near, 3)), replications // 6, "near the cheapest")
    if also:
        surface = simulate([(also.participants, also.items)], replications, "the first answer")

    largest, size = (int(participants[-1]), int(items[-1])), cheapest(-CAUTION)
    for attempt in itertools.count(1):
        # The largest design is slow to simulate, and a clear miss needs no fine measure.
        hopeless = size == largest and surface.power(*size, errors=3) < goal.target_power
        surface = simulate([size], replications // (4 if hopeless else 1), "{} × {}".format(*size))
        count, failed, detected = rows[size]
        measured = detected / max(count - failed, 1)
        reached = min(measured, float(surface.power(*size, -CAUTION))) >= goal.target_power
        if reached or size == largest:
            break
        # Each miss takes a longer step, so the search soon succeeds or runs out of sizes.
        dearer = float(goal.cost(design, *size)) * (1 + attempt**2 / 100)
        size = cheapest(-CAUTION * (1 + attempt / 2), above=dearer)
    chosen = design.replace(participants=size[0], items=size[1])
    return Search(chosen, bool(reached), surface, _points(rows))


def _spread(sizes: np.ndarray, count: int) -> np.ndarray:
    """Up to ``count`` of the sizes, evenly spread on a log scale."""
    if not sizes.size:
        return sizes
    wanted = np.geomspace(sizes[0], sizes[-1], count)
    return np.unique(sizes[abs(sizes[:, None] - wanted).argmin(axis=0)])


def _points(rows: dict[tuple[int, int], tuple[int, int, int]]) -> pd.DataFrame:
    names = ["participants", "items", "replications", "failed", "detected"]
    points = pd.DataFrame([(*size, *row) for size, row in sorted(rows.items())], columns=names)
    fits = points["replications"] - points["failed"]
    low, high = wilson(points["detected"], fits)
    return points.assign(fits=fits, power=points["detected"] / fits, power_low=low, power_high=high)
