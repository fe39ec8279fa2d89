import csv
import io
import subprocess
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.serve.console.browsing import fleet_file, replies, shows
from tests.serving import WEARLINE, environment

STATES = ["critical", "degrading", "healthy"]


@pytest.fixture(scope="module")
def mixed(predictor, life):
    """The asset whose readings are all 0 is refused."""
    assets = {"new": life[:40], "dead": 0 * life, "worn": life[:-15], "spent": life[:-3]}
    return fleet_file(predictor, assets)


def test_the_sample_shows_what_the_api_says_with_the_most_urgent_first(console, server, sample):
    console.try_sample()
    said = replies(server, sample, horizon=30)
    ordered = sorted(said.values(), key=lambda a: (STATES.index(a["state"]), a["rul"], a["asset_id"]))

    assert console.column("asset") == [a["asset_id"] for a in ordered]
    assert console.column("state") == [a["state"].title() for a in ordered]
    assert console.column("age") == [str(a["cycle"]) for a in ordered]
    assert console.column("rul") == [
        "125+" if a["state"] == "healthy" or a["rul"] >= 124.5 else str(int(a["rul"] + 0.5)) for a in ordered
    ]
    assert any(a["state"] == "healthy" and a["rul"] < 124 for a in ordered)
    assert console.column("band") == [
        f"{band['low']} or more" if band["high"] is None else f"{band['low']} to {band['high']}"
        for band in (a["rul_band"] for a in ordered)
    ]
    assert [bool(text) for text in console.column("warnings")] == [bool(a["warnings"]) for a in ordered]
    for state in STATES:
        expect(console.count(state)).to_have_text(str(Counter(a["state"] for a in ordered)[state]))
        assert all(map(shows, console.column(state), [a["probabilities"][state] for a in ordered]))


def test_the_bar_spans_the_band_and_an_open_one_ends_in_an_arrow(console, server, sample, predictor):
    console.try_sample()
    said, healthy = replies(server, sample), predictor.spec.bins.healthy
    bars = console.page.locator(".bar").evaluate_all(
        """bars => bars.map(bar => {
            const [track, range] = [".track", ".range"].map(part => bar.querySelector(part).getBBox());
            const ends = [range.x, range.x + range.width].map(x => x / track.width);
            return [ends, bar.querySelector(".onward") !== null];
        })"""
    )
    assert {arrow for _, arrow in bars} == {True, False}
    for name, (ends, arrow) in zip(console.column("asset"), bars, strict=True):
        low, high, _ = said[name]["rul_band"].values()
        assert ends == pytest.approx([low / healthy, 1 if high is None else high / healthy], abs=0.005)
        assert arrow == (high is None)


def test_a_dropped_file_is_scored(console, mixed):
    console.page.evaluate(
        """text => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], "dropped.csv"));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        mixed,
    )
    expect(console.page.get_by_role("heading", name="dropped.csv")).to_be_visible()
    assert len(console.column("asset")) == 4


def test_an_asset_that_was_not_scored_stays_in_sight(console, server, mixed):
    console.score(mixed)
    assert console.column("asset") == ["spent", "worn", "dead", "new"]
    assert console.column("state")[2] == "Not scored"
    expect(console.count("unscored")).to_have_text("1")
    for order in (["spent", "worn", "new"], ["new", "worn", "spent"]):
        console.sort_by("rul")
        assert console.column("asset") == ["dead", *order]

    reason = replies(server, mixed)["dead"]["error"]["message"]
    expect(console.page.locator("tr.unscored")).to_contain_text(reason)
    console.button("dead").click()
    expect(console.page.get_by_role("dialog")).to_contain_text(f"any state, critical included. {reason}")


def test_searching_and_filtering_narrow_the_table_and_the_download(console, mixed):
    console.score(mixed)
    search = console.page.get_by_role("searchbox")
    console.count("critical").click()
    assert console.column("asset") == ["spent", "worn"]
    search.fill(" WOR")
    assert console.column("asset") == ["worn"]
    assert [row["asset_id"] for row in csv.DictReader(io.StringIO(console.download()))] == ["worn"]

    search.fill("too little")
    expect(console.page.get_by_text("No asset matches.")).to_be_visible()
    console.count("critical").click()
    assert console.column("asset") == ["dead"]


def test_the_horizon_is_the_users(console, server, sample):
    console.try_sample()
    before, horizon = console.column("failure"), console.page.get_by_label("Failures within")
    horizon.fill("100")
    horizon.press("Tab")
    expect(console.button("Fails within 100")).to_be_visible()
    expect(console.page.get_by_role("searchbox")).to_be_focused()
    said = replies(server, sample, horizon=100)
    chances = [said[name]["failure_probability"] for name in console.column("asset")]
    assert all(map(shows, console.column("failure"), chances))
    assert console.column("failure") != before

    horizon.fill("126")
    assert horizon.evaluate("field => field.validity.rangeOverflow")


def test_the_largest_fleet_is_paged_but_sorted_searched_and_downloaded_whole(console, predictor, life):
    console.score(fleet_file(predictor, {f"E-{n}": life[:1] for n in range(1, 5001)}))
    console.sort_by("asset")
    assert console.column("asset") == [f"E-{n}" for n in range(1, 101)]
    console.page.locator("#next-page").click()
    assert console.column("asset")[0] == "E-101"
    expect(console.page.locator("#shown")).to_have_text("101 to 200 of 5,000")
    console.sort_by("asset")
    assert console.column("asset")[0] == "E-5000"
    assert len(console.download().splitlines()) == 5001
    console.page.get_by_role("searchbox").fill("e-2345")
    assert console.column("asset") == ["E-2345"]


def test_the_download_agrees_with_the_command_line(console, sample, tmp_path):
    console.try_sample()
    (tmp_path / "fleet.csv").write_text(sample)
    command = [WEARLINE, "score", tmp_path / "fleet.csv", "--format", "csv", "--horizon", "30"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, env=environment()).stdout

    def read(text):
        rows = csv.DictReader(io.StringIO(text))
        return [{name: float(v) if v[:1].isdigit() else v for name, v in row.items()} for row in rows]

    assert read(console.download()) == [row | {"horizon": 30} for row in read(printed)]


def test_ids_stay_text_on_the_page_and_in_a_spreadsheet(console, predictor, life):
    plain = ["<img src=x onerror=alert(1)>", 'Kühler "7", a&b=c#d+e', "007", "__proto__"]
    formulas = {"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@A1": "'@A1", "a;=1+1": "a;'=1+1"}
    console.score(fleet_file(predictor, dict.fromkeys([*plain, *formulas], life[:20])), "<b>.csv")
    assert sorted(console.column("asset")) == sorted([*plain, *formulas])
    saved = [row["asset_id"] for row in csv.DictReader(io.StringIO(console.download()))]
    assert sorted(saved) == sorted([*plain, *formulas.values()])
    for name in plain[:2]:
        expect(console.open_asset(name).get_by_role("heading", level=2)).to_have_text(name)
        expect(console.page.locator("main img, main b, dialog img")).to_have_count(0)
        console.button("Close").click()


def test_a_file_without_ids_is_one_asset_named_for_the_file(console, predictor, life):
    lines = fleet_file(predictor, {"only": life[:60]}).splitlines()
    console.score("\n".join(line.partition(",")[2] for line in lines), "engine 7.csv")
    expect(console.page.get_by_text("No asset column was found")).to_be_visible()
    expect(console.open_asset("engine 7.csv").locator(".readout")).to_contain_text("At 60:")
