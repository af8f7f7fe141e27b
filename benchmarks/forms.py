"""A shape's rows in another input form: `python forms.py FORM SHAPE.csv FOLDER`."""

import sys
from collections.abc import Callable
from pathlib import Path

import polars as pl

FIRST_SECOND = 1_700_000_000
DAYS = 365


def with_times(log: pl.DataFrame) -> pl.DataFrame:
    seconds = pl.int_range(pl.len()).hash() % (DAYS * 86_400)
    return log.with_columns(time=FIRST_SECOND + seconds.cast(pl.Int64))


def with_dates(log: pl.DataFrame) -> pl.DataFrame:
    return with_times(log).with_columns(pl.from_epoch("time"))


def joined(log: pl.DataFrame, separator: str) -> pl.DataFrame:
    return log.select(line=pl.concat_str(pl.all(), separator=separator))


def write_lines(lines: pl.DataFrame, file: Path) -> None:
    lines.write_csv(file, include_header=False, quote_style="never")


def write_lists(log: pl.DataFrame, file: Path) -> None:
    lists = log.group_by("user").agg(pl.col("item").cast(pl.String).str.join(" "))
    write_lines(joined(lists, ": "), file)


def write_netflix(log: pl.DataFrame, file: Path) -> None:
    row = pl.format("{},{},{}", "user", pl.col("rating").cast(pl.Int8), pl.col("time").dt.date())
    write_lines(joined(with_dates(log).group_by("item").agg(row.str.join("\n")), ":\n"), file)


def write_days(log: pl.DataFrame, file: Path) -> None:
    for (day,), rows in with_dates(log).group_by(pl.col("time").dt.date()):
        (folder := file.with_name(f"dt={day}")).mkdir()
        rows.drop("time").write_csv(folder / "part-0.csv")


FORMS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    "epoch times": lambda log, file: with_times(log).write_csv(file),
    "dates": lambda log, file: with_dates(log).write_csv(file, datetime_format="%F %T"),
    "quotes": lambda log, file: log.write_csv(file, quote_style="always"),
    "decimal commas": lambda log, file: log.write_csv(file, separator=";", decimal_comma=True),
    "double colons": lambda log, file: write_lines(joined(with_times(log), "::"), file),
    "UTF-16": lambda log, file: file.write_text(log.write_csv(separator="\t"), "utf-16"),
    "gzip": lambda log, file: log.write_csv(file, compression="gzip", check_extension=False),
    "zstd": lambda log, file: log.write_csv(file, compression="zstd", check_extension=False),
    "Parquet": lambda log, file: log.write_parquet(file),
    "JSON Lines": lambda log, file: log.write_ndjson(file),
    "lists": write_lists,
    "Netflix's blocks": write_netflix,
    "a folder a day": write_days,
}

if __name__ == "__main__":
    form, source, folder = sys.argv[1:]
    Path(folder).mkdir(parents=True)
    FORMS[form](pl.read_csv(source), Path(folder, "ratings"))
