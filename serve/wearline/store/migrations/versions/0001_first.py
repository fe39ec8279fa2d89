"""The first format of the store."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text, UniqueConstraint

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "fleets",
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
    op.create_table(
        "assets",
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
    op.create_table(
        "standings",
        Column("asset_id", Integer, primary_key=True, autoincrement=False),
        Column("distribution", LargeBinary),
        Column("standing", LargeBinary, nullable=False),
    )
    op.create_table(
        "readings",
        Column("asset_id", Integer, primary_key=True, autoincrement=False),
        Column("at", Double, primary_key=True),
        Column("numbers", LargeBinary, nullable=False),
        Column("texts", LargeBinary),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "periods",
        Column("asset_id", Integer, primary_key=True, autoincrement=False),
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("last", Double, nullable=False),
        Column("size", Integer, nullable=False),
        Column("combined", LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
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
    op.create_table(
        "episodes",
        Column("id", Integer, primary_key=True),
        Column("fleet_id", Integer, nullable=False),
        Column("asset_id", Integer, nullable=False, index=True),
        Column("ended", Double, nullable=False),
        Column("cause", Text, nullable=False),
        Column("event_id", LargeBinary),
        Column("notice", Double),
        Column("alert", LargeBinary, nullable=False),
    )
