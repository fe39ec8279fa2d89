"""From a file on disk to a table."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from wearline.errors import BadInput
from wearline.files.hints import Hints
from wearline.files.table import Table
from wearline.files.text import parse_text
from wearline.files.workbook import read_workbook
from wearline.limits import require_unpackable

UNREADABLE = (
    OSError,
    EOFError,
    zlib.error,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
    fastexcel.FastExcelError,
)


@contextmanager
def reading(source: str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise BadInput("unreadable_file", f"Cannot read {source}: {cause}.") from None


def read_table(path: Path, hints: Hints | None = None) -> Table:
    """Read text, which may be gzipped, Parquet or a workbook."""
    hints, suffix, source = hints or Hints(), path.suffix.lower(), str(path)
    with reading(source):
        if suffix == ".parquet":
            frame = pl.read_parquet(path, glob=False)
            return Table(source, frame.columns, frame, np.arange(1, frame.height + 1), hints)
        content = path.read_bytes()
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            return read_workbook(content, source, hints, xlsx=suffix in (".xlsx", ".xlsm"))
        return parse_text(unpack(content, source) if suffix == ".gz" else content, source, hints)


def unpack(content: bytes, source: str) -> bytes:
    unpacked = io.BytesIO()
    with gzip.open(io.BytesIO(content)) as file:
        while piece := file.read(2**24):
            unpacked.write(piece)
            require_unpackable(unpacked.tell(), len(content), source)
    return unpacked.getvalue()
