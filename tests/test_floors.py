import re
from pathlib import Path

import vsmemory

PACKAGE = Path(vsmemory.__file__).parent
FLOORS = ["text", "storage embedding", "retrieval indexing", "integrations", "memory", "advisors transfer", "cli web"]
FLOOR_OF = {name: floor for floor, names in enumerate(FLOORS) for name in names.split()}


def test_imports_point_only_downward():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {imported}"
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "__init__.py"
        for imported in re.findall(r"(?:from|import) vsmemory\.(\w+)", path.read_text())
        if FLOOR_OF.get(imported, 0) > FLOOR_OF.get(path.relative_to(PACKAGE).parts[0], 0)
    ]
    assert upward == []
