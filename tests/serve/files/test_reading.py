"""A file as people save it gives the result of the clean one, or a message that names the cause."""

import gzip
import random
import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearline import BadInput, WearlineError
from wearline.files.assets import matched, table_windows
from wearline.files.cells import read_numbers
from wearline.files.disk import read_table
from wearline.files.hints import Hints
from wearline.files.text import parse_text
from wearline.files.times import read_seconds
from wearline.model.simulate import sample_fleet
from wearline.window import Options, Window


@pytest.fixture(scope="module")
def rows(predictor):
    """A header, and eight rows each of the assets 007, 7 and Zürich."""
    header, *data = (line.split(",") for line in sample_fleet(predictor.spec, 3).splitlines())
    ids = {"SIM-001": "007", "SIM-002": "7", "SIM-003": "Zürich"}
    return [header, *([ids[row[0]], *row[1:]] for row in data if int(row[1]) <= 8)]


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def read(predictor, source, hints=None):
    table = parse_text(source, "fleet.csv", hints) if isinstance(source, bytes) else read_table(source)
    return {
        (item.options.asset_id if isinstance(item, Window) else item.asset_id): (
            (item.readings.tobytes(), item.numbers().tolist(), item.age) if isinstance(item, Window) else item
        )
        for item in table_windows(predictor.spec, *matched(table, predictor.spec.layout), Options())
    }


def commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


def grouped(rows):
    return [rows[0], *([*row[:2], *(f'"{float(cell):,}"' for cell in row[2:])] for row in rows[1:])]


def renamed(rows, asset, cycle, setting, sensor):
    names = [name.replace("setting_", setting).replace("sensor_", sensor) for name in rows[0][2:]]
    return [[asset, cycle, *names], *rows[1:]]


FORMS = {
    "tabs": lambda r: text(r, "\t"),
    "bars": lambda r: text(r, "|"),
    "comma and space": lambda r: text(r, ", "),
    "semicolons with decimal commas": lambda r: text(commas(r), ";"),
    "quoted decimal commas": lambda r: text([[f'"{cell}"' for cell in row] for row in commas(r)]),
    "thousands marks": lambda r: text(grouped(r)),
    "NASA text": lambda r: text(r[1:], " ", "  \n"),
    "aligned columns": lambda r: text([[cell.rjust(12) for cell in row] for row in r], ""),
    "CRLF": lambda r: text(r, end="\r\n"),
    "CR": lambda r: text(r, end="\r"),
    "no last newline": lambda r: text(r).rstrip(),
    "byte-order mark": lambda r: text(r).encode("utf-8-sig"),
    "UTF-16": lambda r: text(r, "\t").encode("utf-16"),
    "Windows-1252": lambda r: text(r).encode("cp1252"),
    "title": lambda r: 'Fleet export, "north" site; 2026\n\n' + text(r),
    "padded title": lambda r: "Export" + ";" * 25 + "\n" + text(r, ";"),
    "units row": lambda r: text([r[0], ["", "", *["psi"] * 24], *r[1:]]),
    "empty rows": lambda r: text([*r[:5], [""], [""] * 26, *r[5:], [""]]),
    "total row": lambda r: text([*r, ["Total", *["99"] * 25]]),
    "full-width digits": lambda r: text(r).replace("5", "\N{FULLWIDTH DIGIT FIVE}"),
    "header again": lambda r: text([*r[:9], r[0], *r[9:]]),
    "extra columns": lambda r: text(
        [["", *r[0], "note"], *([str(i), *row, '"a, b"'] for i, row in enumerate(r[1:]))]
    ),
    "trailing separator": lambda r: text(r, end=",\n"),
    "shuffled rows": lambda r: text([r[0], *random.Random(0).sample(r[1:], 24)]),
    "reversed columns": lambda r: text([row[::-1] for row in r]),
    "a row twice": lambda r: text([*r, r[3]]),
    "decimal cycles": lambda r: text([r[0], *([row[0], row[1] + ".0", *row[2:]] for row in r[1:])]),
    "upper case": lambda r: text([[name.upper() for name in r[0]], *r[1:]]),
    "short names": lambda r: text(renamed(r, "unit_nr", "time_cycles", "op_setting_", "s")),
    "other names": lambda r: text(renamed(r, "Engine ID", "Cycle", "Setting ", "sensor")),
    "symbols": lambda r: text(r).replace("sensor_11,", "Ps30 (psia),"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_text_gives_the_same_windows(predictor, rows, form):
    clean, content = read(predictor, text(rows).encode()), form(rows)
    assert list(clean) == ["007", "7", "Zürich"]
    assert read(predictor, content if isinstance(content, bytes) else content.encode()) == clean


@pytest.mark.parametrize("name", ["fleet.parquet", "fleet.xlsx", "fleet.csv.gz"])
def test_other_formats_give_the_same_windows(predictor, rows, tmp_path, name):
    content, path = text(rows).encode(), tmp_path / name
    frame = pl.read_csv(content, schema_overrides={"unit": pl.String}, infer_schema_length=None)
    if name.endswith("parquet"):
        frame.write_parquet(path)
    elif name.endswith("xlsx"):
        frame.write_excel(path, position="B3")
    else:
        path.write_bytes(gzip.compress(content))
    assert read(predictor, path) == read(predictor, content)


@pytest.mark.parametrize("blank", ["NA", "n/a", "NaN", "null", "#N/A", "-", " "])
def test_the_usual_blanks_are_missing_readings(predictor, rows, blank):
    def with_cell(value):
        return text([*rows[:3], [*rows[3][:9], value, *rows[3][10:]], *rows[4:]]).encode()

    assert read(predictor, with_cell(blank)) == read(predictor, with_cell(""))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda row: [*row[:8], "high", *row[9:]], "invalid_number", "line 4 (cycle 3): sensor_4"),
        (lambda row: [*row[:8], "1e39", *row[9:]], "invalid_number", "line 4 (cycle 3): sensor_4"),
        (lambda row: [row[0], "2", *row[2:]], "doubled_cycle", "line 3 (cycle 2) and fleet.csv, line 4"),
        (lambda row: [row[0], "2.5", *row[2:]], "invalid_cycle", "line 4"),
        (lambda row: [*row[:8], "1", *row[8:]], "malformed_row", "line 4"),
    ],
)
def test_a_bad_row_costs_only_its_asset(predictor, rows, change, code, words):
    found = read(predictor, text([*rows[:3], change(rows[3]), *rows[4:]]).encode())
    error, clean = found.pop("007"), read(predictor, text(rows).encode())
    assert error.problem.code == code
    assert "fleet.csv" in str(error)
    assert words in str(error)
    assert found == {name: clean[name] for name in ("7", "Zürich")}


@pytest.mark.parametrize(
    ("form", "words"),
    [
        (lambda r: "", "no table"),
        (lambda r: text(r[:1]), "no rows"),
        (lambda r: "a,b\n1,2\n", "none of the model's sensors"),
        (lambda r: text([row[:9] for row in r[1:]]), "9 columns and no header"),
        (lambda r: text(r).replace("sensor_12,", "Ps30,"), "both sensor_11"),
        (lambda r: text([*r[:3], ["", *r[3][1:]]]), r"line 4 \(cycle 3\): the asset's id is empty"),
        (lambda r: "PK\x03\x04\x00\x00", "not text"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(predictor, rows, form, words):
    with pytest.raises(BadInput, match=words):
        read(predictor, form(rows).encode())


@given(
    st.lists(
        st.tuples(
            st.integers(0, 4000),
            st.integers(0, 30),
            st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b";"]),
        ),
        max_size=4,
    )
)
def test_a_damaged_file_gives_windows_or_one_of_our_errors(predictor, rows, edits):
    content = text(rows).encode()
    for start, length, new in edits:
        content = content[:start] + new + content[start + length :]
    try:
        assert read(predictor, content)
    except WearlineError as error:
        assert "fleet.csv" in str(error)


def column(cells):
    return parse_text(text([["id", "x"], *(["1", cell] for cell in cells)], ";").encode(), "x.csv")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "12.5"], [1234, 12.5]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1 234,5", "\N{MINUS SIGN}2,5E-1"], [1234.5, -0.25]),
    ],
)
def test_the_column_settles_its_decimal_mark(cells, numbers):
    assert next(read_numbers(column(cells), [1]))[0].tolist() == numbers


def test_an_ambiguous_number_is_not_guessed():
    with pytest.raises(BadInput, match="line 2: '1,234' may hold"):
        next(read_numbers(column(["1,234", "2,345"]), [1]))


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-02-13"],
        ["2024/2/1 00:00", "2024/2/13 00:00"],
        ["2024-02-01T01:00:00+01:00", "2024-02-13T00:00:00.000Z"],
        ["01.02.2024", "13.02.2024"],
        ["2/1/24 12:00 AM", "2/13/24 12:00 AM"],
        ["01-Feb-2024", "13-Feb-24"],
        ["February 1, 2024", "13 Feb 2024"],
        ["20240201", "20240213"],
        ["1706745600", "1707782400"],
    ],
    ids=lambda cells: cells[0],
)
def test_dates_in_the_usual_spellings(cells):
    assert read_seconds(column(cells), 1).tolist() == [1706745600, 1707782400]


def test_an_ambiguous_date_is_not_guessed():
    with pytest.raises(BadInput, match="line 2: '01/02/2024' in 'x' can be read in several ways"):
        read_seconds(column(["01/02/2024", "02/02/2024"]), 1)


@given(
    name=st.text("abcAB-12 äöüßéèñçÅØæ°µ²€\N{EN DASH}", min_size=1, max_size=12).map(
        lambda name: f"P{name}1"
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    copies=st.sampled_from([1, 30]),
)
def test_an_id_keeps_its_spelling_in_every_encoding(predictor, rows, name, encoding, copies):
    content = text([rows[0], *rows[1:9] * copies, [name, *rows[9][1:]], *rows[1:9] * copies])
    assert list(read(predictor, content.encode(encoding), Hints(encoding=encoding))) == ["007", name]
    try:
        assert list(read(predictor, content.encode(encoding))) == ["007", name]
    except BadInput as error:  # a word of accented letters alone is what Cyrillic looks like
        assert (encoding, error.problem.code) == ("cp1252", "ambiguous_encoding")
        assert re.search(r"[^a-zA-Z][äöüßéèñçÅØæ]{2}[^a-zA-Z]", name)
