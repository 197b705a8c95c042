"""The `vsmemory` command. Its modules import the library on first use, so that `--help` is instant."""

from vsmemory.cli.app import main

__all__ = ["main"]
