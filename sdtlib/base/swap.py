"""Exchange a folder's earlier results for a finished draft, or put them back.

No system renames several files at once. So the new record is first saved as a journal. Then the
earlier files move aside, the new ones move in, and the journal becomes the record. Old and new
files are never seen together, and until that last rename every step can be undone.
"""

import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from sdtlib.base.files import digest, names_below
from sdtlib.base.paths import PACKAGE
from sdtlib.base.record import RECORD, STATE, Record

LOCK, JOURNAL, DRAFT, ASIDE = (f"{STATE}/{name}" for name in ("lock", "journal", "draft", "aside"))

WATCHDOG = """
import sys
sys.path.insert(0, sys.argv[1])
from sdtlib.base.swap import recover
sys.stdin.read()  # Returns when the command that started this one dies.
recover(sys.argv[2])
"""


def swap(out: Path, earlier: Collection[str], new: Record) -> None:
    """Move the earlier files to ``ASIDE`` and the draft's into place. The caller holds the lock."""
    leaving = [(out / name, out / ASIDE / name) for name in earlier if (out / name).exists()]
    arriving = [(out / DRAFT / name, out / name) for name in new.files]
    with _watchdog(out):
        try:
            new.write(out / JOURNAL)
            for folder in {target.parent for _, target in leaving + arriving}:
                folder.mkdir(parents=True, exist_ok=True)
            for source, target in [*leaving, *arriving, (out / JOURNAL, out / RECORD)]:
                source.replace(target)
        finally:
            undo(out)
    _remove_empty_folders(out, earlier)


def undo(out: Path) -> None:
    """Reverse an unfinished swap, if there is one. This too may be interrupted and run again."""
    if not (out / JOURNAL).exists():
        return
    new = Record.read(out / JOURNAL).files
    for name, written in new.items():
        if not (out / DRAFT / name).exists() and digest(out / name) == written:
            (out / DRAFT / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).replace(out / DRAFT / name)
    for name in names_below(out / ASIDE):
        if not (out / name).exists():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / ASIDE / name).replace(out / name)
    if names_below(out / ASIDE):  # Somebody has taken their names since.
        (out / ASIDE).rename(free_folder(out, "earlier-results"))
    _remove_empty_folders(out, new)
    (out / JOURNAL).unlink()


def recover(out: Path | str) -> None:
    """Make a folder's results whole, if a command died while replacing them.

    Call this before reading from an output folder. Usually it only looks for one file.
    """
    if Path(out, JOURNAL).exists():
        with FileLock(Path(out, LOCK)):
            undo(Path(out))


def free_folder(out: Path, name: str) -> Path:
    """The first of ``name-1``, ``name-2``, … that does not exist yet."""
    folders = (out / f"{name}-{number}" for number in count(1))
    return next(folder for folder in folders if not folder.exists())


@contextmanager
def _watchdog(out: Path) -> Iterator[None]:
    """A second process that calls `recover` if this one is killed outright."""
    with subprocess.Popen(
        [sys.executable, "-P", "-c", WATCHDOG, PACKAGE.parent, out.absolute()],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            yield
        finally:
            process.kill()


def _remove_empty_folders(out: Path, names: Collection[str]) -> None:
    folders = {folder for name in names for folder in Path(name).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            (out / folder).rmdir()
