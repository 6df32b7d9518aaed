"""Write tables as CSV that is safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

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


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the table whole or not at all, so that a full disk never destroys an earlier one."""
    aside = path.with_name(f".{path.name}.part")
    aside.write_text(to_csv(table), encoding="utf-8")
    aside.replace(path)
