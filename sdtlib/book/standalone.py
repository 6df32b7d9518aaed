"""The Sphinx extension of a report, which has no other pages beside it.

If ``_config.yml`` gives the site's address, references lead there. If not, each ``seealso`` block
is left out, and any other reference leads to a closing list that says how to get the page.
"""

from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from sdtlib.book.labels import target
from sdtlib.book.render import book_config

MENTIONED = "other-pages"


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
    if _site():
        return nodes.reference("", "", words, refuri=f"{_site()}/{found.address}")
    return nodes.reference("", "", words, refid=MENTIONED, mentions=found)


def _list_mentioned(app: Sphinx, tree: nodes.document, page: str) -> None:
    links = [link for link in tree.findall(nodes.reference) if "mentions" in link]
    if not links:
        return
    entries = nodes.bullet_list()
    for found in dict.fromkeys(link["mentions"] for link in links):
        file = found.source
        how = f"sdt run {file.stem} --out DIR" if file.suffix == ".py" else file.as_posix()
        entry = nodes.paragraph("", f"“{found.title}”: ", nodes.literal(text=how))
        entries += nodes.list_item("", entry)
    advice = (
        f"This is a chapter of the book “{book_config().get('title')}”, which comes with the "
        "Python package sdtlib. Beside each title is the command that writes that chapter, or "
        "the page's file in the copy of the book that “sdt new DIR” makes."
    )
    parts = [
        nodes.title(text="Other pages that this report mentions"),
        nodes.paragraph(text=advice),
    ]
    next(tree.findall(nodes.section)).append(nodes.section("", *parts, entries, ids=[MENTIONED]))


def setup(app: Sphinx) -> None:
    """Resolve the references that Sphinx cannot."""
    app.connect("doctree-read", _drop_signposts)
    app.connect("missing-reference", _elsewhere)
    app.connect("doctree-resolved", _list_mentioned)
