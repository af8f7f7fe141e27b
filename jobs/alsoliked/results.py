"""A published version, opened for reading."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

import polars as pl

from alsoliked.settings.loading import load_settings
from alsoliked.store import Store
from alsoliked.store.records import Version
from alsoliked.tables import Tables


@dataclass(frozen=True)
class Results:
    """It stays on the version that it opened, whatever is published later."""

    version: Version
    tables: Tables

    @classmethod
    def open(cls, root: str | Path, day: date | None = None, *, config: str | Path | None = None) -> Self:
        """The current version in a store, or the one for a date. A config file can say how to reach HDFS."""
        return cls.of(Store.of(load_settings(config, {"out": root})), day)

    @classmethod
    def of(cls, store: Store, day: date | None = None) -> Self:
        version = store.version(day)
        return cls(version, Tables(store.version_folder(version.id), version.files))

    def for_user(self, user: str) -> pl.DataFrame:
        """`rank, item, score, source, because`. It is empty for a user who has no list; see `popular`."""
        return self.tables.lookup("recommendations", "user", user)

    def similar_to(self, item: str) -> pl.DataFrame:
        """`rank, similar, score`."""
        return self.tables.lookup("similar", "item", item)

    def popular(self) -> pl.DataFrame:
        """`rank, item, users`: the list for someone of whom nothing is known."""
        return self.tables.scan("popular").collect()

    def titles(self, items: Iterable[str]) -> dict[str, str]:
        """Of those items that the catalogue names."""
        wanted = pl.col("item").is_in(list(items)) & pl.col("title").is_not_null()
        return dict(self.tables.scan("items").filter(wanted).select("item", "title").collect().iter_rows())
