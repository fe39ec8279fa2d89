"""The quick ways of reading a request give what the general one does."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearline import WearlineError
from wearline.http.decode import decode_request

CELLS = st.none() | st.integers(-99, 99) | st.floats(-1e30, 1e30)
NAMES = ["sensor_2", "Sensor 11", "setting_1"]


@given(
    rows=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=5),
    asset_id=st.sampled_from(["a", "null", "annulled [1]", "{a:b}"]),
    as_objects=st.booleans(),
    more=st.sampled_from([{}, {"horizon": None}]),
    layout=st.sampled_from([{}, {"indent": 1}, {"sort_keys": True}, {"separators": (",", ":")}]),
)
def test_nulls_and_objects_are_read_as_they_were_written(predictor, rows, asset_id, as_objects, more, layout):
    objects = [dict(zip(NAMES, row, strict=True)) for row in rows]
    request = {"window": objects} if as_objects else {"window": rows, "columns": NAMES}
    window = decode_request(
        predictor.spec, json.dumps(request | {"asset_id": asset_id} | more, **layout).encode()
    )
    wanted = np.full((len(rows), 24), np.nan, np.float32)
    wanted[:, [4, 13, 0]] = np.array(rows, float)
    np.testing.assert_array_equal(window.readings, wanted)
    assert (window.options.asset_id, window.options.horizon) == (asset_id, None)


@pytest.mark.parametrize(
    ("window", "code"),
    [
        ('[[null, 9e99]], "columns": ["T24", "T30"]', "number_too_large"),
        ('[[null, 1, 2], [3]], "columns": ["T24", "T30"]', "ragged_rows"),
        ('[[null, [1]]], "columns": ["T24", "T30"]', "invalid_window"),
        ('[{"T24": 1, "T30": 2}, {"T24": 1, "T30": 2, "T24": 3}]', "doubled_column"),
        ('[{"T24": 1}, {"T24": true}]', "invalid_window"),
        ('[{"T24": 1}, {"T24": 1, "T99": 1}]', "unknown_column"),
    ],
)
def test_what_only_looks_usual_is_refused(predictor, window, code):
    with pytest.raises(WearlineError) as refusal:
        decode_request(predictor.spec, b'{"window": %b}' % window.encode())
    assert refusal.value.problem.code == code
