"""The stored fleet, as a planner uses it."""

import csv
import io
import json
import re
from datetime import UTC, datetime, timedelta

import onnx
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.serve.console.browsing import PHONE, TODAY, figures, fleet_file, shows, spelt, until
from tests.serve.fleet.calling import Fleet, engine_rows
from tests.serving import running
from wearline.model.file import CHECKSUM_KEY, SPEC_KEY, UNSEALED, seal

RANKING = ["spent", "late", "worn", "dead", "ageing"]


@pytest.fixture
def live(visit, plant):
    console = visit(plant.server.url)
    expect(console.button("spent")).to_be_visible()
    return console


def test_it_opens_on_the_fleet_in_dates(live, plant):
    assert live.column("asset")[:5] == RANKING
    assert sorted(live.column("asset")[5:]) == ["new", "quiet"]
    worn = plant.get("worn", horizon=27)
    expect(live.cell("worn", "due")).to_have_text(spelt(TODAY + timedelta(round(worn["rul"]))))
    expect(live.cell("late", "seen")).to_have_text(spelt(TODAY - timedelta(40)))
    assert shows(live.cell("worn", "failure").text_content(), worn["failure_probability"])
    expect(live.cell("late", "failure")).to_have_text("Overdue")
    expect(live.cell("new", "due")).to_be_empty()
    expect(live.cell("new", "rul")).to_have_text("150+")

    view = live.open_asset("worn")
    assert figures(view.locator("#asset-summary"))["Due by"] == live.cell("worn", "due").text_content()
    expect(view).to_contain_text(f"Critical since {live.cell('worn', 'since').text_content()}.")
    assert view.locator(".chart").count() > 3
    for chart in view.locator(".chart").all():
        expect(chart.locator("text", has_text=spelt(TODAY))).to_have_count(1)
    assert not re.search("cycle|null|undefined|NaN", view.inner_text())


def test_silent_and_unscored_assets_stand_out_with_the_reason(live, plant):
    expect(live.page.locator("tr.unscored")).to_contain_text(plant.get("dead")["error"]["message"])
    expect(live.count("silent")).to_have_text("2")
    live.count("silent").click()
    live.shows_assets("late", "quiet")
    expect(live.cell("quiet", "state")).to_contain_text("Silent")
    expect(live.open_asset("quiet")).to_contain_text(f"Silent since {spelt(TODAY - timedelta(30))}")


def test_a_failed_asset_leaves_the_ranking_but_can_be_found(live):
    assert "broken" not in live.column("asset")
    live.button("1 out of service").click()
    live.shows_assets("broken")
    live.button("1 out of service").click()
    live.page.get_by_role("searchbox").fill("BRO")
    live.shows_assets("broken")


def test_the_outlook_is_the_services(live, plant):
    live.page.get_by_label("Failures within").fill("60")
    live.page.keyboard.press("Enter")
    expect(live.page.locator("#forecast")).to_contain_text("Within 60 days of today.")
    expected = plant.call("GET", "/fleet", horizon=60)["expected_failures"]
    shown = figures(live.page.locator("#forecast"))
    assert float(shown["Expected"]) == pytest.approx(expected["mean"], abs=0.051)
    assert (expected["low"], shown["5th to 95th percentile"][0], shown["Overdue"]) == (2, "2", "1")
    assert [*figures(live.page.locator("#record")).values()] == ["1", "0", "0", "0"]
    expect(live.page.locator("#record")).to_contain_text("typically 20 days")


def test_back_forward_and_reload_keep_the_asset_filter_and_sort(live):
    live.count("critical").click()
    live.sort_by("asset")
    live.shows_assets("late", "spent", "worn")
    live.open_asset("worn")
    live.page.reload()
    expect(live.page.get_by_role("dialog").get_by_role("heading", level=2)).to_have_text("worn")
    live.page.go_back()
    expect(live.page.get_by_role("dialog")).to_have_count(0)
    live.shows_assets("late", "spent", "worn")
    live.page.go_back()
    live.shows_assets("spent", "late", "worn")
    live.page.go_forward()
    live.shows_assets("late", "spent", "worn")
    rows = list(csv.DictReader(io.StringIO(live.download())))
    assert [(row["asset_id"], row["overdue"]) for row in rows][:2] == [("late", "True"), ("spent", "False")]
    assert rows[2]["critical_since"] < rows[2]["last_seen"] == str(TODAY) < rows[2]["due_by"]


def test_an_empty_store_says_how_to_fill_it_and_the_page_keeps_current(visit, life, predictor):
    with running() as server:
        console, fleet = visit(server.url), Fleet(server)
        page = console.page
        expect(page.locator("pre")).to_have_text(f"curl {server.url}/readings --data-binary @fleet.csv")
        server.client.post("/readings", content=fleet_file(predictor, {"a": life[:40], "b": life[:50]}))
        expect(console.count("healthy")).to_have_text("2")
        console.button("b").focus()
        fleet.post(engine_rows("a", life[:-10]))
        expect(console.count("critical")).to_have_text("1")
        expect(console.button("b")).to_be_focused()
    expect(console.problem).to_contain_text("Not updated since")
    console.shows_assets("a", "b")


def test_a_file_is_stored_only_when_asked(visit, life, predictor):
    with running() as server:
        console = visit(server.url)
        console.score(fleet_file(predictor, {"a": life[:-10]}))
        console.open_asset("a")
        console.button("Close").click()
        assert server.client.get("/assets").json()["total"] == 0
        console.page.once("dialog", lambda question: question.accept())
        console.button("Add to the live fleet").click()
        expect(console.page.get_by_role("heading", name="Live fleet")).to_be_visible()
        expect(console.page.locator("#notice")).to_contain_text(
            f"Stored {len(life) - 10} new or changed rows"
        )
        assert Fleet(server).state("a") == ("critical", True)


@pytest.mark.parametrize(
    ("replace", "notice", "critical"),
    [
        (False, "Refused 40 rows. They differ from stored ones.", True),
        (True, "Stored 40 new or changed rows", False),
    ],
)
def test_a_file_replaces_stored_readings_only_if_asked(visit, life, predictor, replace, notice, critical):
    with running() as server:
        Fleet(server).post(engine_rows("a", life[-50:-10], first=150))
        console, answers = visit(server.url, "/#file=choose"), iter([True, replace])
        console.page.on("dialog", lambda question: question.accept() if next(answers) else question.dismiss())
        console.score(pl.DataFrame(engine_rows("a", life[:40], first=150)).write_csv())
        console.button("Add to the live fleet").click()
        expect(console.page.locator("#notice")).to_contain_text(notice)
        assert (Fleet(server).get("a")["state"] == "critical") == critical


def test_a_stored_assets_refusal_names_a_date_and_what_to_do(visit, pump_model, pump):
    with running("--model", pump_model) as server:
        readings = pump[:80].copy()
        readings[-30:, 1:] = 1e9
        Fleet(server).post(until("P", readings))
        reason = visit(server.url).page.locator("tr.unscored .reason")
        expect(reason).to_contain_text(
            re.compile(r"Check its sensors and their connection\. See \d{4}-\d\d-\d\d\.")
        )
        expect(reason).not_to_contain_text(re.compile(r"row \d|[Ss]end|null"))


def test_an_alert_that_ended_by_itself_is_on_the_timeline_and_the_record(visit, life):
    with running() as server:
        fleet, last = Fleet(server), len(life) - 15
        fleet.post(engine_rows("E", life[:last]))
        fleet.post(engine_rows("E", life[:70] + 1e-4, first=last + 1))
        console = visit(server.url)
        expect(console.button("E")).to_be_visible()
        assert [*figures(console.page.locator("#record")).values()] == ["0", "0", "0", "1"]
        expect(console.open_asset("E")).to_contain_text(f"Alert from cycle {last}, and it ended by itself")


def test_a_fleet_with_hourly_periods_goes_by_the_readers_clock(visit, pump_model, pump, tmp_path):
    model = with_period(pump_model, tmp_path / "hourly.onnx", 3600, "hour")
    last = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=2)
    rows = until("P", pump[:-20])
    for hours, row in enumerate(reversed(rows)):
        row["time"] = (last - timedelta(hours=hours)).isoformat()

    def local(time):
        time += timedelta(hours=5, minutes=30)
        return f"{spelt(time.date())}, {time:%H:%M}"

    with running("--model", model) as server:
        fleet = Fleet(server)
        rul = fleet.item(rows)["rul"]
        console = visit(server.url, timezone_id="Asia/Kolkata")
        expect(console.cell("P", "seen")).to_have_text(local(last))
        expect(console.cell("P", "due")).to_have_text(local(last + timedelta(hours=round(rul))))
        view = console.open_asset("P")
        view.get_by_label("When").fill(f"{last + timedelta(hours=6, minutes=30):%Y-%m-%dT%H:%M}")
        console.button("Record").click()
        expect(view).to_contain_text(f"Overhaul, {local(last + timedelta(hours=1))}")
        assert fleet.get("P")["events"][0]["time"] == f"{last + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}"


def with_period(model, path, seconds, unit):
    """The same model, for a fleet that wears as much in a period of another length."""
    graph = onnx.load(model)
    metadata = {entry.key: entry.value for entry in graph.metadata_props} | {CHECKSUM_KEY: UNSEALED}
    spec = json.loads(metadata[SPEC_KEY]) | {"rul_unit": unit}
    spec["layout"]["period_seconds"] = seconds
    onnx.helper.set_model_props(graph, metadata | {SPEC_KEY: json.dumps(spec)})
    path.write_bytes(seal(graph.SerializeToString()))
    return path


def test_events_are_recorded_and_undone_by_keyboard_on_a_phone(visit, pump_model, pump):
    with running("--model", pump_model) as server:
        fleet, name = Fleet(server), "P/1 <b>#&?"
        fleet.post(until(name, pump[:-10], ago=3))
        console = visit(server.url, viewport=PHONE)
        page, view = console.page, console.page.get_by_role("dialog")
        expect(console.button(name)).to_be_visible()
        console.tab_to(console.button(name))
        page.keyboard.press("Enter")
        expect(view.get_by_role("listitem").filter(has_text="still open")).to_be_visible()

        console.tab_to(view.get_by_label("When"))
        view.get_by_label("When").fill(str(yesterday := TODAY - timedelta(1)))
        page.keyboard.press("Enter")
        expect(page.locator("#asset-state")).to_have_text("Overhauled")
        assert [(e["kind"], e["time"]) for e in fleet.get(name)["events"]] == [("overhaul", str(yesterday))]
        expect(view).to_contain_text(f"to {spelt(yesterday)}, until the overhaul")
        for shape in (".span", ".spell", ".event.overhaul"):
            expect(view.locator(shape)).to_have_count(1)
        expect(page.locator("#record dd").nth(2)).to_have_text("1")
        assert view.locator(".sheet").evaluate("sheet => sheet.scrollWidth <= sheet.clientWidth")

        console.tab_to(view.get_by_role("button", name="Undo"))
        page.keyboard.press("Enter")
        expect(page.locator("#asset-state")).to_have_text("Critical")
        assert fleet.state(name) == ("critical", True)

        view.get_by_label("What happened").select_option("Sensor replaced")
        sensor = view.get_by_label("Which sensor").select_option(index=1)[0]
        console.button("Record").click()
        expect(view).to_contain_text(f"Sensor replaced ({sensor}), {spelt(yesterday)}")


def test_a_failure_is_recorded_at_a_cycle_and_a_warning_names_one(visit, life):
    with running() as server:
        fleet = Fleet(server)
        spiked = life[:60].copy()
        spiked[57, 13] = 1e9
        fleet.post(engine_rows("E", spiked, first=101))
        console = visit(server.url)
        view = console.open_asset("E")
        expect(view.get_by_role("list", name="Warnings")).to_contain_text("the first being cycle 158")
        view.get_by_label("What happened").select_option("Failure")
        view.get_by_label("At which").fill("165")
        console.button("Record").click()
        expect(view).to_contain_text("Failure, cycle 165")
        expect(console.page.locator("#record dd").nth(1)).to_have_text("1")


def test_a_phone_sorts_with_the_control_and_the_figure_in_view(visit, plant):
    console = visit(plant.server.url, viewport=PHONE)
    control = console.page.get_by_label("Sort by")
    control.select_option("Last seen")
    expect(console.page.locator("#rows tr").first).to_contain_text("late")
    control.evaluate("control => control.scrollIntoView()")
    for part in (control, console.button("Descending"), console.page.locator("#rows .sorted").first):
        expect(part).to_be_in_viewport(ratio=1)
    expect(console.page.locator("#rows .sorted").first).to_have_text(spelt(TODAY - timedelta(40)))
    assert console.page.locator("html").evaluate("page => page.scrollWidth <= page.clientWidth")


def test_a_double_click_records_nothing_and_escape_closes_a_linked_asset(visit, plant):
    console = visit(plant.server.url, "/#asset=worn")
    page = console.page
    expect(page.locator(".readout")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{plant.server.url}/")
    console.open_asset("worn")
    asked = []
    page.route("**/events", lambda route: asked.append(route.abort()))
    console.button("Record").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    console.button("Close").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert not asked


def test_it_recovers_from_a_first_load_that_failed(live):
    live.page.route("**/fleet?*", lambda route: route.fulfill(status=503), times=1)
    live.page.reload()
    expect(live.problem).to_contain_text("status 503")
    expect(live.button("spent")).to_be_visible()
    expect(live.problem).to_have_count(0)
