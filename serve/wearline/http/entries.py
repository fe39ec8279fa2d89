"""From a posted log, or JSON, to events."""

from collections.abc import Sequence
from typing import get_args

import msgspec
import numpy as np

from wearline.errors import BadInput, TooLarge, WearlineError, listed, shorten
from wearline.files.cells import as_text
from wearline.files.events import log_entries
from wearline.files.hints import Hints
from wearline.files.sent import bad_positions, read_positions
from wearline.files.text import parse_text
from wearline.fleet.logbook import Entry, Kind
from wearline.http.decode import decode
from wearline.http.parameters import SentEvent
from wearline.limits import MAX_ASSETS
from wearline.model.spec import Layout, fold_name
from wearline.window import convert

_event = msgspec.json.Decoder(SentEvent)


def from_json(rows: Sequence[msgspec.Raw], layout: Layout, hints: Hints) -> list[Entry | WearlineError]:
    _require_few(len(rows))
    sent: list[SentEvent | WearlineError] = []
    for row in rows:
        try:
            sent.append(decode(_event, row))
        except WearlineError as error:
            sent.append(error.about(None))
    cells = [e.time if layout.period_seconds else e.cycle for e in sent if isinstance(e, SentEvent)]
    positions = iter(read_positions([str(cell) for cell in cells], layout, hints).tolist() if cells else ())
    return [_entry(e, next(positions), layout) if isinstance(e, SentEvent) else e for e in sent]


def from_log(
    content: bytes | bytearray, layout: Layout, hints: Hints, kind: Kind | None
) -> list[Entry | WearlineError]:
    table = parse_text(content, "upload", hints, limited=True)
    _require_few(table.cells.height)
    kinds, channels = (
        as_text(table.column(i[0])) if (i := table.find([name])) else None for name in ("kind", "channel")
    )
    if kind is None and kinds is None:
        message = (
            "Say what the log is of, with the parameter kind=failure or kind=overhaul, or a column `kind`."
        )
        raise BadInput("missing_field", message, field="kind")
    spelt = {fold_name(name): name for name in get_args(Kind)}
    entries: list[Entry | WearlineError] = []
    for index, name, at in log_entries(table, layout):
        own = kind or (kinds is not None and spelt.get(fold_name(kinds[index] or "")))
        try:
            if not own:
                raise table.error(index, "invalid_field", f"the kind is one of {listed(get_args(Kind))}")
            channel = channels[index] if channels is not None and own == "sensor_replaced" else None
            when = {"time" if layout.period_seconds else "cycle": at}
            event = convert({"asset_id": name, "kind": own, "channel": channel, **when}, SentEvent)
            entries.append(_entry(event, round(at, 3) if layout.period_seconds else at, layout))
        except BadInput as error:
            entries.append(error.about(name[:40]))
    return entries


def _entry(event: SentEvent, at: float, layout: Layout) -> Entry | WearlineError:
    name, dated, replaced = str(event.asset_id), bool(layout.period_seconds), event.kind == "sensor_replaced"
    ours, theirs = ("time", "cycle") if dated else ("cycle", "time")
    given, place = getattr(event, ours), layout.place_of(event.channel or "")
    faults = [
        (
            getattr(event, theirs) is not None and given is None,
            theirs,
            f"This fleet's events have a `{ours}`",
        ),
        (
            replaced and place is None,
            "channel",
            f"`channel` is one of: {listed([c.name for c in layout.channels])}",
        ),
        (not replaced and event.channel is not None, "channel", "Only sensor_replaced has a `channel`"),
        (event.restart and replaced, "restart", "Only a failure or an overhaul restarts the cycles"),
    ]
    if given is not None:
        faults += [
            (bad[0], ours, f"{ours} is {shorten(str(given))}, {cause}")
            for bad, _, cause in bad_positions(np.array([at]), layout)
        ]
    for wrong, field, message in faults:
        if wrong:
            return BadInput("invalid_event", f"{message}.", field=field).about(name)
    channel = layout.channels[place].name if replaced and place is not None else None
    own_id = None if event.id is None else str(event.id)
    return Entry(
        name, event.kind, None if given is None else at, channel, bool(event.restart) and not dated, own_id
    )


def _require_few(events: int) -> None:
    if events > MAX_ASSETS:
        raise TooLarge("batch_too_large", f"One call has at most {MAX_ASSETS:,} events. Send it in parts.")
