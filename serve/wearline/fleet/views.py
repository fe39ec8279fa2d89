"""Reading the fleet: its ranking, one asset, the forecast, and what is in alert."""

import time
from typing import Any

import numpy as np
from msgspec import Struct

from wearline.errors import NotFound, shorten
from wearline.fleet.forecast import ExpectedFailures, TrackRecord, expected_failures, track_record
from wearline.fleet.history import Histories
from wearline.fleet.items import Items
from wearline.fleet.judging import window_of
from wearline.fleet.ledger import RANKS, Ledger, asset_of
from wearline.model.spec import STATES
from wearline.scoring.prediction import Prediction
from wearline.store import assets, events, fleets
from wearline.window import Options

UNNAMED_LASTS = 86_400  # seconds: nothing can end such an alert
WARNINGS_SHARE = 5  # the bound on critical assets is so many times that on refused, and on silent ones


class Overview(Struct):
    name: str
    counts: dict[str, int]
    horizon: int
    expected_failures: ExpectedFailures
    track_record: TrackRecord


class Alerts(Struct):
    """Rows of an id and values, by kind. `over` says that a kind has more than its bound."""

    critical: assets.Rows
    refused: assets.Rows
    silent: assets.Rows
    unnamed: tuple[float, float] | None
    over: bool
    counts: dict[str, int]


def ranking(
    ledger: Ledger, state: str | None, text: str | None, limit: int, offset: int, horizon: int | None
) -> dict[str, Any]:
    with ledger.database.reading() as connection:
        total, rows = assets.list_assets(connection, ledger.id, state, text, limit, offset)
        clock = assets.data_clock(connection, ledger.id, time.time()) if ledger.layout.period_seconds else 0
    items = Items(ledger, clock, horizon)
    return {"total": total, "items": [items.of(asset_of(row)) for row in rows]}


def one_asset(ledger: Ledger, name: str, options: Options) -> dict[str, Any]:
    """Reasons need the readings, so an asset that has none stored gets none."""
    with ledger.database.reading() as connection:
        if not (rows := assets.get_assets(connection, ledger.id, [name])):
            raise NotFound("unknown_asset", f"There is no asset {shorten(name)}.")
        asset = asset_of(rows[0])
        clock = assets.data_clock(connection, ledger.id, time.time()) if ledger.layout.period_seconds else 0
        own = events.find_events(connection, asset_id=asset.id)
        asked = options.explain or options.trend
        history = Histories(ledger, keeps=False).present(connection, asset) if asked else None
    outcome = (
        ledger.predictor.score([window_of(ledger.spec, asset, history, options)])[0] if history else None
    )
    items = Items(ledger, clock, options.horizon)
    item = items.of(asset, outcome if isinstance(outcome, Prediction) else None)
    return item | {"events": [items.event(name, event) for event in own]}


def overview(ledger: Ledger, horizon: int) -> Overview:
    items = Items(ledger, 0)
    with ledger.database.reading() as connection:
        counts = dict.fromkeys(RANKS, 0) | assets.count_states(connection, ledger.id)
        chances = [
            items.chances([*part], horizon) for part in assets.distributions(connection, ledger.id, STATES)
        ]
        record = track_record(*events.outcomes(connection, ledger.id))
    return Overview(
        ledger.name or "", counts, horizon, expected_failures(np.concatenate([[], *chances])), record
    )


def alerts(ledger: Ledger, most: int) -> Alerts:
    now, fewer = time.time(), max(1, most // WARNINGS_SHARE)
    with ledger.database.reading() as connection:
        fleet = fleets.get_fleet(connection, ledger.id)
        critical = assets.critical_assets(connection, ledger.id, most + 1)
        refused = assets.refused_assets(connection, ledger.id, now, fewer + 1)
        silent = assets.silent_assets(connection, ledger.id, now, fewer + 1)
        counts = dict.fromkeys(RANKS, 0) | assets.count_states(connection, ledger.id)
    recent = fleet.unnamed_at is not None and fleet.unnamed_at > now - UNNAMED_LASTS
    over = len(critical) > most or max(len(refused), len(silent)) > fewer
    unnamed = (fleet.unnamed_rul, fleet.unnamed_at) if recent else None
    return Alerts(critical[:most], refused[:fewer], silent[:fewer], unnamed, over, counts)
