"""The Sphinx extension of a report, which has no other pages beside it.

If ``_config.yml`` gives the site's address, references lead there. If not, they are plain text,
and each ``seealso`` block is left out, since its reader could not follow it.
"""

from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from sdtlib.book.labels import target
from sdtlib.book.render import book_config


def _site() -> str:
    return ((book_config().get("html") or {}).get("baseurl") or "").rstrip("/")


def _drop_signposts(app: Sphinx, tree: nodes.document) -> None:
    if not _site():
        for block in list(tree.findall(addnodes.seealso)):
            block.parent.remove(block)


def _elsewhere(
    app: Sphinx, env: Any, node: addnodes.pending_xref, content: nodes.Element
) -> nodes.Node | None:
    """A reference to another page of the book."""
    if node["reftype"] == "term":
        return content
    found = target(node["reftarget"]) if node["reftype"] == "ref" else None
    if not found:
        return None
    words = content if node["refexplicit"] else nodes.Text(f"“{found.title}”")
    return nodes.reference("", "", words, refuri=f"{_site()}/{found.address}") if _site() else words


def setup(app: Sphinx) -> None:
    """Resolve the references that Sphinx cannot."""
    app.connect("doctree-read", _drop_signposts)
    app.connect("missing-reference", _elsewhere)
