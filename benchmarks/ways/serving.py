"""The pumps over HTTP: whole windows, and new rows in each form that the store takes."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime, time
from itertools import cycle
from pathlib import Path
from time import perf_counter

import msgspec
import polars as pl

from benchmarks.bodies import CSV, Post
from benchmarks.peers.wrk import replay, write_requests
from benchmarks.servers import WEARLINE, Server, started
from wearline import Predictor

DAYS, CLIENTS, LOADED_ROWS = 3, 16, 100_000  # days that are sent in each form, and rows in a call that loads


def as_json(rows: pl.DataFrame) -> Post:
    return Post("/readings", rows.write_json().encode())


def as_csv(rows: pl.DataFrame) -> Post:
    return Post("/readings", rows.write_csv().encode(), CSV)


def as_lines(rows: pl.DataFrame) -> Post:
    names = [re.sub(" ", r"\\ ", name) for name in rows.columns[2:]]
    lines = (
        f"pumps,Pump={pump} {','.join(f'{name}={x}' for name, x in zip(names, cells, strict=True))} "
        f"{datetime.combine(day, time(), UTC).timestamp():.0f}"
        for pump, day, *cells in rows.iter_rows()
    )
    return Post("/api/v2/write?precision=s", "\n".join(lines).encode(), {})


FORMS: dict[str, Callable[[pl.DataFrame], Post]] = {"JSON": as_json, "CSV": as_csv, "line protocol": as_lines}


def serve(core: int, model: Path, *options: object) -> AbstractContextManager[Server]:
    return started((*WEARLINE[:-1], "--model", model, *options, "--port"), core, "/readyz")


def predictions(core: int, model: Path, fleet: pl.DataFrame, folder: Path) -> str:
    predictor, requests = Predictor(model), []
    for (name,), own in list(fleet.group_by("Pump", maintain_order=True))[:200]:
        rows = own.drop("Pump", "Date").to_numpy()[-200:]
        body = msgspec.json.encode({"asset_id": name, "window": rows.tolist()})
        requests.append((name, predictor.predict(rows).rul, Post("/predict", body)))
    write_requests(folder / "requests", requests)
    with serve(core, model) as server:
        _, many, one = (replay(server, folder / "requests", n, 2) for n in (CLIENTS, CLIENTS, 1))
    return f"{many.rate:,.0f} a second; alone {one.median:,.0f} µs"


def intake(cores: Sequence[int], model: Path, store: str, fleet: pl.DataFrame) -> Iterator[tuple[str, str]]:
    """Each replica is sent a share of each day, and another share the next day."""
    fleet = fleet.with_columns(ago=pl.int_range(pl.len()).reverse().over("Pump"))
    held_back = DAYS * len(FORMS) + 1
    days = (fleet.filter(ago=ago).drop("ago") for ago in reversed(range(held_back)))
    with ExitStack() as stack:
        servers = [stack.enter_context(serve(core, model, "--store", store)) for core in cores]
        history = fleet.filter(pl.col("ago") >= held_back).drop("ago")
        seconds = send(servers, [*map(as_csv, history.iter_slices(LOADED_ROWS))], 1)
        yield "loading", f"{len(history) / seconds:,.0f} rows a second"
        for name, form in FORMS.items():
            seconds, count = 0.0, 0
            for _, day in zip(range(DAYS), days, strict=False):
                seconds += send(servers, [*map(form, day.iter_slices(-(-len(day) // len(servers))))], 1)
                servers, count = servers[::-1], count + len(day)
            yield f"a new day, {name}", f"{count / seconds:,.0f} assets a second"
        posts = [*map(as_json, next(days).iter_slices(1))]
        yield (
            f"a row a call, {CLIENTS} clients",
            f"{len(posts) / send(servers, posts, CLIENTS):,.0f} a second",
        )


def send(servers: Sequence[Server], posts: Sequence[Post], clients: int) -> float:
    """The seconds that the servers take, with so many `clients` each."""

    def post(server: Server, request: Post) -> None:
        status, body = server.ask(request)
        if status != 204 and not (status == 200 and b'"refused":0' in body and b'"stored":0' not in body):
            raise SystemExit(f"{status}: {body[:300]!r}")

    started_at = perf_counter()
    with ThreadPoolExecutor(clients * len(servers)) as pool:
        list(pool.map(post, cycle(servers), posts))
    return perf_counter() - started_at
