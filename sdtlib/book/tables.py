"""A Sphinx extension that tells the style sheet how wide each table is, so that none is cut off.

``static/page.css`` shrinks a table's type to fit the paper or the screen. On a phone, it sets
each row of a table that is still too wide as a block, with the headings beside the values.
"""

from html import escape

from docutils import nodes
from sphinx.application import Sphinx

#: In ems: a generous character, and the padding of a cell.
CHARACTER, PADDING = 0.64, 0.9
#: The ems that fit across a phone in the smallest type that is easy to read.
PHONE = 29
#: Prose stays readable on so many lines, and needs no more characters on a line than this.
LINES, LINE = 4, 18


def ems(rows: list[list[str]]) -> float:
    """About how narrow a table of these texts can be set.

    >>> ems([["Method", "Rate"], ["Point estimates", "0.05"]])
    10.1
    """

    def characters(text: str) -> float:
        longest_word = max(map(len, text.replace("\n", " ").split(" ")))
        return max(longest_word, min(len(text) / LINES, LINE))

    columns = zip(*rows, strict=False)
    return round(sum(CHARACTER * max(map(characters, texts)) + PADDING for texts in columns), 1)


def _unwrap(entry: nodes.Element) -> None:
    """Take a cell's text out of its paragraph, which would be copied as a line of its own."""
    if len(entry) == 1 and isinstance(entry[0], nodes.paragraph):
        entry[:] = [nodes.inline("", "", *entry[0].children)]


def _measure(app: Sphinx, tree: nodes.document, name: str) -> None:
    for table in list(tree.findall(nodes.table)):
        rows = list(table.findall(nodes.row))
        texts = [[entry.astext() for entry in row] for row in rows]
        for entry in list(table.findall(nodes.entry)):
            _unwrap(entry)
        width, classes = ems(texts), "sdt-table"
        if width > PHONE:
            classes += " sdt-wide"
            for row in rows[1:]:
                for entry, heading in zip(row, texts[0], strict=False):
                    if entry.astext():
                        entry.insert(0, _html(f'<span data-heading="{escape(heading)}"></span>'))
        place = table.parent.index(table)
        table.parent.insert(place + 1, _html("</div>"))
        table.parent.insert(place, _html(f'<div class="{classes}" style="--ems: {width}">'))


def _html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


def setup(app: Sphinx) -> dict[str, bool]:
    """Measure once the references have their titles."""
    app.connect("doctree-resolved", _measure, priority=950)
    return {"parallel_read_safe": True}
