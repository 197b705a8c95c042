"""The search page. It needs the `ui` extra."""

from vsmemory.web.server import serve

__all__ = ["serve"]
