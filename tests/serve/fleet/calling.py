"""Calling a service about its stored fleet."""

from datetime import date, timedelta
from urllib.parse import quote

import pytest

from examples.make_pumps import HEADER
from wearline_train.data.cmapss import CHANNELS

ENGINE, PUMP = [channel.name for channel in CHANNELS], HEADER[3:8]
START = date(2024, 1, 1)


def engine_rows(name, readings, first=1):
    rows = enumerate(readings.tolist(), first)
    return [{"asset_id": name, "cycle": cycle, **dict(zip(ENGINE, row, strict=True))} for cycle, row in rows]


def day(number):
    return str(START + timedelta(number))


def pump_rows(name, readings, first=0):
    rows = enumerate(readings.tolist(), first)
    return [{"asset_id": name, "time": day(n), **dict(zip(PUMP, row, strict=True))} for n, row in rows]


class Fleet:
    def __init__(self, server):
        self.server, self.client = server, server.client

    def call(self, method, path, json=None, content=None, **parameters):
        response = self.client.request(method, path, json=json, content=content, params=parameters)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, rows, **parameters):
        return self.call("POST", "/readings", rows, **parameters)

    def item(self, rows, **parameters):
        (item,) = self.post(rows, **parameters)["items"]
        return item

    def event(self, name, kind, **more):
        (item,) = self.call("POST", "/events", [{"asset_id": name, "kind": kind, **more}])["items"]
        return item

    def get(self, name, **parameters):
        return self.call("GET", f"/assets/{quote(name, safe='')}", **parameters)

    def state(self, name):
        item = self.get(name)
        return item["state"], item["alert"]

    def predict(self, rows, **options):
        """As one window, which is not recorded unless asked."""
        window = [{key: cell for key, cell in row.items() if key != "asset_id"} for row in rows]
        request = {"asset_id": rows[0]["asset_id"], "window": window, "record": False}
        return self.call("POST", "/predict", request | options)

    def alerts(self, name):
        """The kinds that `/metrics` shows for the asset."""
        kinds = ("critical", "refused", "silent")
        found = (self.server.metric(f"wearline_asset_{k}_timestamp_seconds", asset_id=name) for k in kinds)
        return {kind for kind, value in zip(kinds, found, strict=True) if value is not None}


def answer(item):
    """Its RUL may differ in the last digit with the windows that it was scored beside."""
    codes = [notice["code"] for notice in item["warnings"]]
    return item["state"], item["cycle"], pytest.approx(item["rul"], abs=0.11), codes


def said(item):
    return item["state"], item["cycle"], item["rul"], [notice["code"] for notice in item["warnings"]]
