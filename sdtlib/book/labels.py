"""Where a label leads, for reports and notebooks that are read away from the site."""

import re
from dataclasses import dataclass

from docutils.nodes import make_id

from sdtlib.base.paths import book_root
from sdtlib.book import toc


@dataclass(frozen=True)
class Target:
    """A labelled heading, and its address within the site."""

    title: str
    address: str


def target(label: str) -> Target | None:
    """The heading that follows a label, anywhere in the book."""
    root = book_root()
    labelled = re.compile(rf"^(?:# )?\({re.escape(label)}\)=[\s#]+(.+)", re.M)
    for page in (*root.glob("notebooks/*/*.py"), *root.glob("book/**/*.md")):
        if found := labelled.search(page.read_text(encoding="utf-8")):
            return Target(found[1], f"{toc.document(page.relative_to(root))}.html#{make_id(label)}")
    return None
