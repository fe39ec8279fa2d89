import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.conftest import PUMP_OPTIONS
from tests.serving import running
from wearline import BadInput, Predictor
from wearline.cli import main as wearline
from wearline.files.hints import Hints
from wearline_train.cli import main as train
from wearline_train.data.reading import Reading, parse_period
from wearline_train.data.sources import training_fleet
from wearline_train.prepare.lives import prepare

READING = Reading(failed_column="Failed", period="1d", settings=["Speed (rpm)"])
SENSORS = ["Vibration (mm/s)", "Bearing temp (C)", "Flow (m3/h)", "Current (A)"]


@pytest.fixture(scope="module")
def pumps(pump_file):
    return pl.read_csv(pump_file, try_parse_dates=True)


def fleet_of(frame, tmp_path, reading=READING):
    frame.write_csv(tmp_path / "fleet.csv")
    return training_fleet("pumps", [tmp_path / "fleet.csv"], reading)


def test_the_model_is_served_by_channel_name_with_rul_in_days(pump_model, pumps):
    rows = pumps.filter(pl.col("Pump") == "P-001").select("Speed (rpm)", *SENSORS).to_dicts()
    with running("--model", pump_model) as server:
        model = server.client.get("/model").json()
        states = [
            server.client.post("/predict", json={"window": rows[:end]}).json()["state"] for end in (50, -10)
        ]
    assert (model["name"], model["rul_unit"], model["thresholds"]) == (
        "pumps",
        "day",
        {"critical": 45, "healthy": 150},
    )
    assert states == ["healthy", "critical"]


def test_score_reads_the_file_that_was_fitted(pump_model, pump_file, pumps, capsys):
    options = ["--model", str(pump_model), "--format", "json", "--failed-column", "none"]
    assert wearline(["score", str(pump_file), *options]) == 0
    critical = {
        reply["asset_id"] for reply in json.loads(capsys.readouterr().out) if reply["state"] == "critical"
    }
    assert set(pumps.filter(pl.col("Failed") == 1)["Pump"]) <= critical


def test_losing_the_only_sensors_that_show_wear_is_refused(pump_model, pumps):
    frame = pumps.filter(pl.col("Pump") == "P-001").drop(SENSORS[:3])
    (outcome,) = Predictor(pump_model).predict_many([frame])
    assert outcome.problem.code == "too_little_data"


def test_labels_and_counters_never_become_inputs(pumps, tmp_path):
    left = (pl.col("Date").max().over("Pump") - pl.col("Date")).dt.total_days()
    frame = pumps.with_row_index("line").with_columns(
        RUL=left,
        countdown=left * 24,
        capped=left.clip(0, 100),
        alarm=(left < 30).cast(int),
        life=left.max().over("Pump"),
        spare=None,
        one=1,
    )
    fleet = fleet_of(frame, tmp_path)
    assert set(fleet.dropped) == {
        "line",
        "Site",
        "Failed",
        "RUL",
        "countdown",
        "capped",
        "alarm",
        "life",
        "spare",
    }
    layout = prepare(fleet, 45, 150).profile.layout
    assert {channel.name: channel.role for channel in layout.channels} == {
        "Speed (rpm)": "setting",
        **dict.fromkeys(SENSORS, "sensor"),
        "one": "unused",
    }
    assert sum(asset.remaining is None for asset in fleet.assets) == 20


def test_other_ways_of_saving_give_the_same_training_data(pumps, tmp_path):
    def lives(paths):
        return [
            (life.asset.id, life.asset.rul.tolist(), life.scaled.tobytes())
            for life in prepare(training_fleet("p", paths, READING), 45, 150).lives
        ]

    pumps.write_parquet(tmp_path / "a.parquet")
    pumps.write_excel(tmp_path / "b.xlsx")
    european = (
        pumps.sample(fraction=1, shuffle=True, seed=0)
        .select(pumps.columns[::-1])
        .with_columns(pl.col("Failed") == 1)
    )
    european.write_csv(
        tmp_path / "c.csv", separator=";", decimal_comma=True, date_format="%d.%m.%Y", include_bom=True
    )
    (tmp_path / "each").mkdir()
    for (pump,), rows in pumps.group_by("Pump"):
        rows.drop("Pump").write_csv(tmp_path / "each" / f"{pump}.tsv", separator="\t")
    expected = lives([tmp_path / "a.parquet"])
    for name in ("b.xlsx", "c.csv", "each"):
        assert lives([tmp_path / name]) == expected, name


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        (replace(READING, failed_column=None), "--failed-column, or pass --all-failed"),
        (replace(READING, failed_column="Site"), "does 'north' mean that the asset failed"),
        (replace(READING, period=None), "--period"),
        (replace(READING, period=None, hints=Hints(cycle_column="Date")), "For timestamps, give --period"),
        (replace(READING, failed_when="Flow = 3"), "is not a rule"),
        (replace(READING, ignore=["Colour"]), "No file has a column 'Colour'"),
    ],
)
def test_what_is_unclear_is_asked_for(pump_file, reading, words):
    with pytest.raises(BadInput, match=words):
        training_fleet("pumps", [pump_file], reading)


@pytest.mark.parametrize(
    ("text", "period"),
    [("1d", (86_400, "day")), ("8 hours", (28_800, "8-hour period")), ("min", (60, "minute"))],
)
def test_periods(text, period):
    assert parse_period(text) == period


def test_useless_sensors_and_a_bad_asset_are_both_reported(pumps, tmp_path, capsys):
    rng = np.random.default_rng(0)
    half = pumps.filter(pl.col("Pump") <= "P-030")
    noise = half.with_columns(**{name: rng.normal(size=len(half)).round(3) for name in SENSORS})
    pl.concat([noise, noise.head(1).with_columns(pl.col(SENSORS[0]) + 1)]).write_csv(tmp_path / "noise.csv")
    status = train(
        [
            "fit",
            str(tmp_path / "noise.csv"),
            "--out",
            str(tmp_path / "m.onnx"),
            "--steps",
            "100",
            *PUMP_OPTIONS,
        ]
    )
    out = capsys.readouterr().out
    assert (status, (tmp_path / "m.onnx").exists()) == (1, True)
    assert "Left out asset 'P-001'" in out
    assert "Assets: 29 (19 failed, 10 still running)" in out
    assert "The sensors add nothing" in out


def with_date(pumps, row, days):
    moved = pl.col("Date") + pl.duration(days=days * (pl.int_range(pl.len()) == row))
    return pumps.with_columns(Date=moved)


@pytest.mark.parametrize(("row", "days"), [(300, 365), (200, 3650), (20, -365), (-1, -3650)])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_mistyped_date_costs_only_its_row(pumps, tmp_path, row, days, ordered):
    clean = fleet_of(pumps, tmp_path).assets[0]
    frame = with_date(pumps, row % len(clean.cycles), days)
    fleet = fleet_of(frame.sort("Pump", "Date") if ordered else frame, tmp_path)
    assert (fleet.assets[0].remaining, len(fleet.notes), fleet.unread) == (0, 1, [])
    assert fleet.assets[0].cycles.tolist() == np.delete(clean.cycles, row).tolist()


def test_a_failure_whose_date_is_in_doubt_is_not_learnt_from(pumps, tmp_path):
    last = len(fleet_of(pumps, tmp_path).assets[0].cycles) - 1
    (error,) = fleet_of(with_date(pumps, last, 730), tmp_path).unread
    assert (error.asset_id, error.problem.code, error.problem.row) == ("P-001", "position_doubted", last + 2)
    assert not fleet_of(with_date(pumps, last, 30), tmp_path).notes


def lives_of(fleet):
    return [(a.cycles.tolist(), a.remaining, a.readings.tobytes()) for a in fleet.assets]


@pytest.fixture(scope="module")
def reused(pumps):
    """Each of 20 machines is a failed pump, another, and then a running one, in consecutive hours of use."""
    number = pl.col("Pump").str.slice(2).cast(int) - 1
    frame = pumps.with_columns(Pump=number // 3).drop("Date", "Site")
    return frame.with_columns(cycle=pl.int_range(1, pl.len() + 1).over("Pump"))


def test_repeated_marks_and_a_log_give_the_same_lives(reused, tmp_path):
    reading = replace(READING, period=None)
    marked = fleet_of(reused, tmp_path, reading)
    assert [(a.id, a.machine, a.remaining, a.cycles[0]) for a in marked.assets[:3]] == [
        (f"0 (life {n})", "0", remaining, 1) for n, remaining in ((1, 0), (2, 0), (3, None))
    ]
    reused.filter(pl.col("Failed") == 1).select("cycle", "Pump", note=pl.lit("x")).write_csv(
        tmp_path / "log.csv"
    )
    logged = replace(reading, failed_column=None, failures=[tmp_path / "log.csv"])
    assert lives_of(fleet_of(reused.drop("Failed"), tmp_path, logged)) == lives_of(marked)
    overhauled = replace(logged, failures=(), overhauls=logged.failures, all_failed=True)
    assert [a.remaining for a in fleet_of(reused, tmp_path, overhauled).assets[:3]] == [None, None, 0]


def test_a_threshold_fails_an_asset_at_its_first_crossing(pumps, tmp_path):
    fleet = fleet_of(
        pumps, tmp_path, replace(READING, failed_column=None, failed_when="Bearing temp (C) >= 76")
    )
    heat = [asset.readings[:, 2] for asset in fleet.assets]
    assert [(own >= 76).sum() for own in heat] == [asset.remaining == 0 for asset in fleet.assets]
    assert {own[-1] >= 76 for own in heat} == {True, False}


def test_files_with_no_cycle_column_go_by_the_order_of_their_rows(pumps, tmp_path):
    for (pump,), rows in pumps.group_by("Pump"):
        rows.drop("Pump", "Date").write_csv(tmp_path / f"{pump}.csv")
    fleet = training_fleet("pumps", [tmp_path], replace(READING, period=None))
    assert (fleet.layout.cycle_column, fleet.layout.has_age) == (None, False)
    assert fleet.assets[0].cycles.tolist() == list(
        range(1, 1 + pumps.filter(pl.col("Pump") == "P-001").height)
    )


def test_a_longer_period_combines_rows_and_keeps_the_failure(pumps, tmp_path):
    daily, weekly = (fleet_of(pumps, tmp_path, replace(READING, period=p)).assets[0] for p in ("1d", "1w"))
    assert (weekly.remaining, set(weekly.readings[:, 0])) == (0, {1450, 2900})
    assert len(weekly.cycles) == pytest.approx(daily.cycles[-1] / 7, abs=2)


def test_a_named_setting_is_used_unless_it_gives_the_answer_away(pumps, tmp_path):
    left = (pl.col("Date").max().over("Pump") - pl.col("Date")).dt.total_days()
    frame = pumps.rename({"Speed (rpm)": "Target speed"}).with_columns(load=left.clip(0, 100))
    fleet = fleet_of(frame, tmp_path, replace(READING, settings=["Target speed", "load"]))
    assert [c.name for c in fleet.layout.channels if c.role == "setting"] == ["Target speed"]
    assert "label" in fleet.dropped["load"]


def test_attributes_and_meters_that_give_the_answer_away_are_dropped(pumps, tmp_path):
    day, failed = pl.int_range(pl.len()).over("Pump"), pl.col("Failed").max().over("Pump")
    status = pl.when(failed == 1).then(pl.lit("scrapped")).otherwise(pl.lit("in use"))
    frame = pumps.with_columns(
        status=status, used=(day / day.max().over("Pump")), grade=(day // 200).cast(str) + "x"
    )
    assert {"status", "used", "grade"} < set(fleet_of(frame, tmp_path).dropped)


def same_assets(first, second):
    ours, theirs = ([(a.id, a.remaining, a.readings.tobytes()) for a in f.assets] for f in (first, second))
    return ours == theirs


@pytest.mark.parametrize("asset_in_tag", [False, True])
def test_a_row_for_each_tag_gives_the_same_fleet(pumps, tmp_path, asset_in_tag):
    wide = pumps.filter(pl.col("Pump") < "P-010").drop("Site")
    long = wide.unpivot(index=["Pump", "Date", "Failed"], variable_name="Tag", value_name="Value")
    long = long.with_columns(Tag=pl.format("{}.{}", "Pump", "Tag")).drop("Pump") if asset_in_tag else long
    assert same_assets(fleet_of(long, tmp_path), fleet_of(wide, tmp_path))


def test_fit_judges_the_asset_and_time_columns_by_their_values(pumps, tmp_path):
    clean = pumps.filter(pl.col("Pump") < "P-010").drop("Site")
    odd = clean.rename({"Pump": "machine_id", "Date": "t_stamp"}).with_columns(unit=pl.lit("SI"))
    assert same_assets(fleet_of(odd.with_row_index("id"), tmp_path), fleet_of(clean, tmp_path))
    with pytest.raises(BadInput, match="--asset-column Anlage"):
        fleet_of(clean.rename({"Pump": "Anlage"}), tmp_path)


def test_a_total_row_marks_no_failure(pumps, tmp_path):
    clean = pumps.filter(pl.col("Pump") < "P-010")
    total = pl.concat([clean, clean.sum().select(*SENSORS, "Failed", Pump=pl.lit("Total"))], how="diagonal")
    assert same_assets(fleet_of(total, tmp_path), fleet_of(clean, tmp_path))


def test_files_whose_numbering_restarts_hold_different_assets(pumps, tmp_path):
    for name, pump in zip("ab", ("P-001", "P-002"), strict=True):
        rows = pumps.filter(pl.col("Pump") == pump).select(*SENSORS, unit=1).with_row_index("cycle", 1)
        rows.write_csv(tmp_path / f"{name}.csv")
    fleet = training_fleet("pumps", [tmp_path], Reading(all_failed=True))
    assert [asset.id for asset in fleet.assets] == ["1 (a.csv)", "1 (b.csv)"]
