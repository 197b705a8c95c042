"""Bring chat history into a memory, and take it out again."""

from vsmemory.transfer.exporting import export
from vsmemory.transfer.importing import import_file, import_table
from vsmemory.transfer.report import ImportReport

__all__ = ["ImportReport", "export", "import_file", "import_table"]
