import numpy as np
import pytest
from playwright.sync_api import expect

from tests.serve.console.browsing import fleet_file, replies


def explained(server, content, name):
    return replies(server, content, asset_id=name, explain=True, trend=True)[name]


def points(shape):
    return np.array([pair.split(",") for pair in shape.get_attribute("points").split()], float)


def test_the_charts_draw_the_trend_and_the_drivers(console, server, predictor, life):
    content = fleet_file(predictor, {"new": life[:40], "worn": life[:-15]})
    console.score(content)
    view, said = console.open_asset("worn"), explained(server, content, "worn")
    trend, horizon = said["trend"], predictor.spec.bins

    # The shaded critical zone gives the scale, by which the lines are read back as cycles.
    zone = view.locator(".zone").evaluate("z => ['x', 'y', 'width', 'height'].map(a => +z.getAttribute(a))")
    left, top, width, height = zone

    def read(shape):
        x, y = points(view.locator(shape)).T
        return 1 + (x - left) / width * (said["cycle"] - 1), (top + height - y) / height * horizon.critical

    cycles, ruls = read(".rul")
    assert cycles[1:] == pytest.approx([point["cycle"] for point in trend])
    assert ruls[1:] == pytest.approx([point["rul"] for point in trend])
    highs, lows = np.split(read(".band")[1], 2)
    assert highs == pytest.approx([point["rul_band"]["high"] or horizon.healthy for point in trend])
    assert lows[::-1] == pytest.approx([point["rul_band"]["low"] for point in trend])

    lanes = set()
    for state in ("healthy", "degrading", "critical"):
        bar = view.locator(f".lane.{state}").first
        start = 1 + (float(bar.get_attribute("x")) + 1 - left) / width * (said["cycle"] - 1)
        assert start == pytest.approx(next(point["cycle"] for point in trend if point["state"] == state))
        lanes.add(bar.get_attribute("y"))
    assert len(lanes) == 3

    for card, driver in zip(view.get_by_role("article").all(), said["drivers"], strict=True):
        expect(card.get_by_role("heading")).to_have_text(driver["description"])
        expect(card).to_contain_text(driver["channel"])
        effect = card.locator(".effect strong").text_content().replace("\N{MINUS SIGN}", "-")
        assert float(effect) == pytest.approx(driver["rul_effect"], rel=0.005)
        assert card.locator(".readings").get_attribute("d").count("M") == said["cycle"]


def test_a_sentinel_is_marked_and_leaves_the_axis_to_the_real_readings(console, server, predictor, life):
    channel = explained(server, fleet_file(predictor, {"a": life[:-15]}), "a")["drivers"][0]["channel"]
    readings = life[:-15].copy()
    column = [c.name for c in predictor.spec.layout.channels].index(channel)
    readings[[50, 60, -10], column] = 1e30, -1e30, 3e38
    console.score(fleet_file(predictor, {"a": readings}))
    view = console.open_asset("a")
    expect(view.get_by_role("list", name="Warnings")).to_contain_text(f"{channel} impossible")

    card = view.get_by_role("article").filter(has_text=f"{channel} ·")
    expect(card).to_contain_text("Left out of the prediction")
    expect(card.locator(".left-out")).to_have_count(3)
    frame = card.get_by_role("img").bounding_box()
    assert card.locator(".readings").bounding_box()["height"] > frame["height"] / 2
    for mark in card.locator(".left-out").all():
        box = mark.bounding_box()
        assert frame["y"] < box["y"] + box["height"] / 2 < frame["y"] + frame["height"]


def test_no_line_is_drawn_across_a_gap(console, predictor, life):
    lines = fleet_file(predictor, {"a": life[:100]}).splitlines()
    console.score("\n".join(lines[:51] + lines[81:]))
    expect(console.open_asset("a").locator(".rul")).to_have_count(2)


def test_an_asset_with_one_reading_opens(console, predictor, life):
    console.score(fleet_file(predictor, {"a": life[:1]}))
    view = console.open_asset("a")
    expect(view.locator(".readout")).to_contain_text("At 1:")
    assert np.isfinite(points(view.locator(".rul"))).all()


def test_the_keyboard_reaches_an_assets_history_and_comes_back(console, predictor, life):
    console.score(fleet_file(predictor, {"a": life[:60]}))
    page, tab_to = console.page, console.tab_to

    tab_to(console.button("a"))
    page.keyboard.press("Enter")
    expect(page.locator(".readout")).to_contain_text("At 60:")
    tab_to(page.get_by_role("slider"))
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("At 59:")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(console.button("a")).to_be_focused()


def test_a_late_reply_is_not_shown_under_another_asset(console, predictor, life):
    console.score(fleet_file(predictor, {"slow": life[:40], "quick": life[:60]}))
    console.page.route("**/*asset_id=slow*", lambda route: None)
    with console.page.expect_request("**/*asset_id=slow*"):
        console.button("slow").click()
    with console.page.expect_event("requestfailed", lambda request: "asset_id=slow" in request.url):
        console.button("Close").click()
    expect(console.open_asset("quick").locator(".readout")).to_contain_text("At 60:")
