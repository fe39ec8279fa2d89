"""NASA's C-MAPSS turbofan data as a fleet.

A. Saxena and K. Goebel (2008), "Turbofan Engine Degradation Simulation Data Set", NASA Prognostics Data
Repository, NASA Ames Research Center.
"""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from wearline.errors import BadInput, WearlineError
from wearline.files.columns import match_table
from wearline.files.disk import unpack
from wearline.files.histories import histories
from wearline.files.text import parse_text
from wearline.model.spec import Channel, Layout
from wearline_train.data.fleet import Asset, Fleet

SOURCE = "NASA C-MAPSS (Saxena and Goebel, 2008), which is simulator output"
FILE_NAME = re.compile(r"(train|test|RUL)_(FD00\d)\.txt(\.gz)?", re.IGNORECASE)

SETTINGS = [("altitude", "Altitude", "kft"), ("Mach", "Mach number", None), ("TRA", "Throttle angle", None)]
SENSORS = [
    ("T2", "Fan inlet temperature", "°R"),
    ("T24", "LPC outlet temperature", "°R"),
    ("T30", "HPC outlet temperature", "°R"),
    ("T50", "LPT outlet temperature", "°R"),
    ("P2", "Fan inlet pressure", "psia"),
    ("P15", "Bypass duct pressure", "psia"),
    ("P30", "HPC outlet pressure", "psia"),
    ("Nf", "Fan speed", "rpm"),
    ("Nc", "Core speed", "rpm"),
    ("epr", "Engine pressure ratio", None),
    ("Ps30", "HPC outlet static pressure", "psia"),
    ("phi", "Fuel flow over Ps30", "pps/psi"),
    ("NRf", "Corrected fan speed", "rpm"),
    ("NRc", "Corrected core speed", "rpm"),
    ("BPR", "Bypass ratio", None),
    ("farB", "Burner fuel-air ratio", None),
    ("htBleed", "Bleed enthalpy", None),
    ("Nf_dmd", "Demanded fan speed", "rpm"),
    ("PCNfR_dmd", "Demanded corrected fan speed", "rpm"),
    ("W31", "HPT coolant bleed", "lbm/s"),
    ("W32", "LPT coolant bleed", "lbm/s"),
]
SETTING_NAMES = ("op_setting_{}", "operational_setting_{}", "op_set_{}", "op{}", "os{}")
SENSOR_NAMES = ("sensor_{:02}", "s{}", "sm{}", "sensor_measurement_{}")
KINDS = (("setting", SETTINGS, SETTING_NAMES), ("sensor", SENSORS, SENSOR_NAMES))
CHANNELS = tuple(
    Channel(f"{role}_{n}", cast(Any, role), (symbol, *(name.format(n) for name in names)), text, unit)
    for role, channels, names in KINDS
    for n, (symbol, text, unit) in enumerate(channels, 1)
)
LAYOUT = Layout(CHANNELS, asset_column="unit", cycle_column="cycle")


def find_files(paths: Sequence[Path]) -> dict[tuple[str, str], bytes]:
    """The content of each NASA file among these files, folders and zips, by its kind and subset."""
    found = {}
    for path in paths:
        try:
            for file in _members(path):
                if name := FILE_NAME.fullmatch(file.name):
                    content = file.read_bytes()
                    found[name[1].lower(), name[2].upper()] = (
                        unpack(content, file.name) if name[3] else content
                    )
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise BadInput("unreadable_file", f"Cannot read {path}: {error}.") from None
    return found


def _members(path: Path) -> Sequence[Path | zipfile.Path]:
    if path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(path)
        return [zipfile.Path(archive, name) for name in archive.namelist()]
    if not path.is_dir():
        return [path]
    files = sorted(path.iterdir())
    unpacked = [file for file in files if FILE_NAME.fullmatch(file.name)]
    return unpacked or [
        member for file in files if file.name == "CMAPSSData.zip" for member in _members(file)
    ]


def load(files: dict[tuple[str, str], bytes], kind: str) -> Fleet:
    """The `train` engines, which run to failure, or the `test` engines with what they have left."""
    assets: list[Asset] = []
    unread = []
    for subset in sorted(subset for found, subset in files if found == kind):
        table, columns = match_table(parse_text(files[kind, subset], f"{kind}_{subset}.txt"), LAYOUT)
        engines = list(histories(table, LAYOUT, columns))
        left = _remaining(files, subset, len(engines)) if kind == "test" else {}
        for engine in engines:
            if isinstance(engine, WearlineError):
                unread.append(engine.about(f"{subset}-{engine.asset_id}"))
            elif engine.cycles is None or (kind == "test" and engine.asset_id not in left):
                raise BadInput(
                    "unreadable_file", f"{table.source} needs engines numbered from 1, and cycles."
                )
            else:
                remaining = left.get(engine.asset_id, 0)
                assets.append(
                    Asset(f"{subset}-{engine.asset_id}", engine.readings, engine.cycles, remaining, subset)
                )
    if not assets:
        raise BadInput(
            "missing_file", f"There is no {kind}_FD00N.txt with engines among the NASA files given."
        )
    return Fleet("cmapss", LAYOUT, assets, SOURCE, unread=unread)


def _remaining(files: dict[tuple[str, str], bytes], subset: str, engines: int) -> dict[str, int]:
    lines = files.get(("rul", subset), b"").split()
    if len(lines) != engines or not all(line.isdigit() for line in lines):
        message = (
            f"test_{subset}.txt needs RUL_{subset}.txt beside it, with a number for each of its engines."
        )
        raise BadInput("missing_file", message)
    return {str(unit): int(line) for unit, line in enumerate(lines, 1)}
