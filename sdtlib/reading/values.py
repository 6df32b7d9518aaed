"""When two spellings are the same value, and how values are quoted in messages."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from sdtlib.base.errors import InputError

type Values = str | float | Sequence[str | float]

NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,3})?")
# PsychoPy writes a key as ['f'] when it is set to store all keys.
ONE_KEY = re.compile(r"\['([^']+)'\]")
QUOTED = 12


def tidy(cell: object) -> str:
    """A cell as text, without stray spaces or control characters.

    >>> tidy(" Old  word "), tidy(7.0), tidy("007"), tidy(None)
    ('Old word', '7', '007', '')
    """
    if cell is None or cell != cell:
        return ""
    text = str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    text = re.sub(r"[\x00-\x1f\x7f]", " ", re.sub(r"[\ufeff\u200b]", "", text))
    return " ".join(unicodedata.normalize("NFC", text).split())


def name_key(text: str) -> str:
    """What identifies a participant, item or column: ``P1`` is ``p1``, but ``007`` is not ``7``."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"^(\d+)[.,]0$", r"\1", folded)


def code_key(text: str) -> str:
    """What identifies a code: neither case nor the spelling of a number matters.

    >>> code_key("OLD"), code_key("+0,50"), code_key("1.0"), code_key("['f']")
    ('old', '0.5', '1', 'f')
    """
    folded = name_key(text).replace("−", "-")
    if pressed := ONE_KEY.fullmatch(folded):
        folded = pressed[1]
    if NUMBER.fullmatch(folded):
        return f"{Decimal(folded.replace(',', '.')).normalize():zf}"
    return folded


def texts(values: Values | None) -> list[str]:
    """One value, several or none, as a list of text."""
    if values is None:
        return []
    return [tidy(one) for one in (values if isinstance(values, list | tuple) else [values])]


def split_rule(option: str, rule: str) -> tuple[str, str]:
    """The two halves of ``COLUMN=VALUE``."""
    column, equals, value = rule.partition("=")
    if not equals or not column.strip():
        raise InputError(
            f"--{option} takes COLUMN=VALUE, not '{rule}'. No value is ever guessed: "
            f"write --{option} {shlex.quote((column.strip() or 'COLUMN') + '=VALUE')}."
        )
    return column.strip(), value.strip()


def quote(things: Iterable[object], most: int = QUOTED) -> str:
    """The first few things, in quotes.

    >>> quote("abc", most=2)
    "'a', 'b' and 1 more"
    """
    things = list(things)
    shown = ", ".join(f"'{str(thing)[:60]}'" for thing in things[:most]) or "nothing"
    return shown + (f" and {len(things) - most:,} more" if len(things) > most else "")
