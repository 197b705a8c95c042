"""Every error that vsmemory raises. None holds message text or a password."""

from pydantic import ValidationError


class VSMemoryError(Exception):
    """The base of all of vsmemory's errors."""


class InvalidInputError(VSMemoryError, ValueError):
    """The caller passed something that can't be used. Advisors don't fall back on it."""


class LimitError(InvalidInputError):
    """An input is past one of the stated limits."""


class SettingsError(VSMemoryError, ValueError):
    """The settings, credentials or database set-up are wrong. Advisors don't fall back on it."""


class ModelMismatchError(SettingsError):
    """The store's vectors were made by another embedding model."""


class ModelReplacedError(ModelMismatchError):
    """Another process reindexed the store while this one ran. Advisors go on by keywords."""


class StorageError(VSMemoryError):
    """The database or the outbox refused an operation."""


class UnavailableError(StorageError):
    """The database can't be reached in time. A later attempt may succeed."""


class EmbeddingError(VSMemoryError):
    """The embedding model can't be loaded, or can't embed a text."""


class RetrievalError(VSMemoryError):
    """A search or a walk of the graph can't be carried out."""


def describe(error: BaseException) -> str:
    """Name a failure for a log or a report. Other libraries' errors may quote text, so only their type shows."""
    kind = type(error).__name__
    return f"{kind}: {error}" if isinstance(error, VSMemoryError) else kind


def list_faults(error: ValidationError) -> str:
    """Name each wrong key and what is wrong with it, without its value."""
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors())
    return "; ".join(f"{key}: {reason}" if key else reason for key, reason in faults)
