"""Find a table's header, and the named columns in it."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from sdtlib.base.errors import InputError
from sdtlib.reading.values import hint, name_key, quote, tidy

#: What a header should hold: columns by name, and the pattern of a wide table's columns.
type Wanted = Sequence[str | re.Pattern[str]]

HEADER_ROWS = 100
UNNAMED = re.compile(r"column\d+")


def column_names(row: Sequence[Any]) -> list[str]:
    """A header's names. A column without one is called by its place: ``column1``."""
    return [tidy(cell) or f"column{place}" for place, cell in enumerate(row, 1)]


def alternatives(column: str) -> list[str]:
    """The names that a column may have: ``Correct|Condition`` is either."""
    return list(dict.fromkeys(map(tidy, [column, *column.split("|")])))


def is_called(column: str, heading: str) -> bool:
    """Whether a heading is one of a column's names."""
    return name_key(heading) in map(name_key, alternatives(column))


def pattern(text: str, where: str) -> re.Pattern[str]:
    """A regular expression that the user typed."""
    try:
        return re.compile(text)
    except re.error as error:
        raise InputError(f"'{text}' in {where} is not a regular expression: {error}.") from None


def find_header(top: Iterable[Sequence[Any]], wanted: Wanted) -> tuple[int, tuple[int, int]]:
    """Which row is the header, and its score: the wanted names in it, or failing that its width."""
    keys = [set(map(name_key, alternatives(name))) for name in wanted if isinstance(name, str)]
    patterns = [name for name in wanted if not isinstance(name, str)]
    scores = []
    for row in top:
        cells = [cell for cell in map(tidy, row) if cell]
        names = set(map(name_key, cells))
        matches = sum(bool(names & key) for key in keys)
        # One match could be a title, or a whole line that was split at the wrong separator.
        matches += sum(sum(bool(wide.search(cell)) for cell in cells) > 1 for wide in patterns)
        scores.append((matches, 0 if matches else len(names)))
        if matches == len(wanted):
            break
    return (scores.index(max(scores)), max(scores)) if scores else (0, (0, 0))


def locate(column: str, header: list[str], source: str) -> list[int]:
    """Where each of a column's names is in the header, in the order of the names."""
    found = []
    for name in alternatives(column):
        indexes = [index for index, cell in enumerate(header) if name_key(cell) == name_key(name)]
        indexes = [index for index in indexes if header[index] == name] or indexes
        if len(indexes) > 1:
            raise InputError(
                f"{source}: columns {indexes[0] + 1} and {indexes[1] + 1} are both called "
                f"'{name}'. Rename one."
            )
        found += indexes
    return list(dict.fromkeys(found))


def no_column(column: str, header: list[str], source: str, place: str) -> InputError:
    """The error for a column that a table lacks. ``place`` is a rule that matches the table."""
    names = {name_key(name): name for name in header}
    near = get_close_matches(name_key(column), names, n=1)
    return InputError(
        f"{source} has no column '{column}'."
        + (f" Did you mean '{names[near[0]]}'?" if near else "")
        + f" Its columns are {quote(header, 40)}. If the name varies, list the names as "
        f'"{column}|OTHER"; if this is not data, add {hint("drop", place)}.'
    )
