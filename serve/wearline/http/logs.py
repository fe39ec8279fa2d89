"""The log: JSON lines, with no key, password or reading in them."""

import json
import logging
import traceback
from datetime import UTC, datetime

log = logging.getLogger("wearline")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        return json.dumps(entry | getattr(record, "fields", {}))


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    log.setLevel(logging.INFO)


def log_fault(route: str, error: Exception) -> None:
    """The exception's own text is left out, since it may quote readings."""
    where = traceback.format_tb(error.__traceback__)
    log.error(
        "request failed", extra={"fields": {"route": route, "error": type(error).__name__, "where": where}}
    )
