"""Collect the named columns of every file and sheet into one set of rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError, unknown
from sdtlib.design.design import MAX_TRIALS
from sdtlib.reading import files as opening
from sdtlib.reading.files import Files, Grid, alternatives
from sdtlib.reading.rows import Rows
from sdtlib.reading.values import Values, code_key, name_key, quote, split_rule, texts, tidy

PLACES = ("@file", "@sheet", "@folder", "@row")
MAX_ROWS = 2 * MAX_TRIALS

#: The values of each ``(option, column)``.
type Rules = dict[tuple[str, str], list[str]]


def rules(option: str, given: Values | None) -> Rules:
    """Rules written ``COLUMN=VALUE``. Those on one column are merged."""
    merged: Rules = {}
    for column, value in (split_rule(option, rule) for rule in texts(given)):
        merged.setdefault((option, column), []).append(value)
    return merged


def gather(
    files: Files, columns: Sequence[str], essential: str, filters: Rules, encoding: str | None
) -> Rows:
    """Read the named columns, and drop the rows that are blank, repeat the header or are unwanted.

    A sheet without the ``essential`` column is not data (a template, say, or notes) and is
    skipped. Any other missing column is an error.
    """
    columns = list(dict.fromkeys([*columns, *(column for _, column in filters)]))
    named = [column for column in columns if not column.startswith("@")]
    places = [column for column in columns if column not in (*named, "@row")]
    if essential not in named:
        raise InputError(f"The responses must be in a column, not in {essential}.")
    rows = Rows({}, pd.Categorical([]), np.array([]))
    parts: dict[str, dict[str, np.ndarray]] = {}
    seen: dict[str, list[str]] = {column: [] for column in columns}
    nothing = InputError("--keep and --drop leave no file to read.")
    rivals: dict[tuple[str, str], list[str]] = {}
    room = MAX_ROWS

    for name, grid in _sources(files, named, encoding, filters, rows, seen):
        body = iter(grid.rows)
        top = list(islice(body, opening.HEADER_ROWS))
        at = opening.find_header(top, named)[0]
        header = opening.column_names(top[at]) if top else []
        if grid.sheet is not None and _locate(essential, header, name) is None:
            rows.ledger.append((name, f"sheet without '{essential}'", len(top) + _count(body), 1))
            if top:
                rows.notes.append(f"Skipped {name}, which has no column '{essential}'.")
            if header or not rows.notes:
                nothing = _missing(essential, header, name, grid)
            continue
        indexes = []
        for column in named:
            if (index := _locate(column, header, name)) is None:
                raise _missing(column, header, name, grid)
            indexes.append(index)
            if sum(name_key(cell) in map(name_key, alternatives(column)) for cell in header) > 1:
                rivals.setdefault((column, header[index]), []).append(name)
        if at:
            rows.ledger.append((name, "above the header", at, 1))
        cells = _cells(chain(top[at + 1 :], body), indexes, len(header), name, at + 2, room)
        room -= len(cells)
        part = parts[name] = dict(zip(named, cells.T, strict=True))
        part["@row"] = np.arange(len(cells)) + at + 2
        part |= {place: np.full(len(cells), _place(place, grid), dtype=object) for place in places}
        for column, index in zip(named, indexes, strict=True):
            if labels := grid.labels.get(header[index]):
                part[column] = np.array([labels.get(v, v) for v in part[column]], dtype=object)
                pairs = {code_key(tidy(v)): code_key(tidy(text)) for v, text in labels.items()}
                rows.aliases.setdefault(column, {}).update(pairs)

    if not parts:
        raise nothing
    for (column, used), sources in rivals.items():
        rows.notes.append(
            f"More than one column matches '{column}' in {len(sources)} of the tables (the first "
            f"is {sources[0]}). '{used}' was used."
        )
    rows.number = np.concatenate([part["@row"] for part in parts.values()])
    sizes = [len(part["@row"]) for part in parts.values()]
    rows.source = pd.Categorical.from_codes(np.repeat(np.arange(len(parts)), sizes), list(parts))
    if not len(rows):
        raise InputError(f"{rows.everywhere()}: there are no rows below the header.")
    for column in columns:
        cells = np.concatenate([part[column] for part in parts.values()])
        rows.cells[column] = _categories(cells, seen[column])

    rows.drop(np.all([rows.blank(column) for column in named], axis=0), "blank in these columns")
    headings = [rows.holds(column, alternatives(column)) for column in named]
    rows.drop(headings[named.index(essential)] & (np.sum(headings, 0) > 1), "header repeated")
    for (option, column), values in filters.items():
        unwanted = rows.holds(column, values, option) == (option == "drop")
        rows.drop(unwanted, _reason(option, column, values))
    return rows


def _sources(
    files: Files,
    named: list[str],
    encoding: str | None,
    filters: Rules,
    rows: Rows,
    seen: dict[str, list[str]],
) -> Iterator[tuple[str, Grid]]:
    """Each file or sheet with its name. One that a filter names is left out before it can fail."""

    def wanted(name: str, grid: Grid, places: tuple[str, ...]) -> bool:
        for (option, column), values in filters.items():
            if column.startswith(places):
                seen[column].append(value := _place(column, grid))
                listed = [one.strip() for given in values for one in (given, *given.split(","))]
                if (code_key(value) in map(code_key, listed)) == (option == "drop"):
                    rows.notes.append(f"Skipped {name}: {_reason(option, column, values)}.")
                    return False
        return True

    if isinstance(files, pd.DataFrame):
        yield "the DataFrame", Grid(Path("data"), opening.frame_rows(files))
        return
    paths = opening.find_files(files)
    ambiguous = len({path.name for path in paths}) < len(paths)
    for path in paths:
        file = str(path) if ambiguous else path.name
        if wanted(file, Grid(path, []), ("@file", "@folder")):
            for grid in opening.grids(path, named, encoding):
                name = file if grid.sheet is None else f"{file}, sheet '{grid.sheet}'"
                if wanted(name, grid, ("@sheet",)):
                    yield name, grid


def _place(column: str, grid: Grid) -> str:
    """The value of ``@file``, ``@sheet`` or ``@folder``, cut down by a pattern after a colon."""
    kind, _, pattern = column.partition(":")
    names = {
        "@file": grid.path.stem,
        "@sheet": grid.sheet,
        "@folder": grid.path.absolute().parent.name,
    }
    if kind not in names:
        raise unknown("place", column, PLACES)
    if (name := names[kind]) is None:
        raise InputError(f"{grid.path.name} has no sheets. For the file's name, write @file.")
    try:
        match = re.search(pattern or ".*", name)
    except re.error as error:
        raise InputError(f"'{pattern}' in {column} is not a regular expression: {error}.") from None
    if not match:
        raise InputError(f"{grid.path.name}: the name '{name}' does not match '{pattern}'.")
    return tidy(match[match.lastindex or 0])


def _locate(column: str, header: list[str], source: str) -> int | None:
    for name in alternatives(column):
        for key in (str, name_key):
            indexes = [index for index, cell in enumerate(header) if key(cell) == key(name)]
            if len(indexes) > 1:
                raise InputError(
                    f"{source}: columns {indexes[0] + 1} and {indexes[1] + 1} are both called "
                    f"'{name}'. Rename one."
                )
            if indexes:
                return indexes[0]
    return None


def _missing(column: str, header: list[str], source: str, grid: Grid) -> InputError:
    names = {name_key(name): name for name in header}
    near = get_close_matches(name_key(column), names, n=1)
    place = f"@file={grid.path.stem}" if grid.sheet is None else f"@sheet={grid.sheet}"
    return InputError(
        f"{source} has no column '{column}'."
        + (f" Did you mean '{names[near[0]]}'?" if near else "")
        + f" Its columns are {quote(header, 40)}. If the name varies, list the names as "
        f"'{column}|OTHER'; if this is not data, add --drop '{place}'."
    )


def _cells(
    body: Iterable[Sequence[Any]], indexes: list[int], width: int, name: str, first: int, room: int
) -> np.ndarray:
    """The cells of some columns. Short rows are padded, and long ones refused."""

    def mend(row: Sequence[Any], number: int) -> list[Any]:
        if any(map(tidy, row[width:])):
            raise InputError(
                f"{name}, row {number} has {len(row)} fields but the header has {width}, so its "
                "values may be in the wrong columns. Look for a separator inside unquoted text, "
                "or a column without a heading."
            )
        return [*row, *[""] * width]

    pick = itemgetter(*indexes)
    picked = [
        pick(row if len(row) == width else mend(row, number))
        for number, row in enumerate(islice(body, room + 1), first)
    ]
    if len(picked) > room:
        raise InputError(f"With {name} there are more than {MAX_ROWS:,} rows, which is the limit.")
    return np.array(picked, dtype=object).reshape(len(picked), len(indexes))


def _categories(cells: np.ndarray, others: list[str]) -> pd.Categorical:
    """Cells as tidy text, each distinct one tidied once. ``others`` are categories without rows."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    merged, text = pd.factorize(np.array([*map(tidy, distinct), *others], dtype=object))
    return pd.Categorical.from_codes(merged[codes], text)


def _count(rows: Iterable[Any]) -> int:
    return sum(1 for _ in rows)


def _reason(option: str, column: str, values: list[str]) -> str:
    listed = " or ".join(quote([value]) if value else "empty" for value in values)
    return f"{column} is {'not ' if option == 'keep' else ''}{listed}"
