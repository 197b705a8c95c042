import io
import json
import os
import stat
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.runnables import RunnableLambda

from tests.transfer.samples import chatgpt, openai, texts, write
from vsmemory import ConversationSummaryMemory, InvalidInputError, StorageError
from vsmemory.transfer import export, import_file


def summarising(memory):
    return ConversationSummaryMemory(memory, RunnableLambda(lambda _: "They spoke of cats."), max_messages=3)


def exported(memory, **scope):
    export(memory, file := io.StringIO(), **scope)
    return file.getvalue()


@pytest.fixture
def filled(memory, tmp_path):
    import_file(memory, write(tmp_path / "chats.json", [chatgpt()]), user_id="ann", wait=False)
    details = {"id": "1", "name": "Ann", "tags": ["pets"], "metadata": {"n": [1.5, None], "type": "own"}}
    summarising(memory).add("cats", [{"role": "user", "content": "猫"} | details, *openai(*"abcde")[1:]], user_id="ann")
    memory.add("cats", {"role": "user", "content": "Bob's cat", "id": "1"}, user_id="bob")
    memory.add("cats", {"role": "user", "content": "Nobody's cat", "id": "1"})
    graph = memory.retrieval(user_id="ann")
    graph.link(graph.node_id("cats", "1"), graph.node_id("trip", "q"), "references")
    graph.link(graph.node_id("trip"), graph.node_id("cats"), "follows up")
    return memory


def test_an_export_imported_into_an_empty_store_gives_the_same_memory(filled, tmp_path):
    copy, path = filled.in_namespace("copy"), tmp_path / "all.jsonl"

    assert export(filled, path) == 9
    first, second = (import_file(copy, path, wait=False) for _ in range(2))

    assert (first.added, first.skipped, second.added, second.skipped) == (9, {}, 0, {})
    for user, conversation in [("ann", "trip"), ("ann", "cats"), ("bob", "cats"), (None, "cats")]:
        assert copy.get(conversation, user_id=user) == filled.get(conversation, user_id=user) != []
    assert copy.conversations("ann") == filled.conversations("ann")
    assert copy.retrieval(user_id="ann").links() == filled.retrieval(user_id="ann").links() != []
    summarised = summarising(copy).get("cats", user_id="ann")
    assert summarised == summarising(filled).get("cats", user_id="ann")
    assert "They spoke of cats." in summarised[0].content


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)
messages = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["user", "assistant"]),
        "content": st.text(min_size=1),
        "timestamp": st.sampled_from(["1969-07-20T20:17:00.000001Z", "2024-03-01"]),
        "tags": st.lists(st.text(), max_size=2),
        "metadata": st.dictionaries(st.text(), json_values, max_size=2),
    }
)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(messages, max_size=5))
def test_any_messages_come_back_the_same_and_in_order(memory, tmp_path, said):
    original, copy = memory.in_namespace(uuid4()), memory.in_namespace(uuid4())
    original.add("c", said)

    export(original, tmp_path / "all.jsonl")
    import_file(copy, tmp_path / "all.jsonl", wait=False)

    assert copy.get("c") == original.get("c")


@pytest.mark.parametrize(
    ("scope", "kinds"),
    [
        ({"user_id": "bob"}, {("message", "bob", "cats")}),
        ({"conversation_id": "cats"}, {("message", None, "cats")}),
        ({"user_id": "ann", "conversation_id": "cats"}, {("message", "ann", "cats"), ("summary", "ann", "cats")}),
    ],
)
def test_an_export_holds_its_scope_and_nothing_else(filled, scope, kinds):
    header, _, *lines, end = map(json.loads, exported(filled, **scope).splitlines())

    assert (header, end) == ({"format": "vsmemory", "version": 1}, {"type": "end"})
    assert {(line["type"], line["user_id"], line["conversation_id"]) for line in lines} == kinds


def test_an_export_can_be_given_to_another_user_without_losing_a_message(filled, tmp_path):
    export(filled, tmp_path / "all.jsonl")
    report = import_file(filled, tmp_path / "all.jsonl", user_id="cy", wait=False)

    assert report.broken == []
    assert {"猫", "Bob's cat", "Nobody's cat"} <= set(texts(filled, "cats", "cy"))
    assert len(filled.retrieval(user_id="cy").links()) == 2


def test_a_newer_version_is_refused_before_anything_is_stored(filled, tmp_path):
    (path := tmp_path / "new.jsonl").write_text(exported(filled).replace('"version": 1', '"version": 2'), "utf-8")

    with pytest.raises(InvalidInputError, match=r"version 2.*Upgrade vsmemory"):
        import_file(filled.in_namespace("copy"), path)
    assert list(filled.in_namespace("copy").owners()) == []


def test_an_export_that_was_cut_off_is_noticed(filled, tmp_path):
    (path := tmp_path / "cut.jsonl").write_text("\n".join(exported(filled).splitlines()[:3]), "utf-8")
    with pytest.raises(InvalidInputError, match="line 3: The export is cut off"):
        import_file(filled.in_namespace("copy"), path)


def test_the_file_is_private_and_is_replaced_only_when_whole(filled, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    (path := folder / "all.jsonl").write_text("earlier")

    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export(filled, path, progress=interrupt)
    assert (list(folder.iterdir()), path.read_text()) == ([path], "earlier")

    export(filled, path)
    assert (list(folder.iterdir()), stat.S_IMODE(path.stat().st_mode)) == ([path], 0o600)


def test_a_pipe_is_written_to_and_not_replaced(memory, tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        export(memory, path)
        assert reader.read() == exported(memory)


def test_a_path_that_cannot_be_written_is_named(memory, tmp_path):
    with pytest.raises(StorageError, match=r"all\.jsonl can't be written: No such file"):
        export(memory, tmp_path / "missing" / "all.jsonl")
