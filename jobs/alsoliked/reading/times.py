"""Times as epoch seconds, however they are written. A time with no zone is UTC."""

import re
from datetime import UTC, datetime
from functools import lru_cache

import polars as pl

from alsoliked.settings.input import DateOrder

DAY_AND_MONTH = r"^\D*(\d\d?)([-/.]) ?(\d\d?)[-/.] ?\d\d"
MINUTES_AND_SECONDS = r":(?<minutes>[0-5]\d)(?::(?<seconds>[0-5]\d)(?:[.,]\d+)?)?"
FIRST_EPOCH, LAST_EPOCH = 10**8, 10**11
"""From 1973 to the year 5138 in seconds. A larger number counts something finer."""


def to_times(column: pl.Series, order: DateOrder) -> pl.Series:
    """Null where a value is not a time, or could be two different days."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.epoch("s")
    if column.dtype.is_numeric():
        return _from_numbers(column)
    text = column.cast(pl.String)
    times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    for parse in (_from_iso, _from_digits, lambda rest: _from_words(rest, order)):
        if times.null_count() == len(text):
            times = parse(text) if text.count() else times
        elif len(left := (times.is_null() & text.is_not_null()).arg_true()):
            times = times.scatter(left, parse(text.gather(left)))
    return times


def find_date_orders(text: pl.Series) -> set[DateOrder]:
    """What dates such as 13/01/2027 show the order to be. It holds `auto` if some date leaves it open."""
    dates = text.str.extract(f"({DAY_AND_MONTH})").drop_nulls().unique()
    return {order for date in dates if (order := _order_of(date))}


def _order_of(text: str) -> DateOrder | None:
    """None when the order makes no difference."""
    match = re.match(DAY_AND_MONTH, text)
    if not match or int(match[1]) == int(match[3]):
        return None
    if int(match[3]) > 12:
        return "month-first"
    return "day-first" if int(match[1]) > 12 or match[2] == "." else "auto"


def _from_numbers(numbers: pl.Series) -> pl.Series:
    whole = numbers.cast(pl.Int64, strict=False)
    if whole.is_between(FIRST_EPOCH, LAST_EPOCH).all():
        return whole
    number = pl.col(whole.name)
    seconds = number
    for scale in (10**3, 10**6, 10**9):
        seconds = pl.when(number.abs() > LAST_EPOCH * scale // 1000).then(number // scale).otherwise(seconds)
    times = whole.to_frame().select(seconds).to_series()
    for scale, spelling in {1: "%Y%m%d", 10**6: "%Y%m%d%H%M%S"}.items():
        if (compact := whole.is_between(19000101 * scale, 21000101 * scale)).any():
            dates = whole.cast(pl.String).str.to_datetime(spelling, strict=False).dt.epoch("s")
            times = dates.zip_with(compact.fill_null(False), times)
    return times


def _from_digits(text: pl.Series) -> pl.Series:
    return _from_numbers(text.cast(pl.Float64, strict=False))


def _from_iso(text: pl.Series) -> pl.Series:
    """The common spellings, at compiled speed. The first value decides which is tried."""
    first = text.drop_nulls()[0]
    clock = f"{first[10:11] if first[10:11] == 'T' else ' '}%H:%M:%S{'%.f' if '.' in first else ''}"
    zone = "Z" if first.endswith("Z") else "%#z" if re.search(r":\d\d.*[-+]", first) else ""
    spelling = "%Y-%m-%d" + (clock + zone if len(first) > 10 else "")
    if not re.match(r"\d{4}-", first):
        return pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    times = text.str.to_datetime(spelling, strict=False, cache=len(first) <= 10).dt.epoch("s")
    # Polars would take the 01 of 01-02-03 for a year.
    return times.set((times < -(10**10)).fill_null(False), None)


def _from_words(text: pl.Series, order: DateOrder) -> pl.Series:
    """Any other spelling. Without its minutes and seconds a column has few values, so each can be read slowly."""
    clock = (
        text.str.extract_groups(MINUTES_AND_SECONDS).struct.unnest().cast(pl.Int64, strict=False).fill_null(0)
    )
    hours = text.str.replace(MINUTES_AND_SECONDS, ":00")
    spellings = hours.drop_nulls().unique()
    starts = pl.Series([_parse(spelling, order) for spelling in spellings], dtype=pl.Int64)
    start = hours.replace_strict(spellings, starts, default=None, return_dtype=pl.Int64)
    return start + clock["minutes"] * 60 + clock["seconds"]


@lru_cache(maxsize=1 << 18)
def _parse(text: str, order: DateOrder) -> int | None:
    from dateutil import parser

    shown = _order_of(text)
    if shown == "auto":
        shown = order
    if len(text) > 80 or shown == "auto" or (shown and order not in ("auto", shown)):
        return None
    try:
        # dateutil fills in what the text leaves out, so a whole date is one that two defaults agree on.
        one, other = (
            parser.parse(text, datetime(year, month, month), dayfirst=shown == "day-first", tzinfos=_zone)
            for year, month in ((2000, 1), (2004, 3))
        )
        return int(one.replace(tzinfo=one.tzinfo or UTC).timestamp()) if one == other else None
    except (ValueError, ArithmeticError):
        return None


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError(f"{name} may be one of several time zones")
    return offset or 0
