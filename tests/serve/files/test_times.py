from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.serve.files.reader import CHANNELS, DATED, read
from wearline import BadInput
from wearline.files.hints import Hints
from wearline.files.text import parse_text
from wearline.files.times import read_seconds


def seconds(cells, **hints):
    content = "id;when;x\n" + "".join(f"P;{cell};1\n" for cell in cells)
    return read_seconds(parse_text(content.encode(), "x.csv", Hints(**hints)), 1).tolist()


SPELLINGS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y%m%dT%H%M%S",
    "%Y-%jT%H:%M:%S,000",
    "%Y%jt%H%M%Sz",
    "%G-W%V-%uT%H:%M:%S",
]
SPELLINGS += ["%GW%V%uT%H%M%S+00", "%Y%m%d%H%M%S", "%a, %d %b %Y %H:%M:%S GMT", "%b %d, %Y %I:%M:%S %p"]
SPELLINGS += ["%Y-%m-%d %H:%M:%S.%f UTC", "%Y-%m-%dT%H:%M:%S+00:00[Etc/UTC]"]


@given(st.integers(10**9, 3 * 10**9), st.integers(-48, 56))
def test_every_spelling_of_an_instant_is_that_instant(instant, quarters):
    time = datetime.fromtimestamp(instant, UTC)
    shifted = (time + timedelta(minutes=15 * quarters)).strftime("%Y-%m-%dT%H:%M:%S")
    offset = f"{'-' if quarters < 0 else '+'}{abs(quarters) // 4:02}:{abs(quarters) % 4 * 15:02}"
    cells = [*map(time.strftime, SPELLINGS), shifted + offset, shifted + offset.replace(":", "")]
    cells += [instant * scale for scale in (1, 10**3, 10**6, 10**9)] + [f"{instant / 86_400 + 25_569:.7f}"]
    assert seconds(cells) == [instant] * len(cells)


def test_iso_times_that_are_cut_short():
    cells = [
        "2024-04",
        "2024-W14",
        "2024092",
        "2024-03-31T24:00",
        "2024-04-01T06",
        "2024-04-01T06,5",
        "2024-04-01T06:30.5",
    ]
    start = datetime(2024, 4, 1, tzinfo=UTC).timestamp()
    assert np.subtract(seconds(cells), start).tolist() == [0, 0, 0, 0, 21_600, 23_400, 23_430]


@pytest.mark.parametrize("cell", ["soon", "17", "2024-02-30", "2024-02-01 25:00", "1e400"])
def test_what_is_no_time_is_not_made_one(cell):
    assert np.isnan(seconds(["2024-02-01", cell])).tolist() == [False, True]


@given(
    st.dates(date(2001, 1, 1), date(2040, 1, 1)), st.integers(2, 90), st.sampled_from(["ymd", "dmy", "mdy"])
)
def test_short_dates_are_read_rightly_or_refused_until_their_order_is_given(first, count, order):
    days = [first + timedelta(day) for day in range(count)]
    cells = [day.strftime("-".join(f"%{part}" for part in order)) for day in days]
    assert seconds(cells, date_order=order) == seconds(days)
    try:
        assert seconds(cells) == seconds(days)
    except BadInput as error:
        assert f"--date-order {order}" in str(error)


def fleet_at(times):
    readings = dict.fromkeys(CHANNELS[1:], np.arange(len(times)))
    return pl.DataFrame({"Pump": "P", "Date": times, CHANNELS[0]: 1450, **readings})


@pytest.mark.parametrize("zone", ["Europe/London", "America/New_York", "Australia/Sydney", "Asia/Kolkata"])
@pytest.mark.parametrize("hours", [(0,), (0, 23), (1, 12, 22)])
def test_a_day_is_the_local_one_through_daylight_saving(zone, hours, tmp_path):
    clock = [datetime(2024, 3, 1, hour) + timedelta(day) for day in range(0, 260) for hour in hours]
    zoned = [time.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC).astimezone(ZoneInfo(zone)) for time in clock]
    fleet_at(zoned).write_parquet(tmp_path / "zoned.parquet")
    clean = read(fleet_at(clock))
    assert clean["P"][0] == list(range(1, 261))
    assert read(fleet_at([time.isoformat() for time in zoned])) == read(tmp_path / "zoned.parquet") == clean


def test_the_hour_that_comes_twice_is_no_error():
    start, zone = datetime(2024, 10, 25, 22, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    times = [(start + timedelta(hours=hour)).astimezone(zone) for hour in range(73)]
    with_offsets, without = (fleet_at([time.isoformat()[:end] for time in times]) for end in (None, 19))
    assert read(with_offsets)["P"][0] == read(without)["P"][0] == [1, 2, 3]
    assert read(with_offsets, layout=replace(DATED, period_seconds=3600))["P"][0] == list(range(1, 74))
