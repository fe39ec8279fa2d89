"""The columns of the asset and the time are judged by their values too, and a doubt is refused."""

import polars as pl
import pytest

from tests.serve.files.reader import COUNTED, read
from wearline import BadInput


@pytest.fixture(scope="module")
def one(pumps):
    return pumps[:40].drop("Pump")


@pytest.fixture(scope="module")
def counted(pumps):
    return pumps.rename({"Pump": "unit", "Date": "cycle"}).with_columns(cycle=100 + pl.int_range(120) % 40)


@pytest.mark.parametrize(
    "ids", [pl.col("Pump"), pl.col("Pump").str.slice(2).cast(int)], ids=["text", "numbers"]
)
@pytest.mark.parametrize("same_days", [False, True])
def test_ids_under_an_unknown_name_are_refused_until_named(pumps, ids, same_days):
    clean = pumps.with_columns(ids, Date=pl.concat([pumps["Date"][:40]] * 3) if same_days else pumps["Date"])
    unknown = clean.rename({"Pump": "Funktionsort"}).sort("Date")
    with pytest.raises(BadInput, match=r"'Funktionsort' has 3 values.*--asset-column Funktionsort"):
        read(unknown)
    assert read(unknown, asset_column="Funktionsort") == read(clean)


def test_columns_that_name_nothing_raise_no_doubt_and_one_that_may_can_be_ruled_out(one):
    row = pl.int_range(40)
    extra = one.with_columns(Site=pl.lit("A"), Shift=row % 3, Failed=row // 39, Oil=row.sin(), Month=row // 9)
    crews = one.with_columns(Crew=pl.format("crew {}", row % 3))
    assert read(extra) == read(crews, asset_column="none") == read(one)


def test_an_id_that_numbers_rows_is_not_the_asset(pumps, one):
    assert read(one.with_row_index("id", 700)) == read(one)
    assert read(pumps.with_row_index("id")) == read(pumps)
    with pytest.raises(BadInput, match=r"'id' differs in every row.*--asset-column"):
        read(one.with_columns(id=pl.format("key-{}", pl.int_range(40))))


def test_an_id_of_one_row_an_asset_is_the_asset(one):
    assert len(read(one.with_row_index("id").with_columns(Date=pl.col("Date").first()))) == 40


@pytest.mark.parametrize(
    "unit", [pl.lit("metric"), pl.int_range(120) // 80], ids=["of measure", "of a plant"]
)
def test_a_unit_column_does_not_beat_the_machines(counted, unit):
    both = counted.rename({"unit": "machine_id"}).with_columns(unit=unit)
    assert read(both, layout=COUNTED) == read(counted, layout=COUNTED)


def test_two_columns_that_group_rows_differently_are_refused(pumps):
    both = pumps.rename({"Pump": "machine"}).with_columns(serial=pl.int_range(120) // 20)
    with pytest.raises(BadInput, match="--asset-column serial or --asset-column machine"):
        read(both)


def test_dates_under_an_unknown_name_order_the_rows(pumps):
    assert read(pumps.rename({"Date": "Zeitpunkt"}).reverse()) == read(pumps)


def test_numbers_that_may_order_the_rows_are_refused_until_named(pumps, counted):
    for clean, name, options in (
        (counted, "cycle", {"layout": COUNTED}),
        (pumps.with_columns(pl.col("Date").dt.epoch("s")), "Date", {}),
    ):
        unknown = clean.rename({name: "seq"}).sample(fraction=1, shuffle=True, seed=0)
        with pytest.raises(BadInput, match=r"'seq' may order the rows.*--cycle-column seq"):
            read(unknown, **options)
        assert read(unknown, cycle_column="seq", **options) == read(clean, **options)


def test_a_model_of_cycles_takes_dated_rows_only_in_order(pumps):
    assert read(pumps, layout=COUNTED) == read(pumps.drop("Date"), layout=COUNTED)
    with pytest.raises(BadInput, match="'Date': the rows are not in the order"):
        read(pumps.reverse(), layout=COUNTED)


def test_columns_that_match_no_channel_are_listed_beside_those_expected(pumps):
    renamed = pumps.rename(dict(zip(pumps.columns[3:], "wxyz", strict=True)))
    with pytest.raises(
        BadInput, match=r"match no channel: w, x, y, z\. These names were expected: Vibration"
    ):
        read(renamed)


def test_an_assets_rows_in_several_files_are_joined(pumps):
    early, late = pumps[:60], pumps[50:].rename({"Pump": "pump id", "Date": "timestamp"})
    assert read(late.select(late.columns[::-1]), early) == read(pumps)


def test_files_that_disagree_on_a_cycle_hold_different_assets(counted):
    first, second = counted[:80], counted[40:].with_columns(unit=counted["unit"][:80]).slice(0, 40)
    found, clean = read(first, second, layout=COUNTED), read(counted, layout=COUNTED)
    assert found == {
        "P-001 (1.csv)": clean["P-001"],
        "P-001 (2.csv)": clean["P-002"],
        "P-002": clean["P-002"],
    }


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("shift_jis", "ポンプ"),
        ("shift_jis", "号機"),
        ("cp1251", "Двигатель"),
        ("gbk", "水泵"),
        ("euc_kr", "펌프"),
    ],
)
def test_ids_in_another_script_are_never_garbled(pumps, encoding, word):
    named = pumps.with_columns(pl.col("Pump").str.replace("P", word))
    content = named.write_csv().encode(encoding)
    with pytest.raises(BadInput, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding) == read(named)
