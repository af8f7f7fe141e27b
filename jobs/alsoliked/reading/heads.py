"""The start of a file, which is all that sniffing sees."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import polars as pl

from alsoliked.errors import InputError, SettingsError
from alsoliked.reading.source import Coding, Layout
from alsoliked.reading.text import decode, find_coding, open_text, read_blocks
from alsoliked.settings.input import InputSettings
from alsoliked.storage import Location

SAMPLE_BYTES = 1 << 16
GLANCE_BYTES = 1 << 12
COMPRESSED_SAMPLE_BYTES = 1 << 22


@dataclass(frozen=True)
class Head:
    path: str
    coding: Coding = Coding()
    text: str = ""
    """Whole lines, which end in LF."""
    is_parquet: bool = False
    parquet: pl.DataFrame | None = None
    lines_per_byte: float = 0.0


def read_head(location: Location, settings: InputSettings, *, whole_sample: bool = True) -> Head:
    """Without `whole_sample`, only enough to tell whether the file begins like another."""
    path = str(location)
    with open_input(location) as file:
        if file.read(4) == b"PAR1" or (settings.format == "parquet" and location.name.endswith(".parquet")):
            return _parquet_head(file, path) if whole_sample else Head(path, is_parquet=True)
        file.seek(0)
        coding = find_coding(file, path, _checked(settings.encoding))
        with open_text(file, path, coding) as read:
            if not whole_sample:
                return Head(path, coding, _lines(read(GLANCE_BYTES)))
            # A decompressor reads ahead, so its ratio shows only over a longer stretch.
            size = COMPRESSED_SAMPLE_BYTES if coding.compression else SAMPLE_BYTES
            data = next(read_blocks(read, path, Layout("lists"), size), b"")
            lines_per_byte = (data.count(b"\n") + 1) / max(1, len(data) if coding.seekable else file.tell())
    text = _lines(data[: data.find(b"\n", SAMPLE_BYTES) + 1 or None])
    if "\0" in text or text.startswith(("PK\x03\x04", "BZh91AY")):
        raise InputError(
            f"{path} is not text or Parquet. Save a workbook as CSV, and unpack an archive other than gzip or "
            "zstd. For UTF-16 with no byte-order mark, set input.encoding = utf-16-le."
        )
    return Head(path, coding, text + "\n", lines_per_byte=lines_per_byte)


@contextmanager
def open_input(location: Location) -> Iterator[BinaryIO]:
    try:
        file = location.open()
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{location}: {error.strerror or error}.") from None
    with file:
        yield file


@contextmanager
def open_parquet(file: BinaryIO, path: str) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        yield pq.ParquetFile(file)
    except (pa.ArrowException, pl.exceptions.PolarsError, UnicodeError, OSError) as error:
        # Arrow reports damage as a bare OSError with no number, unlike a failing disk or network.
        if isinstance(error, OSError) and (type(error) is not OSError or error.errno):
            raise
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def _parquet_head(file: BinaryIO, path: str) -> Head:
    with open_parquet(file, path) as parquet:
        batch = next(parquet.iter_batches(200), None)
        sample = None if batch is None else pl.DataFrame(batch)
        rows_per_byte = parquet.metadata.num_rows / file.seek(0, 2)
    return Head(path, is_parquet=True, parquet=sample, lines_per_byte=rows_per_byte)


def _lines(data: bytes) -> str:
    return re.sub(r"\r\n?", "\n", decode(data)).removeprefix("\ufeff")


def _checked(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise SettingsError(
            f"input.encoding: {encoding!r} is not an encoding. Try cp1252 or utf-16."
        ) from None
    return codecs.lookup(encoding).name
