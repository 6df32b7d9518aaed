"""Read files that have a row for each trial."""

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.reading import layout
from sdtlib.reading.files import Files
from sdtlib.reading.gather import gather, rules
from sdtlib.reading.result import NEITHER, NO_RESPONSE, Reading
from sdtlib.reading.rows import Rows
from sdtlib.reading.scale import named_scale, ratings, upper_half
from sdtlib.reading.values import Values, code_key, name_key, quote, texts

#: What programs write for "no answer". Such a value is never taken to be the other one of two.
MISSING = ("na", "n/a", "#n/a", "nan", "none", "null", "undefined", "[]", ".", "-", "?", "timeout",
           "timed out", "missing", "no response", "-99", "-999", "99", "999")  # fmt: skip


def read_trials(
    files: Files,
    *,
    participant: str,
    signal: Values,
    response: Values | None = None,
    accuracy: Values | None = None,
    rating: Values | None = None,
    confidence: Values | None = None,
    item: str | None = None,
    condition: str | None = None,
    levels: Values | None = None,
    noise: Values | None = None,
    no: Values | None = None,
    neither: Values | None = None,
    swap: Values | None = None,
    keep: Values | None = None,
    drop: Values | None = None,
    encoding: str | None = None,
) -> Reading:
    """Read yes/no trials from text, Excel or SPSS files. The arguments are ``sdt analyze``'s.

    A column is named by its heading, by ``"Name|OtherName"`` if that varies, or as ``"@file"``,
    ``"@sheet"`` or ``"@folder"``. Several values are separated by commas, or given as a list.
    Case, stray spaces and the spelling of numbers do not matter.

    Parameters
    ----------
    files
        Paths, folders or wildcards; or a DataFrame.
    participant, item, condition
        Columns.
    signal, response
        ``"COLUMN=VALUE"``: the values that mean a signal trial, and a "yes".
    accuracy
        In place of ``response``: the values that mean a correct answer.
    rating
        A column of ratings between sure no and sure yes; or ``"COLUMN=a,b,c"``, with the whole
        scale in that order. ``response`` says which of them mean yes. Without it the upper half
        do, and a note says so.
    confidence
        In place of ``rating``: a column of how sure each ``response`` was, from least to most.
    levels
        The conditions in order. Contrasts are later minus earlier.
    noise, no
        The values that mean noise, and "no" (or wrong). Needed when more than one is left over.
    neither
        Responses that are no answer, such as timeouts. They are dropped, as empty ones are.
    swap
        ``"COLUMN=VALUE"``: the rows on which the keys for "yes" and "no" were the other way round.
    keep, drop
        ``"COLUMN=VALUE"``, or a list of such: the rows to analyse, and to leave out.
    encoding
        Of text files that are neither Unicode nor Western European, such as ``"cp1251"``.

    Examples
    --------
    >>> frame = pd.DataFrame({"id": "007", "type": ["old", "New", "new"], "key": ["f", "j", ""]})
    >>> data = read_trials(frame, participant="id", signal="type=old", response="key=f")
    >>> data.trials
      participant  signal  response
    0         007     0.5         1
    1         007    -0.5         0
    >>> data.outcomes.to_dict()
    {'used': 2, 'no response': 1}
    """
    scale = named_scale(rating, confidence)
    halved = scale if rating is not None and response is None and accuracy is None else None
    if (response is None) == (accuracy is None) and not halved:
        raise InputError("Give --response COLUMN=VALUE or --accuracy COLUMN=VALUE, and not both.")
    if halved and no is not None:
        raise InputError("--no needs --response, to say which ratings mean yes.")
    if accuracy and swap:
        raise InputError("--swap is for keys. Accuracy already allows for counterbalancing.")
    if levels and not condition:
        raise InputError("--levels needs --condition.")
    option = "response" if accuracy is None else "accuracy"
    truth, signals = _one_column("signal", signal)
    given = response if accuracy is None else accuracy
    answer, yeses = (halved.column, []) if halved else _one_column(option, given)
    if code_key(truth) == code_key(answer):
        raise InputError(f"--signal and --{option} both name the column '{truth}'.")
    swaps = rules("swap", swap)
    columns = [participant, item, condition, truth, answer, *(column for _, column in swaps)]
    columns += [scale.column] if scale else []
    filters = rules("keep", keep) | rules("drop", drop)
    rows = gather(files, [column for column in columns if column], answer, filters, encoding)

    summary = rows.holds(participant, layout.SUMMARIES)
    # More than one such row in a file is somebody's initials.
    rows.drop(summary & pd.Index(rows.source[summary]).is_unique, "summary row")
    noises, noes = texts(noise), texts(no)
    rows.drop(_unnamed_blank(rows, truth, signals + noises), f"{truth} is empty")
    present = set(rows.cells[participant].unique())
    rows.drop(_unnamed_blank(rows, answer, yeses + noes), NO_RESPONSE)
    _apart(rows, answer, {option: yeses, "no": noes, "neither": texts(neither)})
    rows.drop(rows.holds(answer, texts(neither)), NEITHER)
    if scale:
        rows.drop(rows.blank(scale.column), f"{scale.column} is empty")
    if silent := sorted(present - set(rows.cells[participant].unique()) - {""}):
        rows.notes.append(f"No usable response from {quote(silent, 5)}, who are left out.")

    _apart(rows, truth, {"signal": signals, "noise": noises})
    is_signal = _classify(rows, truth, "signal", signals, noises)
    if is_signal.all() or not is_signal.any():
        raise InputError(
            f"{rows.everywhere()}: d′ needs both signal and noise trials, but column '{truth}' "
            f"holds only {rows.found(truth)}. If empty cells mean noise, add --noise ''."
        )
    if halved:
        yes = upper_half(rows, halved, is_signal)
    elif scale and name_key(scale.column) == name_key(answer) and not noes:
        # The rest of the scale means no; `ratings` refuses a value that is not on it.
        yes = rows.holds(answer, yeses, None if scale.order else option)
    else:
        yes = _classify(rows, answer, option, yeses, noes)
    words = ("yes", "no") if accuracy is None else ("correct", "wrong")
    coding = [
        _coding(rows, truth, is_signal, "signal", "noise"),
        _coding(rows, answer, yes, *words),
    ]
    if accuracy is not None:
        yes = yes == is_signal
        rows.notes.append(
            "Responses were worked out from accuracy. Most programs score a timeout as wrong, "
            "which makes it a miss or a false alarm here unless --drop leaves it out."
        )
    swapped = np.zeros(len(rows), dtype=bool)
    if swaps:
        swapped = np.all([rows.holds(c, values, "swap") for (_, c), values in swaps.items()], 0)
        yes = yes != swapped
        coding.append(
            f"Yes and no are the other way round on {swapped.sum():,} trials, those with "
            f"{' and '.join(texts(swap))}."
        )

    who = layout.names(rows, participant, "participant")
    table: dict[str, object] = {"participant": who}
    if item:
        table["item"] = layout.names(rows, item, "item")
    if condition:
        table["condition"] = layout.conditions(rows, condition, levels, is_signal, who)
    trials = layout.trial_table(table, is_signal, yes)
    if scale:
        trials["rating"], sentence = ratings(rows, scale, yes, swapped)
        coding.append(sentence)
    layout.check_sources(rows, trials)
    return Reading(trials, rows.account(), tuple(coding), tuple(rows.notes))


def _one_column(option: str, given: Values | None) -> tuple[str, list[str]]:
    found = rules(option, given)
    if len(found) != 1:
        raise InputError(
            f"--{option} takes one column, as COLUMN=VALUE, not {quote(texts(given))}."
        )
    [((_, column), values)] = found.items()
    return column, values


def _unnamed_blank(rows: Rows, column: str, named: list[str]) -> np.ndarray:
    """Empty cells, unless the user gave them a meaning, as in a go/no-go task."""
    return rows.blank(column) & ("" not in named)


def _apart(rows: Rows, column: str, meanings: dict[str, list[str]]) -> None:
    twice = np.sum([rows.holds(column, values) for values in meanings.values()], axis=0) > 1
    if twice.any():
        raise InputError(
            f"'{rows.cells[column][twice][0]}' in column '{column}' was given two meanings, "
            f"among --{', --'.join(meanings)}."
        )


def _classify(
    rows: Rows, column: str, option: str, ones: list[str], zeros: list[str]
) -> np.ndarray:
    """Which rows hold one of ``ones``. The rest must hold ``zeros``, or else a single value."""
    # With both sides stated a value may be absent, as when somebody always says "no".
    is_one = rows.holds(column, ones, None if zeros else option)
    rest = ~is_one & ~rows.holds(column, zeros)
    values = rows.values(column)
    left = values[rest].value_counts().loc[lambda n: n > 0].sort_values(kind="stable").index
    if not len(left) or (len(left) == 1 and not zeros and code_key(left[0]) not in MISSING):
        return is_one
    remedy = (
        f"--signal {column}=A,B for signal, --noise C,D for noise and --drop {column}=E for neither"
        if option == "signal"
        else f"--{option} {column}=A,B for {'yes' if option == 'response' else 'correct'}, "
        f"--no C,D for {'no' if option == 'response' else 'wrong'} and --neither E for no answer"
    )
    raise InputError(
        f"{rows.where(np.asarray(values == left[0]))}: what does '{left[0]}' mean in column "
        f"'{column}'? The values found are {rows.found(column)}. Say what each means: {remedy}."
    )


def _coding(rows: Rows, column: str, is_one: np.ndarray, one: str, zero: str) -> str:
    values = rows.values(column)
    ones, zeros = (quote(sorted(values[mask].unique())) for mask in (is_one, ~is_one))
    return f"In '{column}', {ones} means {one} and {zeros} means {zero}."
