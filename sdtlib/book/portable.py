"""A chapter as a notebook for plain JupyterLab: the site's downloads, and those of a course."""

import json
import textwrap
from copy import deepcopy

import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from sdtlib.base.markup import escape
from sdtlib.base.paths import book_root
from sdtlib.book.execute import Run
from sdtlib.book.extension import References
from sdtlib.book.myst import is_prose
from sdtlib.book.plain import Plain


def installation() -> str:
    """How to install what a notebook needs, in Markdown."""
    config = yaml.safe_load((book_root() / "_config.yml").read_bytes())
    url = (config.get("repository") or {}).get("url")
    return f"""\
You need Python 3.12 or later and the book's library, `sdtlib`, which is not on PyPI. Install it,
with JupyterLab, from a copy of the book's repository or from its git address:

```sh
pip install "path/to/the/repository[lab]"
pip install "sdtlib[lab] @ git+{url or "https://ADDRESS-OF-THE-REPOSITORY"}"
```

Either line will do. Then start `jupyter lab`."""


def download(run: Run) -> NotebookNode:
    """The whole chapter, ready to run."""
    advice = "Choose *Run All Cells*; then change the parameters, and run them again."
    return portable(run, run.notebook.cells, advice)


def portable(
    run: Run, cells: list[NotebookNode], advice: str, outputs: bool = False
) -> NotebookNode:
    """A notebook of these cells in plain Markdown, with its set-up and its references.

    Parameters
    ----------
    run
        The chapter that the cells come from.
    advice
        What the reader should do, once the notebook is open.
    outputs
        Whether to keep the cells' outputs.
    """
    shown = (one for cell in run.notebook.cells for one in cell.get("outputs", []))
    marks = (one.get("metadata", {}).get("sdt", {}) for one in shown)
    labels = [mark["label"] for mark in marks if mark.get("label")]
    plain, cells = Plain(labels), deepcopy(cells)
    for cell in cells:
        if cell.cell_type == "markdown":
            cell.source = plain.text(cell.source)
        elif cell.cell_type == "code":
            if is_prose(cell):
                cell.metadata["jupyter"] = {"source_hidden": True}
            # Outputs that are dropped are converted too, for the works that they cite.
            for output in cell.outputs:
                plain.output(output)
            if not outputs:
                cell.update(outputs=[], execution_count=None)
    note = new_markdown_cell(f"**To run this notebook.** {installation()} {advice}", id="install")
    first = next((i for i, cell in enumerate(cells) if cell.cell_type == "code"), len(cells))
    cells[first:first] = [note, _setup(labels)]
    if plain.cited:
        works = References().format_entries(plain.cited.values())
        listed = "\n".join(f"- {escape(work.text.render_as('text'))}" for work in works)
        cells.append(new_markdown_cell(f"## References\n\n{listed}", id="references"))
    return NotebookNode(run.notebook | {"cells": cells})


def _setup(labels: list[str]) -> NotebookNode:
    call = f"show_plain({json.dumps(labels)})"
    lines = [
        "# Run this first: it numbers the figures and tables, and spells out citations.",
        "from sdtlib.book.plain import show_plain\n",
        textwrap.fill(call, 88, subsequent_indent=" " * 4, break_on_hyphens=False),
    ]
    return new_code_cell("\n".join(lines), id="plain", metadata={"tags": []})
