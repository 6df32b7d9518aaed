"""Where the library, the book's sources and the cache are."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]
#: The copy of the book inside an installed wheel.
BUNDLED = PACKAGE / "_book"


def installed_book() -> Path:
    """The book that came with this library: the wheel's copy, or the checkout."""
    return BUNDLED if BUNDLED.exists() else PACKAGE.parent


def book_root() -> Path:
    """The folder that holds ``_toc.yml``, ``book/``, ``notebooks/`` and ``data/``.

    ``SDT_BOOK`` names it outright. Otherwise it is the copy of the book that contains the
    working directory, or else the installed one.
    """
    if "SDT_BOOK" in os.environ:
        return Path(os.environ["SDT_BOOK"])
    for folder in (Path.cwd(), *Path.cwd().parents):
        if all(
            (folder / name).exists() for name in ("_toc.yml", "notebooks", "data/mech_table1.csv")
        ):
            return folder
    return installed_book()


def cache_root() -> Path:
    """The one on-disk cache: ``SDT_CACHE``, or the user's cache folder. Safe to delete."""
    return Path(os.environ.get("SDT_CACHE") or platformdirs.user_cache_path("sdtlib"))
