"""Turn the driver's errors into ours, leaving out the values and passwords that they may quote."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from vsmemory.errors import SettingsError, StorageError, UnavailableError, VSMemoryError

# libpq gives no SQLSTATE for a refused connection, only text.
_REFUSED_FOR_GOOD = re.compile(
    r"authentication failed|no password supplied|no pg_hba\.conf entry|(role|database) \".*\" does not exist"
    r"|no such (database|user)|not permitted to log in|permission denied for database|invalid \w+ value"
)
# Connection, rollback, resources, operator, system; a read-only standby; a busy lock.
_PASSING = ("08", "40", "53", "57", "58", "25006", "25P03", "55P03")
# Data, a constraint, a limit, a trigger.
_BAD_VALUES = ("22", "23", "54", "P0")


class RejectedError(StorageError):
    """The database will never take these values."""


class MissingRowError(RejectedError):
    """A row refers to one that doesn't exist."""


def parse_url(url: str) -> dict[str, str]:
    try:
        parts = {key: str(value) for key, value in conninfo_to_dict(url).items()}
        # An unescaped @ or / spills the password into the parts that connection errors quote.
        if re.fullmatch(r"[\d,]*", parts.get("port", "")) and "@" not in parts.get("host", "") + parts.get(
            "dbname", ""
        ):
            return parts
    except psycopg.Error:
        pass
    raise SettingsError(
        "database_url must look like postgresql://user:password@host:5432/database, with any special "
        "character in the password percent-encoded."
    )


def translate(error: psycopg.Error) -> VSMemoryError:
    reason = " ".join(str(error).split())
    if error.sqlstate is None and isinstance(error, psycopg.OperationalError):
        if _REFUSED_FOR_GOOD.search(reason):
            return SettingsError(f"The database refused the connection; check database_url. {reason}")
        return UnavailableError(f"The database can't be reached: {reason}")
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return SettingsError(f"The database role lacks a privilege: {error.diag.message_primary}.")
    summary = f"{type(error).__name__}, SQLSTATE {error.sqlstate}"
    if (error.sqlstate or "").startswith(_PASSING):
        return UnavailableError(f"The database can't serve now ({summary}).")
    kind = RejectedError if (error.sqlstate or "").startswith(_BAD_VALUES) else StorageError
    kind = MissingRowError if isinstance(error, psycopg.errors.ForeignKeyViolation) else kind
    return kind(f"The database rejected a statement ({summary}); its log has the details.")
