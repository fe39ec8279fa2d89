"""Reading files as `score` does, for the layout of the synthetic pumps."""

import polars as pl
from msgspec.structs import replace

from examples.make_pumps import HEADER
from wearline.errors import WearlineError
from wearline.files.assets import matched
from wearline.files.disk import read_table
from wearline.files.hints import Hints
from wearline.files.histories import histories
from wearline.files.joining import join_tables
from wearline.files.text import parse_text
from wearline.model.spec import Channel, Layout

CHANNELS = HEADER[3:8]
DATED = Layout(
    (Channel(CHANNELS[0], "setting", width=100), *map(Channel, CHANNELS[1:])), "Pump", "Date", 86_400
)
COUNTED = replace(DATED, asset_column="unit", cycle_column="cycle", period_seconds=None)


def read(*files, layout=DATED, **hints):
    """Each asset's cycles and readings, or its error. A file is a frame, text, bytes or a path."""
    tables = []
    for number, file in enumerate(files, 1):
        file = file.write_csv() if isinstance(file, pl.DataFrame) else file
        file = file.encode() if isinstance(file, str) else file
        given = Hints(**hints)
        table = (
            parse_text(file, f"{number}.csv", given) if isinstance(file, bytes) else read_table(file, given)
        )
        tables.append(matched(table, layout))
    return {
        h.asset_id: h if isinstance(h, WearlineError) else (h.numbers().tolist(), h.readings.tobytes())
        for table, columns in join_tables(tables)
        for h in histories(table, layout, columns, "on any")
    }
