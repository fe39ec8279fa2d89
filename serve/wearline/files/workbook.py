"""From a workbook to a table, as its one sheet of readings looks on the screen."""

import io
import re
import zipfile
from collections import Counter
from dataclasses import replace
from functools import reduce

import fastexcel
import numpy as np
import polars as pl

from wearline.errors import BadInput, TooLarge
from wearline.files.hints import Hints
from wearline.files.table import Table, under_header
from wearline.limits import MAX_CELLS, MAX_WORKBOOK, require_unpackable

CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*?(?<!/)>.*?</(?:\w+:)?c>', re.DOTALL)
EXTENT = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,18})""")
ROW, CELL_TAG = (re.compile(rb"<(?:\w+:)?%b\b" % tag) for tag in (b"row", b"c"))
SPARE_CELLS = 500_000  # that a sheet may span, beyond one for each byte of it


def read_workbook(content: bytes, source: str, hints: Hints, *, xlsx: bool, limited: bool = False) -> Table:
    """A `limited` one is xlsx that unpacks to at most MAX_WORKBOOK bytes."""
    content, merged = _survey(content, source, limited) if xlsx else (content, [])
    book = fastexcel.read_excel(content)
    sheets = [
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in sheets if sheet.width > 2 and sheet.height > 2] or sheets
    if len(tables) != 1:
        message = f"{source} has {len(tables)} sheets with a table. Save the readings as a workbook of one."
        raise BadInput("ambiguous_file", message)
    # As text, a number has only 9 decimals.
    numbers = book.load_sheet(tables[0].name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = {}
    for about, text, exact in zip(tables[0].selected_columns, tables[0].to_polars(), numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
        columns[about.absolute_index + 1] = exact.cast(pl.String).zip_with(rounded, text)

    shown = {number: np.arange(len(cells)) for number, cells in columns.items()}
    for letters, top, bottom in merged:
        if (number := _number(letters)) in shown:
            shown[number][int(top) : int(bottom)] = int(top) - 1
    frame = pl.DataFrame([cells.gather(shown[number]) for number, cells in columns.items()])
    table = under_header(Table(source, None, frame, np.arange(1, frame.height + 1), hints))
    # No cell of a sheet moves along as one of a line does, so a stray one beside the table is only a note.
    names, height = table.header or [""] * frame.width, table.cells.height
    kept = [i for i, name in enumerate(names) if name or 2 * table.column(i).null_count() < height]
    return replace(table, header=table.header and [names[i] for i in kept], cells=table.cells[:, kept])


def _survey(content: bytes, source: str, limited: bool) -> tuple[bytes, list[tuple[bytes, bytes, bytes]]]:
    """The workbook without far-off stray cells, and the merged cells of its largest sheet.

    The library reports no merges, and sets aside memory for every cell up to the furthest.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        require_unpackable(size := sum(entry.file_size for entry in book.infolist()), len(content), source)
        if limited and "xl/workbook.xml" not in book.namelist():
            raise BadInput("unreadable_file", f"{source} is not an xlsx workbook. Save it as one, or as CSV.")
        if limited and size > MAX_WORKBOOK:
            message = (
                f"{source} unpacks to over {MAX_WORKBOOK >> 20} MiB. Save it as CSV, or send it in parts."
            )
            raise TooLarge("file_too_large", message)
        parts = {name: book.read(name) for name in book.namelist()}
    sheets = {name: xml for name, xml in parts.items() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)}
    tidied = {name: _without_strays(xml, source) for name, xml in sheets.items()}
    if limited and sum(_span(xml) for xml in (parts | tidied).values() if b"sheetData" in xml) > MAX_CELLS:
        message = (
            f"{source} spans over {MAX_CELLS:,} cells. Delete those far from its table, or save it as CSV."
        )
        raise TooLarge("file_too_large", message)
    if tidied != sheets:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as book:
            for name, part in (parts | tidied).items():
                book.writestr(name, part)
        content = buffer.getvalue()
    return content, MERGED.findall(max(sheets.values(), key=len, default=b""))


def _span(xml: bytes) -> int:
    """The most cells that a sheet can take up, whatever it says of its own extent."""
    columns, numbers = map(set, zip((b"", b"0"), *PLACE.findall(xml), strict=True))
    rows = ROW.split(xml)
    width = max(*map(_number, columns), *(len(CELL_TAG.findall(row)) for row in rows))
    return width * max(len(rows), *map(int, numbers))


def _without_strays(xml: bytes, source: str) -> bytes:
    def fits(cells: list[tuple[bytes, bytes]]) -> bool:
        width = max(map(_number, {column for column, _ in cells}), default=0)
        return width * max((int(row) for _, row in cells), default=0) <= SPARE_CELLS + len(xml)

    if ((extent := EXTENT.search(xml)) and fits([(extent[1], extent[2])])) or fits(
        cells := CELL.findall(xml)
    ):
        return xml
    in_column, in_row = map(Counter, zip(*cells, strict=True))
    xml = CELL.sub(lambda cell: cell[0] * (in_column[cell[1]] > 1 and in_row[cell[2]] > 1), xml)
    if not fits(CELL.findall(xml)):
        message = f"{source} has cells far from its table. Delete them, or save the table as CSV."
        raise TooLarge("file_too_large", message)
    return xml


def _number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
