"""The Sphinx extension of a report, which has no other pages to link to."""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx

from sdtlib.book.chapters import chapters, heading


def _elsewhere(app: Any, env: Any, node: pending_xref, content: nodes.Element) -> nodes.Node | None:
    """A reference to another page of the book, as plain text."""
    target = node["reftarget"]
    if node["reftype"] == "numref":
        kind, _, name = target.partition("-")
        what = {"fig": "figure", "tab": "table"}.get(kind, "part")
        homes = [one.title for one in chapters().values() if f'"{name}"' in one.source]
        return nodes.Text(f"a {what} in “{homes[0]}”" if homes else f"a {what} in the book")
    if node.get("refdomain") == "cite":
        return None
    if node["reftype"] not in ("ref", "doc") or node.get("refexplicit"):
        return content
    title = heading(Path(target).name)
    return nodes.Text(f"“{title}”") if title else None


def setup(app: Sphinx) -> None:
    """Resolve the references that Sphinx cannot."""
    app.connect("missing-reference", _elsewhere)
