"""Single files: written whole or not at all, listed, and recognised by their content."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4


def write_file(path: Path | str, content: str | bytes | memoryview) -> None:
    """Write beside the file and rename, so that no kill or full disk damages an earlier one."""
    path = Path(path)
    aside = path.with_name(f".{uuid4().hex}.part")
    try:
        with aside.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        flush(aside)
        aside.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        aside.unlink(missing_ok=True)


def write_sealed(path: Path, content: bytes) -> None:
    """Keep something that can be computed again, behind its checksum, if the disk allows."""
    with suppress(OSError):
        write_file(path, hashlib.sha256(content).digest() + content)


def read_sealed(path: Path) -> bytes | None:
    """What `write_sealed` kept, or None if it is absent or damaged."""
    with suppress(OSError), path.open("rb") as file:
        checksum, content = file.read(hashlib.sha256().digest_size), file.read()
        if hashlib.sha256(content).digest() == checksum:
            return content
    return None


def flush(path: Path) -> None:
    """Wait until a file is on the disk. A network drive may say only now that it is full."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def digest(path: Path) -> str | None:
    """The SHA-256 of a file, or None if there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def names_below(folder: Path) -> list[str]:
    """Every file below a folder, as a relative path with forward slashes."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(file.relative_to(folder).as_posix() for file in files)


def contents(path: Path) -> dict[str, str | None]:
    """The digest of a file, or of every file below a folder, by name."""
    return {name: digest(path / name) for name in (".", *names_below(path))}
