"""Measure text in tokens, and cut it to size."""

from semantic_text_splitter import TextSplitter

PASSAGE_TOKENS = 256

# Three bytes of UTF-8 are one Chinese character or a little under one English token, for most tokenizers.
_BYTES_PER_TOKEN = 3
_PASSAGES_AT_ONCE = 6


def count_tokens(text: str) -> int:
    """Estimate, on the high side, what a chat model will count."""
    return -(-len(text.encode(errors="replace")) // _BYTES_PER_TOKEN)


def shorten(text: str, tokens: int) -> str:
    """Keep as much of the start as fits, and mark the cut."""
    if count_tokens(text) <= tokens:
        return text
    return text.encode(errors="replace")[: max(tokens - 1, 0) * _BYTES_PER_TOKEN].decode(errors="ignore") + "…"


def both_ends(text: str, tokens: int) -> str:
    """Keep the start and the end, where a long request says what it wants."""
    if count_tokens(text) <= tokens:
        return text
    return shorten(text, tokens // 2) + shorten(text[::-1], tokens // 2)[-2::-1]


def split(text: str) -> list[tuple[int, int]]:
    """Return the start and stop of each passage, cutting between paragraphs or sentences where possible."""
    tokens = count_tokens(text)
    if tokens <= PASSAGE_TOKENS:
        return [(0, len(text))]
    characters = PASSAGE_TOKENS * len(text) // tokens
    splitter, spans, offset = TextSplitter(characters), [], 0
    while offset < len(text):  # a stretch at a time, because the splitter's time grows with the square of its input
        stop = offset + _PASSAGES_AT_ONCE * characters
        chunks = [(offset + start, chunk) for start, chunk in splitter.chunk_indices(text[offset:stop])]
        offset = chunks.pop()[0] if stop < len(text) and len(chunks) > 1 else stop
        spans += [(start, start + len(chunk)) for start, chunk in chunks if chunk.strip()]
    return spans
