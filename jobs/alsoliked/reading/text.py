"""From a file's bytes to blocks of whole rows in UTF-8."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import BinaryIO

from alsoliked.errors import InputError
from alsoliked.reading.source import Coding, Layout

MAX_LINE_BYTES = 16 << 20
LOOK_AHEAD = 1 << 16
COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}

Read = Callable[[int], bytes]


def decode(data: bytes) -> str:
    r"""A stray byte becomes an escape such as `\xdf`, so ids that differ in one stay different."""
    return data.decode("utf-8", "backslashreplace")


def find_coding(file: BinaryIO, path: str, encoding: str) -> Coding:
    magic = file.read(4)
    compression = next((name for mark, name in COMPRESSIONS.items() if magic.startswith(mark)), None)
    with open_text(file, path, Coding(compression)) as read:
        start = read(4096)
    encoding = next((name for mark, name in BYTE_ORDER_MARKS.items() if start.startswith(mark)), encoding)
    plain = encoding == "utf-8" and (b"\n" in start or b"\r" not in start)
    return Coding(compression, None if plain else encoding)


class _Borrowed(io.BufferedReader):
    """A view of a file that leaves it open when a wrapper is closed."""

    def close(self) -> None:
        pass


@contextmanager
def open_text(file: BinaryIO, path: str, coding: Coding) -> Iterator[Read]:
    """A function that reads on from the start of the file, giving UTF-8."""
    file.seek(0)
    if coding.compression:
        import pyarrow as pa

        file = pa.CompressedInputStream(_Borrowed(file), coding.compression)
    try:
        if coding.encoding:
            text = io.TextIOWrapper(_Borrowed(file), coding.encoding, "backslashreplace")
            yield lambda size: text.read(size).encode()
        else:
            yield file.read
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and not re.search("(?i)compress|inflate", str(error)):
            raise
        raise InputError(f"{path} is cut short or damaged: {error}") from None


def without_head(data: bytes, lines: int) -> bytes:
    """The start of a file without its byte-order mark, title and header."""
    head = re.match(rb"(?:\xef\xbb\xbf)?(?:[^\r\n]*(?:\r\n?|\n|\Z)){%d}" % lines, data)
    return data[head.end() :] if head else data


def read_range(file: BinaryIO, path: str, layout: Layout, start: int, end: int) -> tuple[int, bytes]:
    """The rows that begin in a range of bytes, give or take what neighbouring ranges agree on, and their offset."""

    def row_start(offset: int) -> int:
        file.seek(offset)
        return offset and offset + _read_past_row(file.read, path, layout)[1]

    start, end = row_start(start), row_start(end)
    file.seek(start)
    return start, file.read(max(0, end - start))


def read_blocks(read: Read, path: str, layout: Layout, size: int) -> Iterator[bytes]:
    rest = b""
    for data in iter(partial(read, size), b""):
        more, cut = _read_past_row(read, path, layout)
        yield b"".join([rest, data, more[:cut]])
        rest = more[cut:]
    if rest:
        yield rest


def _read_past_row(read: Read, path: str, layout: Layout) -> tuple[bytes, int]:
    """Read on from the middle of a row. Gives what was read, and where in it a new row starts."""
    data = b""
    while more := read(max(LOOK_AHEAD, len(data))):
        data += more
        if layout.format == "netflix":
            found = re.search(rb"\n(?=\d+:)", data)
        else:
            quoted = layout.format == "table" and b'"' in data
            found = (quoted and _whole_rows(layout.separator, layout.width).search(data)) or re.search(
                b"\n", data
            )
        if found:
            return data, found.end()
        if len(data) > MAX_LINE_BYTES and b"\n" not in data[-MAX_LINE_BYTES:]:
            raise InputError(f"{path} has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
    return data, len(data)


@cache
def _whole_rows(separator: str, width: int) -> re.Pattern[bytes]:
    """A line end that is not inside quotes, to judge by the well-formed rows that follow it."""
    mark = re.escape(separator)
    field = rf'(?: *+"(?:[^"]++|"")*+" *+|[^"\n{mark}]*+)'
    row = rf"(?:{field}{mark}){{{width - 1}}}{field}\r?\n"
    return re.compile(rf"\n(?=(?:{row}){{8}}|(?:{row})*+\Z)".encode())
