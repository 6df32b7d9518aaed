"""Run the start of a chapter, so that a test can reach the statistics in its cells."""

import ast
import re

from sdtlib.book.chapters import find


def cells(chapter, until, functions=(), **parameters):
    """The names of a chapter once it has defined `until`, with any later `functions` too.

    Cells that only set the style or show something are skipped.
    """
    source, names = find(chapter).source, {}
    for cell in re.split(r"(?m)^# %%.*$", source):
        if not re.search(r"(?m)^(say|figure|table)\(", cell):
            exec(cell.replace("\nbegin()", ""), names)
            names |= parameters
        if until in names:
            break
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef) and node.name in functions:
            exec(ast.unparse(node), names)
    return names
