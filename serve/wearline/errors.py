"""What can go wrong, and the one shape in which it is reported."""

from collections.abc import Sequence
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import asdict


class Problem(Struct, omit_defaults=True):
    """What is wrong and what to change. `row` counts from 1, in the window or the file."""

    code: str
    message: str
    field: str | None = None
    row: int | None = None
    channel: str | None = None


class Failure(Struct, omit_defaults=True):
    """The body of every error, and a batch's entry for an item that has no prediction."""

    error: Problem
    asset_id: str | None = None


class WearlineError(Exception):
    """Something that the user can put right. `status` is its HTTP status."""

    status = 400

    def __init__(
        self,
        code: str,
        message: str,
        *,
        field: str | None = None,
        row: int | None = None,
        channel: str | None = None,
    ) -> None:
        super().__init__(message)
        self.problem = Problem(code, message, field, row, channel)
        self.asset_id: str | None = None
        self.recorded = False  # whether the caller meant the asset to be watched

    def __str__(self) -> str:
        return self.problem.message

    def copy(self) -> Self:
        """A fresh one to raise, which shares no traceback with this."""
        return type(self)(**asdict(self.problem))

    def about(self, asset_id: str | None, *, recorded: bool = False) -> Self:
        """Name the asset, and let go of the frames that hold its readings."""
        self.asset_id, self.recorded = asset_id, recorded
        self.__context__ = None
        return self.with_traceback(None)

    def failure(self) -> Failure:
        return Failure(self.problem, self.asset_id)


class BadInput(WearlineError, ValueError):
    """The request or file is not well formed."""

    status = 422


class Refused(WearlineError, ValueError):
    """The window is well formed, but no answer from it could be trusted."""

    status = 422


class LifeEnded(WearlineError):
    """An asset failed or was overhauled after its last reading, so there is nothing to score."""


class TooLarge(BadInput):
    """The input is past a stated limit."""

    status = 413


class BadModel(WearlineError):
    """The model file is missing, damaged or of a newer format."""


class Unauthorized(WearlineError):
    status = 401


class Forbidden(WearlineError):
    status = 403


class NotFound(WearlineError):
    status = 404


class Overloaded(WearlineError):
    status = 503


class StoreDown(Overloaded):
    """The database cannot be reached, or takes no writes. The `cause` is for the operator alone."""

    def __init__(self, code: str = "store_down", message: str = "", cause: str = "", **place: Any) -> None:
        super().__init__(code, message or "The store is down or full. Send this again later.", **place)
        self.cause = cause


def shorten(name: str) -> str:
    """Quote a user's name for a message, cut so that an error never carries much of the input."""
    return repr(name if len(name) <= 40 else name[:40] + "...")


def printable(text: str) -> str:
    """Control characters in a user's text would act on the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def listed(names: Sequence[str], most: int = 30) -> str:
    names = [name for name in names if name]
    more = f" and {len(names) - most} more" * (len(names) > most)
    return ", ".join(printable(name[:40]) for name in names[:most]) + more or "none"
