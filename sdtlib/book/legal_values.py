"""A seeded sample of the values that a chapter's parameters may take, their ends included."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from random import Random
from typing import Any

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import Parameter
from sdtlib.book.chapters import Chapter

#: Parameters that buy only precision. They are held to their lowest value, which is the quickest,
#: and the hardest on the prose.
PRECISION = re.compile(r"\w*replications|\w*draws|chains|calibrations|refits")
#: Any other count, such as of participants, is held to this multiple of its default.
LARGEST_SIZE = 2
#: How many of a preset's other fields change in one run. With more, most runs would be conflicts.
OTHER_FIELDS = 2


def sample(
    chapter: Chapter, runs: int, seed: int, fixed: Mapping[str, Any] | None = None
) -> list[dict[str, Any]]:
    """The changes for each run. A value that conflicts with the run's others is left out.

    Each parameter of the chapter's own cell takes the ends of its range before any other value, in
    runs that are chosen at random. Those in ``fixed`` have the same value throughout.
    """
    rng = Random(f"{chapter.name} {seed}")
    parameters, defaults = chapter.parameters, chapter.values({})
    others = [name for name in parameters if name not in chapter.defaults]
    columns = {
        name: _column(name, parameter, defaults[name], runs, rng)
        for name, parameter in parameters.items()
    }
    sampled = []
    for run in range(runs):
        changes = dict(fixed or {})
        for name in [*chapter.defaults, *rng.sample(others, min(OTHER_FIELDS, len(others)))]:
            if columns[name][run] != defaults[name]:
                with suppress(InputError):
                    changes = chapter.check({name: columns[name][run]} | changes)
        sampled.append({name: changes[name] for name in parameters if name in changes})
    return sampled


def _column(name: str, parameter: Parameter, default: Any, runs: int, rng: Random) -> list[Any]:
    """One parameter's value in each run."""
    if PRECISION.fullmatch(name):
        return [parameter.low] * runs
    ends = _ends(name, parameter, default)
    if not ends:
        return [default] * runs

    def inside() -> Any:
        if parameter.choices or parameter.kind is bool:
            return rng.choice(ends)
        return round(rng.uniform(*ends), 0 if parameter.kind is int else 2)

    def several() -> list[Any]:
        return list(dict.fromkeys(inside() for _ in default))

    if parameter.many:
        # Lists of one, and a list in descending order.
        values = [[ends[0]], [ends[-1]], ends[::-1], *(several() for _ in range(runs))]
    else:
        values = [*ends, *(rng.choice([default, inside(), inside()]) for _ in range(runs))]
    return rng.sample(values[:runs], runs)


def _ends(name: str, parameter: Parameter, default: Any) -> list[Any]:
    """The choices or the two bounds. Free text, or a number without bounds, has none."""
    if parameter.kind is bool:
        return [False, True]
    if parameter.choices or not math.isfinite(parameter.high):
        return list(parameter.choices)
    if parameter.kind is int and name != "seed":
        largest = max(default) if parameter.many else default
        return [parameter.low, min(parameter.high, max(LARGEST_SIZE * largest, parameter.low + 1))]
    return [parameter.low, parameter.high]
