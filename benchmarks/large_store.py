"""The service with 100,000 synthetic engines and 10 million rows, all sent through `/readings`."""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks import report
from tests.serving import Running, running
from wearline import Predictor
from wearline.model.simulate import simulate_life

ROWS, AT_ONCE, LIVES = 100, 1_000, 200  # rows an asset, assets a call, and different lives


def files(assets: int) -> Callable[..., bytes]:
    """Gives these rows of the assets from a number on. Half are young, and the rest of any age."""
    spec, rng = Predictor().spec, np.random.default_rng(0)
    lives = [simulate_life(spec, rng) for _ in range(LIVES)]
    ends = [rng.integers(ROWS + 10, len(life) + 1) if n % 2 else ROWS + 10 for n, life in enumerate(lives)]
    names = ["cycle", *(channel.name for channel in spec.layout.channels)]
    numbered = [
        np.column_stack([np.arange(len(life)) + 1, life])[end - ROWS - 10 : end]
        for life, end in zip(lives, ends, strict=True)
    ]

    def file(first: int, rows: slice, count: int = AT_ONCE) -> bytes:
        numbers = np.arange(first, min(first + count, assets))
        frame = pl.DataFrame(
            np.concatenate([numbered[n % LIVES][rows] for n in numbers]), names, orient="row"
        )
        ids = pl.Series("asset_id", numbers.repeat(len(frame) // len(numbers)))
        return frame.with_columns(asset_id="SIM-" + ids.cast(str)).write_csv().encode()

    return file


def milliseconds(call: Callable[[int], object], times: int = 7) -> str:
    taken = []
    for number in range(times):
        started = time.perf_counter()
        call(number).raise_for_status()
        taken.append(1000 * (time.perf_counter() - started))
    return spread(taken)


def spread(taken: list[float]) -> str:
    return f"{statistics.median(taken):.0f} ms, and at most {max(taken):.0f}"


def first_page(url: str, times: int = 5) -> str:
    """From the start of navigation until the table has rows, with nothing cached."""
    taken = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(times):
            with browser.new_page() as page:
                page.goto(url)
                shown = page.wait_for_function(
                    "() => document.querySelector('#rows tr') && performance.now()"
                )
                taken.append(shown.json_value())
    return spread(taken)


def peak(server: Running) -> str:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return f"{int(status.partition('VmHWM:')[2].split()[0]) / 1024:.0f} MiB"


def measure(store: str, assets: int) -> list[tuple[str, str]]:
    file = files(assets)
    with running(store=store) as server:
        client, started = server.client, time.monotonic()
        for first in range(0, assets, AT_ONCE):
            client.post("/readings", content=file(first, slice(ROWS))).raise_for_status()
            report.progress(f"{first + AT_ONCE:,} assets")
        rows = [("Loading", f"{assets * ROWS / (time.monotonic() - started):,.0f} rows a second")]
        rows.append(("Critical assets", f"{server.metric('wearline_assets', state='critical'):,.0f}"))
        paths = [
            "/assets",
            "/assets?state=healthy&offset=20000",
            "/assets?q=777",
            "/assets/SIM-7",
            "/fleet",
            "/metrics",
        ]
        rows += [(f"`GET {path}`", milliseconds(lambda _, path=path: client.get(path))) for path in paths]
        rows.append(("The console's first page, in Chromium", first_page(server.url)))
        for first, count in ((0, 1), (1000, 2000)):
            bodies = [file(first, slice(ROWS + n, ROWS + n + 1), count) for n in range(7)]
            taken = milliseconds(lambda n, bodies=bodies: client.post("/readings", content=bodies[n]))
            rows.append((f"A new row for each of {count:,} assets", taken))
        return [*rows, ("Peak memory", peak(server))]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_store", description=__doc__)
    parser.add_argument("--store", help="an empty one; default: a temporary file")
    parser.add_argument("--assets", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = measure(args.store or f"{folder}/wearline.db", args.assets)
    report.table(f"{args.assets:,} assets of {ROWS} rows", ["", "Result"], rows)


if __name__ == "__main__":
    main()
