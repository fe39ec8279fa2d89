"""What a user may say to settle how a table is read, and what the user is told of it."""

from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from wearline.errors import listed
from wearline.window import convert

NO_COLUMN = "none"
TIME_NAMES = ["timestamp", "datetime", "date", "time", "timestring", "day"]  # folded, the likeliest first
Caller = Literal["command", "query", "json", "python"]
DateOrder = Literal["ymd", "dmy", "mdy"]


class Hints(Struct, frozen=True):
    asset_column: Annotated[str | None, Meta(description="`none` if the file is of one asset.")] = None
    cycle_column: Annotated[str | None, Meta(description="`none` takes the rows in file order.")] = None
    encoding: Annotated[str | None, Meta(description="Such as shift_jis or cp1251.")] = None
    date_order: Annotated[DateOrder | None, Meta(description="Of a date such as 01/02/03.")] = None
    caller: Caller = "command"

    def spelt(self, name: str, value: str) -> str:
        """How the caller would give this hint."""
        quoted = value if value.isidentifier() else repr(value[:40])
        return {
            "command": f"--{name.replace('_', '-')} {quoted}",
            "query": f"the parameter {name}={value[:40]}",
            "json": f"the rows as a file with the parameter {name}={value[:40]}",
            "python": f"{name}={value[:40]!r}",
        }[self.caller]


HINTS = Hints.__struct_fields__[:-1]
NO_HINTS = {caller: Hints(caller=caller) for caller in get_args(Caller)}


def take_hints(options: dict[str, Any], caller: Caller) -> Hints:
    """Removes them from `options`."""
    given = {name: options.pop(name) for name in HINTS if name in options}
    return convert({**given, "caller": caller}, Hints) if given else NO_HINTS[caller]


class Usage(Struct, frozen=True):
    """Which of a file's columns were used, which were not, and the model's channels that it lacks."""

    asset: str | None
    cycle: str | None
    channels: tuple[str, ...]
    unused: tuple[str, ...]
    missing: tuple[str, ...]

    def __str__(self) -> str:
        missing = f" Missing: {listed(self.missing)}." if self.missing else ""
        return (
            f"Asset: {listed([self.asset or 'the whole file'])}. "
            f"Order: {listed([self.cycle or 'that of the rows'])}. "
            f"Channels: {listed(self.channels)}. Not used: {listed(self.unused)}.{missing}"
        )
