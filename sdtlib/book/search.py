"""A Sphinx extension that teaches the site's search the field's spellings.

The index and the query are folded alike: here, and in ``static/search.js``.
"""

import re
import unicodedata
from itertools import groupby

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

from sdtlib.book.render import STATIC

#: d′ and A′, however they are typed. The same pattern serves Python and JavaScript.
PRIMED = r"(?<![\w'’])([da])(?:['’′`](?!\w)|[ _-]?prime\b)"


class Language(SearchEnglish):
    """English, in which accents do not count and d′ is a word."""

    js_splitter_code = f"const PRIMED = /{PRIMED}/g;\n" + (STATIC / "search.js").read_text("utf-8")

    def split(self, input: str) -> list[str]:
        """The words of a text.

        >>> Language({}).split("Bürkner's d′, D prime, d' and A′")
        ['burkner', 's', 'dprime', 'dprime', 'dprime', 'and', 'aprime']
        """
        letters = unicodedata.normalize("NFKD", input.lower())
        unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
        return super().split(re.sub(PRIMED, r"\1prime", unaccented))


def _join_names(app: Sphinx, tree: nodes.document, name: str) -> None:
    """Make one word of a name that BibTeX's braces have split, as in ``B{\\"u}rkner``."""
    for protected in list(tree.findall(nodes.inline)):
        if "bibtex-protected" in protected["classes"]:
            protected.parent.replace(protected, protected.children)
    for parent in list(tree.findall(nodes.TextElement)):
        children: list[nodes.Node] = []
        for is_text, run in groupby(parent.children, lambda child: isinstance(child, nodes.Text)):
            parts = list(run)
            children += [nodes.Text("".join(map(str, parts)))] if is_text else parts
        parent[:] = children


def setup(app: Sphinx) -> dict[str, bool]:
    """Put the language in the place of Sphinx's English."""
    app.add_search_language(Language)
    app.connect("doctree-resolved", _join_names, priority=960)
    return {"parallel_read_safe": True}
