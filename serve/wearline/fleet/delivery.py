"""Rows on their way into the store, a transaction's worth at a time, and what their sender is told."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from wearline.arrays import Ints
from wearline.chunks import chunks
from wearline.errors import WearlineError
from wearline.files.hints import Usage
from wearline.fleet.ledger import AT_ONCE
from wearline.limits import MAX_ERRORS
from wearline.store.readings import Reading

if TYPE_CHECKING:
    from wearline.files.sent import Sent  # which loads polars

ROWS_AT_ONCE = 25_000
MOST_AT_ONCE = 100_000  # rows of one asset


@dataclass
class Receipt:
    """`items` are JSON, an entry for each asset. Of the `refused` rows, the first have their `errors`."""

    stored: int = 0
    refused: int = 0
    columns: Usage | None = None
    items: list[bytes] = field(default_factory=list)
    errors: list[WearlineError] = field(default_factory=list)

    def refuse(self, error: WearlineError) -> None:
        self.refuse_many([error], 1)

    def refuse_many(self, errors: Iterable[WearlineError], count: int) -> None:
        """Only as many `errors` are taken as are kept."""
        self.refused += count
        self.errors += islice(errors, MAX_ERRORS - len(self.errors))


@dataclass
class Delivery:
    """`groups` give each asset's rows in what was `sent`. Assets are judged only once they are `complete`.

    The store fills in `rows`: those that are sound, by their index.
    """

    sent: "Sent"
    groups: list[tuple[str, Ints]]
    complete: bool
    replace: bool
    receipt: Receipt
    rows: dict[int, Reading] = field(default_factory=dict)


def deliveries(sent: "Sent | None", replace: bool, receipt: Receipt) -> Iterator[Delivery]:
    if sent is None:
        return
    receipt.refuse_many((sent.error(int(row), None) for row in sent.nameless), len(sent.nameless))
    last = []
    for name, own in sent.assets:
        *earlier, rest = (
            np.array_split(own, -(-len(own) // MOST_AT_ONCE)) if len(own) > MOST_AT_ONCE else [own]
        )
        yield from (Delivery(sent, [(name, rows)], False, replace, receipt) for rows in earlier)
        last.append((name, rest))
    for groups in chunks(last, lambda group: max(len(group[1]), ROWS_AT_ONCE // AT_ONCE), ROWS_AT_ONCE):
        yield Delivery(sent, groups, True, replace, receipt)


def together(waiting: Iterable[Delivery]) -> Iterator[list[Delivery]]:
    """In order, in runs that can share a transaction, since they have no asset in common."""
    run, names = list[Delivery](), set[str]()
    for delivery in waiting:
        own = {name for name, _ in delivery.groups}
        if run and (own & names or len(own) + len(names) > AT_ONCE):
            yield run
            run, names = [], set()
        run.append(delivery)
        names |= own
    if run:
        yield run
