"""What historians, databases and spreadsheets write gives the result of the plain table."""

import gzip
import io
import zipfile
from contextlib import suppress
from datetime import timedelta

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from tests.serve.files.reader import CHANNELS, COUNTED, read
from tests.serving import running
from wearline.errors import BadInput, TooLarge, WearlineError
from wearline.limits import MAX_WORKBOOK


def long(frame, tag="tag", value="value"):
    return frame.unpivot(CHANNELS, index=["Pump", "Date"], variable_name=tag, value_name=value)


def influx(frame):
    """A block of annotations for each pump, as for each of InfluxDB's tables."""
    blocks = []
    for number, (_, rows) in enumerate(frame.group_by("Pump", maintain_order=True)):
        first = {"_": None, "result": None, "table": number, "_start": pl.lit("2020-01-01T00:00:00Z")}
        rows = rows.select(**first, _time=pl.format("{}T00:00:00Z", "Date")).hstack(rows.drop("Date"))
        notes = [("#group", ",false"), ("#datatype", ",string"), ("#default", ",")]
        blocks.append("".join(f"{a}{b * (rows.width - 1)}\n" for a, b in notes) + rows.write_csv()[1:])
    return "\n".join(blocks)


def own_times(frame):
    """Each tag is logged some seconds after the one before, and the setting last."""
    delay = pl.col("tag").replace_strict(CHANNELS[::-1], range(5)) * timedelta(seconds=7)
    return long(frame).with_columns(pl.col("Date").cast(pl.Datetime) + delay)


FORMS = {
    "a row a tag": long,
    "with units and quality": lambda f: long(f, "TagName", "Value").with_columns(
        Unit=pl.col("TagName").str.extract(r"\((.*)\)"), Quality=pl.lit("Good")
    ),
    "tags under any name": lambda f: long(f, "Messstelle").sample(fraction=1, shuffle=True, seed=0),
    "the asset in the tag": lambda f: (
        long(f).with_columns(tag=pl.format("{}.{}", "Pump", "tag")).drop("Pump")
    ),
    "parts in the tags": lambda f: long(f).with_columns(
        tag=pl.format("{}.{}", pl.col("tag").str.head(1), "tag")
    ),
    "a row twice": lambda f: pl.concat([long(f), long(f)[:3]]),
    "tags with their own times": own_times,
    "a time column for each tag": lambda f: f.select(
        "Pump", *(c for name in CHANNELS for c in (pl.col("Date").alias(f"{name} Time"), name))
    ),
    "annotated": influx,
    "annotated, a row a field": lambda f: influx(long(f, "_field", "_value")),
    "date and time apart": lambda f: f.with_columns(Time=pl.lit("6:30")),
    "a million empty rows": lambda f: (
        f[:9].write_csv() + ",,,\n" * 10**6 + f[9:].write_csv(include_header=False)
    ),
    "numbered channels": lambda f: f.rename({name: str(i) for i, name in enumerate(CHANNELS, 1)}),
    "numbered columns": lambda f: f.rename({name: str(i) for i, name in enumerate(f.columns)}),
    "Excel's names": lambda f: f.rename({name: f"Column{i}" for i, name in enumerate(f.columns, 1)}),
    "pandas' numbers": lambda f: ",0,1,2,3,4,5,6\n" + f.with_row_index().write_csv(include_header=False),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_export_gives_the_same_histories(pumps, form):
    assert read(form(pumps)) == read(pumps)


def test_two_values_for_one_tag_and_time_are_an_error_that_names_both_lines(pumps):
    rows = long(pumps)
    found = read(pl.concat([rows, rows[:1].with_columns(value=9.0)]))
    day = pumps["Date"][0]
    assert f"line 2 (Date {day}) and 1.csv, line 602 (Date {day})" in str(found.pop("P-001"))
    assert found == read(pumps[40:])


def test_the_parts_of_one_asset_are_not_taken_for_assets(pumps):
    one = pumps[:40]
    rows = long(one).with_columns(tag=pl.format("{}.{}", pl.col("tag").str.head(1), "tag")).drop("Pump")
    assert read(rows) == read(one.drop("Pump"))


def test_assets_in_the_tags_are_not_merged_under_another_column(pumps):
    rows = long(pumps).with_columns(tag=pl.format("{}.{}", "Pump", "tag"), Pump=pl.lit("PLC 1"))
    with pytest.raises(BadInput, match="several tags are one channel of one 'Pump'"):
        read(rows)


@given(st.sampled_from(sorted(FORMS.keys() - {"a million empty rows"})), st.data())
def test_a_damaged_export_gives_histories_or_one_of_our_errors(pumps, name, data):
    content = FORMS[name](pumps[36:44])
    content = content if isinstance(content, str) else content.write_csv()
    start, length = data.draw(st.integers(0, len(content))), data.draw(st.sampled_from([0, 1, 9, 60, 9999]))
    new = data.draw(st.sampled_from(["", ",", "\n", "x", "9", '"', ",,,\n"]))
    with suppress(WearlineError):
        assert isinstance(read(content[:start] + new + content[start + length :]), dict)


def with_cell(frame, text):
    name = CHANNELS[1]
    return frame.with_columns(pl.when(pl.int_range(120) == 7).then(pl.lit(text)).otherwise(name).alias(name))


@pytest.mark.parametrize(
    "word",
    ["I/O Timeout", "Bad Input", "Shutdown", "Comm Fail", "#DIV/0!", "[-11059] No Good Data For Calculation"],
)
def test_a_status_word_is_a_missing_reading(pumps, word):
    assert read(with_cell(pumps, word)) == read(with_cell(pumps, ""))


def test_a_reading_of_bad_quality_is_missing(pumps):
    quality = pl.when(pl.int_range(600) == 127).then(pl.lit("Bad_NoComm")).otherwise(pl.lit("Good"))
    assert read(long(pumps).with_columns(quality=quality)) == read(with_cell(pumps, ""))


def test_an_error_names_the_line_and_date_after_any_number_of_empty_lines(pumps):
    header, *rows = with_cell(pumps, "high").write_csv().splitlines(keepends=True)
    error = read("\n" * 500 + header + "\n" * 70_000 + "".join(rows))["P-001"]
    assert f"1.csv, line 70509 (Date {pumps['Date'][7]}): {CHANNELS[1]} is 'high'" in str(error)


@pytest.mark.parametrize("stray", [(5, 12), (0, 9), (1_048_575, 16_383)])
def test_a_workbook_with_merged_ids_a_stray_cell_and_tiny_numbers(pumps, tmp_path, stray):
    tiny = pumps.with_columns(pl.col(CHANNELS[1]) * 1e-11)
    with xlsxwriter.Workbook(tmp_path / "pumps.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, tiny.columns)
        for number, row in enumerate(tiny.iter_rows(), 3):
            sheet.write_row(number, 2, row[1:])
        for start in range(0, 120, 40):
            sheet.merge_range(3 + start, 1, 42 + start, 1, tiny["Pump"][start])
        sheet.write(*stray, "checked")
    assert read(tmp_path / "pumps.xlsx") == read(tiny)


def test_a_small_file_that_unpacks_to_gigabytes_is_refused(tmp_path):
    (tmp_path / "fleet.csv.gz").write_bytes(gzip.compress(b"0" * 2**23) * 2**9)
    with pytest.raises(TooLarge, match="unpacks to over 100 times"):
        read(tmp_path / "fleet.csv.gz", layout=COUNTED)


def test_every_export_gives_the_same_answers_when_posted(pumps, pump_model):
    with running("--model", pump_model) as server:

        def posted(file):
            content = file if isinstance(file, str) else file.write_csv()
            items = server.client.post("/predict/batch", content=content).json()["items"]
            return {item["asset_id"]: item["probabilities"] for item in items}

        forms = {name: form for name, form in FORMS.items() if "million" not in name}  # past a body's limit
        assert {name: posted(form(pumps)) for name, form in forms.items()} == dict.fromkeys(
            forms, posted(pumps)
        )


@pytest.mark.parametrize(
    ("part", "old", "new", "said"),
    [
        ("xl/worksheets/sheet1.xml", b'r="C3"', b'r="XFD900000"', "spans over"),
        ("xl/worksheets/sheet1.xml", b"<sheetData>", b"<sheetData>" + b" " * MAX_WORKBOOK, "unpacks to over"),
        ("xl/workbook.xml", None, None, "not an xlsx workbook"),
    ],
    ids=["far cell", "large", "another archive"],
)
def test_a_posted_workbook_is_held_to_the_services_limits(server, part, old, new, said):
    pl.DataFrame({name: [1, 2] for name in "abc"}).write_excel(sound := io.BytesIO())
    with (
        zipfile.ZipFile(sound) as book,
        zipfile.ZipFile(spoilt := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as out,
    ):
        for name in book.namelist():
            if name != part or old:
                out.writestr(name, book.read(name).replace(old, new) if name == part else book.read(name))
    assert said in server.client.post("/predict/batch", content=spoilt.getvalue()).json()["error"]["message"]
