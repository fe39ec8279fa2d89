"""From the body of a request to a table."""

from wearline.files.hints import Hints
from wearline.files.table import Table
from wearline.files.text import parse_text

SOURCE = "upload"


def read_posted(body: bytes | bytearray, hints: Hints) -> Table:
    """Separated text or an xlsx workbook, which is a zip archive."""
    if not body.startswith(b"PK\x03\x04"):
        return parse_text(body, SOURCE, hints, limited=True)
    from wearline.files.disk import reading
    from wearline.files.workbook import read_workbook

    with reading(SOURCE):
        return read_workbook(bytes(body), SOURCE, hints, xlsx=True, limited=True)
