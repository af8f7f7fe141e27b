"""The input cut into splits for tasks, and a split read as blocks of bounded size."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import BinaryIO, NamedTuple

import polars as pl

from alsoliked.errors import InputError, PermanentError
from alsoliked.reading.fields import NO_PROBLEM, named_columns, parse_carefully
from alsoliked.reading.heads import open_input, open_parquet
from alsoliked.reading.source import InputFile, Layout, Source
from alsoliked.reading.text import open_text, read_blocks, read_range, without_head
from alsoliked.settings.cluster import HdfsSettings
from alsoliked.storage import Location, locate

ROW_BYTES = 20
"""What a row of Parquet counts as in text."""
COUNTED_BYTES = 1 << 24


class Range(NamedTuple):
    file: int
    start: int
    end: int


class Split(NamedTuple):
    ranges: tuple[Range, ...]
    block_bytes: int


@dataclass(frozen=True)
class Piece:
    """Whole rows from one file."""

    file: InputFile
    content: bytes | pl.DataFrame
    lines_before: Callable[[], int]
    """Called only to report a bad row, since it may have to read the file up to here."""

    def fields(self, layout: Layout) -> pl.DataFrame:
        """Each row's roles, `line` within this piece, `text` and `problem`."""
        if isinstance(self.content, bytes):
            return parse_carefully(self.content, layout)
        text = pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator=",")
        return self.content.with_columns(text=text, problem=NO_PROBLEM).with_row_index("line")


def split_source(source: Source, target_bytes: int) -> list[Split]:
    """Splits that each hold about `target_bytes` of text, except that a compressed file cannot be cut."""
    packs: list[list[Range]] = []
    room = 0.0
    for index, file in enumerate(source.files):
        layout = source.layouts[file.layout]
        packed = layout.format == "parquet" or layout.coding.compression
        text_bytes = file.size * (max(1, layout.rows_per_byte * ROW_BYTES) if packed else 1)
        count = min(math.ceil(text_bytes / target_bytes), file.size) if layout.coding.seekable else 1
        for part in range(count):
            if text_bytes / count > room:
                packs.append([])
                room = target_bytes
            packs[-1].append(Range(index, file.size * part // count, file.size * (part + 1) // count))
            room -= text_bytes / count
    return [Split(tuple(pack), target_bytes) for pack in packs]


def read_pieces(source: Source, split: Split, hdfs: HdfsSettings) -> Iterator[Piece]:
    for index, start, end in split.ranges:
        file = source.files[index]
        location = locate(file.path, hdfs)
        layout = source.layouts[file.layout]
        read = _parquet_pieces if layout.format == "parquet" else _text_pieces
        _check_unchanged(file, location)
        try:
            with open_input(location) as stream:
                yield from read(location, stream, file, layout, range(start, end), split.block_bytes)
        except InputError:
            _check_unchanged(file, location)
            raise
        _check_unchanged(file, location)


def _check_unchanged(file: InputFile, location: Location) -> None:
    entry = location.stat()
    if entry is None or (entry.size, entry.stamp) != (file.size, file.stamp):
        raise PermanentError(
            f"{file.path} {'changed' if entry else 'was removed or changed'} during the run. "
            "Start the run again from its first task once the file is complete."
        )


def _text_pieces(
    location: Location, stream: BinaryIO, file: InputFile, layout: Layout, span: range, size: int
) -> Iterator[Piece]:
    if layout.coding.seekable:
        offset, data = read_range(stream, file.path, layout, span.start, span.stop)
        if offset:
            yield Piece(file, data, partial(_lines_up_to, location, file.stamp, offset))
        else:
            yield Piece(file, without_head(data, layout.skip), partial(int, layout.skip))
        return
    lines = 0
    with open_text(stream, file.path, layout.coding) as read:
        for data in read_blocks(read, file.path, layout, size):
            body = data if lines else without_head(data, layout.skip)
            yield Piece(file, body, partial(int, lines or layout.skip))
            lines += data.count(b"\n")


def _lines_up_to(location: Location, stamp: str, offset: int) -> int:
    starts = range(0, offset, COUNTED_BYTES)
    return sum(_count_lines(location, stamp, at, min(COUNTED_BYTES, offset - at)) for at in starts)


@lru_cache(maxsize=1 << 14)
def _count_lines(location: Location, stamp: str, start: int, size: int) -> int:
    with location.open() as stream:
        stream.seek(start)
        return stream.read(size).count(b"\n")


def _parquet_pieces(
    location: Location, stream: BinaryIO, file: InputFile, layout: Layout, span: range, size: int
) -> Iterator[Piece]:
    """A range of bytes stands for the same share of the rows, and gets the row groups that start in it."""
    names = [layout.names[at] for at in layout.columns.values()]
    with open_parquet(stream, file.path) as parquet:
        if missing := [name for name in names if name not in parquet.schema_arrow.names]:
            raise InputError(f"{file.path} has no column {missing[0]!r}, unlike the other files.")
        row = 0
        for group in range(parquet.num_row_groups):
            rows = parquet.metadata.row_group(group).num_rows
            if rows and row * file.size // parquet.metadata.num_rows in span:
                done = row
                for batch in parquet.iter_batches(max(1, size // ROW_BYTES), [group], names):
                    yield Piece(
                        file, _plain_types(named_columns(pl.DataFrame(batch), layout)), partial(int, done)
                    )
                    done += len(batch)
            row += rows


def _plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Binary, pl.Null).cast(pl.String))
    ids = [
        pl.col(role).fill_nan(None) if frame[role].dtype.is_float() else pl.col(role)
        for role in ("user", "item")
    ]
    return frame.with_columns(column.cast(pl.String) for column in ids)
