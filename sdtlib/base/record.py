"""The record of which command wrote which files of an output folder."""

import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sdtlib.base.files import names_below, write_file

#: The hidden part of an output folder, and the record within it.
STATE = ".sdt"
RECORD = f"{STATE}/written.json"


@dataclass(frozen=True)
class Record:
    """Who owns a folder, and the SHA-256 of each file that it wrote there.

    A digest of None marks a file from sdtlib 0.1, which cannot be told from a user's.
    """

    command: str | None = None
    files: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Record":
        """The record in a file. A missing or damaged one claims nothing, which is always safe."""
        try:
            record = cls(**json.loads(path.read_bytes()))
            return cls(record.command, _inside(dict(record.files)))
        except (FileNotFoundError, ValueError, TypeError):
            return cls()

    def write(self, path: Path) -> None:
        """Save it."""
        write_file(path, json.dumps(asdict(self), indent=1))


# What sdtlib 0.1 wrote. It left marks in its folders, but recorded only a report's files.
OLD_ANALYSIS = (
    "estimates.csv", "conditions.csv", "participants.csv", "items.csv", "variability.csv",
    "correlations.csv", "convergence.csv", "rows.csv", "posterior.nc", "pilot.yml", "summary.txt",
    "settings.yml", "rating_estimates.csv", "rating_conditions.csv", "rating_participants.csv",
    "rating_variability.csv", "rating_roc.csv", "rating_pooled.csv",
)  # fmt: skip
OLD_STUDY = {
    "power": ("summary.csv", "replications.csv"),
    "plan": ("plan.csv", "alternatives.csv", "false_positives.csv"),
}
OLD_MARK, OLD_REPORT = ".sdt-analysis", ".sdt-report.json"


def record_of(out: Path) -> Record:
    """A folder's record or, if it has none, what the marks in it say."""
    if (out / RECORD).exists():
        return Record.read(out / RECORD)
    command: str | None
    names = [OLD_MARK, OLD_REPORT]
    with suppress(FileNotFoundError, ValueError):
        names += json.loads((out / OLD_REPORT).read_bytes())
    if (out / OLD_MARK).exists():
        command, names = "analyze", [*names, *OLD_ANALYSIS]
    elif command := _study_command(out / "study.sqlite"):
        names += OLD_STUDY.get(command, ())
    elif (out / OLD_REPORT).exists():
        command = "run"
    elif (out / "html/.digest").exists():
        command, names = "build", [f"html/{name}" for name in names_below(out / "html")]
    return Record(command, _inside({name: None for name in names if (out / name).is_file()}))


def _study_command(path: Path) -> str | None:
    """The command that a study belongs to, though it may have written nothing else yet."""
    if not path.is_file():
        return None
    with suppress(sqlite3.Error, ValueError, TypeError), closing(sqlite3.connect(path)) as study:
        return json.loads(study.execute("SELECT settings FROM study").fetchone()[0]).get("command")
    return None


def _inside(files: dict[str, str | None]) -> dict[str, str | None]:
    """Only the files within the folder, whatever a record from elsewhere says."""
    return {
        name: digest
        for name, digest in files.items()
        if not Path(name).anchor and ".." not in Path(name).parts
    }
