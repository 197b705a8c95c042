"""The named statements of `sql/*.sql`."""

import re
from functools import cache
from importlib.resources import files


@cache
def load_statements(schema: str) -> dict[str, bytes]:
    statements = {}
    for path in (files("vsmemory.storage") / "sql").iterdir():
        for section in path.read_text().split("-- name: ")[1:]:
            name, _, body = section.partition("\n")
            statements[name] = re.sub(r"--.*\n", "", body).format(schema=f'"{schema}"').strip().encode()
    return statements
