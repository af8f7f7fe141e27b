"""From a block of text to columns of fields, in two ways.

`parse_clean` is Polars' own reader, and gives up on anything unusual. `parse_carefully` is a few times slower. It
takes whatever a person may have typed, and knows each row's `line`, `text` and `problem`.
"""

import re

import msgspec
import polars as pl

from alsoliked.reading.source import Layout
from alsoliked.reading.text import decode

QUOTED = r'"(?:[^"]|"")*"'
BACKSLASHED = r'"(?:[^"\\]|\\.)*"'
TEXT, FIELDS = pl.col("text"), pl.col("fields")
NO_PROBLEM = pl.lit(None, pl.String)


def parse_clean(data: bytes, layout: Layout, numbers: dict[str, pl.DataType]) -> pl.DataFrame | None:
    """A column for each role, as text unless `numbers` gives its type. None if the text is not that clean."""
    try:
        if layout.format == "jsonl":
            schema = {layout.names[at]: numbers.get(role, pl.String()) for role, at in layout.columns.items()}
            return named_columns(pl.read_ndjson(data, schema=schema), layout)
        if layout.format == "lists":
            return _lists(data, layout).drop("line", "text", "problem")
        return _clean_table(data, layout, numbers)
    except (pl.exceptions.PolarsError, OSError):
        return None


def named_columns(frame: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    return pl.DataFrame({role: frame[layout.names[at]] for role, at in layout.columns.items()})


def _clean_table(data: bytes, layout: Layout, numbers: dict[str, pl.DataType]) -> pl.DataFrame | None:
    # Polars takes a separator of one byte, so `::` is two colons with an empty column between them.
    step, separator = len(layout.separator), layout.separator[0]
    types = {at * step: numbers.get(role, pl.String()) for role, at in layout.columns.items()}
    schema = {str(at): types.get(at, pl.String()) for at in range((layout.width - 1) * step + 1)}
    has_quotes = b'"' in data
    table = pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char='"' if has_quotes and step == 1 else None,
        schema=schema,
        missing_columns="insert",
    )
    columns = table.get_columns()
    if any(column.count() for at, column in enumerate(columns) if at % step):
        return None
    frame = pl.DataFrame({role: columns[at * step] for role, at in layout.columns.items()})
    texts = [role for role in frame.columns if role not in numbers]
    if layout.format == "netflix":
        return _under_headings(frame, frame["rating"].is_null() & frame["user"].str.ends_with(":"))
    if columns[-1].has_nulls():
        # Polars pads a short row with nulls, so only the separators tell it from one that ends in a blank.
        filled = ~table.select(pl.all_horizontal(pl.all().is_null())).to_series()
        marks = int(filled.sum()) * (len(columns) - 1)
        if has_quotes:
            marks += sum(
                table.select(pl.col(pl.String).str.count_matches(separator, literal=True).sum()).row(0)
            )
        if separator == " " or data.count(separator.encode()) != marks:
            return None
        frame = frame.filter(filled)
    if data.isascii() and not any(blank.encode() in data for blank in " \t".replace(separator, "")):
        return None if separator == " " and any(column.has_nulls() for column in columns) else frame
    frame = frame.with_columns(_trimmed(pl.col(texts)))
    padded_quotes = (
        has_quotes and frame.select(pl.any_horizontal(pl.col(texts).str.starts_with('"').any())).item()
    )
    return None if padded_quotes else frame


def parse_carefully(data: bytes, layout: Layout) -> pl.DataFrame:
    if layout.format == "lists":
        return _lists(data, layout)
    if layout.format == "jsonl":
        return _objects(data, layout)
    rows = split_fields(decode(data), layout.separator if layout.format != "mahout" else "\t,")
    count = FIELDS.list.len()
    wrong_count = count < 2 if layout.format == "mahout" else count != layout.width
    if layout.format == "table":  # Separators may trail a row.
        wrong_count &= (count < layout.width) | (FIELDS.list.slice(layout.width).list.join("") != "")
    hint = " (for `user item item ...`, set input.format = lists)" if layout.separator == " " else ""
    miscounted = pl.format(f"expected {layout.width} fields but found {{}}{hint}", count)
    frame = rows.select(
        "line",
        "text",
        problem=pl.coalesce("problem", pl.when(wrong_count).then(miscounted)),
        **{role: FIELDS.list.get(at, null_on_oob=True) for role, at in layout.columns.items()},
    )
    if layout.format == "netflix":
        return _under_headings(frame, frame["text"].str.contains(r"^\s*\d+:\s*$"))
    if layout.format == "mahout":
        return frame.with_columns(pl.col("^rating$").fill_null("1"))
    return frame


def split_fields(text: str, separator: str) -> pl.DataFrame:
    """The `line`, `text`, trimmed and unquoted `fields`, and `problem` of each row that is not blank."""
    marks = re.escape(separator).replace("\\\t", r"\t").replace("\\ ", r" \t")
    mark = "::" if separator == "::" else f"[{marks}]+" if separator == " " else f"[{marks}]"
    if '"' in text and separator != "::":
        pad = "" if separator == " " else " *"
        field = rf"(?:{pad}(?:{QUOTED}|{BACKSLASHED}){pad}|[^{marks}\n]*)"
        rows = _rows(text, rf"(?:{field}{mark})*{field}\n")
        whole = TEXT.str.strip_chars() if separator == " " else TEXT
        fields = (whole + separator[0]).str.extract_all(field + mark)
        cell = pl.element().str.strip_suffix(separator[0]).str.strip_chars(separator).pipe(_trimmed)
        rows = rows.with_columns(fields=fields.list.eval(cell))
        unclosed = FIELDS.list.eval(pl.element().str.contains(r'^"[^"]*$')).list.any()
        problem = pl.when(unclosed).then(pl.lit("a quote is opened and never closed"))
        rows = rows.with_columns(fields=FIELDS.list.eval(_unquoted(pl.element())), problem=problem)
    else:
        if separator == " ":
            fields = TEXT.str.extract_all(r"[^ \t]+")
        elif separator == "\t,":
            fields = TEXT.str.replace_all("\t", ",").str.split(",")
        else:
            fields = TEXT.str.split(separator)
        rows = _rows(text).with_columns(fields=fields.list.eval(_trimmed(pl.element())), problem=NO_PROBLEM)
    return rows.filter(FIELDS.list.join("") != "")


def _rows(text: str, row_pattern: str | None = None) -> pl.DataFrame:
    """Each row's `text`, and the number of lines before it as `line`."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    whole = pl.Series("text", [text.replace("\ufeff", "") + "\n"])
    if row_pattern is None:
        return whole.str.split("\n").explode().to_frame().with_row_index("line")
    lines = TEXT.str.count_matches("\n", literal=True)
    rows = whole.str.extract_all(row_pattern).explode().to_frame()
    return rows.select(line=lines.cum_sum() - lines, text=TEXT.str.strip_suffix("\n"))


def _trimmed(field: pl.Expr) -> pl.Expr:
    return field.str.strip_chars(" \t\u00a0\ufeff")


def _unquoted(field: pl.Expr) -> pl.Expr:
    inside = field.str.strip_prefix('"').str.strip_suffix('"')
    return (
        pl.when(field.str.contains(f"^{QUOTED}$"))
        .then(inside.str.replace_all('""', '"', literal=True))
        .when(field.str.contains(f"^{BACKSLASHED}$"))
        .then(inside.str.replace_all(r'\\(["\\])', "$1"))
        .otherwise(field)
        .pipe(_trimmed)
    )


def _under_headings(frame: pl.DataFrame, is_heading: pl.Series) -> pl.DataFrame:
    """In the Netflix Prize's files, a line such as `17:` names the item of the lines below it."""
    is_heading = is_heading.fill_null(False)
    items = frame["user"].filter(is_heading).str.strip_suffix(":")
    items = pl.concat([pl.Series([None], dtype=pl.String), items])
    return frame.with_columns(item=items.gather(is_heading.cum_sum())).filter(~is_heading)


def _lists(data: bytes, layout: Layout) -> pl.DataFrame:
    words = TEXT.str.replace_all("\t", " ", literal=True).str.strip_chars().str.split(" ")
    rows = _rows(decode(data)).with_columns(fields=words).filter(FIELDS.list.first() != "")
    user = FIELDS.list.first().str.strip_suffix(layout.separator)
    rows = rows.select("line", "text", problem=NO_PROBLEM, user=user, item=FIELDS.list.slice(1))
    return rows.explode("item", empty_as_null=True).filter(pl.col("item").ne_missing(""))


def _objects(data: bytes, layout: Layout) -> pl.DataFrame:
    rows = _rows(decode(data)).filter(TEXT.str.strip_chars() != "")
    valid = pl.Series([is_object(line) for line in rows["text"]], dtype=pl.Boolean)
    objects = pl.when(valid).then(TEXT)
    schema = pl.Struct({layout.names[at]: pl.String for at in layout.columns.values()})
    values = rows.select(objects.str.json_decode(schema)).to_series().struct.unnest()
    problem = pl.when(~valid).then(pl.lit("the line is not a JSON object"))
    return rows.with_columns(*named_columns(values, layout), problem=problem)


def is_object(line: str) -> bool:
    try:
        return isinstance(msgspec.json.decode(line), dict)
    except (msgspec.DecodeError, RecursionError):
        return False
