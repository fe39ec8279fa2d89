"""Measures capacity, offers a multiple of it, and then sends SIGTERM. Exits with 1 if a check fails."""

import argparse
import asyncio
import resource
import signal
import sys
from contextlib import closing
from http.client import HTTPException
from itertools import accumulate
from statistics import median
from time import monotonic

import uvloop

from benchmarks import report
from benchmarks.machine import MEMORY_LIMIT, claim_cores, memory
from benchmarks.overload.generator import FAILED, LOST, NO_ADVICE, RIGHT, SHED, UNSENT, WRONG, Load, Tally
from benchmarks.overload.mix import SERIAL, Ask, mix, plain
from benchmarks.servers import Server, wearline

CAPACITY_CONNECTIONS = 32
GRACE = 30  # seconds from SIGTERM to SIGKILL in Kubernetes
LEAST_KEPT, MOST_PROBE = 0.8, 100  # of its capacity, and milliseconds
MOST_GROWTH = 1.05  # of memory, from the second quarter of the overload to the last

Check = tuple[str, str, bool]  # what is required, what was seen, and whether that will do


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.overload", description=__doc__)
    parser.add_argument("--seconds", type=int, default=300, help="of overload")
    parser.add_argument("--capacity-seconds", type=int, default=10)
    parser.add_argument("--factor", type=float, default=2, help="the multiple of capacity to offer")
    parser.add_argument("--connections", type=int, default=6000, help="the most requests under way at once")
    parser.add_argument("--cycles", type=int, help="send only good windows of so many, in place of the mix")
    args = parser.parse_args()
    if args.seconds < 8:
        parser.error("memory cannot be judged in under 8 seconds")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    core, asks = claim_cores(), mix() if args.cycles is None else plain(args.cycles)
    with wearline(core) as server:
        checks = uvloop.run(examine(server, asks, args))
    rows = [[required, seen, "passed" if passed else "**failed**"] for required, seen, passed in checks]
    report.table("Checks", ["Required", "Seen", "Result"], rows)
    return 0 if all(passed for _, _, passed in checks) else 1


async def examine(server: Server, asks: list[Ask], args: argparse.Namespace) -> list[Check]:
    load = Load(server.port, asks)
    await load.open(CAPACITY_CONNECTIONS)
    before = load.tally.outcomes[RIGHT]
    await load.saturate(args.capacity_seconds)
    capacity = (load.tally.outcomes[RIGHT] - before) / args.capacity_seconds
    print(
        f"Capacity is {capacity:,.0f} requests a second, on {CAPACITY_CONNECTIONS} connections.", flush=True
    )

    rate = args.factor * capacity
    await load.open(args.connections)
    calm = await load.settle()
    overload, checks = await endure(server, load, capacity, rate, args.seconds)
    stop, stop_checks = await terminate(server, load, rate, next(ask for ask in asks if ask.ruls))
    phases = {"Before": calm, "Overload": overload, "SIGTERM": stop}
    seen = sorted({outcome for tally in phases.values() for outcome in tally.outcomes})
    rows = [[outcome, *(f"{tally.outcomes[outcome]:,}" for tally in phases.values())] for outcome in seen]
    report.table("Requests", ["Outcome", *phases], rows)
    for fault in (FAILED, WRONG, NO_ADVICE, LOST):
        count = sum(tally.outcomes[fault] for tally in phases.values())
        checks.append((f"None: {fault}", f"{count:,}", count == 0))
        for phase, tally in phases.items():
            if tally.examples.get(fault):
                report.progress(f"{phase}, {fault}: {tally.examples[fault]!r}")
    return checks + stop_checks


async def endure(
    server: Server, load: Load, capacity: float, rate: float, seconds: int
) -> tuple[Tally, list[Check]]:
    offering = asyncio.create_task(load.offer(rate, seconds))
    probing = asyncio.create_task(probe(server, offering))
    resident = []
    while not offering.done():
        resident.append(memory(server.process.pid))
        await asyncio.sleep(0.25)
    await offering
    tally, probes = await load.settle(), await probing
    sent, quarter = tally.sent / seconds, len(resident) // 4
    early, late = median(resident[quarter : 2 * quarter]), median(resident[-quarter:])
    peak, kept = memory(server.process.pid, peak=True), tally.outcomes[RIGHT] / seconds / capacity
    print(
        f"In {seconds} s of overload it answered {tally.outcomes[RIGHT] / seconds:,.0f} a second, "
        f"in {percentile(tally, 0.5):,} ms at the median and {percentile(tally, 0.99):,} ms at p99."
    )
    return tally, [
        (f"{rate:,.0f} requests a second are sent, within 5%", f"{sent:,.0f}", sent >= 0.95 * rate),
        (f"It keeps {LEAST_KEPT:.0%} of its capacity", f"{kept:.0%}", kept >= LEAST_KEPT),
        (
            f"A probe on a new connection takes under {MOST_PROBE} ms",
            f"{1000 * median(probes):.0f} ms, and at most {1000 * max(probes):.0f}",
            1000 * max(probes) < MOST_PROBE,
        ),
        ("The service sheds", f"{tally.outcomes[SHED]:,} requests", tally.outcomes[SHED] > 0),
        ("Memory is flat, within 5%", f"{early:.0f} MiB, then {late:.0f}", late <= MOST_GROWTH * early),
        (f"Memory stays under {MEMORY_LIMIT} MiB", f"{peak:.0f}", peak < MEMORY_LIMIT),
    ]


async def probe(server: Server, offering: asyncio.Task[None]) -> list[float]:
    """Once a second on a new connection, as the kubelet does."""
    waits = []
    while not offering.done():
        waits.append(await asyncio.to_thread(server.seconds_for, "/healthz"))
        await asyncio.sleep(1)
    return waits


async def terminate(server: Server, load: Load, rate: float, ask: Ask) -> tuple[Tally, list[Check]]:
    """SIGTERM comes at full load, and in the middle of one slow upload."""
    with closing(server.connect()) as slow:
        wire = ask.post.wire()
        slow.send(wire[:-100])
        await load.offer(rate, 3)
        under_way, load.stopped_at = load.busy, monotonic()
        server.process.terminate()
        await load.offer(rate, 2)
        try:
            slow.send(wire[-100:])
            reply = slow.response_class(slow.sock, method="POST")
            await asyncio.to_thread(reply.begin)
            finished = ask.is_answered_by(SERIAL.encode(), reply.status, reply.read())
            seen = str(reply.status)
        except (OSError, HTTPException) as error:
            finished, seen = False, type(error).__name__
    tally = await load.settle()
    tally.outcomes.pop(UNSENT, None)  # a server that stops closes its connections, as it should
    while server.process.poll() is None and monotonic() < load.stopped_at + GRACE:
        await asyncio.sleep(0.05)
    # uvicorn raises the signal again once it has drained.
    status, took = server.process.returncode, monotonic() - load.stopped_at
    return tally, [
        ("Requests are under way at SIGTERM", f"{under_way:,}", under_way > 0),
        ("An upload that spans SIGTERM is answered", seen, finished),
        (f"It exits within {GRACE} s", f"status {status}, {took:.1f} s", status in (0, -signal.SIGTERM)),
    ]


def percentile(tally: Tally, share: float) -> int:
    waits = sorted(tally.waits)
    counts = accumulate(tally.waits[wait] for wait in waits)
    return next((w for w, n in zip(waits, counts, strict=True) if n >= share * tally.waits.total()), 0)


if __name__ == "__main__":
    sys.exit(main())
