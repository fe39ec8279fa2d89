"""`POST /predict` and `POST /predict/batch`."""

import asyncio
from collections.abc import Iterator

import msgspec

from wearline.errors import BadInput, WearlineError
from wearline.files import load_polars
from wearline.files.hints import Hints, take_hints
from wearline.http.decode import about_its_asset, decode_batch, decode_request
from wearline.http.scheduler import SMALL_BODY
from wearline.http.service import Call, Reply, Service
from wearline.model.validation import check_horizon
from wearline.scoring.output import as_csv, as_json
from wearline.window import Options, Window, make_options

CSV = ((b"content-type", b"text/csv; charset=utf-8"),)
_encode = msgspec.json.Encoder().encode


async def predict(service: Service, call: Call) -> Reply:
    _refuse_query(call)
    if len(call.body) <= SMALL_BODY:
        window = _decoded(service, call)
    else:
        (window,) = await service.scheduler.run(lambda: [_decoded(service, call)])
    if isinstance(window, WearlineError):
        service.note_unreadable(window, call.headers)
        raise window.copy()
    outcome = await service.score_one(window, call.headers)
    if isinstance(outcome, WearlineError):
        raise outcome.copy()
    return Reply(_encode(outcome))


async def predict_batch(service: Service, call: Call) -> Reply:
    if call.is_json():
        _refuse_query(call)
        outcomes = await service.score_many(lambda: decode_batch(service.spec, call.body), call.headers)
    else:
        query = call.parameters()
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


def _decoded(service: Service, call: Call) -> Window | WearlineError:
    try:
        return decode_request(service.spec, call.body)
    except WearlineError as error:
        return about_its_asset(error, call.body)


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
