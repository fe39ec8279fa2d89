"""`POST /readings`, `POST /api/v2/write` and `POST /events`."""

import gzip
import io
import zlib
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from msgspec import Raw

from wearline.chunks import chunks
from wearline.errors import BadInput, TooLarge, WearlineError
from wearline.files import load_polars
from wearline.files.hints import Hints, take_hints
from wearline.fleet.delivery import Delivery, Receipt, deliveries
from wearline.fleet.items import EventItem
from wearline.fleet.ledger import AT_ONCE
from wearline.fleet.logbook import Entry
from wearline.http.decode import decode
from wearline.http.parameters import EventsOptions, LinesOptions, ReadingsOptions
from wearline.http.service import Call, Reply, Service
from wearline.http.sharing import Outcomes
from wearline.limits import MAX_BODY, MAX_VALUES
from wearline.window import convert

if TYPE_CHECKING:
    from wearline.files.sent import Sent

FEW_ROWS = 2**14  # bytes
PACKED = b"PK", b"\x1f\x8b"  # how a workbook and gzip begin, which may hold many
_rows = msgspec.json.Decoder(list[Raw])


async def readings(service: Service, call: Call) -> Reply:
    query = call.parameters()
    hints, options = take_hints(query, "query"), convert(query, ReadingsOptions, strict=False)
    layout, receipt = service.spec.layout, Receipt()

    def read() -> "Sent | None":
        from wearline.files.posted import read_posted
        from wearline.files.records import json_records, records_table
        from wearline.files.sent import read_sent

        if is_json := call.is_json():
            table = records_table(json_records(_json_rows(call), receipt.refuse), hints, "row")
        else:
            table = read_posted(call.body, hints)
        return read_sent(table, layout, options.asset_id, is_file=not is_json) if table else None

    await _store(service, call, read, receipt, options.replace)
    rest: dict[str, object] = {
        "refused": receipt.refused,
        "errors": [error.failure() for error in receipt.errors],
    }
    rest |= {"columns": receipt.columns} if receipt.columns else {}
    return Reply(
        b'{"stored":%d,"items":[%b],%b'
        % (receipt.stored, b",".join(receipt.items), msgspec.json.encode(rest)[1:])
    )


async def lines(service: Service, call: Call) -> Reply:
    """The lines that can be read are stored, whatever the others are."""
    options = convert(call.parameters(), LinesOptions)
    layout, receipt = service.spec.layout, Receipt()

    def read() -> "Sent | None":
        from wearline.files.records import line_records, records_table
        from wearline.files.sent import read_sent

        hints = Hints("asset_id", "time" if layout.period_seconds else None, caller="query")
        table = records_table(
            line_records(_text(call), layout, options.precision, receipt.refuse), hints, "line"
        )
        return read_sent(table, layout) if table else None

    await _store(service, call, read, receipt, replace=True)
    if not receipt.refused:
        return Reply(b"", (), 204)
    first = receipt.errors[0].problem
    message = f"Partial write: {receipt.refused:,} lines were refused, and any others stored. {first.message}"
    raise (WearlineError if first.code == "malformed_row" else BadInput)(first.code, message, row=first.row)


async def events(service: Service, call: Call) -> Reply:
    query = call.parameters()
    hints, options = take_hints(query, "query"), convert(query, EventsOptions)

    def read() -> list[Entry | WearlineError]:
        load_polars()
        from wearline.http.entries import from_json, from_log

        layout = service.spec.layout
        return (
            from_json(_json_rows(call), layout, hints)
            if call.is_json()
            else from_log(call.body, layout, hints, options.kind)
        )

    service.require_may_record(call.headers)
    entries = await service.scheduler.run(read)
    answers: list[EventItem | WearlineError] = []
    for part in chunks((entry for entry in entries if isinstance(entry, Entry)), lambda _: 5, AT_ONCE):
        answers += await service.recorder.write(partial(service.recorder.logbook.add, part))
    stored = iter(answers)
    items = (next(stored) if isinstance(entry, Entry) else entry for entry in entries)
    return Reply(
        msgspec.json.encode({"items": [i.failure() if isinstance(i, WearlineError) else i for i in items]})
    )


async def _store(
    service: Service, call: Call, read: Callable[[], "Sent | None"], receipt: Receipt, replace: bool
) -> None:
    """If the store fails part-way, sending it all again completes it."""
    intake = service.recorder.intake

    def parts() -> list[Delivery]:
        load_polars()
        sent = read()
        receipt.columns = sent.usage if sent else None
        return [*deliveries(sent, replace, receipt)]

    def write(part: Delivery) -> Outcomes:
        return intake.write([intake.prepare(part)])

    service.require_may_record(call.headers)
    if len(call.body) <= FEW_ROWS and not call.body.startswith(PACKED):
        service.metrics.outcomes(await service.shared_writes.write(parts))
        return
    waiting = deque(await service.scheduler.run(parts))
    while waiting:
        service.metrics.outcomes(await service.recorder.write(partial(write, waiting.popleft())))


def _json_rows(call: Call) -> list[Raw]:
    _require_few(call.body.count(b","))
    try:
        return decode(_rows, call.body)
    except BadInput:
        raise BadInput("invalid_field", "Send an array of objects, even for one: [{...}].") from None


def _text(call: Call) -> str:
    body = call.body
    try:
        if call.headers.get(b"content-encoding") == b"gzip":
            with gzip.open(io.BytesIO(body)) as file:
                body = file.read(MAX_BODY + 1)
        if len(body) > MAX_BODY:
            raise TooLarge(
                "body_too_large", f"A body unpacks to at most {MAX_BODY >> 20} MiB. Send it in parts."
            )
        _require_few(body.count(b",") + 3 * body.count(b"\n"))  # a line has a name, a value and a time
        return body.decode("utf-8-sig")
    except (OSError, EOFError, zlib.error, UnicodeDecodeError):
        raise WearlineError("unreadable_file", "The body must be UTF-8, and gzip if it says so.") from None


def _require_few(values: int) -> None:
    if values > MAX_VALUES:
        raise TooLarge("batch_too_large", f"One call has at most {MAX_VALUES:,} values. Send it in parts.")
