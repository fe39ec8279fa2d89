"""Trying a file: what it may be, how it is read, and what is kept of it."""

import csv
import io

import polars as pl
from playwright.sync_api import expect

from tests.serve.console.browsing import figures, fleet_file, replies, spelt


def test_a_download_at_once_has_the_new_horizon(console, server, sample):
    console.try_sample()
    console.page.get_by_label("Failures within").fill("100")
    said = replies(server, sample, horizon=100)
    rows = list(csv.DictReader(io.StringIO(console.download())))
    assert {row["horizon"] for row in rows} == {"100"}
    chances = {row["asset_id"]: float(row["failure_probability"]) for row in rows}
    assert chances == {name: item["failure_probability"] for name, item in said.items()}
    expected = float(figures(console.page.locator("#forecast"))["Expected"])
    assert abs(expected - sum(chances.values())) < 0.06


def test_an_unusual_id_column_can_be_chosen(console, predictor, life):
    console.choose(fleet_file(predictor, {"a": life[:40], "b": life[:-10]}).replace("asset", "Kennung", 1))
    expect(console.problem).to_contain_text("“Asset column” set to Kennung")
    expect(console.page.get_by_label("Asset column")).to_have_value("Kennung")
    console.button("Read it so").click()
    console.shows_assets("b", "a")
    expect(console.page.get_by_text("Assets by “Kennung”, ordered by “cycle”")).to_be_visible()
    expect(console.open_asset("a").locator(".readout")).to_contain_text("At 40:")


def test_a_workbook_is_scored_and_outlasts_a_reload_until_it_is_closed(console, predictor, life, tmp_path):
    text = fleet_file(predictor, {"a": life[:40], "b": life[:-10], "c": life[:-3]})
    pl.read_csv(text.encode()).write_excel(tmp_path / "fleet.xlsx")
    console.choose(tmp_path / "fleet.xlsx")
    console.shows_assets("c", "b", "a")
    console.count("critical").click()
    console.sort_by("asset")
    console.open_asset("b")
    console.page.reload()
    expect(console.page.locator(".readout")).to_contain_text(f"At {len(life) - 10}:")
    console.button("Close").click()
    console.shows_assets("b", "c")

    console.button("Close the file").click()
    expect(console.button("Choose a file")).to_be_visible()
    console.page.go_back()
    console.page.reload()
    expect(console.problem).to_contain_text("no longer has that file")


def test_a_refusal_names_the_line_and_the_cycle(console, predictor, life):
    lines = fleet_file(predictor, {"a": life[:40], "b": life[:40]}).splitlines()
    lines[50] = lines[51].replace("b,11,", "b,9,")
    console.score("\n".join(lines))
    reason = console.page.locator("tr.unscored .reason")
    expect(reason).to_contain_text("line 51 (cycle 9)")
    expect(reason).to_contain_text("Keep one.")


def test_a_reading_left_out_is_drawn_whatever_its_sensor(console, server, predictor, life):
    readings, channels = life[:-15].copy(), predictor.spec.layout.channels
    sensors = [i for i, channel in enumerate(channels) if channel.role == "sensor"]
    for place, sensor in enumerate(sensors[:8]):
        readings[-3 - 2 * place, sensor] = 1e9
    readings[:, sensors[8]] *= 1000
    console.score(fleet_file(predictor, {"a": readings}))
    view = console.open_asset("a")
    for sensor in sensors[:9]:
        marks = view.get_by_role("article").filter(has_text=f"{channels[sensor].name} ·").locator(".left-out")
        expect(marks).to_have_count(len(readings) if sensor == sensors[8] else 1)


def test_the_very_cycle_at_which_it_turned_critical_is_in_words(console, predictor, life):
    readings = life[:-5].copy()
    readings[:, 13] = float("nan")
    turn = 1 + max(
        n for n in range(99, len(readings)) if predictor.predict(readings[:n], cycle=n).state != "critical"
    )
    console.score(fleet_file(predictor, {"a": readings}))
    expect(console.open_asset("a").get_by_text(f"Critical since cycle {turn}.")).to_be_visible()


def test_a_double_click_opens_an_asset(console):
    console.try_sample()
    console.button("SIM-001").dblclick(delay=50)
    expect(console.page.locator(".readout")).to_be_visible()


def test_a_file_with_dates_speaks_in_them_and_its_failed_assets_leave(visit, plant, pump_file):
    console = visit(plant.server.url, "/#file=choose")
    console.choose(pump_file)
    expect(console.button("40 out of service")).to_be_visible()
    said, first = replies(plant.server, pump_file.read_text()), console.column("asset")[0]
    assert len(console.column("asset")) == 20
    shown = [console.cell(first, column).text_content() for column in ("due", "since", "seen")]
    dates = said[first]["due"]["expected"], said[first]["critical_since"], said[first]["time"]
    assert shown == list(map(spelt, dates))
    expect(console.open_asset(first)).to_contain_text(f"Critical since {shown[1]}.")
