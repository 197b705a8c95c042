"""Text that PostgreSQL and UTF-8 can hold."""

import re

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def clean(text: str) -> str:
    """Replace NULs and lone surrogates with U+FFFD, keeping every position."""
    return _UNSTORABLE.sub("\ufffd", text)
