import numpy as np
import pytest

from wearline.files.columns import match_table
from wearline.files.histories import histories
from wearline.files.text import parse_text
from wearline.model.spec import Channel, Layout

CHANNELS = (Channel("speed", "setting", width=5), Channel("heat"), Channel("errors", kind="count"))
CHANNELS += (Channel("hours", kind="meter"), Channel("make", kind="category", values=("A-1", "B")))


def read(rows, **timing):
    layout = Layout(CHANNELS, "id", "when", **timing)
    table = parse_text(f"id,when,speed,heat,errors,hours,make\n{rows}".encode(), "fleet.csv")
    table, columns = match_table(table, layout)
    (history,) = histories(table, layout, columns)
    return history


def test_a_days_readings_are_combined_by_kind_and_never_across_regimes():
    history = read(
        "P,2024-03-01 22:00,101,54,2,16,\nP,2024-03-01 06:00,100,50,1,0,a1\n"
        "P,2024-03-01 14:00,200,90,4,8,a1\nP,2024-03-03 06:00,200,,,48,other\n",
        period_seconds=86_400,
    )
    assert history.cycles.tolist() == [1, 3]
    np.testing.assert_array_equal(
        history.readings, [[100.5, 52, 7, 16, 0], [200, np.nan, np.nan, 48, np.nan]]
    )


def test_two_rows_for_one_timestamp_stay_an_error():
    error = read("P,2024-03-01 06:00,1,2,3,4,B\nP,2024-03-01 06:00,1,9,3,4,B\n", period_seconds=86_400)
    assert "line 3 (when 2024-03-01 06:00) give different readings" in str(error)


@pytest.mark.parametrize(
    ("width", "cycles", "heat"), [(1, [1, 2, 8], [15, 30, 40]), (0.1, [3, 10, 11, 75], [10, 20, 30, 40])]
)
def test_fractional_use_counts_up_to_the_end_of_its_period(width, cycles, heat):
    history = read(
        "P,0.3,1,10,0,0,B\nP,1.0,1,20,0,0,B\nP,1.1,1,30,0,0,B\nP,7.5,1,40,0,0,B\n", cycle_width=width
    )
    assert (history.cycles.tolist(), history.readings[:, 1].tolist()) == (cycles, heat)
