"""The requests of the overload, good and bad, and how to tell that a reply is the right one."""

import random
import re
from dataclasses import dataclass, replace

from benchmarks import bodies
from benchmarks.bodies import Post
from benchmarks.engines import windows

SERIAL = "#" * 12  # the place in an asset id for a number that no other request has
RUL = re.compile(rb'"rul":([\d.]+)')
TOLERANCE = 0.15  # cycles: replies are rounded to 0.1, and a batch may tip the rounding


@dataclass(frozen=True)
class Ask:
    """A good request is owed its serial and these RULs. A bad one is owed the error `code`."""

    post: Post
    status: int
    ruls: tuple[float, ...] = ()
    code: str = ""

    def is_answered_by(self, serial: bytes, status: int, body: bytes) -> bool:
        if status != self.status:
            return False
        if self.code:
            return b'"code":"%b"' % self.code.encode() in body
        ruls = [float(rul) for rul in RUL.findall(body)]
        return len(ruls) == len(self.ruls) == body.count(serial) and all(
            abs(got - owed) <= TOLERANCE for got, owed in zip(ruls, self.ruls, strict=True)
        )


def mix() -> list[Ask]:
    """Long windows, which cost the server far more than they cost the generator. One in ten is bad."""
    known = [(replace(sample, id=SERIAL), prediction.rul) for sample, prediction in windows(200, 300, 400)]
    asks = [Ask(bodies.rows(sample), 200, (rul,)) for sample, rul in known]
    asks += [Ask(bodies.rows(sample, explain=True), 200, (rul,)) for sample, rul in known[:4]]
    for first in range(0, 16, 4):
        samples, ruls = zip(*known[first : first + 4], strict=True)
        asks.append(Ask(bodies.batch(samples), 200, ruls))
    for sample, _ in known[:9]:
        good, rows = bodies.rows(sample), sample.readings.tolist()
        asks += [
            Ask(replace(good, body=good.body[:-9]), 400, code="invalid_json"),
            Ask(bodies.rows(sample, window=[*rows, rows[0][1:]]), 422, code="ragged_rows"),
            Ask(bodies.rows(sample, window=[*rows, [True] * len(rows[0])]), 422, code="invalid_window"),
            Ask(bodies.rows(sample, horizn=10), 422, code="unknown_field"),
            Ask(replace(good, path="/predicts"), 404, code="not_found"),
        ]
    random.Random(0).shuffle(asks)
    return asks


def plain(cycles: int) -> list[Ask]:
    """The less that a request costs to answer, the more that shedding costs beside it."""
    known = windows(cycles, cycles, 400)
    return [
        Ask(bodies.rows(replace(sample, id=SERIAL)), 200, (prediction.rul,)) for sample, prediction in known
    ]
