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
    return sorted(
        file
        for file in files
        if file.suffix not in (".ipynb", ".pyc") and not any(p.startswith(".") for p in file.parts)
    )


def copy_book(root: Path, folder: Path) -> None:
    """Copy the sources into a new or empty folder, writable even if the originals are not."""
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty. Choose a new folder.")
    for file in source_files(root):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, folder / file)
