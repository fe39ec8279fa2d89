"""The tables. A change here needs a migration, and its name in REVISION.

Callers' text is kept as UTF-8 bytes, since PostgreSQL's text cannot hold a NUL. Times are seconds since 1970,
and `at` is a time or a cycle, as the fleet counts.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0001"
metadata = MetaData()

# `channels` only grows, so a place in it stands for a name. `revision` rises when an alert starts or ends.
fleets = Table(
    "fleets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("period_seconds", Double),
    Column("cycle_width", Double),
    Column("columns", JSON, nullable=False),
    Column("channels", JSON, nullable=False),
    Column("model", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("unnamed_at", Double),
    Column("unnamed_rul", Double),
    Column("probe", LargeBinary),
)

# What lists and alerts are read from. It is narrow, so that a scan is quick and a write updates no index.
# `seen`, `since` and `due` are the last data, the start of the alert and the expected failure, to sort by.
assets = Table(
    "assets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("fleet_id", Integer, nullable=False),
    Column("name", LargeBinary, nullable=False),
    Column("search", Text, nullable=False),
    Column("state", Text),
    Column("rank", Integer),
    Column("rul", Double),
    Column("critical_at", Double),
    Column("critical_rul", Double),
    Column("refused_at", Double),
    Column("silent_at", Double),
    Column("overdue_at", Double),
    Column("newest", Double),
    Column("seen", Double),
    Column("since", Double),
    Column("due", Double),
    Column("scored_by", Text),
    UniqueConstraint("fleet_id", "name"),
)

standings = Table(
    "standings",
    metadata,
    Column("asset_id", Integer, primary_key=True, autoincrement=False),
    Column("distribution", LargeBinary),
    Column("standing", LargeBinary, nullable=False),
)

# `numbers` are little-endian doubles by place in the fleet's channels, and `texts` MessagePack by place.
readings = Table(
    "readings",
    metadata,
    Column("asset_id", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, primary_key=True),
    Column("numbers", LargeBinary, nullable=False),
    Column("texts", LargeBinary),
    sqlite_with_rowid=False,
)

# Derived from the readings, for assets that have many in a period: a row for each, in one model's channels.
periods = Table(
    "periods",
    metadata,
    Column("asset_id", Integer, primary_key=True, autoincrement=False),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("last", Double, nullable=False),
    Column("size", Integer, nullable=False),
    Column("combined", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

# `sent` is the cycle or time that the caller gave, if any. `watched` says that a prediction came before it.
events = Table(
    "events",
    metadata,
    Column("fleet_id", Integer, primary_key=True, autoincrement=False),
    Column("id", LargeBinary, primary_key=True),
    Column("asset_id", Integer, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("channel", Text),
    Column("at", Double, nullable=False),
    Column("sent", Double),
    Column("restart", Boolean, nullable=False),
    Column("watched", Boolean, nullable=False),
    Column("recorded", Double, nullable=False),
)

# Alerts that have ended. `notice` is how many cycles one had stood when `event_id` ended it.
episodes = Table(
    "episodes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("fleet_id", Integer, nullable=False),
    Column("asset_id", Integer, nullable=False, index=True),
    Column("ended", Double, nullable=False),
    Column("cause", Text, nullable=False),
    Column("event_id", LargeBinary),
    Column("notice", Double),
    Column("alert", LargeBinary, nullable=False),
)
