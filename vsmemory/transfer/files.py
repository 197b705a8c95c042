"""Read the JSON records of a file, a zip or a folder, one at a time."""

import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

import ijson

from vsmemory.errors import InvalidInputError
from vsmemory.indexing.indexer import Progress
from vsmemory.transfer.entries import Broken

_CHUNK = 1 << 16
_LONGEST_FIRST_LINE = 1 << 22
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")  # ChatGPT splits a large export
_SURROGATES = re.compile(r"\\(?i:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))")


class Record(NamedTuple):
    position: str
    value: Any  # `Broken` for a line that isn't JSON


def read_records(path: Path, progress: Progress | None = None) -> Iterator[Record]:
    """Yield the items of a JSON list, or the lines of JSON Lines. `progress` gets bytes read and in all."""
    try:
        with ExitStack() as stack:
            parts = _open_parts(path, stack)
            done, total = 0, sum(size for _, _, size in parts)
            for name, file, size in parts:
                content = gzip.open(file) if name.endswith(".gz") else file  # noqa: SIM115
                for position, value in _parse(_decode(content), name):
                    yield Record(f"{name}, {position}", value)
                    if progress:
                        progress(done + file.tell(), total)
                done += size
    except UnicodeError:
        raise InvalidInputError(f"{path} isn't Unicode text. If it is JSON, save it as UTF-8.") from None
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError):
        raise InvalidInputError(f"{path} is damaged or incomplete. Download it again.") from None
    except OSError as error:
        raise InvalidInputError(f"{path} can't be read: {error.strerror or error}.") from None


def _open_parts(path: Path, stack: ExitStack) -> list[tuple[str, IO[bytes], int]]:
    """Return the name, content and size of each file that holds conversations."""
    parts: list[tuple[str, IO[bytes], int]]
    if path.suffix.lower() == ".zip" or zipfile.is_zipfile(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = [info for info in archive.infolist() if _CONVERSATIONS.fullmatch(Path(info.filename).name)]
        if any(info.flag_bits & 1 for info in members):
            raise InvalidInputError(f"{path} has a password. Unpack it, and import the folder.")
        parts = [(info.filename, stack.enter_context(archive.open(info)), info.file_size) for info in members]
    else:
        files = [file for file in path.iterdir() if _CONVERSATIONS.fullmatch(file.name)] if path.is_dir() else [path]
        if any(file.exists() and not file.is_file() for file in files):
            raise InvalidInputError(f"{path} isn't a regular file. Save its content to one, and import that.")
        parts = [(file.name, stack.enter_context(file.open("rb")), file.stat().st_size) for file in files]
    if not parts:
        raise InvalidInputError(f"{path} holds no conversations.json. Name the file to import.")
    return sorted(parts, key=lambda part: part[0])


def _decode(file: Any) -> io.TextIOWrapper:
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]))


def _parse(text: io.TextIOWrapper, name: str) -> Iterator[tuple[str, Any]]:
    lines = filter(None, map(str.strip, iter(lambda: text.readline(_LONGEST_FIRST_LINE), "")))
    one, two = next(lines, ""), next(lines, "")
    if not one:
        raise InvalidInputError(f"{name} is empty.")
    is_json_lines = one[0] in "{[" and one[0] == two[:1] and one[-1] not in "[,:" and len(one) < _LONGEST_FIRST_LINE - 1
    text.seek(0)
    yield from _parse_lines(text) if is_json_lines else _parse_stream(text, name, "item" if one[0] == "[" else "")


def _parse_lines(text: io.TextIOWrapper) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(text, start=1):
        if line.strip():
            try:
                value = json.loads(line)
            except (ValueError, RecursionError):
                value = Broken("It isn't valid JSON.")
            yield f"line {number}", value


def _parse_stream(text: io.TextIOWrapper, name: str, prefix: str) -> Iterator[tuple[str, Any]]:
    values, count = ijson.sendable_list(), 0
    parser = ijson.items_coro(values, prefix, multiple_values=True)
    more, valid = True, True
    while more and valid:
        more = bool(chunk := _read_chunk(text))
        try:
            parser.send(chunk) if more else parser.close()
        except ijson.JSONError:  # which quotes the text
            valid = False
        for value in values:
            count += 1
            yield f"record {count}", value
        values.clear()
    if not valid:
        fault = "It isn't valid JSON" if more else "The file is cut off"
        raise InvalidInputError(f"{name}, record {count + 1}: {fault}. Mend it, and import it again.")


def _read_chunk(text: io.TextIOWrapper) -> bytes:
    """Read up to the end of an escape, replacing the halves of emoji that exports hold and ijson can't."""
    pieces = [text.read(_CHUNK)]
    while "\\" in pieces[-1][-6:]:
        pieces.append(text.read(256))
    return _SURROGATES.sub(lambda match: "\ufffd" if match[1] else match[0], "".join(pieces)).encode()
