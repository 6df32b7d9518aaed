"""Write tables as CSV that is safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from sdtlib.base.files import write_file

# A spreadsheet runs a cell that starts like this, unless it is just a signed number.
FORMULA = re.compile(r"(?![+-]?(\d+\.?\d*|\.\d+)$)\s*[=+\-@]|[\t\r]")


def to_csv(table: pd.DataFrame) -> str:
    """The table as CSV, with an apostrophe before any text that would run as a formula."""

    def guard(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value

    table = table.reset_index() if any(table.index.names) else table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(guard)
    return table.rename(columns=guard).to_csv(index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame | str, path: Path) -> None:
    """Write a table, or the text that `to_csv` made of one.

    Windows Excel reads UTF-8 only after a byte-order mark, so a file that is not plain ASCII
    starts with one. pandas, readr and R's ``read.csv`` in a UTF-8 locale all skip it.
    """
    text = table if isinstance(table, str) else to_csv(table)
    write_file(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))
