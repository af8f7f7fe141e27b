"""A text file's layout, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from alsoliked.errors import InputError
from alsoliked.reading.columns import NUMBER, TIME, are_mostly, find_columns, is_header
from alsoliked.reading.fields import is_object, split_fields
from alsoliked.reading.source import SEPARATORS, Layout
from alsoliked.settings.input import InputSettings

MAX_TITLE_LINES = 20
NETFLIX_START = re.compile(r"\s*(\d+:\s*\n\s*)+\d+,[^,\n]*,[^,\n]*(\n|$)")
SPACED_RATING = re.compile(r"[^ ,;|\t]+ +[^ ,;|\t]+ +-?\d+(,\d+)?( +\d+)? *")
Cells = list[str]


class Table(msgspec.Struct):
    """A sample of a delimited file."""

    separator: str
    skip: int
    width: int
    names: Cells
    rows: list[Cells]

    @property
    def columns(self) -> list[Cells]:
        return [[row[at] for row in self.rows if at < len(row)] for at in range(self.width)]

    def layout(self, columns: dict[str, int]) -> Layout:
        return Layout(
            "table",
            separator=self.separator,
            skip=self.skip,
            width=self.width,
            names=tuple(self.names),
            columns=columns,
        )


def sniff_log(path: str, text: str, settings: InputSettings, lists: bool) -> Layout | None:
    """None when the file holds no rows."""
    form = settings.format
    if form == "jsonl" or (form == "auto" and re.match(r'\s*\{\s*"[^\n]*"\s*:', text)):
        names, values = sniff_objects(path, text)
        return Layout("jsonl", names=tuple(names), columns=find_columns(path, names, values, settings))
    if form == "netflix" or (form == "auto" and NETFLIX_START.match(text)):
        unread = {role for role in ("time",) if getattr(settings, role) == "none"}
        columns = {role: at for at, role in enumerate(("user", "rating", "time")) if role not in unread}
        return Layout("netflix", separator=",", width=3, columns=columns)
    if form == "mahout":
        first = re.split("[\t,]", text.strip().partition("\n")[0])
        columns = {"user": 0, "item": 1} | ({} if settings.rating == "none" else {"rating": 2})
        return Layout(
            "mahout", separator="\t" if "\t" in text else ",", width=max(len(first), 3), columns=columns
        )
    table = sniff_table(text, settings, " " if form == "lists" else settings.separator)
    if not table.rows:
        return None
    if form == "lists" or (form == "auto" and _holds_lists(table, settings, lists)):
        colons = all(row[0].endswith(":") for row in table.rows)
        return Layout("lists", separator=":" if colons else "", skip=table.skip)
    if table.width < 2:
        raise InputError(
            f"{path}, line {table.skip + 1}: expected a user and an item, separated by a comma, tab, semicolon, "
            f"space, | or :: but found {table.rows[0][0][:80]!r}"
        )
    return table.layout(find_columns(path, table.names, table.columns, settings))


def sniff_objects(path: str, text: str) -> tuple[Cells, list[Cells]]:
    """The keys of JSON Lines, and a sample of each key's values."""
    objects = [msgspec.json.decode(line) for line in text.split("\n") if is_object(line)]
    if not objects:
        raise InputError(f"{path}, line 1: JSON is read as JSON Lines, with one whole object on each line.")
    names = list(dict.fromkeys(name for fields in objects for name in fields))
    return names, [[str(fields.get(name, "")) for fields in objects] for name in names]


def sniff_table(text: str, settings: InputSettings, separator: str | None = None) -> Table:
    lines = [line for line in text.split("\n")[:500] if line.strip()]
    separator = separator or _find_separator(lines, settings)
    split = split_fields(text, separator).head(2000)
    numbers, rows = split["line"].to_list(), split["fields"].to_list()
    start = next(
        (at for at, row in enumerate(rows[:MAX_TITLE_LINES]) if _heads(row, rows[at + 1 :], settings)), None
    )
    if start is not None:
        skip = numbers[start] + 1 + split["text"][start].count("\n")
        return Table(separator, skip, len(rows[start]), rows[start], rows[start + 1 :])
    width = _usual_width(rows)[0]
    start = next((at for at, row in enumerate(rows) if not _is_title(row, width)), 0)
    if start > MAX_TITLE_LINES or not rows:
        start = 0
    if rows and _differs_from(rows[start], rows[start + 1 :], width):
        return Table(separator, numbers[start] + 1, width, rows[start], rows[start + 1 :])
    return Table(separator, numbers[start] if start else 0, width, [], rows[start:])


def _heads(row: Cells, below: Sequence[Cells], settings: InputSettings) -> bool:
    """A title such as "User ratings by product" has known names too, but not the width of the rows below."""
    if not is_header(row, settings):
        return False
    return not below or (len(row) >= _usual_width(below)[0] - 1 and not is_header(below[0], settings))


def _is_title(row: Cells, width: int) -> bool:
    words = not any(row[1:]) and " " in row[0] and width > 1
    return words or row[0] == "#" or row[0].startswith(("# ", "sep="))


def _differs_from(first: Cells, below: Sequence[Cells], width: int) -> bool:
    """Whether a first row with unknown names is a header: only words, never seen again, above some numbers."""
    if len(first) != width or any(re.search(r"\d", cell) for cell in first):
        return False
    columns = Table("", 0, width, [], list(below)).columns
    if any(cell in column for cell, column in zip(first, columns, strict=True)):
        return False
    return any(column and all(re.search(r"\d", cell) for cell in column if cell) for column in columns)


def _usual_width(rows: Sequence[Cells]) -> tuple[int, float]:
    """The commonest number of fields, and the share of rows that have it."""
    ((width, count),) = Counter(map(len, rows)).most_common(1) or [(0, 0)]
    return width, count / max(1, len(rows))


def _find_separator(lines: Cells, settings: InputSettings) -> str:
    """The one that gives a header, else the one that gives the most regular table."""

    def merit(separator: str) -> tuple[bool, float, int, int]:
        rows = _trial(lines, separator)
        width, share = _usual_width([row for row in rows if len(row) > 1])
        share *= sum(len(row) > 1 for row in rows) / max(1, len(rows))
        headed = any(is_header(row, settings) and len(row) == width for row in rows[:MAX_TITLE_LINES])
        numbers = sum(bool(NUMBER.fullmatch(cell)) for row in rows[:50] for cell in row[:10])
        return headed and share > 0.3, round(share, 1), numbers, width

    merits = {mark: merit(mark) for mark in SEPARATORS if mark != " " and any(mark in line for line in lines)}
    best = max(merits, key=merits.__getitem__, default=" ")
    if best == " " or merits[best][0]:
        return best
    decimal_commas = best == "," and all(SPACED_RATING.fullmatch(line) for line in lines[1:] or lines)
    return " " if merits[best][1] < 0.3 or decimal_commas else best


def _trial(lines: Cells, separator: str) -> list[Cells]:
    if separator != "::":
        with suppress(csv.Error):
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            return [[cell.strip() for cell in row] for row in rows]
    return [line.split(separator) for line in lines]


def _holds_lists(table: Table, settings: InputSettings, preferred: bool) -> bool:
    if table.separator != " " or table.names or settings.user or settings.item or settings.rating:
        return False
    if preferred or all(row[0].endswith(":") for row in table.rows):
        return True
    width, share = _usual_width(table.rows)
    if width < 2:
        return any(len(row) > 1 for row in table.rows)
    if width == 2:
        return share < 0.95
    third = table.columns[2]
    if are_mostly(re.compile(r"(10|\d)([.,]\d+)?"), third):
        return share <= 0.5
    return width > 4 or share < 0.95 or not (are_mostly(NUMBER, third) or are_mostly(TIME, third))
