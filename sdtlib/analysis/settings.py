"""The file through which ``sdt analyze`` tells its report what to read and how to analyse it."""

from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any

from sdtlib.analysis.options import OPTIONS
from sdtlib.base.errors import InputError, unknown
from sdtlib.base.paths import book_root
from sdtlib.reading.counts import read_counts
from sdtlib.reading.layout import Reading
from sdtlib.reading.trials import read_trials
from sdtlib.theory.measures import OUTCOMES


def read_data(settings: Mapping[str, Any]) -> Reading:
    """The trials or, if a column of counts is named, the counts that the settings describe."""
    given = {name: value for name, value in settings.items() if name not in OPTIONS}
    counts = any(name in given for name in OUTCOMES)
    reader = read_counts if counts else read_trials
    parameters = signature(reader).parameters
    for name in given:
        if name not in parameters:
            if name in signature(read_trials).parameters:
                raise InputError(f"--{name} is for trials, and does not go with counts.")
            raise unknown("setting", name, [*parameters, *OPTIONS])
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in given:
            hint = {
                "participant": " For a file or a sheet per participant, write @file or @sheet.",
                "signal": " For counts, name --hits and the other three columns instead.",
            }
            raise InputError(f"--{name.replace('_', '-')} is needed.{hint.get(name, '')}")
    return reader(**given)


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
    return read_data(settings), options | {"correlated": settings.get("correlated") == "true"}


def dump(settings: Mapping[str, Any], file: Path) -> None:
    """Write a settings file."""
    import yaml

    files = [str(Path(name).absolute()) for name in settings["files"]]
    text = yaml.safe_dump({**settings, "files": files}, allow_unicode=True, sort_keys=False)
    file.write_text(text, encoding="utf-8")
