"""Quick ways from the usual JSON to an array. Each gives up on anything else, with one of UNUSUAL."""

import threading
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import simdjson

from wearline.arrays import Floats

UNUSUAL = (AttributeError, KeyError, TypeError, ValueError, RuntimeError, msgspec.DecodeError)
NULL = b"9e99"  # stands in for null, which simdjson's buffers do not take
MOST_NAMES_BYTES = 2**14
_parsers = threading.local()
_first_row = msgspec.json.Decoder(dict[str, float | None])


def parse(content: bytes | bytearray) -> tuple[Any, int]:
    """The document, which must be let go before the next call, and how many nulls were replaced in it."""
    if not hasattr(_parsers, "parser"):
        _parsers.parser = simdjson.Parser()
    # Looking for one letter is a hundred times quicker than looking for the word.
    lettered = content.find(b"l", content.find(b"[") + 1, content.rfind(b"]")) > 0
    nulls = content.count(b"null") if lettered else 0
    return _parsers.parser.parse(content.replace(b"null", NULL) if nulls else content), nulls


def flattened(rows: Any, nulls: int) -> Floats:
    """The numbers in a list of that document, however it is nested. It must hold all of its `nulls`."""
    values = np.frombuffer(rows.as_buffer(of_type="d"))
    if not nulls:
        return values
    if np.count_nonzero(missing := values == float(NULL)) != nulls:
        raise ValueError
    return np.where(missing, np.nan, values)


def from_like_objects(text: bytes) -> tuple[Floats, list[str]]:
    """A list of objects that all have the same names, as an array and its columns."""
    names = [*_first_row.decode(text[text.index(b"{", 0, 64) : text.index(b"}", 0, MOST_NAMES_BYTES) + 1])]
    rows = _like_objects(*names).decode(text)
    # A repeated or further key is lost in decoding, but its colon is not.
    if np.count_nonzero(np.frombuffer(text, np.uint8) == ord(":")) != len(rows) * len(names):
        raise ValueError
    cells = chain.from_iterable(map(msgspec.structs.astuple, rows))
    return np.fromiter(cells, np.float64, len(rows) * len(names)).reshape(len(rows), len(names)), names


@lru_cache(16)
def _like_objects(*names: str) -> msgspec.json.Decoder[Any]:
    fields = [(f"_{i}", float | None, msgspec.field(name=name)) for i, name in enumerate(names)]
    row: Any = msgspec.defstruct("Row", fields, gc=False)
    return msgspec.json.Decoder(list[row])
