"""The `[input]` table: which files hold the log, and how to read them."""

from typing import Literal

from alsoliked.settings.section import Count, FilePath, Section, Share


class InputSettings(Section, frozen=True):
    paths: tuple[FilePath, ...] = ()
    """Files, folders or globs."""
    links: tuple[FilePath, ...] = ()
    """Lists for the `alsoliked_cooccurrence` DAG to read instead of `paths`."""
    catalogue: FilePath | None = None
    """A file of item ids, titles and categories."""
    format: Literal["auto", "table", "lists", "netflix", "parquet", "jsonl"] = "auto"
    encoding: str = "utf-8"
    user: str | Count | None = None
    """A column's name, or its position from 1. The same goes for `item`, `rating` and `time`."""
    item: str | Count | None = None
    rating: str | Count | None = None
    time: str | Count | None = None
    repeats: Literal["auto", "latest", "sum"] = "auto"
    """Whether a pair's latest rating wins or its rows add up."""
    max_bad_share: Share = 0.0
    """The share of rows that may be malformed. They are saved with their reasons."""
    window_days: Count | None = None
    """Keep only this many days, ending with the run's date."""
    wait_for_partition: bool = True
    """Whether a DAG run needs the partition of its own date, when the input is dated."""
