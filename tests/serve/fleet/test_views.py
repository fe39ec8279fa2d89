import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.serve.fleet.calling import engine_rows
from wearline.fleet.forecast import expected_failures

RANKED = ["worse", "worn", "blind", "ageing", "new", "failed", "missed"]


@pytest.fixture(scope="module")
def fleet(engines, life):
    ends = {"new": 60, "worn": -30, "worse": -10, "ageing": -80, "failed": -40, "missed": 50}
    engines.post([row for name, end in ends.items() for row in engine_rows(name, life[:end])])
    engines.post(engine_rows("blind", life[:50] * 0) + engine_rows("failed", life))
    for name in ("failed", "missed"):
        engines.event(name, "failure")
    engines.event("new", "failure", cycle=0)  # from before it was watched
    return engines


def test_the_fleet_is_ranked_filtered_and_paged(fleet):
    def listed(**parameters):
        reply = fleet.call("GET", "/assets", **parameters)
        return reply["total"], [item["asset_id"] for item in reply["items"]]

    assert (listed(), listed(limit=2, offset=1)) == ((7, RANKED), (7, RANKED[1:3]))
    assert (listed(state="failed"), listed(q="WOR", limit=1)) == ((2, RANKED[5:]), (2, ["worse"]))
    assert fleet.client.get("/assets?horizon=500").json()["error"]["field"] == "horizon"


def test_the_forecast_adds_up_the_assets_that_run_and_the_record_counts_watched_failures(fleet):
    overview, items = (
        fleet.call("GET", "/fleet", horizon=30),
        fleet.call("GET", "/assets", horizon=30)["items"],
    )
    assert {state: n for state, n in overview["counts"].items() if n} == {
        "critical": 2, "unscored": 1, "degrading": 1, "healthy": 1, "failed": 2
    }  # fmt: skip
    total = sum(item.get("failure_probability", 0) for item in items)
    assert 1 <= overview["expected_failures"]["mean"] == pytest.approx(total, abs=0.01)
    record = overview["track_record"]
    assert (record["failures_warned"], record["failures_missed"], record["median_notice"]) == (1, 1, 40)


@given(chances=st.lists(st.floats(0.01, 0.99), min_size=1, max_size=40), seed=st.integers(0, 99))
def test_the_range_of_failures_agrees_with_scipy(chances, seed):
    chances = np.array(chances) * np.random.default_rng(seed).uniform(0.9, 1, len(chances))
    found = expected_failures(np.tile(chances, (3, 1)))
    assert [found.low, found.high] == stats.poisson_binom(chances).ppf([0.05, 0.95]).tolist()


def test_an_error_that_all_assets_share_widens_the_range():
    """10,000 even chances have a standard deviation of 50, and with one of 120 beside it that makes 130."""
    found = expected_failures(np.full((3, 10_000), [[0.5], [0.49], [0.512]]))
    assert [found.low, found.high] == pytest.approx(stats.norm(5_000, 130).ppf([0.05, 0.95]), abs=2)
