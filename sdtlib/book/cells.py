"""What a chapter's cells are for, read from their tags and their code without running it."""

import ast
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from nbformat import NotebookNode

from sdtlib.book.chapters import Chapter

#: The functions of `sdtlib.page` that number what they show, and the prefix of its label.
NUMBERED = {"figure": "fig", "table": "tab"}
LINE_WIDTH = 100


def tags(cell: NotebookNode) -> list[str]:
    """A cell's tags."""
    return cell.metadata.get("tags", [])


def calls(cell: NotebookNode, *functions: str) -> list[tuple[str, ast.Call]]:
    """A cell's calls of the named functions, each with its name, in the order of the code."""
    found = [
        (node.func.id, node)
        for statement in _statements(cell)
        for node in ast.walk(statement)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        if node.func.id in functions
    ]
    return sorted(found, key=lambda call: call[1].lineno)


def is_hidden(cell: NotebookNode) -> bool:
    """Whether the page leaves out a cell's code, which only words or declares a result."""
    if {"show-input", "hide-input"} & set(tags(cell)) or calls(cell, *NUMBERED):
        return False
    statements = _statements(cell)
    while statements and isinstance(statements[-1], ast.If | ast.For):
        statements = statements[-1].body
    match statements:
        case [*_, ast.Expr(value=ast.Call(func=ast.Name(id="say" | "self_check")))]:
            return True
    return False


def labels(cells: Iterable[NotebookNode]) -> list[str]:
    """The labels of the figures and tables that the cells name outright, in order."""
    found = []
    for cell in cells:
        for function, call in calls(cell, *NUMBERED):
            match call.args:
                case [_, ast.Constant(value=str(name)), *_]:
                    found.append(f"{NUMBERED[function]}-{name}")
    return list(dict.fromkeys(found))


def marks(cells: Iterable[NotebookNode], kind: str) -> list[NotebookNode]:
    """What `sdtlib.page` recorded about each output of one kind, such as ``"table"``."""
    outputs = (output for cell in cells for output in cell.get("outputs", []))
    return [mark(output) for output in outputs if mark(output).get("kind") == kind]


def mark(output: Mapping[str, Any]) -> NotebookNode:
    """What `sdtlib.page` recorded about an output. It is empty for any other output."""
    return output.get("metadata", {}).get("sdt", {})


def parameter_code(chapter: Chapter, changes: Mapping[str, Any], names: Iterable[str]) -> str:
    """Python that gives the named parameters the values that they have in a run."""
    values, parameters, lines = chapter.values(changes), chapter.parameters, []
    for name in names:
        comment = parameters[name].description
        lines += [f"# {line}" for line in textwrap.wrap(comment, LINE_WIDTH - 2)]
        note = "  # Set for this run." if name in changes else ""
        lines.append(f"{name} = {values[name]!r}{note}")
    return "\n".join(lines)


def _statements(cell: NotebookNode) -> list[ast.stmt]:
    try:
        return ast.parse(cell.source).body if cell.cell_type == "code" else []
    except SyntaxError:  # A reader's unfinished code, or one of IPython's magics.
        return []
