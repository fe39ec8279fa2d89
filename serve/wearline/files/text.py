"""From separated text to a table."""

import csv
import io
import math
import re
from itertools import islice

import charset_normalizer
import numpy as np
import polars as pl

from wearline.errors import BadInput, TooLarge, shorten
from wearline.files.hints import Hints
from wearline.files.table import HEAD_ROWS, Table, under_header
from wearline.limits import MAX_CELLS

ENCODINGS = ["utf_16", "utf_8", "cp1252"]
MOST_COLUMNS = 5_000
MOST_LINE = 2**18  # bytes of a line that are looked at for the dialect
# Decimal commas make every row look comma-separated too, so the comma comes after its rivals.
SEPARATORS = ["\t", ";", "|", ",", " "]
EMPTY_LINES = re.compile(rb"\n[\n \t,;|]{100,}\n")  # a spreadsheet may add a million


def parse_text(
    content: bytes | bytearray, source: str, hints: Hints | None = None, *, limited: bool = False
) -> Table:
    """`limited` refuses more than MAX_CELLS cells."""
    hints = hints or Hints()
    content, guessed = _as_utf8(content, source, hints)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    content, skipped = _without_empty_lines(content)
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
        raise _malformed(content, separator, width, source, skipped) from None
    steps = np.ones(frame.height + 1, np.int64)
    np.add.at(steps, np.minimum(np.array(list(skipped), int), frame.height), list(skipped.values()) or 0)
    commas = (b'"' if separator == "," else b",") in content
    return under_header(Table(source, None, frame, steps[:-1].cumsum(), hints, "line", commas, guessed))


def _as_utf8(content: bytes | bytearray, source: str, hints: Hints) -> tuple[bytes, bool]:
    """The text, and whether its encoding is a guess: nearly any bytes pass for Windows-1252."""
    if hints.encoding:
        try:
            return content.decode(hints.encoding).removeprefix("\ufeff").encode(), False
        except (LookupError, ValueError):
            message = (
                f"{source} cannot be read as {shorten(hints.encoding)}. Name its encoding as Python does."
            )
            raise BadInput("unreadable_file", message) from None
    # The library ranks encodings by how much the result looks like prose, which rows of digits never do.
    fitting = charset_normalizer.from_bytes(content, threshold=math.inf, cp_isolation=ENCODINGS)
    text = min(fitting, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if text is None or "\0" in str(text):
        cause = f"{source} is not text, or has NUL bytes in it, or is in an encoding that has to be named"
        advice = f"Save it as CSV in UTF-8, or give {hints.spelt('encoding', 'NAME')}"
        raise BadInput("unreadable_file", f"{cause}. {advice}.")
    return str(text).encode(), text.encoding == ENCODINGS[-1]


def _without_empty_lines(content: bytes) -> tuple[bytes, dict[int, int]]:
    """Without long runs of them, and how many were taken out before the line at each index."""
    if not re.search(rb"[\n \t,;|]{16}", content[::2048]):  # a sample shows any run that matters
        return content, {}
    kept, skipped, start, index = [], {}, 0, 0
    for run in EMPTY_LINES.finditer(content):
        kept.append(content[start : run.start() + 1])
        index, start = index + kept[-1].count(b"\n"), run.end()
        skipped[index] = content.count(b"\n", run.start() + 1, start)
    return b"".join([*kept, content[start:]]), skipped


def _separator(lines: list[str], source: str) -> str:
    # Titles sit at the top and totals at the bottom, so the dialect is taken from the rows of full length.
    digits = sorted(sum(map(str.isdigit, line)) for line in lines)
    rows = [line for line in lines if 2 * sum(map(str.isdigit, line)) >= digits[len(digits) // 2]]
    sample = [" ".join(filter(None, re.sub(r'"[^"]*"|\'', "x", line[:20_000]).split(" "))) for line in rows]
    sniffer = csv.Sniffer()
    sniffer.preferred = SEPARATORS
    for part in (sample[len(sample) // 2 :][:6], sample[-1:]):
        try:
            return sniffer.sniff("\n".join(part), "".join(SEPARATORS)).delimiter
        except csv.Error:
            continue
    message = f"{source} holds no table. Separate columns with commas, semicolons, tabs or spaces."
    raise BadInput("unreadable_file", message)


def _malformed(content: bytes, separator: str, width: int, source: str, skipped: dict[int, int]) -> BadInput:
    """The parser does not say where it failed, so look for the line."""
    lines = enumerate(io.BytesIO(content), 1)
    row = next(
        (i for i, line in lines if line.count(b'"') % 2 or line.count(separator.encode()) >= width), None
    )
    row = row and row + sum(count for index, count in skipped.items() if index < row)
    message = f"{source}, line {row or '?'}: too many cells, or a quote that is not closed."
    return BadInput("malformed_row", message, row=row)
