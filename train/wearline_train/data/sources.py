"""From the paths on the command line to a fleet: NASA's files by their names, and any other as tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from wearline.errors import BadInput
from wearline.files.disk import read_table
from wearline.files.shapes import reshape
from wearline.files.table import Table
from wearline.model.spec import Spec
from wearline_train.data import cmapss
from wearline_train.data.discovery import discover_fleet
from wearline_train.data.fleet import Fleet
from wearline_train.data.reading import Reading
from wearline_train.data.tables import SOURCE, read_fleet

SUFFIXES = {".csv", ".tsv", ".txt", ".gz", ".parquet", ".xlsx"}


def training_fleet(name: str, paths: Sequence[Path], reading: Reading) -> Fleet:
    if files := _nasa_files(paths, reading):
        return cmapss.load(files, "train")
    return discover_fleet(name, _tables(paths, reading), reading)


def evaluation_fleet(spec: Spec, paths: Sequence[Path], reading: Reading) -> Fleet:
    """NASA's test engines if they are there. Failures are marked as in training, unless `reading` says."""
    if files := _nasa_files(paths, reading):
        if [c.name for c in spec.layout.channels] != [c.name for c in cmapss.LAYOUT.channels]:
            raise BadInput("missing_column", f"The model {spec.name} does not take the channels of C-MAPSS.")
        return cmapss.load(files, "test" if any(kind == "test" for kind, _ in files) else "train")
    said = spec.provenance
    if not reading.tells_failures and said["data"] == SOURCE and not said.get("failure_log"):
        column, rule = said["failed_column"], said.get("failed_when")
        reading = replace(reading, failed_column=column, failed_when=rule, all_failed=not (column or rule))
    tables = [reshape(table, spec.layout) for table in _tables(paths, reading)]
    fleet = read_fleet(spec.name, tables, spec.layout, reading)
    fleet.notes.append(str(fleet.usage))
    if reading.all_failed:
        fleet.notes.append("Every asset is taken to have failed at its last row. If not, say which did.")
    return replace(fleet, rul_unit=spec.rul_unit)


def _nasa_files(paths: Sequence[Path], reading: Reading) -> dict[tuple[str, str], bytes]:
    files = cmapss.find_files(paths)
    if files and (
        replace(reading, all_failed=False) != Reading() or not all(cmapss.find_files([p]) for p in paths)
    ):
        message = "NASA's files have a fixed layout. Give them alone, and without options about columns."
        raise BadInput("invalid_option", message)
    return files


def _tables(paths: Sequence[Path], reading: Reading) -> list[Table]:
    """A folder may also hold the logs."""
    files, logs = [], {log.resolve() for log in (*reading.failures, *reading.overhauls)}
    for path in paths:
        inside = sorted(path.iterdir()) if path.is_dir() else None
        files += (
            [path]
            if inside is None
            else [file for file in inside if _is_table(file) and file.resolve() not in logs]
        )
    if not files:
        raise BadInput("missing_file", f"There is no CSV, TSV, text, Parquet or xlsx file in {paths[0]}.")
    return [read_table(file, reading.hints) for file in tqdm(files, "Reading", unit="file")]


def _is_table(file: Path) -> bool:
    """Not notes, hidden files or the lock file of an open workbook."""
    return file.suffix.lower() in SUFFIXES and not file.name.lower().startswith((".", "~$", "readme"))
