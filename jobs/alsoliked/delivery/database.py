"""The tables that are delivered, and what delivery needs of a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from alsoliked.errors import PermanentError

MARK = "Made by alsoliked, which replaces it at each delivery."
"""Everything that we create carries this comment, and nothing without it is ever changed."""
WAIT_SECONDS = 600
"""For a database that others keep locked."""


class Table(NamedTuple):
    name: str
    key: str
    """The indexed column."""
    definition: str
    """The columns in SQL, with the types that differ between databases left open."""


RECOMMENDATIONS = Table(
    "recommendations",
    "user",
    '"user" {id}, rank integer, item {id}, score double precision, source text, because {json}',
)
SIMILAR = Table("similar", "item", 'item {id}, rank integer, "similar" {id}, score double precision')
POPULAR = Table("popular", "rank", "rank integer, item {id}, users bigint")
DELIVERY = Table("delivery", "version", "version text, date date, store text, format integer")
"""One row, which says what the other tables hold."""

LISTS = (RECOMMENDATIONS, SIMILAR, POPULAR)

Contents = Mapping[Table, Iterable[pl.DataFrame]]


@dataclass(frozen=True)
class Database(ABC):
    """One open transaction, during which no other delivery to these tables runs."""

    prefix: str

    @abstractmethod
    def comment_on(self, name: str) -> str | None:
        """Text that holds the comment of whatever has this name. None if the name is free."""

    @abstractmethod
    def first_row(self, name: str) -> tuple[Any, ...] | None: ...

    @abstractmethod
    def replace(self, contents: Contents) -> None:
        """Readers see nothing of it until the transaction ends."""

    def has(self, name: str) -> bool:
        """Refuses a name that someone else has taken."""
        comment = self.comment_on(name)
        if comment is not None and MARK not in comment:
            raise PermanentError(
                f"The database has a {name!r} that alsoliked did not make, so nothing was changed. "
                "Choose other names with --prefix or deliver.prefix."
            )
        return comment is not None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
