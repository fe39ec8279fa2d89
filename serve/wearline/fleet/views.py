"""Reading the fleet: its ranking, one asset, the forecast, and what is in alert."""

import time
from collections import defaultdict
from typing import Any

import numpy as np
import sqlalchemy as sa
from msgspec import Struct

from wearline.arrays import Floats
from wearline.errors import NotFound, shorten
from wearline.files.periods import DAY
from wearline.fleet.forecast import ExpectedFailures, TrackRecord, expected_failures, horizons, track_record
from wearline.fleet.history import Histories
from wearline.fleet.items import Items
from wearline.fleet.judging import window_of
from wearline.fleet.ledger import RANKS, Ledger, asset_of
from wearline.fleet.timeline import timeline
from wearline.limits import MAX_PAGE
from wearline.model.spec import STATES
from wearline.scoring.output import DATES, as_csv
from wearline.scoring.prediction import Prediction
from wearline.store import assets, events, fleets, readings
from wearline.store.assets import Wanted
from wearline.window import Options, Window

UNNAMED_LASTS = DAY  # nothing can end such an alert
WARNINGS_SHARE = 5  # the bound on critical assets is so many times that on refused, and on silent ones


class Overview(Struct):
    """The forecast leaves out `overdue` assets, and `unknown` ones: not scored, or with readings too old."""

    name: str
    counts: dict[str, int]
    silent: int
    horizon: int
    expected_failures: ExpectedFailures
    overdue: int
    unknown: int
    track_record: TrackRecord


class Alerts(Struct):
    """Rows of an id and values, by kind. `over` says that a kind has more than its bound."""

    critical: assets.Rows
    refused: assets.Rows
    silent: assets.Rows
    unnamed: tuple[float, float] | None
    over: bool
    counts: dict[str, int]


def _items(ledger: Ledger, connection: sa.Connection, horizon: int | None) -> Items:
    dated = ledger.layout.period_seconds
    return Items(ledger, assets.data_clock(connection, ledger.id, time.time()) if dated else 0, horizon)


def ranking(ledger: Ledger, wanted: Wanted, limit: int, offset: int, horizon: int | None) -> dict[str, Any]:
    with ledger.database.reading() as connection:
        items = _items(ledger, connection, horizon)
        query = assets.find_assets(connection, ledger.id, wanted, items.now)
        rows = assets.by_ids(connection, connection.scalars(query.limit(limit).offset(offset)).all())
        total = assets.count(connection, query)
    return {"total": total, "items": [items.of(asset_of(row)) for row in rows]}


def ranking_csv(ledger: Ledger, wanted: Wanted, horizon: int | None) -> str:
    """Every page of it."""
    with ledger.database.reading() as connection:
        items = _items(ledger, connection, horizon)
        ids = connection.scalars(assets.find_assets(connection, ledger.id, wanted, items.now)).all()
        pages = (assets.by_ids(connection, ids[i : i + MAX_PAGE]) for i in range(0, len(ids), MAX_PAGE))
        today = ["overdue"] + ["failure_probability_from_today"] * (horizon is not None)
        more = [*(DATES + today if items.period else ["last_seen", "critical_since"]), "alert", "silent"]
        listed = (items.of(asset_of(row)) for page in pages for row in page)
        return as_csv(listed, Options(horizon=horizon), more, horizon=horizon)


def one_asset(ledger: Ledger, name: str, options: Options) -> dict[str, Any]:
    """Reasons need the readings, so an asset that has none stored gets none."""
    with ledger.database.reading() as connection:
        if not (rows := assets.get_assets(connection, ledger.id, [name])):
            raise NotFound("unknown_asset", f"There is no asset {shorten(name)}.")
        asset, items = asset_of(rows[0]), _items(ledger, connection, options.horizon)
        own = events.find_events(connection, asset_id=asset.id)
        first, ended = readings.first_position(connection, asset.id), events.episodes_of(connection, asset.id)
        asked = options.explain or options.trend
        history = Histories(ledger, keeps=False).present(connection, asset) if asked else None
    outcome = None
    if history and isinstance(window := window_of(ledger.spec, asset, history, options), Window):
        (outcome,) = ledger.predictor.score([window])
    return items.of(asset, outcome if isinstance(outcome, Prediction) else None) | {
        "events": [items.event(name, event) for event in own],
        "timeline": timeline(asset.standing, first, own, ended, items.period),
    }


def overview(ledger: Ledger, horizon: int) -> Overview:
    with ledger.database.reading() as connection:
        items, within = Items(ledger, 0), horizons(ledger.spec, horizon)
        counts = dict.fromkeys(RANKS, 0) | assets.count_states(connection, ledger.id)
        silent = assets.find_assets(connection, ledger.id, Wanted(silent=True), items.now)
        parts, overdue = list[Floats](), 0
        for rows in assets.distributions(connection, ledger.id, STATES):
            by_wait = defaultdict(list)
            for stored, seen, due in rows:
                if items.is_overdue(due):
                    overdue += 1
                elif items.is_current(stored) and (waited := items.waited(seen)) is not None:
                    by_wait[waited].append(stored)
            parts += [items.chances(own, within, waited) for waited, own in by_wait.items()]
        chances = np.hstack([np.empty((len(within), 0)), *parts])
        return Overview(
            ledger.name or "",
            counts,
            assets.count(connection, silent),
            horizon,
            expected_failures(chances),
            overdue,
            sum(counts[state] for state in (*STATES, "unscored")) - overdue - chances.shape[1],
            track_record(*events.outcomes(connection, ledger.id)),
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
