"""Who answered, to what and in which condition: the part that trials and counts share."""

from itertools import islice

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.design.design import MAX_TRIALS
from sdtlib.reading.rows import Rows
from sdtlib.reading.values import Values, code_key, name_key, quote, texts

MAX_CONDITIONS = 12
#: What stands in place of a participant on a closing row.
SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average", "overall", "all")


def names(rows: Rows, column: str, role: str) -> pd.Categorical:
    """The participants or items."""
    refuse_blank(rows, rows.blank(column), column, role)
    values = rows.values(column, name_key)
    typed = np.asarray(rows.cells[column].remove_unused_categories().categories)
    if len(typed) > len(values.categories):
        merged = sorted(set(typed) - set(values.categories))
        rows.notes.append(
            f"In '{column}', {quote(merged, 5)} counted as the same {role} as another spelling "
            "that differs only in case or form."
        )
    return values


def conditions(
    rows: Rows, column: str, levels: Values | None, signal: np.ndarray, participant: pd.Categorical
) -> pd.Categorical:
    """Each row's condition, in order; missing on noise trials that all conditions share."""
    values = rows.values(column)
    refuse_blank(rows, rows.blank(column) & signal, column, "condition")
    of_signal, of_noise = set(values[signal].unique()), set(values[~signal].unique())
    if len(of_signal) > 1 and len(of_noise) == 1 and of_signal.isdisjoint(of_noise):
        values = values.remove_categories(list(of_noise))
        own = pd.Series(values).groupby(participant.codes)
        if (own.nunique() <= 1).all():
            values = own.transform("first").array
            rows.notes.append(
                f"Each participant has one value of '{column}' on signal trials, and their noise "
                "trials were given the same."
            )
        return in_order(rows, column, values, levels)
    refuse_blank(rows, rows.blank(column), column, "condition")
    if of_signal != of_noise and len(values.categories) <= MAX_CONDITIONS:
        raise InputError(
            f"{rows.everywhere()}: in column '{column}', signal trials have "
            f"{quote(sorted(of_signal))} and noise trials have {quote(sorted(of_noise))}. Each "
            "condition needs both kinds, unless all noise trials carry one label of their own "
            f"and so are shared. Leave a value out with --drop '{column}=VALUE'."
        )
    return in_order(rows, column, values, levels)


def in_order(
    rows: Rows, column: str, values: pd.Categorical, levels: Values | None
) -> pd.Categorical:
    """The conditions in order of appearance, or in that of ``levels``."""
    found = list(values.categories)
    if len(found) > MAX_CONDITIONS:
        raise InputError(
            f"{rows.everywhere()}: column '{column}' has {len(found):,} conditions, "
            f"{quote(found)}; the limit is {MAX_CONDITIONS}."
        )
    bare = pd.Series([code_key(level).rstrip(".,;") for level in found])
    if bare.duplicated().any():
        raise InputError(
            f"{rows.everywhere()}: in column '{column}', "
            f"{quote(np.array(found)[bare.duplicated(keep=False)])} look like one condition "
            "typed in two ways. Make them the same, or clearly different."
        )
    if len(found) == 1:
        rows.notes.append(f"Column '{column}' holds only {quote(found)}, so nothing is compared.")
    if not (given := texts(levels)):
        return values.as_ordered()
    by_key = {code_key(level): level for level in found}
    by_key = {c: by_key[k] for c, k in rows.aliases.get(column, {}).items() if k in by_key} | by_key
    asked = given[0].split(",") if len(given) == 1 else given
    order = [by_key.get(code_key(level.strip()), "") for level in asked]
    if sorted(order) != sorted(found):
        raise InputError(
            f"{rows.everywhere()}: --levels must name each condition in column '{column}' once. "
            f"It names {quote(asked)}, and the column holds {quote(found)}. To leave a condition "
            f"out, add --drop '{column}=VALUE'."
        )
    return values.reorder_categories(order, ordered=True)


def trial_table(columns: dict[str, object], signal: np.ndarray, yes: np.ndarray) -> pd.DataFrame:
    """The trial table. A single condition is no condition."""
    if len(signal) > MAX_TRIALS:
        raise InputError(f"The data have {len(signal):,} trials; the limit is {MAX_TRIALS:,}.")
    trials = pd.DataFrame(columns).assign(signal=signal - 0.5, response=yes.astype(int))
    if "condition" in trials and trials["condition"].nunique() == 1:
        del trials["condition"]
    trials = trials.astype({name: "str" for name in ("participant", "item") if name in trials})
    return trials[
        [c for c in ("participant", "item", "signal", "condition", "response") if c in trials]
    ]


def check_sources(rows: Rows, trials: pd.DataFrame) -> None:
    """Refuse trials that were read twice, and note participants who span files."""
    if len(rows.source.categories) == 1:
        return
    cell = ["participant", *(["condition"] if "condition" in trials else [])]
    spans = trials[cell].assign(source=rows.source).dropna().drop_duplicates()
    pooled = spans.loc[spans.duplicated(cell), "participant"].unique()
    theirs = trials["participant"].isin(pooled).to_numpy()
    seen: dict[bytes, str] = {}
    groups = trials[theirs].groupby([trials["participant"][theirs], rows.source[theirs]])
    for (participant, source), own in groups:
        digest = pd.util.hash_pandas_object(own, index=False).to_numpy().tobytes()
        # Two short or faultless sessions can be the same by chance.
        telling = len(own) >= 20 and ((own["signal"] > 0) != own["response"]).any()
        if telling and seen.setdefault(digest, source) != source:
            raise InputError(
                f"{seen[digest]} and {source} hold the same {len(own):,} trials of participant "
                f"'{participant}'. One looks like a copy: leave it out."
            )
    if len(pooled):
        sources = spans.loc[spans["participant"] == pooled[0], "source"].unique()
        rows.notes.append(
            f"Trials from several files or sheets were pooled for {quote(pooled, 5)} (the first "
            f"is in {'; '.join(islice(sources, 3))}). Check that these are sessions of one person."
        )


def refuse_blank(rows: Rows, blank: np.ndarray, column: str, role: str) -> None:
    """Refuse rows without a label. Dropping them unasked could bias: often all are noise trials."""
    if blank.any():
        raise InputError(
            f"{rows.where(blank)}: column '{column}' is empty, so the {role} is unknown (rows like "
            f"this: {blank.sum():,} of {len(rows):,}). Fill it in, or leave such rows out with "
            f"--drop '{column}='."
        )
