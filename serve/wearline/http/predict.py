"""`POST /predict` and `POST /predict/batch`."""

import asyncio
from collections.abc import Iterator

import msgspec

from wearline.errors import BadInput, WearlineError
from wearline.files import load_polars
from wearline.files.hints import take_hints
from wearline.fleet.forecast import expected_among
from wearline.http.decode import about_its_asset, decode_batch, decode_request
from wearline.http.scheduler import SMALL_BODY
from wearline.http.service import Call, Reply, Service
from wearline.model.validation import check_horizon
from wearline.scoring.output import as_csv, as_items, as_json, date_columns
from wearline.window import Window, make_options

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
        return Reply(b'{"items":%b}' % as_json(outcomes))
    query = call.parameters()
    hints, marks, told = take_hints(query, "query"), query.pop("failed_column", None), dict[str, object]()
    if (form := query.pop("format", "json")) not in ("json", "csv"):
        raise BadInput("invalid_field", "format is json or csv.", field="format")
    if "cycle" in query:
        raise BadInput("unknown_field", "A file gives ages in its cycle column.", field="cycle")
    options = make_options({"record": False, **query}, from_text=True)

    def windows() -> Iterator[Window | WearlineError]:
        load_polars()
        from wearline.files.assets import events_in, marks_column, matched, table_windows
        from wearline.files.columns import usage
        from wearline.files.posted import read_posted

        check_horizon(service.spec, options)
        table, columns = matched(read_posted(call.body, hints), service.spec.layout)
        marking = marks_column(service.spec, table, marks)
        told["columns"] = usage(table, service.spec.layout, columns, marking)
        return table_windows(service.spec, table, columns, options, events_in(table, marking))

    outcomes = await service.score_many(windows, call.headers, dated=True)
    if form == "csv":
        listing = as_items(outcomes), options, date_columns(outcomes)
        return Reply((await asyncio.to_thread(as_csv, *listing, horizon=options.horizon)).encode(), CSV)
    if options.horizon is not None:
        told["expected_failures"] = expected_among(outcomes, service.predictor, options.horizon)
    return Reply(b'{"items":%b,%b' % (as_json(outcomes), _encode(told)[1:]))


def _decoded(service: Service, call: Call) -> Window | WearlineError:
    try:
        return decode_request(service.spec, call.body)
    except WearlineError as error:
        return about_its_asset(error, call.body)


def _refuse_query(call: Call) -> None:
    """Ignoring `?record=false` would page someone."""
    if call.query:
        raise BadInput("unknown_field", "With JSON, options go in the body. Query parameters are for files.")
