"""The one way to write an output folder. ``book/manual/output.md`` says what it promises."""

import os
import shutil
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import AcquireReturnProxy, FileLock, Timeout

from sdtlib.base.errors import InputError, SdtError
from sdtlib.base.files import digest, flush, names_below
from sdtlib.base.record import STATE, Record, record_of
from sdtlib.base.swap import ASIDE, DRAFT, JOURNAL, LOCK, free_folder, swap, undo

#: The files of every report. Its tables depend on the chapter.
REPORT_FILES = ("report.html", "report.ipynb")
#: Seconds to wait for the lock: enough for a recovery to end, and not for another command.
PATIENCE = 1.0
#: Seconds between attempts.
PAUSE = 0.02


@contextmanager
def output_folder(
    out: Path | str,
    command: str,
    *,
    writes: Collection[str] = (),
    inputs: Iterable[Path | str] = (),
) -> Iterator[Path]:
    """An empty draft folder, whose files replace the earlier results in ``out`` on success.

    After any failure, or if the draft stays empty, ``out`` is as it was.

    Parameters
    ----------
    command
        The owner, such as ``"analyze"``. A folder that another command owns is refused.
    writes
        Files that are sure to be written, so that a user's file of such a name is refused before
        the work. Others are checked after it, and the results are then kept in a subfolder.
    inputs
        The files, folders and wildcards that the command reads, as they were given.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as out:
    ...     with output_folder(out, "run") as draft:
    ...         _ = (draft / "answer.txt").write_text("42")
    ...     Path(out, "answer.txt").read_text()
    '42'
    """
    out = Path(out)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and the results need a folder.")
    with _locked(out):
        undo(out)
        earlier = record_of(out)
        if earlier.command not in (None, command):
            raise InputError(
                f"{out} holds the results of `sdt {earlier.command}`. Choose another folder."
            )
        _check_inputs(out, [Path(given) for given in inputs], {*earlier.files, *writes})
        if obstacle := _obstacle(out, earlier, writes):
            raise InputError(f"{obstacle}, or choose another folder.")
        _clear(out)
        try:
            for folder in (DRAFT, ASIDE):
                (out / folder).mkdir()
            yield (out / DRAFT).absolute()
            _commit(out, command, earlier)
        finally:
            _clear(out)


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """Hold a folder against other commands, and leave neither lock nor empty new folder behind."""
    made: set[Path] = set()
    try:
        with _acquire(out, made):
            try:
                yield
            finally:
                with suppress(OSError):  # On Windows, releasing the lock removes it.
                    (out / LOCK).unlink()
    finally:
        for folder in (out / STATE, *sorted(made, reverse=True)):
            with suppress(OSError):
                folder.rmdir()


def _acquire(out: Path, made: set[Path]) -> AcquireReturnProxy:
    """Take the lock, noting the folders that had to be made for it."""
    deadline = time.monotonic() + PATIENCE
    while True:
        made.update(folder for folder in (out, *out.parents) if not folder.exists())
        try:
            (out / STATE).mkdir(parents=True, exist_ok=True)
            return FileLock(out / LOCK).acquire(timeout=0)
        except Timeout:
            if time.monotonic() > deadline:
                raise InputError(
                    f"Another command is writing to {out}. Wait for it, or choose another folder."
                ) from None
        except (FileNotFoundError, FileExistsError):  # A command that failed is clearing up.
            if time.monotonic() > deadline:
                raise
        time.sleep(PAUSE)


def _check_inputs(out: Path, inputs: list[Path], results: Collection[str]) -> None:
    """Refuse inputs that would be replaced, or that the results would join on a second run."""
    home = out.resolve()
    paths = [home / name for name in results]
    resolved = {given.resolve(): given for given in inputs}
    for path, given in resolved.items():
        is_wildcard = not path.exists() and any(result.match(str(path)) for result in paths)
        if path == home or path in paths or is_wildcard:
            raise InputError(f"{given} is input, so the results need another folder than {out}.")
    # This is all that a shell leaves of `*.csv`.
    tables = set(home.glob("[!.]*.csv")) - set(paths)
    if len(tables) > 1 and tables <= set(resolved):
        raise InputError(
            f"Every CSV file in {out} is input, and the results would be taken for more. "
            f"Choose another folder, such as {out / 'results'}."
        )


def _obstacle(out: Path, earlier: Record, wanted: Iterable[str]) -> str:
    """What stops the earlier files from being replaced by the wanted ones, and its remedy."""
    for name in wanted:
        if name not in earlier.files and os.path.lexists(out / name):
            return f"{out / name} exists, and is not from an earlier run. Move it"
    for name, written in earlier.files.items():
        path = out / name
        if not path.exists():
            continue
        if written is not None and digest(path) != written:
            return f"{path} has been edited since it was written. Move, rename or delete it"
        try:
            path.open("r+b").close()
        except PermissionError:
            return f"{path} is open in another program, or read-only. Close it"
    return ""


def _commit(out: Path, command: str, earlier: Record) -> None:
    draft = out / DRAFT
    names = [name for name in names_below(draft) if STATE not in Path(name).parts]
    if not names:
        return
    for name in names:
        flush(draft / name)
    new = Record(command, {name: digest(draft / name) for name in names})
    if not (obstacle := _obstacle(out, earlier, names)):
        if None in earlier.files.values():
            _copy_unrecorded(out, earlier.files)
        try:
            swap(out, earlier.files, new)
        except (PermissionError, FileExistsError) as error:
            if (out / JOURNAL).exists():  # Undoing failed too, and the next use must finish it.
                raise
            obstacle = f"{error.filename} is in the way ({error.strerror}). Close or move it"
    if obstacle:
        kept = draft.rename(free_folder(out, "new-results"))
        raise SdtError(
            f"{obstacle} before the next run. The earlier results are unchanged, "
            f"and the new ones are in {kept}."
        )


def _copy_unrecorded(out: Path, names: Iterable[str]) -> None:
    """Keep files that are only presumed to be earlier results, since one may be the user's."""
    kept = free_folder(out, "earlier-results")
    for name in names:
        if (out / name).exists():
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(out / name, kept / name)
    print(f"The files from an older sdtlib are kept in {kept}.", file=sys.stderr)


def _clear(out: Path) -> None:
    """Delete the draft and the replaced files, unless a recovery still needs them."""
    if not (out / JOURNAL).exists():
        for folder in (DRAFT, ASIDE):
            shutil.rmtree(out / folder, ignore_errors=True)
