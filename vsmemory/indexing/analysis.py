"""Cut a message into passages, and find their terms."""

from vsmemory.messages import Message
from vsmemory.storage.messages import Analysis, Passage
from vsmemory.text.passages import split
from vsmemory.text.terms import index_terms
from vsmemory.text.traits import fingerprint, traits_of


def as_indexed(name: str | None, text: str) -> str:
    """Return a passage as it is embedded and indexed, so that a query can find it by its speaker."""
    return f"{name}: {text}" if name else text


def terms_of(name: str | None, text: str) -> str:
    return " ".join(index_terms(as_indexed(name, text)))


def analyse(message: Message) -> Analysis:
    passages = []
    for part, (start, stop) in enumerate(split(message.content)):
        text = message.content[start:stop]
        passages.append(Passage(part, start, stop, traits_of(text), terms_of(message.name, text)))
    return Analysis(fingerprint(message.content), passages)
