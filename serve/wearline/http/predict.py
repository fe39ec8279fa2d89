"""`POST /predict` and `POST /predict/batch`."""

import asyncio
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

import msgspec

from wearline.errors import BadInput, WearlineError
from wearline.http.decode import decode_batch, decode_request
from wearline.http.scheduler import SMALL_BODY
from wearline.http.service import Call, Reply, Service
from wearline.model.validation import check_horizon
from wearline.scoring.output import as_csv, as_json
from wearline.window import Options, Window, make_options

CSV = ((b"content-type", b"text/csv; charset=utf-8"),)
_encode = msgspec.json.Encoder().encode
_JSON_START = re.compile(rb"\s*(\{|\[\s*[{\[])")  # and not a title in brackets


async def predict(service: Service, call: Call) -> Reply:
    _refuse_query(call)
    if len(call.body) <= SMALL_BODY:
        window = decode_request(service.spec, call.body)
    else:
        window = await service.scheduler.run(lambda: decode_request(service.spec, call.body))
    outcome = await service.score_one(window, call.headers)
    if isinstance(outcome, WearlineError):
        raise outcome.copy()
    return Reply(_encode(outcome))


async def predict_batch(service: Service, call: Call) -> Reply:
    """curl labels JSON and files alike as a form, so without a telling type the first byte decides."""
    kind = call.headers.get(b"content-type", b"").lower()
    if b"json" in kind or _JSON_START.match(call.body):
        _refuse_query(call)
        outcomes = await service.score_many(lambda: decode_batch(service.spec, call.body), call.headers)
    elif kind.startswith(b"multipart/"):
        message = "Send the file itself as the body, as `curl --data-binary @FILE` does."
        raise BadInput("unreadable_file", message)
    else:
        query = dict(parse_qsl(call.query.decode("latin-1"), keep_blank_values=True))
        names = query.pop("asset_column", None), query.pop("cycle_column", None)
        if (form := query.pop("format", "json")) not in ("json", "csv"):
            raise BadInput("invalid_field", "format is json or csv.", field="format")
        if "cycle" in query:
            raise BadInput("unknown_field", "A file gives ages in its cycle column.", field="cycle")
        options = make_options({"record": False, **query}, from_text=True)
        outcomes = await service.score_many(
            lambda: _file_windows(service, call, options, names), call.headers
        )
        if form == "csv":
            text = await asyncio.to_thread(as_csv, outcomes, options, horizon=options.horizon)
            return Reply(text.encode(), CSV)
    return Reply(b'{"items":%b}' % as_json(outcomes))


def _refuse_query(call: Call) -> None:
    """Ignoring `?record=false` would page someone."""
    if call.query:
        raise BadInput("unknown_field", "With JSON, options go in the body. Query parameters are for files.")


def _file_windows(
    service: Service, call: Call, options: Options, names: tuple[str | None, str | None]
) -> Iterator[Window | WearlineError]:
    # polars loads with the first file, so that it does not slow the start.
    from wearline.files.assets import table_windows
    from wearline.files.columns import match_table
    from wearline.files.table import parse_text

    check_horizon(service.spec, options)
    table = parse_text(call.body, "upload", limited=True)
    return table_windows(service.spec, table, options, match_table(table, service.spec.layout, *names))
