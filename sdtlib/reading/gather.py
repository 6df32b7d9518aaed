"""Collect the named columns of every file and sheet into one set of rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError, unknown
from sdtlib.design.design import MAX_TRIALS
from sdtlib.reading import header as headers
from sdtlib.reading.files import Files, Grid, find_files, frame_rows, grids
from sdtlib.reading.rows import Rows
from sdtlib.reading.rules import Match
from sdtlib.reading.values import PLACEHOLDERS, Coded, code_key, counted, hint, quote, tidy

PLACES = ("@file", "@sheet", "@folder", "@row", "@column", "@cell")
MAX_ROWS = 2 * MAX_TRIALS


@dataclass(frozen=True)
class Query:
    """What to take from each table.

    Attributes
    ----------
    columns
        Headings and places.
    essential
        The column without which a sheet is not data (a template, say, or notes), and is skipped.
    optional
        Headings that are read if a table has them.
    filters
        Rules of ``--keep`` and ``--drop``. A file that they name is left out before it can fail.
    wide
        What matches the headings of the columns whose every cell is a row.
    """

    columns: Sequence[str]
    essential: str
    optional: Sequence[str] = ()
    filters: Sequence[Match] = field(default_factory=list)
    wide: re.Pattern[str] | None = None
    encoding: str | None = None

    @property
    def named(self) -> list[str]:
        """The columns that have a heading."""
        return [column for column in self.columns if not column.startswith("@")]

    @property
    def wanted(self) -> headers.Wanted:
        """What a header is known by."""
        return [*self.named, *([self.wide] if self.wide else [])]


def gather(files: Files, query: Query) -> Rows:
    """Read some columns, and drop the rows that are blank or repeat the header."""
    rows, room = Rows(), MAX_ROWS
    parts: dict[str, dict[str, np.ndarray]] = {}
    skipped: dict[str, list[str]] = {}
    rivals: Counter[tuple[str, str]] = Counter()
    nothing = InputError("--keep and --drop leave no file to read.")
    for name, grid in sources(files, query, rows, skipped):
        at, header, body = split(grid, query.wanted)
        problem = _not_data(grid, name, header, query)
        if problem and grid.sheet is None:
            raise problem[1]
        if problem:
            rows.ledger.append((name, problem[0], at + bool(header) + sum(1 for _ in body), 1, 0))
            if header:
                rows.notes.append(f"Skipped {name} ({problem[0]}).")
            if header or not rows.notes:
                nothing = problem[1]
            continue
        if at:
            rows.ledger.append((name, "above the header", at, 1, 0))
        parts[name] = _part(grid, name, header, body, at + 2, query, room, rivals)
        room -= len(parts[name]["@row"])
        rows.paths[name] = grid.path
        rows.headings |= dict.fromkeys(header)
    if not parts:
        raise nothing
    for (column, what), tables in rivals.items():
        rows.notes.append(
            f"More than one column matches '{column}' in {counted(tables, 'table')}. {what}"
        )

    rows.number = np.concatenate([part["@row"] for part in parts.values()])
    rows.weight = np.zeros(len(rows))
    sizes = [len(part["@row"]) for part in parts.values()]
    rows.source = pd.Categorical.from_codes(np.repeat(np.arange(len(parts)), sizes), list(parts))
    if not len(rows):
        raise InputError(f"{rows.everywhere()}: there are no rows below the header.")
    found = {column for part in parts.values() for column in part}
    for column in found if "@row" in query.columns else found - {"@row"}:
        cells = [part.get(column, np.full(len(part["@row"]), None)) for part in parts.values()]
        _store(rows, column, np.concatenate(cells), skipped.get(column, []))
    _drop_clutter(rows, query)
    return rows


def split(grid: Grid, wanted: headers.Wanted) -> tuple[int, list[str], Iterator[Sequence[Any]]]:
    """How many rows are above a grid's header, the header, and the rows below it."""
    body = iter(grid.rows)
    top = list(islice(body, headers.HEADER_ROWS))
    at = headers.find_header(top, wanted)[0]
    return at, headers.column_names(top[at]) if top else [], chain(top[at + 1 :], body)


def sources(
    files: Files, query: Query, rows: Rows, skipped: dict[str, list[str]]
) -> Iterator[tuple[str, Grid]]:
    """Each file or sheet with its name. The places of those left out are added to ``skipped``."""
    left_out: Counter[tuple[str, str]] = Counter()

    def wanted(name: str, grid: Grid, noun: str, places: tuple[str, ...]) -> bool:
        own = {
            rule.column: _place(rule.column, grid)
            for rule in query.filters
            if rule.column.startswith(places)
        }
        for rule in query.filters:
            if rule.column in own and rule.lists(own[rule.column]) == (rule.option == "drop"):
                rows.notes.append(f"Skipped {name}: {rule.unwanted}.")
                left_out[noun, rule.unwanted] += 1
                for column, value in own.items():
                    skipped.setdefault(column, []).append(value)
                return False
        return True

    if isinstance(files, pd.DataFrame):
        yield "the DataFrame", Grid(Path("data"), frame_rows(files))
        return
    paths = find_files(files)
    ambiguous = len({path.name for path in paths}) < len(paths)
    for path in paths:
        file = str(path) if ambiguous else path.name
        if wanted(file, Grid(path, []), "file", ("@file", "@folder")):
            for grid in grids(path, query.wanted, query.encoding):
                name = file if grid.sheet is None else f"{file}, sheet '{grid.sheet}'"
                if wanted(name, grid, "sheet", ("@sheet",)):
                    yield name, grid
    for (noun, unwanted), number in left_out.items():
        why = re.sub(r"^@(\w+).*? is ", r"\1 name is ", unwanted).removeprefix(f"{noun} ")
        rows.exclusions.append(f"{counted(number, noun)} whose {why}")


def _not_data(
    grid: Grid, name: str, header: list[str], query: Query
) -> tuple[str, InputError] | None:
    """Why a table is not data, if it is not; and the error, should there be no other."""
    asked_for = any(
        rule.option == "keep" and rule.column.startswith("@sheet") for rule in query.filters
    )
    if grid.hidden and not asked_for:
        remedy = hint("keep", f"@sheet={grid.sheet}")
        return "hidden sheet", InputError(f"{name} is hidden. To read it, add {remedy}.")
    if query.wide and not any(map(query.wide.search, header)):
        return "sheet without the columns of --wide", InputError(
            f"{name} has no column that matches --wide '{query.wide.pattern}'. Its columns are "
            f"{quote(header, 40)}."
        )
    if not query.wide and not headers.locate(query.essential, header, name):
        error = headers.no_column(query.essential, header, name, _rule_for(grid))
        return f"sheet without '{query.essential}'", error
    return None


def _part(
    grid: Grid,
    name: str,
    header: list[str],
    body: Iterable[Sequence[Any]],
    first: int,
    query: Query,
    room: int,
    rivals: Counter[tuple[str, str]],
) -> dict[str, np.ndarray]:
    """One table's cells, by column."""
    located = {column: headers.locate(column, header, name) for column in query.named}
    for column, indexes in located.items():
        if not indexes:
            raise headers.no_column(column, header, name, _rule_for(grid))
    taken = set(chain(*located.values()))
    spread = [
        k
        for k, text in enumerate(header)
        if query.wide and query.wide.search(text) and k not in taken
    ]
    for column in query.optional:
        if indexes := [k for k, heading in enumerate(header) if headers.is_called(column, heading)]:
            located.setdefault(column, indexes[:1])
    used = sorted({*chain(*located.values()), *spread})
    each = len(spread) or 1
    cells = dict(
        zip(used, _cells(body, used, len(header), name, first, room // each).T, strict=True)
    )
    height = len(cells[used[0]])

    part = {"@row": np.arange(height) + first}
    for column, indexes in located.items():
        part[column] = cells[indexes[0]]
        if len(indexes) > 1:
            part[column] = _first_filled([cells[index] for index in indexes])
            order = quote(header[index] for index in indexes)
            rivals[column, f"Each row took the first of {order} that has a value."] += 1
    if query.wide:
        if not spread:
            raise InputError(f"{name}: --wide matches only columns that other options name.")
        part = {column: np.repeat(values, each) for column, values in part.items()}
        part["@cell"] = np.column_stack([cells[index] for index in spread]).ravel()
    for column in [*query.columns, *(["@column"] if query.wide else [])]:
        if column.partition(":")[0] == "@column":
            values = [_cut(column, header[index], grid) for index in spread]
            part[column] = np.tile(np.array(values, dtype=object), height)
        elif column not in part:
            part[column] = np.full(height * each, _place(column, grid), dtype=object)
    return part


def _rule_for(grid: Grid) -> str:
    return f"@file={grid.path.stem}" if grid.sheet is None else f"@sheet={grid.sheet}"


def _place(column: str, grid: Grid) -> str:
    """The value of ``@file``, ``@sheet`` or ``@folder``."""
    names = {
        "@file": grid.path.stem,
        "@sheet": grid.sheet,
        "@folder": grid.path.absolute().parent.name,
    }
    if (kind := column.partition(":")[0]) not in names:
        raise unknown("place", column, PLACES)
    if (name := names[kind]) is None:
        raise InputError(f"{grid.path.name} has no sheets. For the file's name, write @file.")
    return _cut(column, name, grid)


def _cut(column: str, name: str, grid: Grid) -> str:
    """The part of a name that the pattern after the place's colon matches."""
    pattern = headers.pattern(column.partition(":")[2] or ".*", column)
    if not (match := pattern.search(name)):
        raise InputError(f"{grid.path.name}: the name '{name}' does not match '{pattern.pattern}'.")
    return tidy(match[match.lastindex or 0])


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


def _first_filled(columns: list[np.ndarray]) -> np.ndarray:
    """Each row's cell in the first column that has a value, or else in the first."""
    filled = []
    for cells in columns:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        has_value = [code_key(tidy(cell)) not in PLACEHOLDERS for cell in distinct]
        filled.append(np.array(has_value, dtype=bool)[codes])
    return np.select(filled, columns, columns[0])


def _store(rows: Rows, column: str, cells: np.ndarray, others: list[str]) -> None:
    """Keep cells as tidy text, each distinct one tidied once. ``others`` have no rows."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)

    def categorical(values: Iterable[Any]) -> pd.Categorical:
        merged, text = pd.factorize(np.array([*map(tidy, values), *others], dtype=object))
        return pd.Categorical.from_codes(merged[codes], text)

    rows.cells[column] = categorical(distinct)
    if Coded in map(type, distinct):
        rows.labels[column] = categorical(getattr(cell, "label", cell) for cell in distinct)
        rows.codes[column] = categorical(getattr(cell, "code", cell) for cell in distinct)


def _drop_clutter(rows: Rows, query: Query) -> None:
    named = [column for column in rows.cells if column == "@cell" or not column.startswith("@")]
    blank = np.all([rows.blank(column) for column in named], axis=0)
    if query.wide:
        blank = (
            pd.Series(blank).groupby([rows.source.codes, rows.number]).transform("all").to_numpy()
        )
    rows.drop(blank, "blank in these columns")
    if query.wide:
        repeated = np.asarray(rows.cells["@cell"]) == np.asarray(rows.cells["@column"])
    else:
        repeated = rows.holds(query.essential, headers.alternatives(query.essential))
        if repeated.any():
            repeated &= sum(rows.holds(name, headers.alternatives(name)) for name in named) > 1
    rows.drop(repeated, "header repeated")
