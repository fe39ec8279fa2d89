"""`evaluate --report`, as a manager reads it."""

import re

import pytest
from playwright.sync_api import expect

from wearline_train.cli import main as train


@pytest.fixture(scope="module")
def page(browser, pump_file, pump_model, tmp_path_factory):
    report = tmp_path_factory.mktemp("report") / "report.html"
    assert train(["evaluate", str(pump_file), "--model", str(pump_model), "--report", str(report)]) == 0
    with browser.new_page(viewport={"width": 320, "height": 640}) as opened:
        opened.goto(report.as_uri())
        yield opened


def test_it_opens_with_three_sentences_that_agree_with_its_tables(page):
    def row(start):
        return page.locator("tr", has_text=start).locator("td").all_inner_texts()

    notice, errors, saving = page.locator("h1 + .summary p").all_inner_texts()
    least, median, _ = row("Days of warning: least")[1].split(" / ")
    assert f"gave {median} days of notice, and at the least {least}." in notice
    assert f"missed {row('Failures never called')[1]} of 40 failures" in errors
    assert (
        f"in {row('First called critical over')[1].split()[0]} of those lives raised a false alarm" in errors
    )
    advised, fixed = (float(row(policy)[1]) for policy in ("Order at the first", "best fixed age"))
    assert int(re.search(r"saves (\d+)%", saving)[1]) == pytest.approx(100 * (1 - advised / fixed), abs=0.6)


def test_it_uses_the_fleets_unit_and_leaves_out_what_is_empty(page):
    text = page.locator("body").inner_text()
    assert not re.search("cycle|Held out: 0|on new assets", text, re.IGNORECASE)
    expect(page.locator("dt", has_text="RMSE")).to_have_count(1)


def test_its_charts_are_readable_on_a_phone(page):
    sizes = page.locator("svg text").evaluate_all(
        """texts => texts.map(text => {
            const {a, b} = text.getCTM();
            return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
        })"""
    )
    assert len(sizes) > 50
    assert min(sizes) >= 10
    assert page.locator("html").evaluate("page => page.scrollWidth <= page.clientWidth")
