"""From a file's bytes to a table of cells under their header."""

import csv
import gzip
import io
import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import charset_normalizer
import fastexcel
import polars as pl

from wearline.errors import BadInput, TooLarge
from wearline.limits import MAX_CELLS
from wearline.model.spec import fold_name

HEAD_ROWS = 60  # in which the header is looked for
ENCODINGS = ["utf_16", "utf_8", "cp1252"]
MOST_COLUMNS = 5_000
MOST_LINE = 2**18  # bytes of a line that are looked at for the dialect
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
# Decimal commas make every row look comma-separated too, so the comma comes after its rivals.
SEPARATORS = ["\t", ";", "|", ",", " "]


@dataclass(frozen=True)
class Table:
    """`header` is None for a file without one. The first row of `cells` is row `first_row` of the file."""

    source: str
    header: list[str] | None
    cells: pl.DataFrame
    first_row: int = 1
    commas: bool = True  # false if no cell can hold one, which spares looking for decimal commas
    parts: tuple[tuple[int, str, int], ...] = ()  # of joined files: each one's first index, source and row

    def place(self, index: int) -> tuple[str, int]:
        """The file and the row in it of a row of `cells`."""
        start, source, first_row = max(
            (part for part in self.parts if part[0] <= index), default=(0, self.source, self.first_row)
        )
        return source, first_row + int(index) - start

    def error(self, index: int, code: str, cause: str, channel: str | None = None) -> BadInput:
        source, row = self.place(index)
        return BadInput(code, f"{source}, row {row}: {cause}.", row=row, channel=channel)


def join_tables(tables: Sequence[Table]) -> Table:
    """One table of several that have headers. A column that some lack is empty there."""
    frames, names, parts, start = [], dict[str, str](), [], 0
    for table in tables:
        keys: list[str] = []
        for name in table.header or ():
            keys.append(f"{fold_name(name)} {sum(key.startswith(f'{fold_name(name)} ') for key in keys)}")
            names.setdefault(keys[-1], name)
        frames.append(table.cells.rename(dict(zip(table.cells.columns, keys, strict=True))))
        parts += [(start, table.source, table.first_row)] * bool(table.cells.height)
        start += table.cells.height
    cells = pl.concat(frames, how="diagonal_relaxed", rechunk=True)
    # The spare columns, in which a row with too many cells shows, stay last.
    order = sorted(names, key=lambda key: not names[key] and cells[key].null_count() * 2 > cells.height)
    source = f"{tables[0].source} and {len(tables) - 1} more"
    commas = any(table.commas for table in tables)
    return Table(source, [names[key] for key in order], cells[order], 1, commas, tuple(parts))


def read_table(path: Path) -> Table:
    """Read text, which may be gzipped, Parquet or xlsx."""
    try:
        if path.suffix.lower() == ".parquet":
            frame = pl.read_parquet(path, glob=False)
            return Table(str(path), frame.columns, frame)
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
            return _read_workbook(path)
        content = path.read_bytes()
        return parse_text(gzip.decompress(content) if path.suffix.lower() == ".gz" else content, str(path))
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError, fastexcel.FastExcelError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise BadInput("unreadable_file", f"Cannot read {path}: {cause}.") from None


def _read_workbook(path: Path) -> Table:
    book = fastexcel.read_excel(path)
    sheets = [
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in sheets if sheet.width > 2 and sheet.height > 2] or sheets
    if len(tables) != 1:
        message = f"{path} has {len(tables)} sheets with a table. Save the readings as a workbook of one."
        raise BadInput("ambiguous_file", message)
    return _under_header(str(path), tables[0].to_polars())


def parse_text(content: bytes | bytearray, source: str, *, limited: bool = False) -> Table:
    """Parse separated text. `limited` refuses more than MAX_CELLS cells."""
    content = _as_utf8(content, source)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = (
        line[:MOST_LINE].decode(errors="ignore").rstrip("\n")
        for line in io.BytesIO(content)
        if not line.isspace()
    )
    head = list(islice(lines, HEAD_ROWS))
    separator = _separator(head, source)
    if separator == " ":
        content = re.sub(rb"  +", b" ", content).replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
        head = [" ".join(line.split()) for line in head]
    # One column more than the widest row shows up any later row that is too long.
    width = 2 + max(line.count(separator) for line in head)
    if width > MOST_COLUMNS or (limited and width * (content.count(b"\n") + 1) > MAX_CELLS):
        message = f"{source} has over {MOST_COLUMNS:,} columns or {MAX_CELLS:,} cells. Send it in parts."
        raise TooLarge("file_too_large", message)
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    try:
        frame = pl.read_csv(
            content, has_header=False, separator=separator, schema=schema, missing_columns="insert"
        )
    except pl.exceptions.PolarsError:
        raise _malformed(content, separator, width, source) from None
    commas = (b'"' if separator == "," else b",") in content
    return replace(_under_header(source, frame), commas=commas)


def _as_utf8(content: bytes | bytearray, source: str) -> bytes:
    # The library ranks encodings by how much the result looks like prose, which rows of digits never do.
    fitting = charset_normalizer.from_bytes(content, threshold=math.inf, cp_isolation=ENCODINGS)
    text = min(fitting, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if text is None or "\0" in str(text):
        raise BadInput("unreadable_file", f"{source} is not text, or has NUL bytes in it. Save it as CSV.")
    return str(text).encode()


def _separator(lines: list[str], source: str) -> str:
    # Titles sit at the top and totals at the bottom, so the dialect is taken from the rows of full length.
    digits = sorted(sum(map(str.isdigit, line)) for line in lines)
    rows = [line for line in lines if 2 * sum(map(str.isdigit, line)) >= digits[len(digits) // 2]]
    sample = [" ".join(filter(None, re.sub(r'"[^"]*"|\'', "x", line[:20_000]).split(" "))) for line in rows]
    sniffer = csv.Sniffer()
    sniffer.preferred = SEPARATORS
    for part in (sample[len(sample) // 2 :][:10], sample[-1:]):
        try:
            return sniffer.sniff("\n".join(part), "".join(SEPARATORS)).delimiter
        except csv.Error:
            continue
    message = f"{source} holds no table. Separate columns with commas, semicolons, tabs or spaces."
    raise BadInput("unreadable_file", message)


def _malformed(content: bytes, separator: str, width: int, source: str) -> BadInput:
    """The parser does not say where it failed, so look for the row."""
    lines = enumerate(io.BytesIO(content), 1)
    row = next(
        (i for i, line in lines if line.count(b'"') % 2 or line.count(separator.encode()) >= width), None
    )
    message = f"{source}, row {row or '?'}: too many cells, or a quote that is not closed."
    return BadInput("malformed_row", message, row=row)


def _under_header(source: str, frame: pl.DataFrame) -> Table:
    """The header is the first of the fullest rows of words, if that is about as wide as the table."""
    filled_rows = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()[:HEAD_ROWS]
    head = {i: [(cell or "").strip() for cell in frame.row(i)] for i in filled_rows}
    filled = {i: sum(map(bool, cells)) for i, cells in head.items()}
    if not any(filled.values()):
        raise BadInput("empty_file", f"{source} has no rows.")
    words = [i for i, cells in head.items() if not any(map(NUMBER.fullmatch, cells))]
    top = max(words, key=filled.__getitem__, default=None)
    if top is not None and 2 * filled[top] > max(filled.values()):
        return Table(source, head[top], frame[top + 1 :], top + 2)
    top = next(i for i in head if 2 * filled[i] > max(filled.values()))
    return Table(source, None, frame[top:], top + 1)
