"""Every control, by keyboard alone on a screen of 320 pixels."""

import csv
import io

from playwright.sync_api import expect

from tests.serve.console.browsing import PHONE, fleet_file
from tests.serving import running


def test_the_live_fleet_is_filtered_searched_sorted_and_downloaded(visit, plant):
    console = visit(plant.server.url, viewport=PHONE)
    page = console.page
    expect(console.button("spent")).to_be_visible()
    console.reach(page.locator("#counts .count.critical")).press("Space")
    console.shows_assets("spent", "late", "worn")

    console.reach(page.get_by_label("Failures within")).type("60\n")
    expect(page.locator("#forecast")).to_contain_text("Within 60 days")
    console.reach(page.get_by_role("searchbox")).type("t")
    console.shows_assets("spent", "late")
    console.reach(page.get_by_label("Sort by")).press("Home")
    console.shows_assets("late", "spent")
    console.reach(console.button("Descending")).press("Enter")
    console.shows_assets("spent", "late")

    with page.expect_download() as download:
        console.reach(page.locator("#download")).press("Enter")
    rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert [(row["asset_id"], row["horizon"]) for row in rows] == [("spent", "60"), ("late", "60")]


def test_a_file_is_chosen_and_its_columns_are_settled(visit, server, predictor, life):
    console = visit(server.url, viewport=PHONE)
    page, text = console.page, fleet_file(predictor, {"a": life[:40], "b": life[:-10]})
    expect(console.button("Choose a file")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        console.reach(console.button("Choose a file")).press("Enter")
    content = text.replace("asset", "Kennung", 1).encode()
    chooser.value.set_files({"name": "fleet.csv", "mimeType": "text/csv", "buffer": content})
    expect(console.problem).to_be_in_viewport()
    console.reach(page.get_by_label("Asset column"))
    console.reach(console.button("Read it so")).press("Enter")
    console.shows_assets("b", "a")

    console.reach(page.locator("#hints-summary")).press("Enter")
    console.reach(page.get_by_label("Cycle or date column")).type("none\n")
    expect(page.locator("#hints-summary")).to_contain_text("in the order of its rows")
    console.reach(console.button("b")).press("Enter")
    expect(page.locator(".readout")).to_be_attached()
    page.keyboard.press("Escape")
    expect(console.button("b")).to_be_focused()
    console.reach(console.button("Close the file")).press("Enter")
    expect(console.button("Choose a file")).to_be_visible()


def test_the_key_prompt_is_dismissed_and_then_answered(visit):
    with running(api_key="right-key") as server:
        console = visit(server.url, viewport=PHONE)
        prompt = console.page.get_by_role("dialog")
        expect(prompt).to_be_in_viewport(ratio=1)
        console.reach(prompt.get_by_role("button", name="Cancel")).press("Enter")
        expect(prompt).to_have_count(0)
        expect(console.problem).to_contain_text("needs an API key")

        console.reach(console.page.get_by_role("link", name="Live fleet")).press("Enter")
        expect(prompt.get_by_label("API key")).to_be_focused()
        console.page.keyboard.type("right-key\n")
        expect(console.page.get_by_role("heading", name="No readings yet")).to_be_visible()
