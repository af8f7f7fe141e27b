"""Checked rows from one split of the input. Every engine parses with this code."""

import calendar
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import polars as pl

from alsoliked.errors import InputError
from alsoliked.reading.blocks import Piece, Split, read_pieces, split_source
from alsoliked.reading.fields import parse_clean
from alsoliked.reading.numbers import to_numbers
from alsoliked.reading.source import Layout, Source
from alsoliked.reading.times import DAY_AND_MONTH, to_times
from alsoliked.settings.cluster import HdfsSettings

__all__ = ["BAD", "Rows", "Split", "read_split", "split_source"]

BAD = "malformed"
MAX_ID_BYTES = 16_384
SHOWN_CHARACTERS = 200
NO_BAD_ROWS = pl.DataFrame(
    schema={"file": pl.String, "line": pl.Int64, "reason": pl.String, "text": pl.String}
)
USER, ITEM, RATING, TIME = (pl.col(role) for role in ("user", "item", "rating", "time"))


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame
    """`user` and `item`, then `rating` and `time` if the source has them. It has no nulls, and may be empty."""
    dropped: dict[str, int]
    """How many rows were left out, by reason."""
    bad: pl.DataFrame
    """The `file`, `line`, `reason` and `text` of the rows counted as `BAD`."""


def read_split(source: Source, split: Split, hdfs: HdfsSettings) -> Iterator[Rows]:
    timed_by_file = source.timed_by_file
    for pieces in _gathered(read_pieces(source, split, hdfs), split.block_bytes, timed_by_file):
        layout, day = source.layouts[pieces[0].file.layout], pieces[0].file.day
        for rows in _parse(pieces, layout, source):
            if timed_by_file and day:
                time = pl.lit(calendar.timegm(day.timetuple()), pl.Int64)
                rows = Rows(rows.frame.with_columns(time=time), rows.dropped, rows.bad)
            yield rows


def _gathered(pieces: Iterator[Piece], size: int, by_day: bool) -> Iterator[list[Piece]]:
    """Small files are parsed together, since each call to Polars has a fixed cost."""
    for _, alike in groupby(pieces, lambda piece: (piece.file.layout, by_day and piece.file.day)):
        held: list[Piece] = []
        room = size
        for piece in alike:
            held.append(piece)
            room -= len(piece.content) if isinstance(piece.content, bytes) else size
            if room < size // 2:
                yield held
                held, room = [], size
        if held:
            yield held


def _parse(pieces: Sequence[Piece], layout: Layout, source: Source) -> Iterator[Rows]:
    if (fields := _clean_fields(pieces, layout, source)) is not None and (
        rows := _clean(fields, layout, source)
    ):
        yield rows
    elif len(pieces) > 1:
        yield from _parse(pieces[: len(pieces) // 2], layout, source)
        yield from _parse(pieces[len(pieces) // 2 :], layout, source)
    else:
        yield _carefully(pieces[0], layout, source)


def _clean_fields(pieces: Sequence[Piece], layout: Layout, source: Source) -> pl.DataFrame | None:
    if isinstance(first := pieces[0].content, pl.DataFrame):
        return first
    texts = [piece.content for piece in pieces if isinstance(piece.content, bytes)]
    data = b"".join([text if text.endswith(b"\n") or not text else text + b"\n" for text in texts])
    # Numbers parse fastest in the reader itself. The first few rows show whether that will work.
    start = data[: data.find(b"\n", 2000) + 1 or None]
    types: dict[str, pl.DataType] = {"rating": pl.Float64(), "time": pl.Int64()}
    numbers = {
        role: dtype
        for role, dtype in types.items()
        if role in layout.columns and (role, source.decimal) != ("rating", ",")
        if parse_clean(start, layout, {role: dtype}) is not None
    }
    fields = parse_clean(data, layout, numbers)
    return parse_clean(data, layout, {}) if fields is None and numbers else fields


def _clean(fields: pl.DataFrame, layout: Layout, source: Source) -> Rows | None:
    """None if any row is malformed."""
    dropped: dict[str, int] = {}
    frame = _typed(_without(fields, _idless(layout), dropped), source)
    if frame.select(pl.any_horizontal(flaw.any() for flaw in _flaws(frame).values())).item():
        return None
    return Rows(_without(frame, _out_of_time(source), dropped), dropped, NO_BAD_ROWS)


def _carefully(piece: Piece, layout: Layout, source: Source) -> Rows:
    dropped: dict[str, int] = {}
    whole = pl.col("problem").is_null()
    fields = _without(
        piece.fields(layout), {why: whole & rows for why, rows in _idless(layout).items()}, dropped
    )
    frame = _typed(fields, source)
    reasons = [pl.when(flaw).then(_explained(role, fields)) for role, flaw in _flaws(frame).items()]
    reason = frame.select(pl.coalesce(fields["problem"], *reasons)).to_series()
    bad = NO_BAD_ROWS
    if reason.count():
        bad = fields.select(
            file=pl.lit(piece.file.path),
            line=pl.col("line").cast(pl.Int64) + piece.lines_before() + 1,
            reason=reason,
            text=pl.col("text").str.head(SHOWN_CHARACTERS),
        ).drop_nulls("reason")
        if not source.keep_bad_rows:
            path, line, cause, text = bad.row(0)
            raise InputError(
                f"{path}, {'row' if layout.format == 'parquet' else 'line'} {line}: {cause}: {text!r}"
            )
        dropped[BAD] = len(bad)
    return Rows(_without(frame.filter(reason.is_null()), _out_of_time(source), dropped), dropped, bad)


def _typed(fields: pl.DataFrame, source: Source) -> pl.DataFrame:
    columns = {"user": fields["user"], "item": fields["item"]}
    if "rating" in fields:
        columns["rating"] = to_numbers(fields["rating"], source.decimal)
    if "time" in fields:
        columns["time"] = to_times(fields["time"], source.date_order)
    return pl.DataFrame(columns)


def _idless(layout: Layout) -> dict[str, pl.Expr]:
    rules = {"no user": USER.is_null() | (USER == ""), "no item": ITEM.is_null() | (ITEM == "")}
    if layout.format == "table" and layout.names:
        user, item = (layout.names[layout.columns[role]] for role in ("user", "item"))
        rules["repeated header"] = (user == USER) & (item == ITEM)
    return rules


def _flaws(frame: pl.DataFrame) -> dict[str, pl.Expr]:
    flaws = {
        "user": USER.str.len_bytes() > MAX_ID_BYTES,
        "item": ITEM.str.len_bytes() > MAX_ID_BYTES,
        "rating": ~RATING.is_finite().fill_null(False),
        "time": TIME.is_null(),
    }
    return {role: flaws[role] for role in frame.columns}


def _explained(role: str, fields: pl.DataFrame) -> pl.Expr:
    if role in ("user", "item"):
        return pl.lit(f"the {role} id is longer than the limit of {MAX_ID_BYTES:,} bytes")
    if role == "rating":
        cause, torn = "is not a finite number", r"^-?\d{1,3},\d{3}$"
        doubt = 'may have decimals or thousands (set input.decimal to "," or ".")'
    else:
        cause, torn = "is not a date or an epoch time", DAY_AND_MONTH
        doubt = "does not fit one order of day and month (set input.date_order to day-first or month-first)"
    value = pl.lit(fields[role].cast(pl.String).fill_null(""))
    why = pl.when(value.str.contains(torn)).then(pl.lit(doubt)).otherwise(pl.lit(cause))
    return pl.format(f"the {role} '{{}}' {{}}", value.str.head(40), why)


def _out_of_time(source: Source) -> dict[str, pl.Expr]:
    rules = {}
    if source.until is not None:
        rules["after the run's date"] = source.until <= TIME
    if source.since is not None:
        rules["before the window"] = source.since > TIME
    return rules


def _without(frame: pl.DataFrame, rules: dict[str, pl.Expr], dropped: dict[str, int]) -> pl.DataFrame:
    """Leave out the rows that each rule picks, and count them in `dropped`."""
    for reason, rule in rules.items():
        picked = frame.select(rule).to_series()
        if count := int(picked.sum()):
            dropped[reason] = count
            frame = frame.filter(~picked.fill_null(False))
    return frame
