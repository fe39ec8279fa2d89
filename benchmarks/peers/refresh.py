"""Wearline's side of refreshing a fleet: one new row for each asset, stored durably and answered for."""

import json
from dataclasses import replace
from time import perf_counter

import numpy as np

from benchmarks import bodies
from benchmarks.engines import CHANNELS, windows
from benchmarks.servers import Server
from wearline import Predictor

ASSETS, CYCLES = 2_000, 200
CALLS = 5  # in a turn, which is enough to take in the store's checkpoints
CHECKED_EVERY, TOLERANCE = 20, 0.15


class Refresher:
    def __init__(self, server: Server, turns: int) -> None:
        self.server, self.stored, length = server, CYCLES - 1, CYCLES + turns * CALLS
        self.samples = [replace(s, id=f"stored-{s.id}") for s, _ in windows(length, length, ASSETS)]
        for first in range(0, len(self.samples), 500):
            part = self.samples[first : first + 500]
            earlier = [
                replace(s, age=s.age - length + self.stored, readings=s.readings[: self.stored]) for s in part
            ]
            server.seconds_for(replace(bodies.table(earlier), path="/readings"))

    def rate(self) -> float:
        """Assets a second. Replies are checked against the library's answers for the whole histories."""
        posts = [
            bodies.readings(self.samples, slice(self.stored + n, self.stored + n + 1)) for n in range(CALLS)
        ]
        started = perf_counter()
        replies = [self.server.ask(post)[1] for post in posts]
        seconds, predictor = perf_counter() - started, Predictor()
        for reply in map(json.loads, replies):
            self.stored += 1
            if reply["stored"] != len(self.samples):
                raise SystemExit(f"{reply['stored']} rows were stored of {len(self.samples)}.")
            for sample, item in [*zip(self.samples, reply["items"], strict=True)][::CHECKED_EVERY]:
                cycles = np.arange(sample.age - len(sample.readings), sample.age) + 1
                rows = np.column_stack([cycles, sample.readings])[: self.stored]
                if abs(item["rul"] - predictor.predict(rows, columns=["cycle", *CHANNELS]).rul) > TOLERANCE:
                    raise SystemExit(f"A wrong reply: {item}")
        return CALLS * len(self.samples) / seconds
