"""`POST /predict` and `POST /predict/batch`."""

import asyncio
from collections.abc import Iterator

import msgspec

from wearline.errors import BadInput, WearlineError
from wearline.files import load_polars
from wearline.files.hints import Usage, take_hints
from wearline.fleet.forecast import expected_among
from wearline.http.decode import about_its_asset, decode_batch, decode_request
from wearline.http.scheduler import SMALL_BODY
from wearline.http.service import Call, Reply, Service
from wearline.model.validation import check_horizon
from wearline.scoring.output import as_csv, as_items, as_json, count_states, date_columns
from wearline.window import Window, make_options

CSV = ((b"content-type", b"text/csv; charset=utf-8"),)


async def predict(service: Service, call: Call) -> Reply:
    _refuse_query(call)
    if len(call.body) <= SMALL_BODY:
        window = _decoded(service, call)
    else:
        window = await service.scheduler.run(lambda: _decoded(service, call))
    outcome = await service.score_one(window, call.headers)
    if isinstance(outcome, WearlineError):
        raise outcome.copy()
    return Reply(msgspec.json.encode(outcome))


async def predict_batch(service: Service, call: Call) -> Reply:
    spec = service.spec
    if call.is_json():
        _refuse_query(call)
        _, outcomes = await service.score_many(lambda: (None, decode_batch(spec, call.body)), call.headers)
        return Reply(b'{"items":%b}' % as_json(outcomes))
    query = call.parameters()
    hints, marks = take_hints(query, "query"), query.pop("failed_column", None)
    if (form := query.pop("format", "json")) not in ("json", "csv"):
        raise BadInput("invalid_field", "format is json or csv.", field="format")
    if "cycle" in query:
        raise BadInput("unknown_field", "A file gives ages in its cycle column.", field="cycle")
    options = make_options({"record": False, **query}, from_text=True)

    def read() -> tuple[Usage, Iterator[Window | WearlineError]]:
        load_polars()
        from wearline.files.assets import matched, read_fleet
        from wearline.files.posted import read_posted

        check_horizon(spec, options)
        return read_fleet(spec, *matched(read_posted(call.body, hints), spec.layout), options, marks)

    used, outcomes = await service.score_many(read, call.headers, dated=True)
    if form == "csv":
        listing = as_items(outcomes), options, date_columns(outcomes)
        return Reply((await asyncio.to_thread(as_csv, *listing, horizon=options.horizon)).encode(), CSV)
    rest: dict[str, object] = {"columns": used, "counts": count_states(outcomes)}
    if options.horizon is not None:
        rest["expected_failures"] = expected_among(outcomes, service.predictor, options.horizon)
    return Reply(b'{"items":%b,%b' % (as_json(outcomes), msgspec.json.encode(rest)[1:]))


def _decoded(service: Service, call: Call) -> Window | WearlineError:
    try:
        return decode_request(service.spec, call.body)
    except WearlineError as error:
        return about_its_asset(error, call.body)


def _refuse_query(call: Call) -> None:
    """Ignoring `?record=false` would page someone."""
    if call.query:
        raise BadInput("unknown_field", "With JSON, options go in the body. Query parameters are for files.")
