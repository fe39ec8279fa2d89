"""Which store and fleet are in use, their formats, and the way back to training."""

import json
import sqlite3
import subprocess
from contextlib import closing

import polars as pl
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.conftest import PUMP_OPTIONS
from tests.deploy.programs import eventually
from tests.serve.fleet.calling import Fleet, answer, engine_rows, pump_rows, said
from tests.serving import WEARLINE, environment, running
from wearline.cli import main as wearline
from wearline.store import tables
from wearline.store.database import Database
from wearline_train.cli import main as train
from wearline_train.data.reading import Reading
from wearline_train.data.sources import training_fleet


def started(server):
    return json.loads(server.log.read_text().splitlines()[0])


def refusal(*arguments, **settings):
    env = environment(port=0, **settings)
    done = subprocess.run(
        [WEARLINE, "serve", *arguments], env=env, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    return done.stderr


def test_the_migrations_make_the_tables(new_store):
    with Database(new_store()).setting_up() as connection:
        context = MigrationContext.configure(connection)
        assert (context.get_current_revision(), compare_metadata(context, tables.metadata)) == (
            tables.REVISION,
            [],
        )


def test_the_default_store_is_in_the_data_directory_and_memory_keeps_nothing(tmp_path, monkeypatch, life):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    for store, where, assets in (
        ("memory", "memory", 0),
        ("", tmp_path / "wearline/wearline.db", 0),
        ("", tmp_path / "wearline/wearline.db", 1),
        ("memory", "memory", 0),
    ):
        with running(store=store) as server:
            assert {"store": str(where), "fleet": "cmapss", "assets": assets}.items() <= started(
                server
            ).items()
            Fleet(server).post(engine_rows("a", life[:5]))


def test_a_store_of_a_newer_release_is_refused_untouched(new_store):
    database = Database(store := new_store())
    with database.setting_up() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    assert "newer release" in refusal(store=store)
    with database.reading() as connection:
        assert connection.execute(sa.select(tables.fleets)).all() == []


def test_a_file_that_is_no_store_is_left_alone(tmp_path):
    (tmp_path / "fleet.csv").write_text("unit,cycle\n" * 500)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE notes (text)")
    for file, words in (("fleet.csv", "not a database"), ("other.db", "another program's")):
        before = (tmp_path / file).read_bytes()
        assert (words in refusal(store=tmp_path / file), (tmp_path / file).read_bytes()) == (True, before)


@pytest.mark.parametrize(
    "store", ["postgresql://me:se@cret@127.0.0.1/a", "mysql://me:secret@127.0.0.1/a", "password=secret"]
)
def test_a_mistaken_url_is_refused_without_its_password(store):
    assert "cret" not in refusal("--store", store)


def test_a_model_takes_up_its_fleet_and_the_last_to_start_rescores_it(new_store, pump_model, pump, life):
    store, rows = new_store(), engine_rows("a", life[:-55])
    with running(store=store) as first:
        assert not Fleet(first).item(rows)["alert"]
        with running("--model", pump_model, store=store) as server:
            assert (started(server)["fleet"], Fleet(server).post(pump_rows("a", pump[:9]))["stored"]) == (
                "pumps",
                9,
            )
        with running("--fleet", "trial", store=store) as server:
            assert (started(server)["fleet"], started(server)["assets"]) == ("trial", 0)
        assert "goes by cycles" in refusal("--model", pump_model, "--fleet", "cmapss", store=store)
        with running("--critical-threshold", "0.0001", "--model-name", "next", store=store) as last:
            assert (started(last)["fleet"], started(last)["assets"]) == ("cmapss", 1)
            eventually(lambda: Fleet(first).get("a")["alert"], "the new threshold")
            assert Fleet(first).get("a")["model"]["name"] == "next"


def test_from_the_store_to_a_new_model_that_uses_a_channel_the_old_one_did_not(
    new_store, pump_model, pump_file, tmp_path, capsys
):
    store, frame = new_store(), pl.read_csv(pump_file).filter(pl.col("Pump") < "P-016")
    frame = frame.with_columns(
        Noise=(pl.col("Vibration (mm/s)") + pl.col("Bearing temp (C)")).round(2), Site=pl.lit("=1+1")
    )
    with running("--model", pump_model, store=store) as server:
        fleet = Fleet(server)
        fleet.post(None, content=frame.drop("Failed").write_csv())
        fleet.call(
            "POST",
            "/events",
            content=frame.filter(Failed=1).select("Pump", "Date").write_csv(),
            kind="failure",
        )
        assert wearline(["export", str(tmp_path / "out"), "--store", store]) == 0
    assert wearline(["export", str(tmp_path / "out"), "--store", store]) == 2
    assert "not overwritten" in capsys.readouterr().err
    readings, failures, overhauls = (
        tmp_path / f"out/{name}.csv" for name in ("readings", "failures", "overhauls")
    )
    assert set(pl.read_csv(readings)["Site"]) == {"'=1+1"}

    def lives(path, **said):
        fleet = training_fleet("pumps", [path], Reading(period="1d", settings=["Speed (rpm)"], **said))
        return [(a.id, a.remaining, a.cycles.tolist(), a.readings.tobytes()) for a in fleet.assets]

    frame.write_csv(tmp_path / "sent.csv")
    assert lives(readings, failures=[failures], overhauls=[overhauls]) == lives(
        tmp_path / "sent.csv", failed_column="Failed"
    )
    options = [*PUMP_OPTIONS[:4], *PUMP_OPTIONS[6:], "--steps", "20", "--learner", "network"]
    logs = ["--failures", str(failures), "--overhauls", str(overhauls)]
    assert train(["fit", str(readings), *logs, "--out", str(tmp_path / "next.onnx"), *options]) == 0
    with running("--model", tmp_path / "next.onnx", store=store) as server:
        fleet, rows = (
            Fleet(server),
            frame.filter(Pump="P-003").drop("Site", "Failed").rename({"Pump": "asset_id"}),
        )
        eventually(lambda: fleet.get("P-003")["model"]["name"] == "next", "the new model")
        assert "Noise" in server.client.get("/model").text
        assert said(fleet.get("P-003")) == answer(fleet.predict(rows.to_dicts()))


def test_export_writes_cycles_running_on(new_store, life, tmp_path):
    with running(store=(store := new_store())) as server:
        fleet = Fleet(server)
        fleet.post(engine_rows("a", life[:3]))
        fleet.event("a", "overhaul", restart=True)
        fleet.post(engine_rows("a", life[5:7]))
    assert wearline(["export", str(tmp_path), "--store", store, "--fleet", "cmapss"]) == 0
    assert pl.read_csv(tmp_path / "readings.csv")["cycle"].to_list() == [1, 2, 3, 4, 5]
    assert (tmp_path / "overhauls.csv").read_text() == "unit,cycle\na,3\n"
