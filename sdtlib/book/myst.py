"""An executed notebook as a page of MyST Markdown: the same for a report and for the site."""

import ast
import base64
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from nbformat import NotebookNode

from sdtlib.base.markup import escape, markdown_table, unescape
from sdtlib.base.values import spell
from sdtlib.book.execute import Run
from sdtlib.book.exercises import statements


def page(run: Run, folder: Path, setup: str | None = None) -> str:
    """The text of the page. Its images are written into ``folder``, where the page belongs.

    Parameters
    ----------
    setup
        What stands in place of the parameters cell. By default, nothing.
    """
    blocks = []
    for solution, cells in groupby(run.notebook.cells, lambda c: "solution" in c.metadata.tags):
        shown = [block for cell in cells for block in _cell(cell, folder, setup)]
        blocks += [fold("Solution", shown, "solution")] if solution else shown
    return "\n\n".join(blocks) + "\n"


def parameter_table(run: Run) -> str:
    """Every parameter with the value that was used; changed ones are bold."""
    rows, parameters = [], run.chapter.parameters
    for name, value in run.chapter.values(run.changes).items():
        shown = escape(spell(value).replace(",", ", ") if isinstance(value, list) else spell(value))
        shown = f"**{shown}**" if shown and name in run.changes else shown
        rows.append([f"`{name}`", shown, escape(parameters[name].description)])
    return markdown_table(["Parameter", "Value", "Meaning"], rows)


def marks(notebook: NotebookNode, kind: str) -> list[NotebookNode]:
    """What `sdtlib.page` recorded about each output of one kind, such as ``"table"``."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return [_mark(output) for output in outputs if _mark(output).get("kind") == kind]


def fold(summary: str, blocks: Iterable[str], kind: str) -> str:
    """Blocks that stay hidden until the reader opens them."""
    opening = f'<details class="sdt-fold sdt-{kind}"><summary>{summary}</summary>'
    return "\n\n".join([opening, *blocks, "</details>"])


def fence(info: str, text: str) -> str:
    """A fenced block that nothing in ``text`` can close."""
    bar = "~" * max(3, 1 + max(map(len, re.findall("~+", text)), default=0))
    return f"{bar}{info}\n{text}\n{bar}"


def is_prose(cell: NotebookNode) -> bool:
    """Whether a cell's code is there only to say something, so that readers need not see it."""
    return "show-input" not in cell.metadata.tags and any(map(_only_says, statements([cell])[-1:]))


def _cell(cell: NotebookNode, folder: Path, setup: str | None) -> Iterator[str]:
    tags = cell.metadata.tags
    if "parameters" in tags:
        yield setup or ""
    elif cell.cell_type == "markdown":
        yield cell.source
    elif cell.cell_type == "code" and "injected-parameters" not in tags:
        code = fence("python", cell.source)
        kinds = {_mark(output).get("kind") for output in cell.outputs}
        if "show-input" in tags:
            yield code
        elif kinds & {"figure", "table"} or "hide-input" in tags:
            yield code if "solution" in tags else fold("Code", [code], "code")
        elif any(_calls(statement, "begin") for statement in statements([cell])):
            yield fold("Set-up", [code], "code")
        elif cell.source and not is_prose(cell):
            yield code
        for output in cell.outputs:
            yield _output(output, folder)


def _calls(statement: ast.stmt, function: str) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name))):
            return name == function
    return False


def _only_says(statement: ast.stmt) -> bool:
    """Whether it shows something, or is a branch or loop that ends so, taken or not."""
    if isinstance(statement, ast.If | ast.For):
        return _only_says(statement.body[-1]) or any(
            _calls(statement.body[-1], name) for name in ("figure", "table")
        )
    return _calls(statement, "say") or _calls(statement, "self_check")


def _mark(output: NotebookNode) -> NotebookNode:
    return output.get("metadata", {}).get("sdt", {})


def _output(output: NotebookNode, folder: Path) -> str:
    mark, data = _mark(output), output.get("data", {})
    if mark.get("kind") == "caption":
        return ""
    if mark.get("kind") == "table":
        body = f":name: tab-{mark.name}\n\n{data['text/markdown']}"
        return fence(f"{{table}} {mark.caption}", body)
    if "image/png" in data:
        image = base64.b64decode(data["image/png"])
        file = f"{mark.get('name') or hashlib.sha256(image).hexdigest()[:12]}.png"
        (folder / file).write_bytes(image)
        if not mark:
            return f"![{escape(data.get('text/plain', ''))}]({file})"
        alt = json.dumps(unescape(mark.alt), ensure_ascii=False)
        width = output.metadata["image/png"]["width"]
        options = f":name: fig-{mark.name}\n:alt: {alt}\n:width: {width}px"
        return fence(f"{{figure}} {file}", f"{options}\n\n{mark.caption}")
    if markup := data.get("text/html") or data.get("image/svg+xml"):
        return fence("{raw} html", f'<div class="sdt-output">\n{markup}\n</div>')
    if prose := data.get("text/markdown") or data.get("text/latex"):
        return prose
    text = output.get("text") or data.get("text/plain", "")
    return fence("{code-block} text", f":class: sdt-output\n\n{text.rstrip()}") if text else ""
