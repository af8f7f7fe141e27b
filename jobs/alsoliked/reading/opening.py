"""Settle, once for a run, which files are read and how."""

import calendar
from datetime import UTC, date, datetime
from typing import Literal

import polars as pl
from msgspec.structs import replace

from alsoliked.errors import InputError, SettingsError
from alsoliked.reading.blocks import read_pieces, split_source
from alsoliked.reading.columns import AMOUNTS, find_columns, is_header, plain
from alsoliked.reading.files import find_files
from alsoliked.reading.heads import Head, read_head
from alsoliked.reading.numbers import find_decimal_mark
from alsoliked.reading.sniffing import sniff_log
from alsoliked.reading.source import InputFile, Layout, Source
from alsoliked.reading.times import find_date_orders
from alsoliked.settings import Settings
from alsoliked.settings.input import InputSettings
from alsoliked.storage import locate

DAY = 86_400


def open_source(settings: Settings, day: date | None, *, lists: bool = False) -> Source:
    """The input as it stood at the end of `day`, UTC. With `lists`, spaces separate one user's items."""
    options = settings.input
    first_day = None
    if options.window_days:
        last = (day or datetime.now(UTC).date()).toordinal()
        first_day = date.fromordinal(max(1, last + 1 - options.window_days))
    files, layouts = _find_layouts(_list_files(settings, first_day, day), settings, lists)
    source = Source(files, layouts, keep_bad_rows=options.max_bad_share > 0)
    if "time" in layouts[0].columns:
        since = first_day and calendar.timegm(first_day.timetuple())
        source = replace(source, since=since, until=day and calendar.timegm(day.timetuple()) + DAY)
    elif first_day and not all(file.day for file in files):
        raise SettingsError("input.window_days needs a time column, or a date in each file's name or folder.")
    return _with_spellings(replace(source, repeats=_repeats(layouts[0], options)), settings)


def _list_files(settings: Settings, first_day: date | None, last_day: date | None) -> list[InputFile]:
    if not settings.input.paths:
        raise SettingsError("No input is named. Give a file, folder or glob, or set input.paths.")
    files: dict[str, InputFile] = {}
    for path in settings.input.paths:
        if not (found := find_files(settings, path)):
            raise InputError(f"{path}: no such file, or no data files there.")
        files |= {str(file.location): file.as_input() for file in found}
    span = (first_day or date.min, last_day or date.max)
    if kept := [file for file in files.values() if file.day is None or span[0] <= file.day <= span[1]]:
        return kept
    days = sorted(file.day for file in files.values() if file.day)
    wanted = f"{first_day or 'the start'} to {last_day or 'today'}"
    raise InputError(f"The input is dated {days[0]} to {days[-1]}, so it has nothing from {wanted}.")


def _find_layouts(
    files: list[InputFile], settings: Settings, lists: bool
) -> tuple[tuple[InputFile, ...], tuple[Layout, ...]]:
    """The largest file is the best sample. Others are sniffed only if they begin differently."""
    known: list[tuple[Layout, Head]] = []
    placed = []
    for file in sorted(files, key=lambda file: (-file.size, file.path)):
        location = locate(file.path, settings.hdfs)
        start = read_head(location, settings.input, whole_sample=False)
        index = next(
            (at for at, pair in enumerate(known) if _begins_like(start, *pair, settings.input)), None
        )
        if index is None:
            head = read_head(location, settings.input)
            if (layout := _sniff(head, settings.input, lists)) is None:
                continue
            index = len(known)
            known.append((layout, head))
            _check_alike(known[0], known[-1])
        placed.append(replace(file, layout=index))
    if not placed:
        raise InputError(f"{', '.join(settings.input.paths)}: the input is empty.")
    return tuple(sorted(placed, key=lambda file: file.path)), tuple(layout for layout, _ in known)


def _sniff(head: Head, settings: InputSettings, lists: bool) -> Layout | None:
    if head.parquet is not None:
        values = [[] if column.dtype.is_nested() else list(map(str, column)) for column in head.parquet]
        columns = find_columns(head.path, head.parquet.columns, values, settings)
        layout = Layout("parquet", names=tuple(head.parquet.columns), columns=columns)
    elif head.text.strip() and (sniffed := sniff_log(head.path, head.text, settings, lists)):
        layout = sniffed
    else:
        return None
    rows_per_line = len(head.text.split()) / head.text.count("\n") if layout.format == "lists" else 1
    return replace(layout, coding=head.coding, rows_per_byte=head.lines_per_byte * rows_per_line)


def _begins_like(head: Head, layout: Layout, model: Head, settings: InputSettings) -> bool:
    if head.coding != layout.coding or head.is_parquet != model.is_parquet:
        return False
    if head.is_parquet:
        return True
    lines, model_lines = (text.split("\n", layout.skip + 1) for text in (head.text, model.text))
    if layout.names and layout.skip:
        return lines[layout.skip - 1 : layout.skip] == model_lines[layout.skip - 1 : layout.skip]
    if layout.skip or layout.format != "table":
        return not layout.skip and _outline(lines[0]) == _outline(model_lines[0])
    cells = lines[0].split(layout.separator)
    return len(cells) == layout.width and not is_header(cells, settings)


def _outline(line: str) -> set[str]:
    return set(line) & set(",;|\t:{")


def _check_alike(*pair: tuple[Layout, Head]) -> None:
    for role in ("rating", "time"):
        (_, without), (layout, having) = sorted(pair, key=lambda known: role in known[0].columns)
        if len({role in layout.columns for layout, _ in pair}) > 1:
            raise InputError(
                f"{having.path} has a {role} column but {without.path} has none. "
                f"Leave one of them out, or set input.{role} = none."
            )


def _repeats(layout: Layout, settings: InputSettings) -> Literal["latest", "sum"]:
    if settings.repeats != "auto":
        return settings.repeats
    named = layout.names and "rating" in layout.columns
    return "sum" if named and plain(layout.names[layout.columns["rating"]]) in AMOUNTS.split() else "latest"


def _with_spellings(source: Source, settings: Settings) -> Source:
    """Settle what 1,234 and 01/02/2027 mean. While a date leaves that open, read on until another shows it."""
    decimal, order = settings.input.decimal, settings.input.date_order
    splits = split_source(source, 1 << 18)
    for at, piece in enumerate(
        piece for split in splits for piece in read_pieces(source, split, settings.hdfs)
    ):
        fields = piece.fields(source.layouts[piece.file.layout]).select(pl.col(pl.String))
        if decimal == "auto" and "rating" in fields:
            decimal = find_decimal_mark(fields["rating"])
        orders = find_date_orders(fields["time"]) if order == "auto" and "time" in fields else set()
        if shown := orders - {"auto"}:
            order = min(shown)
        if order != "auto" or not (orders or at):
            break
    return replace(source, decimal=decimal, date_order=order)
