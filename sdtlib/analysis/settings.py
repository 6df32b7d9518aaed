"""The file through which ``sdt analyze`` tells its report what to read and how to analyse it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sdtlib.analysis.options import OPTIONS
from sdtlib.base.errors import InputError
from sdtlib.base.paths import book_root
from sdtlib.reading.data import read_data
from sdtlib.reading.result import Reading


def load(path: str = "") -> tuple[Reading, dict[str, Any]]:
    """The data and the options for `analyze` in a settings file; by default, the example's.

    Examples
    --------
    >>> data, options = load()
    >>> data.trials["participant"].nunique()
    24
    """
    import yaml

    file = Path(path) if path else book_root() / "data" / "example" / "settings.yml"
    try:
        # As text, so that the value `no` and the participant 007 stay what they are.
        settings = yaml.load(file.read_bytes(), yaml.BaseLoader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"The settings in {file} cannot be read: {error}") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("files"), list):
        raise InputError(f"{file} must hold `name: value` pairs, with a list under `files`.")
    settings["files"] = [file.parent / name for name in settings["files"]]
    options = {name: settings[name] for name in ("methods", "task", "priors") if name in settings}
    reading = {name: value for name, value in settings.items() if name not in OPTIONS}
    return read_data(reading), options | {"correlated": settings.get("correlated") == "true"}


def dump(settings: Mapping[str, Any], file: Path) -> None:
    """Write a settings file."""
    import yaml

    files = [str(Path(name).absolute()) for name in settings["files"]]
    text = yaml.safe_dump({**settings, "files": files}, allow_unicode=True, sort_keys=False)
    file.write_text(text, encoding="utf-8")
