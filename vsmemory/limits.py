"""The largest inputs that vsmemory takes."""

from vsmemory.errors import LimitError

MESSAGE_CHARACTERS = 1_000_000
QUERY_CHARACTERS = 100_000
ID_CHARACTERS = 256
METADATA_CHARACTERS = 65_536
METADATA_DEPTH = 32


def check_length(what: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise LimitError(f"{what} has {len(text):,} characters; the limit is {limit:,}.")
