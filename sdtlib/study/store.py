"""``study.sqlite``: results saved as they come. The manual documents the format.

SQLite commits a batch whole or not at all, so a kill or a full disk loses only the batch.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sdtlib.base import cache
from sdtlib.base.errors import InputError, SdtError
from sdtlib.design.design import Design
from sdtlib.study.replication import STREAMS, Row, encode

FILE = "study.sqlite"
FORMAT = 1
#: Seconds to wait while another process writes.
TIMEOUT = 60
SCHEMA = (
    "CREATE TABLE study (settings TEXT NOT NULL, streams INTEGER NOT NULL, versions TEXT NOT NULL)",
    "CREATE TABLE designs (id INTEGER PRIMARY KEY, fields TEXT NOT NULL UNIQUE)",
    """CREATE TABLE results (
        design INTEGER NOT NULL REFERENCES designs, replication INTEGER NOT NULL,
        method TEXT NOT NULL, effect TEXT NOT NULL, estimate REAL, low REAL, high REAL,
        PRIMARY KEY (design, replication, method, effect)
    ) WITHOUT ROWID""",
    f"PRAGMA user_version = {FORMAT}",
)


def is_damaged(path: Path) -> bool:
    """Whether there is a file here that SQLite cannot read in full."""
    if not path.is_file():
        return False
    try:
        with closing(sqlite3.connect(path, timeout=TIMEOUT)) as connection:
            return connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok"
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


@contextmanager
def connect(path: Path | None) -> Iterator[sqlite3.Connection]:
    """An open database, whose failures are reported under its name. No path keeps it in memory."""
    if path and is_damaged(path):
        raise SdtError(
            f"{path} is damaged, or is no study, so it cannot be read or resumed. Restore a copy; "
            "or delete it, and the same command simulates the same results afresh."
        )
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=TIMEOUT)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise SdtError(
            f"{path or 'memory'}: {error}. Results already saved are kept; once the cause is "
            "mended, the same command resumes."
        ) from None


@dataclass(frozen=True)
class Store:
    """An open study."""

    connection: sqlite3.Connection

    @classmethod
    @contextmanager
    def open(cls, path: Path | None, settings: Mapping[str, Any]) -> Iterator["Store"]:
        """Start a study or resume it, if its settings are these. No path keeps it in memory."""
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        with connect(path) as connection:
            store = cls(connection)
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for statement in SCHEMA:
                        connection.execute(statement)
                    header = json.dumps(settings), STREAMS, json.dumps(cache.versions())
                    connection.execute("INSERT INTO study VALUES (?, ?, ?)", header)
            store._require(settings, path)
            yield store

    @classmethod
    @contextmanager
    def read(cls, path: Path) -> Iterator["Store"]:
        """Open a saved study without starting one."""
        if not path.is_file():
            raise InputError(f"There is no study at {path}.")
        with connect(path) as connection:
            yield cls(connection)

    @property
    def settings(self) -> dict[str, Any]:
        """What the study was started with."""
        version = self.connection.execute("PRAGMA user_version").fetchone()[0]
        if version != FORMAT:
            cause = "was saved by a later sdtlib" if version > FORMAT else "is not a study"
            raise InputError(f"This {FILE} {cause}: its format is {version}, and ours {FORMAT}.")
        return json.loads(self.connection.execute("SELECT settings FROM study").fetchone()[0])

    def _require(self, wanted: Mapping[str, Any], path: Path | None) -> None:
        saved, wanted = _flatten(self.settings), _flatten(json.loads(json.dumps(wanted)))
        changes = [
            f"{name} is {saved.get(name)} there and {wanted.get(name)} here"
            for name in saved | wanted
            if saved.get(name) != wanted.get(name)
        ]
        if self.connection.execute("SELECT streams FROM study").fetchone()[0] != STREAMS:
            changes.append("another version of sdtlib simulated it, so it can only be read")
        if changes:
            raise InputError(
                f"{path} holds a study with other settings: {'; '.join(changes[:4])}. "
                "It is unchanged. Choose another folder."
            )

    def add(self, design: Design, rows: Sequence[Row]) -> None:
        """Save the rows, all or none."""
        with self.connection as connection:
            connection.execute("INSERT OR IGNORE INTO designs VALUES (NULL, ?)", [encode(design)])
            number = self._find(design)
            insert = "INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?, ?, ?, ?)"
            connection.executemany(insert, [(number, *row) for row in rows])

    def results(self, design: Design, below: int = 2**62) -> pd.DataFrame:
        """The saved rows of a design's first replications."""
        query = "SELECT replication, method, effect, estimate, low, high FROM results"
        query += " WHERE design = ? AND replication < ?"
        types = {"replication": int, "estimate": float, "low": float, "high": float}
        return pd.read_sql(query, self.connection, params=(self._find(design), below), dtype=types)

    def _find(self, design: Design) -> int | None:
        query = "SELECT max(id) FROM designs WHERE fields = ?"
        return self.connection.execute(query, [encode(design)]).fetchone()[0]


def _flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    rest = {name: value for name, value in settings.items() if name != "design"}
    return rest | settings.get("design", {})
