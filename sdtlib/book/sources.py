"""The files that make up the book, as the wheel carries them and `sdt new` copies them.

The wheel's build hook runs this file on its own, so it imports the standard library only.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

SOURCES = (
    "_config.yml", "_toc.yml", "jupytext.toml", "LICENSE", "book", "data", "notebooks", "params",
)  # fmt: skip


def source_files(root: Path, names: Iterable[str] = SOURCES) -> list[Path]:
    """The sources below ``root``, relative to it, without what editors and Jupyter leave."""
    paths = (path for name in names for path in (root / name, *(root / name).rglob("*")))
    files = (path.relative_to(root) for path in paths if path.is_file())
    visible = (file for file in files if not any(part.startswith(".") for part in file.parts))
    return sorted(file for file in visible if file.suffix not in (".ipynb", ".pyc"))


def copy_sources(root: Path, folder: Path, names: Iterable[str] = SOURCES) -> None:
    """Copy the sources into a folder, writable even if the originals are not."""
    for file in source_files(root, names):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, folder / file)
