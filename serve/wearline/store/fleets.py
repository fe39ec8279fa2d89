"""Which of a store's fleets is a model's, and where in its rows each channel is kept."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import sqlalchemy as sa

from wearline.errors import BadInput, TooLarge
from wearline.limits import MAX_CHANNELS
from wearline.model.spec import Layout, fold_name
from wearline.store.tables import fleets

Fleet = sa.Row[*tuple[Any, ...]]
FIELDS = [column for column in fleets.c if column.name != "probe"]


def every_fleet(connection: sa.Connection) -> Sequence[Fleet]:
    return connection.execute(sa.select(*FIELDS).order_by(fleets.c.id)).all()


def get_fleet(connection: sa.Connection, fleet_id: int, *, lock: bool = False) -> Fleet:
    query = sa.select(*FIELDS).where(fleets.c.id == fleet_id)
    return connection.execute(query.with_for_update() if lock else query).one()


def update_fleet(connection: sa.Connection, fleet_id: int, **values: object) -> None:
    connection.execute(fleets.update().where(fleets.c.id == fleet_id).values(values))


def next_revision(connection: sa.Connection, fleet_id: int) -> int:
    update = fleets.update().where(fleets.c.id == fleet_id).values(revision=fleets.c.revision + 1)
    return int(connection.execute(update.returning(fleets.c.revision)).scalar_one())


def find_fleet(known: Sequence[Fleet], layout: Layout, name: str | None) -> Fleet | None:
    """The one of that name, or else the one with the model's unit of time and most of its channels."""
    if name:
        return next((fleet for fleet in known if fleet.name == name), None)
    used = {place for place, channel in enumerate(layout.channels) if channel.role != "unused"}

    def shared(fleet: Fleet) -> int:
        return len(used.intersection(map(layout.place_of, fleet.channels)))

    unit = layout.period_seconds, layout.cycle_width
    alike = [f for f in known if (f.period_seconds, f.cycle_width) == unit and 2 * shared(f) > len(used)]
    return max(alike, key=shared, default=None)


def take_up(
    connection: sa.Connection, layout: Layout, model: str, name: str | None, usual_name: str
) -> Fleet:
    """The model's fleet, which is started if need be, and is this `model`'s to rescore from now on."""
    known = every_fleet(connection)
    dated = bool(layout.period_seconds)
    values = {
        "period_seconds": layout.period_seconds,
        "cycle_width": layout.cycle_width,
        "columns": [layout.asset_column or "asset_id", layout.cycle_column or "cycle"],
        "model": model,
    }
    if (fleet := find_fleet(known, layout, name)) is None:
        names = (f"{usual_name}-{number}" if number > 1 else usual_name for number in count(1))
        name = name or next(free for free in names if not find_fleet(known, layout, free))
        new = fleets.insert().values(name=name, channels=[], revision=0, **values)
        fleet = connection.execute(new.returning(*FIELDS)).one()
    elif bool(fleet.period_seconds) != dated:
        theirs, ours = ("cycles", "dates") if dated else ("dates", "cycles")
        raise BadInput("invalid_setting", f"The fleet {name} goes by {theirs}, and this model by {ours}.")
    update_fleet(connection, fleet.id, **values)
    add_channels(connection, fleet.id, layout, [channel.name for channel in layout.channels])
    return get_fleet(connection, fleet.id)


def places_of(stored: Sequence[str], layout: Layout, names: Sequence[str]) -> list[int | None]:
    """Where each name is among those `stored`. All spellings of one of the model's channels are one."""

    def key(name: str) -> int | str:
        return fold_name(name) if (place := layout.place_of(name)) is None else place

    known = {key(name): place for place, name in reversed(list(enumerate(stored)))}
    return [known.get(key(name)) for name in names]


def add_channels(connection: sa.Connection, fleet_id: int, layout: Layout, names: Sequence[str]) -> list[str]:
    """The fleet's channels, with these among them."""
    stored: list[str] = get_fleet(connection, fleet_id, lock=True).channels
    stored += [name for name, at in zip(names, places_of(stored, layout, names), strict=True) if at is None]
    if len(stored) > MAX_CHANNELS:
        message = f"A fleet has at most {MAX_CHANNELS:,} channels. Leave out those that are new."
        raise TooLarge("too_many_channels", message)
    update_fleet(connection, fleet_id, channels=stored)
    return stored
