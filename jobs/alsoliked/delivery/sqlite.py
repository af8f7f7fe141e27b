"""SQLite. Rows are replaced in place; the write-ahead log lets readers go on with the old ones meanwhile."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from alsoliked.delivery.database import MARK, WAIT_SECONDS, Contents, Database, quoted
from alsoliked.errors import AlsolikedError, PermanentError

TYPES = {"id": "text", "json": "text"}
ROWS_PER_INSERT = 160
"""Many rows in a statement load faster than one, and older SQLites take at most 999 values."""


@dataclass(frozen=True)
class Sqlite(Database):
    connection: sqlite3.Connection

    def comment_on(self, name: str) -> str | None:
        query = "SELECT sql FROM sqlite_master WHERE name = ? COLLATE NOCASE"
        found = self.connection.execute(query, [name]).fetchone()
        return found[0] if found else None

    def first_row(self, name: str) -> tuple[Any, ...] | None:
        return next(self.connection.execute(f"SELECT * FROM {quoted(name)}"), None)

    def replace(self, contents: Contents) -> None:
        execute = self.connection.execute
        for table, parts in contents.items():
            name, index = self.prefix + table.name, f"{self.prefix}{table.name}_by_{table.key}"
            if self.has(index):  # Building it afterwards is faster than keeping it up.
                execute(f"DROP INDEX {quoted(index)}")
            if self.has(name):
                execute(f"DELETE FROM {quoted(name)}")
            else:
                execute(f"CREATE TABLE {quoted(name)} (/* {MARK} */ {table.definition.format(**TYPES)})")
            for rows in (batch for part in parts for batch in part.iter_slices(ROWS_PER_INSERT)):
                slots = ", ".join([f"({', '.join('?' * rows.width)})"] * rows.height)
                execute(f"INSERT INTO {quoted(name)} VALUES {slots}", list(chain.from_iterable(rows.rows())))
            execute(f"CREATE INDEX {quoted(index)} ON {quoted(name)} (/* {MARK} */ {quoted(table.key)})")


@contextmanager
def transaction(file: str, prefix: str) -> Iterator[Sqlite]:
    try:
        with closing(sqlite3.connect(file, timeout=WAIT_SECONDS, isolation_level=None)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield Sqlite(prefix, connection)
    except sqlite3.Error as error:
        kind = AlsolikedError if isinstance(error, sqlite3.OperationalError) else PermanentError
        raise kind(f"{file}: {error}.") from None
