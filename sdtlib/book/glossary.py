"""A Sphinx extension that links the first use of each glossary term on a page to its entry.

The terms are those of the book's ``{glossary}`` directives. A report has none, and is left alone.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

#: Running text. Headings, captions, tables, code, maths, links and the list of references are not.
PROSE = (
    nodes.section, nodes.paragraph, nodes.strong, nodes.emphasis, nodes.bullet_list,
    nodes.enumerated_list, nodes.list_item, nodes.definition_list, nodes.definition_list_item,
    nodes.definition, nodes.block_quote, nodes.Admonition,
)  # fmt: skip


def _rewrite(parent: nodes.Element, change: Callable[[str], Iterable[nodes.Node]]) -> None:
    """Change each stretch of running text, in reading order."""
    children: list[nodes.Node] = []
    # MyST makes a node of each line, and a term may span two.
    for is_text, group in groupby(parent.children, lambda child: isinstance(child, nodes.Text)):
        if is_text:
            children += change("".join(map(str, group)))
            continue
        for child in group:
            if (
                isinstance(child, nodes.Element)
                and isinstance(child, PROSE)
                and not _is_card(child)
            ):
                _rewrite(child, change)
            children.append(child)
    parent[:] = children


def _is_card(node: nodes.Element) -> bool:
    """Whether it is a list item that opens with a link in bold, and so exists to lead there."""
    if not isinstance(node, nodes.list_item):
        return False
    link = node.next_node(nodes.reference)
    return bool(link and isinstance(link.parent, nodes.strong)) and node.astext().startswith(
        link.astext()
    )


def _spelling(term: str) -> str:
    """A pattern for a term or its plural, with or without a capital, a hyphen or a line break."""
    first = f"[{term[0]}{term[0].upper()}]" if term[:2].isalpha() else re.escape(term[0])
    return first + r"[\s-]".join(map(re.escape, re.split("[ -]", term[1:]))) + "s?"


def _link(app: Sphinx, tree: nodes.document, page: str) -> None:
    objects = app.env.get_domain("std").get_objects()
    entries = {name: (home, id_) for name, _, kind, home, id_, _ in objects if kind == "term"}
    if not entries or any(home == page for home, _ in entries.values()):
        return
    # Longest first, so that "false-alarm rate" is not taken for "false alarm".
    terms = sorted(entries, key=lambda term: (-len(term), term))
    spellings = "|".join(f"({_spelling(term)})" for term in terms)
    pattern, linked = re.compile(rf"(?<![\w-])(?:{spellings})(?![\w-])"), set()

    def with_links(text: str) -> Iterator[nodes.Node]:
        done = 0
        for found in pattern.finditer(text):
            term = terms[(found.lastindex or 0) - 1]
            if term not in linked:
                linked.add(term)
                link = make_refnode(app.builder, page, *entries[term], nodes.Text(found[0]))
                link["classes"].append("sdt-term")
                link["reftitle"] = f"Glossary: {term}"
                yield from (nodes.Text(text[done : found.start()]), link)
                done = found.end()
        yield nodes.Text(text[done:])

    _rewrite(tree, with_links)


def setup(app: Sphinx) -> dict[str, Any]:
    """Link terms once every page has been read."""
    app.connect("doctree-resolved", _link)
    return {"parallel_read_safe": True}
