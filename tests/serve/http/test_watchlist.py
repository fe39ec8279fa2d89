import sys
import threading
from urllib.parse import quote

import pytest

from tests.serving import running
from wearline import Predictor
from wearline.http.metrics import Metrics
from wearline.http.watchlist import Watchlist
from wearline.scoring.prediction import Band, ModelId, Prediction, Probabilities

CRITICAL = "wearline_asset_critical_timestamp_seconds"
CLEARED = "wearline_asset_cleared_timestamp_seconds"
SEEN = "wearline_asset_seen_timestamp_seconds"


def prediction(asset_id, state, chance=0.0, rul=30.0):
    chances = Probabilities(0, 1 - chance, chance)
    return Prediction(asset_id, 1, state, chances, rul, Band(0, None, 0.9), [], ModelId("test", "0"))


def scrape(watchlist):
    """Each metric's values by asset, or by whatever other label it has."""
    found = {CRITICAL: {}, CLEARED: {}, SEEN: {}}
    for family in watchlist.collect():
        for name, labels, value, *_ in family.samples:
            key = next(iter(labels.values()), None)
            assert key not in found.setdefault(name, {})
            found[name][key] = value
    return found


def flood(watchlist, state, count):
    one = prediction(None, state)
    for number in range(count):
        one.asset_id = f"{state}-{number}"
        watchlist.record(one, True)


def test_an_inconclusive_prediction_leaves_the_verdict_and_its_rul():
    watchlist = Watchlist(10)
    watchlist.record(prediction("a", "critical", rul=12), False)
    before = scrape(watchlist)
    watchlist.record(prediction("a", "healthy", rul=125), False)
    watchlist.refuse("a")
    after = scrape(watchlist)
    assert after[CRITICAL] == before[CRITICAL] != {}
    assert after["wearline_asset_critical_rul"] == {"a": 12}
    assert not after[CLEARED]


def test_a_million_ids_stay_within_the_bound_and_push_out_no_critical_asset():
    watchlist = Watchlist(100)
    flood(watchlist, "critical", 5)
    flood(watchlist, "healthy", 1_000_000)
    found = scrape(watchlist)
    assert len(found[SEEN]) == found["wearline_watchlist_assets"][None] == 100
    assert sum(map(len, found.values())) < 4 * 100
    assert set(found[CRITICAL]) == {f"critical-{number}" for number in range(5)}
    assert found["wearline_watchlist_dropped_total"] == {"critical": 0, "other": 999_905}


def test_critical_assets_are_bounded_too_and_the_newest_stay():
    watchlist = Watchlist(20)
    flood(watchlist, "healthy", 20)
    flood(watchlist, "critical", 50)
    found = scrape(watchlist)
    assert set(found[CRITICAL]) == {f"critical-{number}" for number in range(30, 50)}
    assert len(found[SEEN]) == 22
    assert found["wearline_watchlist_dropped_total"]["critical"] == 30


def test_a_list_full_of_critical_assets_takes_a_clear_and_a_retirement_of_assets_it_never_saw():
    watchlist = Watchlist(20)
    flood(watchlist, "critical", 20)
    watchlist.record(prediction("overhauled", "healthy"), True)
    watchlist.retire("scrapped")
    found = scrape(watchlist)
    assert set(found[CLEARED]) == {"overhauled", "scrapped"}
    assert len(found[CRITICAL]) == 20


def test_what_ends_an_alert_outlasts_a_flood_until_it_is_scraped():
    watchlist = Watchlist(10)
    watchlist.record(prediction("overhauled", "critical"), False)
    for _ in range(2):
        watchlist.record(prediction("overhauled", "healthy"), True)
    watchlist.retire("scrapped")
    flood(watchlist, "healthy", 100)
    assert {"overhauled", "scrapped"} <= set(scrape(watchlist)[CLEARED])
    flood(watchlist, "healthy", 100)
    assert not {"overhauled", "scrapped"} & set(scrape(watchlist)[CLEARED])


@pytest.mark.parametrize(
    ("event", "owed"),
    [
        (lambda watchlist: watchlist.record(prediction("a", "critical"), False), True),
        (lambda watchlist: watchlist.record(prediction(None, "critical"), False), True),
        (lambda watchlist: watchlist.record(prediction("a", "healthy"), True), True),
        (lambda watchlist: watchlist.retire("a"), True),
        (lambda watchlist: watchlist.refuse("a"), True),
        (lambda watchlist: watchlist.record(prediction(None, "healthy"), True), False),
    ],
)
def test_a_scrape_is_owed_after_whatever_could_change_an_alert(event, owed):
    watchlist = Watchlist(10)
    event(watchlist)
    assert watchlist.unscraped == owed
    scrape(watchlist)
    assert not watchlist.unscraped


def test_a_scrape_from_another_thread_sees_each_asset_once():
    watchlist, done = Watchlist(50), threading.Event()
    flood(watchlist, "critical", 50)

    def flip():
        while not done.is_set():
            for state in ("healthy", "critical"):
                for number in range(50):
                    watchlist.record(prediction(f"critical-{number}", state), True)

    interval, writer = sys.getswitchinterval(), threading.Thread(target=flip)
    sys.setswitchinterval(1e-5)
    writer.start()
    try:
        for _ in range(300):
            found = scrape(watchlist)
            assert len(found[CRITICAL]) + len(found[CLEARED]) == 50
    finally:
        done.set()
        writer.join()
        sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    ("threshold", "chance", "clears"),
    [
        (0.5, 0.49, False),
        (0.5, 0.05, False),
        (0.5, 0.04, True),
        (0.9, 0.06, False),
        (0.05, 0.04, False),
        (0.05, 0.004, True),
    ],
)
def test_a_clear_needs_a_chance_far_below_the_threshold(predictor, threshold, chance, clears):
    watchlist = Watchlist(10)
    metrics = Metrics(Predictor(predictor.model, critical_threshold=threshold), watchlist)
    metrics.outcome(prediction("a", "critical", threshold), 200)
    metrics.outcome(prediction("a", "degrading", chance), 200)
    found = scrape(watchlist)
    assert ("a" in found[CLEARED], "a" in found[CRITICAL]) == (clears, not clears)


def test_an_unrecorded_window_changes_no_metric_but_those_of_requests(send):
    def recorded(server):
        lines = server.client.get("/metrics").text.splitlines()
        return [line for line in lines if line.startswith("wearline_") and "wearline_request" not in line]

    with running() as server:
        send(server, "critical", "a")
        before = recorded(server)
        for kind in ("clear", "critical", "faulty", "refused"):
            for asset_id in ("a", "b", None):
                send(server, kind, asset_id, record=False)
        assert recorded(server) == before
        send(server, "clear", "a")
        assert recorded(server) != before


@pytest.mark.parametrize("asset_id", ["a/../b %2F?#", "涡轮\x00", "two\nlines", "trailing\n"])
def test_any_id_that_can_alert_can_be_retired(server, asset_id):
    assert server.client.delete(f"/assets/{quote(asset_id, safe='')}").json() == {"retired": asset_id}
