"""The `airflow_local_settings.py` of the embedded Airflow, whose processes share one SQLite file."""

from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event

__all__ = ["create_metadata_engine"]

WAIT_SECONDS = 60


def create_metadata_engine(url: str, *, engine_args: dict[str, Any], connect_args: dict[str, Any]) -> Engine:
    engine = create_engine(url, connect_args=connect_args | {"timeout": WAIT_SECONDS}, **engine_args)
    event.listen(engine, "savepoint", _wait_to_write)
    return engine


def _wait_to_write(connection: Connection, _name: str | None) -> None:
    """A backfill reads and then writes inside a savepoint. SQLite waits for another writer only before the read."""
    sqlite: Any = connection.connection.driver_connection
    if not sqlite.in_transaction:
        sqlite.execute("BEGIN IMMEDIATE")
