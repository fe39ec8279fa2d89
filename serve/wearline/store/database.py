"""Connecting to SQLite or PostgreSQL, and bringing the schema up to date. All that differs is here."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from platformdirs import user_data_path

from wearline.errors import BadInput, StoreDown, WearlineError
from wearline.store.tables import REVISION

MEMORY = "memory"
# Without these, a server that vanishes, or a replica that freezes with a lock, holds us for many minutes.
CONNECTION = {"connect_timeout": "3", "tcp_user_timeout": "15000", "keepalives_idle": "10"}
PATIENCE = "SET LOCAL lock_timeout = '30s'; SET LOCAL idle_in_transaction_session_timeout = '120s'"
MOST_ROWS = 128  # in a statement
SETTING_UP = 0x5745_4152  # the key of an advisory lock

log = logging.getLogger("wearline")
log.addHandler(logging.NullHandler())  # a command says it in its own words


class Database:
    """`name` holds no password. It is `shared` if other replicas may be writing to it."""

    def __init__(self, location: str | None, *, create: bool = True) -> None:
        self.shared = "://" in (location or "") or "password=" in (location or "")
        if location and self.shared:
            self.name, self.engine = _postgres(location)
        else:
            path = (
                Path(location).expanduser() if location else user_data_path("wearline", False) / "wearline.db"
            )
            self.name = MEMORY if location == MEMORY else str(path.absolute())
            self.engine = _sqlite(self.name, create)
        self._cause = ""

    def insert(
        self,
        connection: sa.Connection,
        columns: Sequence[sa.Column[Any]],
        rows: Sequence[Sequence[Any]],
        replacing: Sequence[sa.Column[Any]] = (),
    ) -> None:
        """Where a row is there already, it gets the new values of `replacing`, or else stays as it is.

        Many rows share a statement. SQLAlchemy would take longer over each than SQLite does, and the driver
        would wait its turn for the interpreter after each.
        """
        quote, table, done = self.engine.dialect.identifier_preparer.quote, columns[0].table, 0

        def names(some: Iterable[sa.Column[Any]], form: str = "{}") -> str:
            return ", ".join(form.format(quote(column.name)) for column in some)

        conflict = f"({names(table.primary_key)}) DO UPDATE SET {names(replacing, '{0} = excluded.{0}')}"
        row = f"({', '.join(['%s' if self.shared else '?'] * len(columns))})"
        while left := len(rows) - done:
            count = min(MOST_ROWS, 2 ** (left.bit_length() - 1))  # few sizes, since each is prepared apart
            values = ", ".join([row] * count)
            connection.exec_driver_sql(
                f"INSERT INTO {table.name} ({names(columns)}) VALUES {values} "
                f"ON CONFLICT {conflict if replacing else 'DO NOTHING'}",
                tuple(chain.from_iterable(rows[done : done + count])),
            )
            done += count

    def upsert(self, connection: sa.Connection, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
        """Each row has a value for each column, in order."""
        self.insert(connection, [*table.c], rows, [column for column in table.c if not column.primary_key])

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Every query in it sees the same moment."""
        with self._transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """It is on the disk once the block ends."""
        with self._transaction(PATIENCE, "BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def setting_up(self) -> Iterator[sa.Connection]:
        """One replica at a time, with the schema of this release."""
        with self.reading() as connection:
            current = self.require_known(connection)
        if not self.shared:
            with self._transaction("", "PRAGMA journal_mode = WAL"):
                pass
        with self.writing() as connection:
            if self.shared:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(SETTING_UP)))
            if current != REVISION:
                _migrate(connection)
            yield connection

    def require_known(self, connection: sa.Connection) -> str | None:
        """The revision of the schema, or None if there is none yet."""
        tables = sa.inspect(connection).get_table_names()
        versioned = "alembic_version" in tables
        current = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if versioned else None
        if "standings" not in tables and (current or (tables and not self.shared)):
            raise WearlineError(
                "store_foreign", f"{self.name} is another program's database. Name a new one."
            )
        if current and not (len(current) == len(REVISION) and current.isdecimal() and current <= REVISION):
            message = f"The store {self.name} was written by a newer release, and was left as it is."
            raise WearlineError("store_too_new", f"{message} Upgrade Wearline.")
        return current

    @contextmanager
    def _transaction(self, on_postgres: str, on_sqlite: str) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(on_postgres if self.shared else on_sqlite)
                yield connection
        except (sa.exc.IntegrityError, sa.exc.DataError):
            raise  # a fault of ours, which no retry would mend
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", "it is busy")).partition("\n")[0]
            if cause != self._cause:
                log.error("the store failed", extra={"fields": {"store": self.name, "cause": cause}})
            self._cause = cause
            raise StoreDown(cause=f"{self.name}: {cause}") from None


def _migrate(connection: sa.Connection) -> None:
    from alembic import command, config  # slow to load, and seldom needed

    settings = config.Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    settings.set_main_option("script_location", folder.replace("%", "%%"))
    command.upgrade(settings, REVISION)


def _postgres(location: str) -> tuple[str, sa.Engine]:
    try:
        url = sa.make_url(location)
        # After a bare @ in the password, the rest of it would pass for the host, and be logged.
        if url.get_backend_name() not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
            raise ValueError
    except (ValueError, sa.exc.ArgumentError):
        message = "The store is a file, memory, or postgresql://user:password@host/database."
        raise BadInput("invalid_setting", f"{message} Percent-encode any @ in the password.") from None
    if not find_spec("psycopg"):
        raise WearlineError(
            "missing_extra", "PostgreSQL needs an extra: pip install '.[postgres]' in a clone."
        )
    name = sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database)
    url = url.set(drivername="postgresql+psycopg", query={**CONNECTION, **url.query})
    return str(name), sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)


def _sqlite(name: str, create: bool) -> sa.Engine:
    if not create and not Path(name).is_file():
        raise BadInput("missing_file", f"There is no store at {name}. Name one with --store.")
    if name != MEMORY:
        try:
            Path(name).parent.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            message = f"Cannot keep the store at {name}: {error.strerror}."
            raise BadInput("invalid_setting", f"{message} Give --store a file, or memory.") from None
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=":memory:" if name == MEMORY else name),
        # Transactions are begun by hand, since the driver would not take the write lock until it writes.
        connect_args={"isolation_level": None, "check_same_thread": False, "timeout": 10},
        poolclass=sa.QueuePool,
        pool_size=1 if name == MEMORY else 5,  # each connection to memory would have a database of its own
        max_overflow=0,
        pool_use_lifo=True,  # a connection loses its cache when another writes
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # Sorting needs no writable /tmp then.
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY")
        connection.execute(f"PRAGMA journal_size_limit = {2**26}")
        # A refresh writes a page for each asset, and the next one the same pages, so checkpoints are put off.
        connection.executescript("PRAGMA wal_autocheckpoint = 10000; PRAGMA cache_size = -12000")

    return engine
