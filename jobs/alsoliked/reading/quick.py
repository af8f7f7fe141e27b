"""From a block of clean text to a column for each role, with Polars' own readers.

Anything unusual gives None, and is left to `careful`, which finds the same fields in whatever passes here.
"""

import polars as pl

from alsoliked.reading.careful import split_lists, trimmed, under_headings
from alsoliked.reading.source import Layout

Types = dict[str, pl.DataType]
PROBE_BYTES = 2000


def parse_quickly(data: bytes, layout: Layout, types: Types) -> pl.DataFrame | None:
    """Columns are text, except those roles in `types` that parse as such, which is faster still."""
    start = data[: data.find(b"\n", PROBE_BYTES) + 1 or None]
    types = {
        role: dtype for role, dtype in types.items() if _attempt(start, layout, {role: dtype}) is not None
    }
    fields = _attempt(data, layout, types)
    return _attempt(data, layout, {}) if fields is None and types else fields


def _attempt(data: bytes, layout: Layout, types: Types) -> pl.DataFrame | None:
    types = {role: types.get(role, pl.String()) for role in layout.columns}
    try:
        if layout.format == "lists":
            return split_lists(data, layout).select("user", "item")
        if layout.format == "jsonl":
            schema = {name: types[role] for role, name in layout.named_columns.items()}
            return pl.read_ndjson(data, schema=schema).rename(dict(zip(schema, types, strict=True)))
        return _table(data, layout, types)
    except (pl.exceptions.PolarsError, OSError):  # Text that starts like a zlib stream gives an OSError.
        return None


def _table(data: bytes, layout: Layout, types: Types) -> pl.DataFrame | None:
    if any(mark.encode() in data for mark in layout.separators.replace(layout.separator, "")):
        return None
    # Polars takes a separator of one byte, so `::` is two colons with an empty column between them.
    step, separator = len(layout.separator), layout.separator[0]
    roles = {at * step: role for role, at in layout.columns.items()}
    names = [roles.get(at, str(at)) for at in range((layout.width - 1) * step + 1)]
    quoted = step == 1 and b'"' in data
    table = pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char='"' if quoted else None,
        schema={name: types.get(name, pl.String()) for name in names},
        missing_columns="insert",
    )
    if any(table[name].count() for at, name in enumerate(names) if at % step):
        return None
    if table[names[0]].has_nulls():
        table = table.filter(pl.any_horizontal(pl.all().is_not_null()))
    if not _is_rectangular(data, table, layout):
        return None
    frame = table.select(list(types))
    if not data.isascii() or any(blank.encode() in data for blank in " \t\r".replace(separator, "")):
        frame = frame.with_columns(trimmed(pl.col(pl.String)))
    if quoted and any(texts.str.starts_with('"').any() for texts in frame.select(pl.col(pl.String))):
        return None  # Polars sees no quotes in a field that starts with a space.
    if layout.format == "netflix":
        return under_headings(frame, frame["rating"].is_null() & frame["user"].str.ends_with(":"))
    return frame.with_columns(pl.col("^rating$").fill_null(1)) if layout.format == "mahout" else frame


def _is_rectangular(data: bytes, table: pl.DataFrame, layout: Layout) -> bool:
    """Polars pads a short row, so only the number of separators tells it from a blank last field."""
    if layout.format == "netflix" or layout.format == "mahout":
        return not any(table[role].has_nulls() for role in ("user", "item") if role in table)
    if layout.separator == " ":
        return not any(column.has_nulls() for column in table)
    if not table[:, -1].has_nulls():
        return True
    mark = layout.separator[0]
    inside_quotes = table.select(pl.col(pl.String).str.count_matches(mark, literal=True).sum()).row(0)
    return bool(data.count(mark.encode()) - sum(inside_quotes) == table.height * (table.width - 1))
