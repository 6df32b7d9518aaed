"""Read files that have a row of four counts for each participant and condition."""

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.design.design import MAX_TRIALS
from sdtlib.reading import layout
from sdtlib.reading.files import Files
from sdtlib.reading.gather import gather, rules
from sdtlib.reading.result import Reading
from sdtlib.reading.rows import Rows
from sdtlib.reading.values import Values, code_key, name_key, quote


def read_counts(
    files: Files,
    *,
    participant: str,
    hits: str,
    misses: str,
    false_alarms: str,
    correct_rejections: str,
    condition: str | None = None,
    levels: Values | None = None,
    keep: Values | None = None,
    drop: Values | None = None,
    encoding: str | None = None,
) -> Reading:
    """Read counts, and rebuild the trials that they count.

    The four outcomes are columns. The rest is as in `read_trials`; ``participant="@row"`` makes
    each row a participant.

    Examples
    --------
    >>> frame = pd.DataFrame({"H": [3, 4], "M": [1, 0], "FA": [1, 2], "CR": [3, 2]})
    >>> columns = {"hits": "H", "misses": "M", "false_alarms": "FA", "correct_rejections": "CR"}
    >>> len(read_counts(frame, participant="@row", **columns).trials)
    16
    """
    outcomes = [hits, misses, false_alarms, correct_rejections]
    if len(set(map(name_key, outcomes))) < 4:
        raise InputError(f"The counts need four different columns, not {quote(outcomes)}.")
    if levels and not condition:
        raise InputError("--levels needs --condition.")
    labels = [participant, *([condition] if condition else [])]
    filters = rules("keep", keep) | rules("drop", drop)
    rows = gather(files, labels + outcomes, hits, filters, encoding)
    rows.drop(np.all([rows.blank(column) for column in outcomes], axis=0), "no counts")
    rows.drop(rows.holds(participant, layout.SUMMARIES), "summary row")
    rows.drop(_totals(rows, _numbers(rows, outcomes, check=False), participant), "summary row")
    rows.drop(_numbers(rows, outcomes).sum(axis=1) == 0, "all four counts are 0")
    counts = _numbers(rows, outcomes)
    if counts.sum() > MAX_TRIALS:
        raise InputError(
            f"The counts come to {counts.sum():,.0f} trials; the limit is {MAX_TRIALS:,}."
        )

    table = pd.DataFrame({"participant": layout.names(rows, participant, "participant")})
    if participant == "@row" and len(rows.source.categories) > 1:
        raise InputError(
            "--participant @row needs a single table: row numbers repeat across files."
        )
    if condition:
        layout.refuse_blank(rows, rows.blank(condition), condition, "condition")
        table["condition"] = layout.in_order(rows, condition, rows.values(condition), levels)
    if (again := table.duplicated().to_numpy()).any():
        rows.notes.append(
            f"Several rows were added together for {quote(table['participant'][again].unique(), 5)}"
            f" (first: {rows.where(again)}). If they are different conditions, name --condition."
        )
    if shared := not again.any() and _noise_repeats(table, counts):
        counts[table["participant"].duplicated(), 2:] = 0
        rows.notes.append(
            "Every participant has the same false alarms and correct rejections in each "
            "condition, so these were counted once, as noise trials that the conditions share."
        )

    row, outcome = np.divmod(np.repeat(np.arange(counts.size), counts.astype(int).ravel()), 4)
    table, signal = table.iloc[row].reset_index(drop=True), outcome < 2
    if shared:
        table.loc[~signal, "condition"] = np.nan
    for kind, mask in {"signal": signal, "noise": ~signal}.items():
        found = table[mask].dropna()
        if not mask.any() or (
            condition and 0 < found["condition"].nunique() < table["condition"].nunique()
        ):
            raise InputError(
                f"{rows.everywhere()}: d′ needs {kind} trials in every condition, and the counts "
                "have none" + (" for at least one." if mask.any() else ".")
            )
    coding = (
        f"Hits are in '{hits}', misses in '{misses}', false alarms in '{false_alarms}' and "
        f"correct rejections in '{correct_rejections}'."
    )
    trials = layout.trial_table(dict(table.items()), signal, outcome % 2 == 0)
    return Reading(trials, rows.account(), (coding,), tuple(rows.notes), from_counts=True)


def _numbers(rows: Rows, columns: list[str], check: bool = True) -> np.ndarray:
    """The counts, a column each; NaN, or an error, where a cell is not one."""
    numbers = []
    for column in columns:
        cells = rows.cells[column]
        # "1.000" is 1 in one country and 1000 in another.
        unclear = cells.categories.str.fullmatch(r"[1-9]\d{0,2}[.,]000")
        keys = pd.Series([code_key(text) for text in cells.categories], dtype="str")
        whole = keys.where(keys.str.fullmatch(r"[0-9]+") & ~unclear)
        numbers.append(whole.astype(float).to_numpy()[cells.codes])
        if check and (bad := np.isnan(numbers[-1])).any():
            raise InputError(
                f"{rows.where(bad)}: column '{column}' holds {quote(cells[bad].unique())}. It must "
                "hold counts (0, 1, 2, …), not rates, written without separators."
            )
    return np.column_stack(numbers)


def _totals(rows: Rows, counts: np.ndarray, participant: str) -> np.ndarray:
    """The last row of each table, where it is the sum of those above it."""
    tables = pd.DataFrame(counts).groupby(rows.source.codes)
    last = tables.cumcount(ascending=False).to_numpy() == 0
    # With few rows above, or one participant's, a real row could equal their sum.
    several = (tables.cumcount().to_numpy() >= 3) | rows.blank(participant)
    return last & several & (tables.transform("sum").to_numpy() == 2 * counts).all(axis=1)


def _noise_repeats(table: pd.DataFrame, counts: np.ndarray) -> bool:
    """Whether each participant's noise counts were copied to every condition."""
    noise = pd.DataFrame(counts[:, 2:]).groupby(table["participant"], observed=True)
    repeated = noise.size() > 1
    # Counts also agree by chance, above all at 0, so several different ones must repeat.
    return bool((noise.nunique() == 1).all(axis=None) and noise.first()[repeated][0].nunique() >= 4)
