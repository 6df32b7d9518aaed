"""Open text, spreadsheet and SPSS files as grids of cells, and find the header in each."""

import codecs
import csv
import glob
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.reading.values import name_key, tidy

type Files = str | PathLike[str] | Sequence[str | PathLike[str]] | pd.DataFrame

TEXT = (".csv", ".tsv", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SPSS = (".sav", ".zsav")
SEPARATORS = ",\t;| "
HEADER_ROWS = 100
MAX_TEXT_MB, MAX_PACKED_MB = 1000, 200
E_PRIME = "Export a table from E-DataAid (File, Export) and analyse that."


@dataclass(frozen=True)
class Grid:
    """A file, or one sheet of it.

    Attributes
    ----------
    rows
        Every row from the first, title rows and header included. Can be read once.
    labels
        SPSS's value labels, by column and code.
    """

    path: Path
    rows: Iterable[Sequence[Any]]
    sheet: str | None = None
    labels: dict[str, dict[Any, str]] = field(default_factory=dict)


def find_files(files: Files) -> list[Path]:
    """The files meant by some paths, folders and wildcards, each once."""
    found: list[Path] = []
    for given in map(Path, [files] if isinstance(files, str | PathLike) else files):
        if given.is_dir():
            paths = [
                path
                for path in sorted(given.iterdir())
                # Excel's lock files and macOS's shadow files carry the suffix of a data file.
                if path.suffix.lower() in TEXT + WORKBOOKS + SPSS
                and not path.name.startswith(("~$", "."))
            ]
            if not paths:
                kinds = ", ".join(TEXT + WORKBOOKS + SPSS)
                raise InputError(f"The folder {given} holds no data files ({kinds}).")
        else:
            # Windows's shells leave wildcards to the program.
            paths = [given] if given.exists() else sorted(map(Path, glob.glob(str(given))))  # noqa: PTH207
            if not paths:
                raise InputError(f"There is no file {given}.")
        found += paths
    if not found:
        raise InputError("No files were given.")
    return list({path.resolve(): path for path in found}.values())


def grids(path: Path, wanted: Sequence[str], encoding: str | None) -> list[Grid]:
    """The grids in a file. A text file's separator is the one that reveals the wanted columns."""
    suffix = path.suffix.lower()
    if suffix.startswith((".edat", ".emrg")):
        raise InputError(f"{path.name} is in E-Prime's own format. {E_PRIME}")
    limit = MAX_PACKED_MB if suffix in WORKBOOKS else MAX_TEXT_MB
    try:
        if (size := path.stat().st_size / 1e6) > limit:
            raise InputError(f"{path.name} is {size:,.0f} MB; the limit is {limit:,} MB a file.")
        if not size:
            raise InputError(f"{path.name} is empty.")
        if suffix in WORKBOOKS:
            return _workbook(path)
        return [_spss(path, encoding) if suffix in SPSS else _text(path, wanted, encoding)]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def frame_rows(frame: pd.DataFrame) -> Iterator[Sequence[Any]]:
    """A DataFrame's header and rows."""
    cells = frame.astype(object).where(frame.notna(), None)
    return chain([list(frame.columns)], cells.itertuples(index=False, name=None))


def column_names(row: Sequence[Any]) -> list[str]:
    """A header's names. A column without one is called by its place: ``column1``."""
    return [tidy(cell) or f"column{place}" for place, cell in enumerate(row, 1)]


def alternatives(column: str) -> list[str]:
    """The names that a column may have: ``Correct|Condition`` is either, the first if both."""
    return list(dict.fromkeys(map(tidy, [column, *column.split("|")])))


def find_header(top: Iterable[Sequence[Any]], wanted: Sequence[str]) -> tuple[int, tuple[int, int]]:
    """Which row is the header, and its score: the wanted names in it, or failing that its width."""
    keys = [set(map(name_key, alternatives(column))) for column in wanted]
    scores = []
    for row in top:
        names = {name_key(tidy(cell)) for cell in row} - {""}
        matches = sum(bool(names & key) for key in keys)
        scores.append((matches, 0 if matches else len(names)))
        if matches == len(wanted):
            break
    return (scores.index(max(scores)), max(scores)) if scores else (0, (0, 0))


def _text(path: Path, wanted: Sequence[str], encoding: str | None) -> Grid:
    from bs4.dammit import UnicodeDammit

    try:
        stated = [codecs.lookup(encoding).name] if encoding else []
    except LookupError:
        raise InputError(f"Unknown encoding '{encoding}'. Try utf-8, utf-16 or cp1251.") from None
    # A byte-order mark, then these two: statistical guessers misread short Western files.
    decoded = UnicodeDammit(path.read_bytes(), stated, user_encodings=["utf-8", "windows-1252"])
    data = (decoded.unicode_markup or "").encode()
    # jsPsych puts whole pages of HTML, and images, in one cell.
    csv.field_size_limit(MAX_TEXT_MB * 10**6)

    def rows(separator: str, strict: bool = True) -> Iterator[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                yield row
        except csv.Error as error:
            raise InputError(
                f"{path.name}, line {line + 1}: a quotation mark is unmatched ({error}), so the "
                "rows after it cannot be told apart. Remove it or close it."
            ) from None

    scores = {}
    for separator in SEPARATORS:
        matches, width = find_header(islice(rows(separator, strict=False), HEADER_ROWS), wanted)[1]
        scores[separator] = matches, 0 if separator == " " else width
        if matches == len(wanted):
            break
    best = max(scores, key=scores.__getitem__)
    if not scores[best][0] and data.startswith(b"*** Header Start"):
        raise InputError(f"{path.name} is an E-Prime log, not a table. {E_PRIME}")
    if not scores[best][0] and b"\0" in data[:1000]:
        raise InputError(
            f"{path.name} is not a text table. If it is a workbook, end its name in .xlsx; if it "
            "is UTF-16 without a byte-order mark, add --encoding utf-16-le."
        )
    return Grid(path, rows(best))


def _workbook(path: Path) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    def rows(name: str) -> list[list[Any]]:
        merging = path.suffix.lower() != ".ods"
        sheet = book.get_sheet_by_name(name, load_merged_cells=merging)
        cells = sheet.to_python(skip_empty_area=False)
        # A label merged down a column is stored in its top cell only.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if merging else []:
            for row in cells[top + 1 : bottom + 1]:
                row[left : left + 1] = cells[top][left : left + 1]
        return cells

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        return [Grid(path, rows(name), name) for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook ({error}). If it is really text, as some "
            "programs' exports are, end its name in .txt."
        ) from None


def _spss(path: Path, encoding: str | None) -> Grid:
    import pyreadstat

    try:
        frame, meta = pyreadstat.read_sav(path, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{path.name} cannot be read as an SPSS file ({error}).") from None
    return Grid(path, frame_rows(frame), labels=meta.variable_value_labels)
