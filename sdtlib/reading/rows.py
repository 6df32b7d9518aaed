"""Rows of text from a lab's files, and the ledger of what became of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.reading.result import USED
from sdtlib.reading.values import QUOTED, code_key, quote


@dataclass
class Rows:
    """Rows of text, which are dropped step by step and never without a reason.

    Attributes
    ----------
    cells
        A categorical column of tidy text for each column named, under the name as it was given.
    source, number
        Each row's file or sheet, and its row there, counted from 1.
    ledger
        The rows dropped so far: source, reason, how many, and the first of them.
    aliases
        By column, the SPSS value label that each code stands for.
    """

    cells: dict[str, pd.Categorical]
    source: pd.Categorical
    number: np.ndarray
    ledger: list[tuple[str, str, int, int]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.number)

    def where(self, mask: np.ndarray) -> str:
        """The file and row of the first of some rows."""
        first = int(np.argmax(mask))
        return f"{self.source[first]}, row {self.number[first]}"

    def everywhere(self) -> str:
        """The files, briefly."""
        first, *others = self.source.categories
        return f"{first} and {len(others)} more" if others else first

    def values(self, column: str, key: Callable[[str], str] = code_key) -> pd.Categorical:
        """A column with each value under its commonest spelling, in order of appearance."""
        codes, present = pd.factorize(self.cells[column].codes)
        spellings = self.cells[column].categories[present].tolist()
        same = pd.factorize(np.array([key(text) for text in spellings], dtype=object))[0]
        rarest_first = np.argsort(-np.bincount(codes), kind="stable")[::-1]
        chosen = {same[place]: spellings[place] for place in rarest_first}
        return pd.Categorical.from_codes(same[codes], [chosen[k] for k in range(len(chosen))])

    def found(self, column: str) -> str:
        """A column's values and their counts, for a message."""
        counts = self.values(column).value_counts().sort_values(ascending=False, kind="stable")
        shown = [f"{quote([value]) if value else 'empty'} ({n:,})" for value, n in counts.items()]
        more = f" and {len(shown) - QUOTED:,} more" if len(shown) > QUOTED else ""
        return ", ".join(shown[:QUOTED]) + more

    def holds(self, column: str, values: Sequence[str], option: str | None = None) -> np.ndarray:
        """Which rows hold one of the values. With an ``option`` to blame, each must occur."""
        cells = self.cells[column]
        keys = np.array([code_key(text) for text in cells.categories], dtype=object)
        known, aliases = set(keys), self.aliases.get(column, {})
        wanted = set()
        for given in values:
            # A comma separates values, unless it is part of one: a decimal comma, or the key.
            for value in [given] if code_key(given) in known else given.split(","):
                key = code_key(value.strip())
                wanted.add(key := key if key in known else aliases.get(key, key))
                if option and key not in known:
                    raise InputError(
                        f"{self.everywhere()}: --{option} asks for '{value}' in column "
                        f"'{column}', which holds {self.found(column)}."
                    )
        return np.array([key in wanted for key in keys], dtype=bool)[cells.codes]

    def blank(self, column: str) -> np.ndarray:
        """Which rows have nothing in a column."""
        return np.asarray(self.cells[column] == "")

    def drop(self, mask: np.ndarray, reason: str) -> None:
        """Drop some rows, for a reason."""
        if mask.any():
            self.ledger += self._tally(mask, reason)
            self.cells = {name: column[~mask] for name, column in self.cells.items()}
            self.source, self.number = self.source[~mask], self.number[~mask]
        if not len(self):
            totals = self.account().groupby("outcome", sort=False)["rows"].sum()
            why = "; ".join(f"{reason}: {n:,}" for reason, n in totals.items())
            raise InputError(f"{self.everywhere()}: no rows are left to analyse ({why}).")

    def account(self) -> pd.DataFrame:
        """Every row but the headers, by source and outcome. Those still here count as used."""
        entries = self._tally(np.ones(len(self), dtype=bool), USED) + self.ledger
        return pd.DataFrame(entries, columns=["source", "outcome", "rows", "first_row"])

    def _tally(self, mask: np.ndarray, reason: str) -> list[tuple[str, str, int, int]]:
        numbers = pd.Series(self.number[mask]).groupby(self.source[mask], observed=True)
        return [(name, reason, n, at) for name, n, at in numbers.agg(["size", "min"]).itertuples()]
