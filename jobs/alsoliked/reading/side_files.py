"""The small files beside the log: a catalogue of titles, and the rules' lists of ids and pairs."""

import polars as pl

from alsoliked.errors import InputError
from alsoliked.reading.columns import find_named, plain
from alsoliked.reading.fields import parse_carefully
from alsoliked.reading.heads import open_input, read_head
from alsoliked.reading.sniffing import sniff_table
from alsoliked.reading.text import open_text, without_head
from alsoliked.settings.input import InputSettings
from alsoliked.storage import Location


def read_catalogue(location: Location, settings: InputSettings) -> pl.DataFrame:
    """One row for each `item`, with its `title` (null if it has none) and its list of `categories`."""
    table, names = _read_table(location, InputSettings(encoding=settings.encoding, item=_name(settings.item)))
    found: dict[str, int] = {}
    for role in ("title", "categories", "item") if names else ():
        if (at := find_named(role, names, found)) is not None:
            found[role] = at
    plain_names = [plain(name) for name in names]
    for name in ("id", _name(settings.item) or ""):
        if name and plain(name) in plain_names and (name != "id" or "item" not in found):
            found["item"] = plain_names.index(plain(name))
    if not found.keys() & {"title", "categories"}:
        found = {"title": 1, "categories": 2} | found
    if "item" not in found:
        found["item"] = found.get("title", 0) if 0 in found.values() else 0
    if table.width < 2 or table.is_empty():
        raise InputError(
            f"{location}: a catalogue needs rows of an item id, a title and, if you like, categories."
        )
    item, title, categories = (
        table.to_series(found[role])
        if found.get(role, table.width) < table.width
        else pl.Series([""] * len(table))
        for role in ("item", "title", "categories")
    )
    if categories.dtype != pl.List:
        categories = categories.cast(pl.String).str.split("|")
    category = pl.element().cast(pl.String).str.strip_chars()
    categories = categories.list.eval(category.filter(~category.is_in(["", "(no genres listed)"])))
    catalogue = pl.DataFrame(
        {
            "item": item.cast(pl.String),
            "title": title.cast(pl.String).replace("", None),
            "categories": categories,
        }
    )
    catalogue = catalogue.filter(pl.col("item") != "").with_columns(pl.col("categories").fill_null([]))
    titled_first = catalogue.sort(pl.col("title").is_null(), maintain_order=True)
    return titled_first.unique("item", keep="first", maintain_order=True)


def read_ids(location: Location, encoding: str = "utf-8") -> pl.Series:
    """The id on each line."""
    table, names = _read_table(location, InputSettings(encoding=encoding))
    return table.to_series(0).cast(pl.String).alias("id")


def read_pairs(location: Location, encoding: str = "utf-8") -> pl.DataFrame:
    """The `user` and `item` on each line."""
    table, names = _read_table(location, InputSettings(encoding=encoding))
    return pl.DataFrame({"user": table.to_series(0), "item": table.to_series(1)})


def _name(column: str | int | None) -> str | None:
    return column if isinstance(column, str) else None


def _read_table(location: Location, settings: InputSettings) -> tuple[pl.DataFrame, list[str]]:
    head = read_head(location, settings)
    table = sniff_table(head.text, settings)
    layout = table.layout({str(at): at for at in range(table.width)})
    with open_input(location) as file, open_text(file, head.path, head.coding) as read:
        rows = parse_carefully(without_head(read(-1), layout.skip), layout)
    return rows.select(list(layout.columns)), table.names
