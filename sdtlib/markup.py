"""Markdown from plain text."""

import re
from collections.abc import Iterable, Sequence


def escape(text: object) -> str:
    r"""Text made safe for Markdown, so that a user's label is never read as markup or maths.

    >>> print(escape("*old* $5"))
    \*old\* \$5
    """
    # A full stop matters only where it would start a numbered list.
    special = r"[\\`*_{}\[\]<>()#+!|$&~:@%=\"'-]|(?<=\d)\.(?= |$)"
    return re.sub(special, r"\\\g<0>", one_line(str(text)))


def unescape(text: str) -> str:
    """The reverse of `escape`, for places such as alt text where Markdown is not read."""
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", text)


def one_line(text: str) -> str:
    """The text with each run of white space as one space."""
    return " ".join(text.split())


def markdown_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[bool] = ()
) -> str:
    """A table of cells that are Markdown already; ``right`` says which columns align right."""
    rule = ["--:" if flag else ":--" for flag in right or [False] * len(header)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
