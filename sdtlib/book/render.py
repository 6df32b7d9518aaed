"""Run Sphinx, with the settings that the site and the reports share."""

import io
import os
import platform
import re
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.errors import SphinxError
from sphinx.util.docutils import docutils_namespace, patch_docutils

from sdtlib import cache
from sdtlib.errors import SdtError
from sdtlib.paths import book_root

STATIC = Path(__file__).with_name("static")


def settings() -> dict[str, Any]:
    """The Sphinx settings that make a page read the same in a report and on the site."""
    return {
        "myst_enable_extensions": ["colon_fence", "deflist", "dollarmath", "smartquotes"],
        "myst_dmath_double_inline": True,
        # MyST's smart quotes spare escaped text, such as a user's labels; Sphinx's do not.
        "smartquotes": False,
        "numfig": True,
        "numfig_format": {"figure": "Figure %s", "table": "Table %s"},
        "html_math_renderer": "mathml",
        "html_scaled_image_link": False,
        "bibtex_bibfiles": [str(bib) for bib in sorted(book_root().glob("book/references/*.bib"))],
        "bibtex_reference_style": "sdt",
        "bibtex_default_style": "sdt",
    }


def render(
    source: Path,
    out: Path,
    config: Mapping[str, Any],
    prepare: Callable[[Sphinx], object] = lambda app: None,
) -> list[str]:
    """Render every page afresh, and return Sphinx's warnings, each of which names its page."""
    warnings = io.StringIO()
    try:
        with patch_docutils(None), docutils_namespace():
            app = Sphinx(
                source, None, out, source / ".doctrees", "html", dict(config),
                status=None, warning=warnings, freshenv=True,
            )  # fmt: skip
            prepare(app)
            app.build(force_all=True)
    except SphinxError as error:
        raise SdtError(f"Sphinx failed: {error}") from error
    text = re.sub(r"\x1b\[[\d;]*m", "", warnings.getvalue())
    return text.replace(f"{source.resolve()}{os.sep}", "").splitlines()


def software() -> dict[str, str]:
    """The versions that a reader needs in order to get the same numbers and figures."""
    drawing = {name: version(name) for name in ("arviz", "matplotlib", "papermill")}
    return {"Python": platform.python_version()} | cache.versions() | drawing
