"""A chapter as a notebook for plain JupyterLab: a download, a report's or a course's."""

import json
import textwrap
from collections.abc import Sequence
from copy import deepcopy

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from sdtlib.base.markup import escape
from sdtlib.book.cells import LINE_WIDTH, NUMBERED, calls, is_hidden, marks, tags
from sdtlib.book.execute import Run
from sdtlib.book.extension import References
from sdtlib.book.plain import Plain
from sdtlib.book.render import book_config

#: These head the code of a folded cell, since JupyterLab shows its first line.
SOLUTION, CODE = "# Solution: click to unfold.\n", "# Code: click to unfold.\n"
#: The tag of the set-up and the references, which are not part of the chapter's source.
ADDED = "added"


def download(run: Run) -> NotebookNode:
    """The whole chapter, ready to run."""
    address = (book_config().get("repository") or {}).get("url")
    source = f"sdtlib[lab] @ git+{address}" if address else ".[lab]"
    where = "" if address else " in a copy of the book's repository"
    note = (
        "**To run this notebook** you need Python 3.12 or later and the book's library, which is "
        f'not on PyPI: run `pip install "{source}"`{where}, and then `jupyter lab`. Choose '
        "*Run All Cells*; then change the parameters, and run them again."
    )
    return portable(run, run.notebook.cells, note)


def portable(
    run: Run, cells: list[NotebookNode], note: str = "", outputs: bool = False
) -> NotebookNode:
    """A notebook of these cells in plain Markdown, with its set-up and its references.

    Parameters
    ----------
    run
        The chapter that the cells come from.
    note
        What the reader should know before running it.
    outputs
        Whether to keep the cells' outputs, and so to show the solutions.
    """
    plain = Plain(caption.label for caption in marks(run.notebook.cells, "caption"))
    cells = [deepcopy(cell) for cell in cells if not calls(cell, "self_check")]
    for cell in cells:
        make_readable(cell, plain, fold_solution=not outputs)
        # Outputs that are dropped are converted too, for the works that they cite.
        for output in cell.get("outputs", []):
            plain.output(output)
        if cell.cell_type == "code" and not outputs:
            cell.update(outputs=[], execution_count=None)
    notes = [new_markdown_cell(note, id="note")] if note else []
    cells = surround(cells, plain, notes)
    if outputs:
        for count, cell in enumerate((cell for cell in cells if cell.cell_type == "code"), 1):
            cell.execution_count = count
    return NotebookNode(run.notebook | {"cells": cells})


def make_readable(cell: NotebookNode, plain: Plain, fold_solution: bool = True) -> None:
    """Turn a cell's MyST into plain Markdown, or fold the code that the page hides."""
    if cell.cell_type == "markdown":
        cell.source = plain.text(cell.source)
    elif cell.cell_type == "code":
        solution = fold_solution and "solution" in tags(cell)
        # A figure's code holds its caption, which would otherwise be read twice.
        draws = calls(cell, *NUMBERED) and "show-input" not in tags(cell)
        if solution or draws or is_hidden(cell) or "hide-input" in tags(cell):
            cell.source = (SOLUTION if solution else CODE) + cell.source
            cell.metadata["jupyter"] = {"source_hidden": True}


def surround(
    cells: list[NotebookNode], plain: Plain, notes: Sequence[NotebookNode] = ()
) -> list[NotebookNode]:
    """The converted cells, with notes and a set-up before their code, and references after it."""
    call = f"show_plain({json.dumps(plain.labels)})"
    lines = [
        "# Run this first: it numbers the figures and tables, and spells out citations.",
        "from sdtlib.book.plain import show_plain\n",
        textwrap.fill(call, LINE_WIDTH, subsequent_indent=" " * 4, break_on_hyphens=False),
    ]
    folded = {"tags": [ADDED], "jupyter": {"source_hidden": True}}
    setup = new_code_cell("\n".join(lines), id="plain", metadata=folded)
    first = next((i for i, cell in enumerate(cells) if cell.cell_type == "code"), len(cells))
    cells = [*cells[:first], *notes, setup, *cells[first:]]
    if plain.cited:
        works = References().format_entries(plain.cited.values())
        listed = "\n".join(f"- {escape(work.text.render_as('text'))}" for work in works)
        text = f"## References\n\n{listed}"
        cells.append(new_markdown_cell(text, id="references", metadata={"tags": [ADDED]}))
    return cells
