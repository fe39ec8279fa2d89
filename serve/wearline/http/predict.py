"""`POST /predict` and `POST /predict/batch`."""

import asyncio
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

import msgspec

from wearline.errors import BadInput, WearlineError
from wearline.files import load_polars
from wearline.files.hints import Hints, take_hints
from wearline.http.decode import decode_batch, decode_request
from wearline.http.scheduler import SMALL_BODY
from wearline.http.service import Call, Reply, Service
from wearline.model.validation import check_horizon
from wearline.scoring.output import as_csv, as_json
from wearline.window import Options, Window, make_options

CSV = ((b"content-type", b"text/csv; charset=utf-8"),)
_encode = msgspec.json.Encoder().encode
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*[{\[])")  # and not a title in brackets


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
        hints, told = take_hints(query, "query"), list[object]()
        if (form := query.pop("format", "json")) not in ("json", "csv"):
            raise BadInput("invalid_field", "format is json or csv.", field="format")
        if "cycle" in query:
            raise BadInput("unknown_field", "A file gives ages in its cycle column.", field="cycle")
        options = make_options({"record": False, **query}, from_text=True)
        outcomes = await service.score_many(
            lambda: _file_windows(service, call, options, hints, told), call.headers
        )
        if form == "csv":
            text = await asyncio.to_thread(as_csv, outcomes, options, horizon=options.horizon)
            return Reply(text.encode(), CSV)
        return Reply(b'{"items":%b,"columns":%b}' % (as_json(outcomes), _encode(told[0])))
    return Reply(b'{"items":%b}' % as_json(outcomes))


def _refuse_query(call: Call) -> None:
    """Ignoring `?record=false` would page someone."""
    if call.query:
        raise BadInput("unknown_field", "With JSON, options go in the body. Query parameters are for files.")


def _file_windows(
    service: Service, call: Call, options: Options, hints: Hints, told: list[object]
) -> Iterator[Window | WearlineError]:
    """Adds to `told` which columns were used."""
    load_polars()
    from wearline.files.assets import matched, table_windows
    from wearline.files.columns import usage
    from wearline.files.text import parse_text

    check_horizon(service.spec, options)
    table, columns = matched(parse_text(call.body, "upload", hints, limited=True), service.spec.layout)
    told.append(usage(table, service.spec.layout, columns))
    return table_windows(service.spec, table, columns, options)
