import gzip
import json
import tracemalloc
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.transfer.samples import chatgpt, openai, texts, write
from vsmemory import InvalidInputError
from vsmemory.text.cleaning import clean
from vsmemory.transfer import import_file
from vsmemory.transfer.files import read_records

RECORDS = [{"text": "Zoë\u2028海鹦"}, {"text": "two"}]
LAYOUTS = {
    "list": json.dumps(RECORDS, ensure_ascii=False),
    "indented list": "\n" + json.dumps(RECORDS, indent=2),
    "unindented list": json.dumps(RECORDS, indent=0),
    "lines": "\n\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


def values(path):
    return [record.value for record in read_records(path)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_records_are_the_same_however_the_file_was_saved(tmp_path, layout, encoding, newline):
    (path := tmp_path / "saved.txt").write_text(LAYOUTS[layout], encoding, newline=newline)
    assert values(path) == RECORDS


@given(st.text('\\"ud83 é😀' + chr(0xD83D), max_size=12), st.integers(0, 40))
def test_escapes_survive_the_edge_of_a_chunk_and_half_an_emoji_is_replaced(tmp_path_factory, text, shift):
    padding = "x" * (2**16 - shift)
    path = write(tmp_path_factory.getbasetemp() / "edge.json", [padding + text, "\ude00"])
    assert values(path) == [padding + clean(text), "\ufffd"]


def test_a_zip_is_read_in_all_its_parts_and_so_is_its_folder(memory, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/conversations-000.json", json.dumps([chatgpt("one")]))
        archive.writestr("export/conversations-001.json", json.dumps([chatgpt("two")]))
        archive.writestr("export/shared_conversations.json", "[1]")
        archive.writestr("__MACOSX/export/._conversations-000.json", b"\0\5")
        archive.extractall(tmp_path)
    calls = []

    zipped = import_file(memory, tmp_path / "export.zip", wait=False, progress=lambda *call: calls.append(call))
    unpacked = import_file(memory, tmp_path / "export", wait=False)

    assert (zipped.added, zipped.broken, unpacked.added, unpacked.unchanged) == (4, [], 0, 4)
    assert calls[0][0] < calls[-1][0] == calls[-1][1]


def test_a_gzipped_file_is_read(tmp_path):
    (path := tmp_path / "log.jsonl.gz").write_bytes(gzip.compress(LAYOUTS["lines"].encode()))
    assert values(path) == RECORDS


@pytest.mark.parametrize("name", ["large.json", "large.jsonl"])
def test_ten_times_the_file_takes_no_more_memory(memory, tmp_path, name):
    def peak(megabytes):
        chat = {"messages": [{"role": "tool", "content": "x" * 500_000}, *openai("Hi")]}
        path = write(tmp_path / name, [chat | {"id": number} for number in range(megabytes * 2)])
        tracemalloc.start()
        report = import_file(memory, path, wait=False)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert report.added + report.unchanged == megabytes * 2
        return size

    assert 1.5 * peak(5) > peak(50)


def test_a_broken_line_is_named_and_the_others_are_imported(memory, tmp_path):
    one, two = map(json.dumps, openai("Hi", "Hello"))
    (path := tmp_path / "log.jsonl").write_text(f'{{"role": "user", "content": "secret\n{one}\n\n{{oops\n{two}\n')

    report = import_file(memory, path, conversation_id="c", wait=False)

    assert texts(memory, "c") == ["Hi", "Hello"]
    assert report.broken == [f"log.jsonl, line {number}: It isn't valid JSON." for number in (1, 4)]


@pytest.mark.parametrize(("ending", "fault"), [('{"title": "secret', "cut off"), ("{secret}]", "isn't valid JSON")])
def test_a_damaged_list_stops_at_the_record_it_names_and_keeps_those_before(memory, tmp_path, ending, fault):
    (path := tmp_path / "chats.json").write_text(f"[{json.dumps(chatgpt())}, {ending}")

    with pytest.raises(InvalidInputError, match=rf"chats.json, record 2: .*{fault}.*so far: 2") as caught:
        import_file(memory, path, wait=False)

    assert "secret" not in str(caught.value)
    assert len(memory.get("trip")) == 2


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("missing.json", None, "No such file"),
        ("empty.json", b" \n", "is empty"),
        ("chat.html", b"<html>", "isn't valid JSON"),
        ("latin.json", '["Zoë"]'.encode("latin-1"), "save it as UTF-8"),
        ("user.json", b'{"email": "ann"}', "no conversation or message"),
        ("partial.zip", b"PK\3\4", "damaged or incomplete"),
        ("other.zip", b"PK\5\6" + bytes(18), "no conversations.json"),
    ],
)
def test_a_file_that_holds_no_chats_is_refused_with_the_cause(memory, tmp_path, name, content, fault):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InvalidInputError, match=fault):
        import_file(memory, tmp_path / name)
