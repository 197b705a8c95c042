from copy import deepcopy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.transfer.samples import chatgpt, claude, openai, sharegpt, texts, write
from vsmemory.transfer import import_file


def test_an_import_ends_with_everything_searchable_by_meaning_unless_told_not_to_wait(memory, tmp_path):
    path = write(tmp_path / "chats.json", [chatgpt(), claude()])

    import_file(memory, path, user_id="ann", wait=False)
    assert memory.pending_vectors() == 4
    report = import_file(memory, path, user_id="ann")

    assert (report.added, report.unchanged, memory.pending_vectors()) == (0, 4, 0)
    [best, *_] = memory.search("a place to watch seabirds", user_id="ann", mode="semantic", similarity_threshold=0)
    assert best.document.metadata["conversationId"] == "trip"


@pytest.mark.parametrize("conversation", [None, "all"])
@pytest.mark.parametrize(
    "layout", [list, lambda said: [{"messages": said}], lambda said: [{"id": 1, "messages": said}]]
)
def test_two_files_without_message_ids_do_not_overwrite_each_other(memory, tmp_path, layout, conversation):
    for said in (openai("Tea?", "Yes"), openai("Coffee?", "Yes")):
        path = write(tmp_path / "chat.json", layout(said))
        import_file(memory, path, user_id="ann", conversation_id=conversation, wait=False)

    stored = [text for one in memory.conversations("ann") for text in texts(memory, one.conversation_id, "ann")]
    assert sorted(stored) == ["Coffee?", "Tea?", "Yes", "Yes"]


def test_a_log_that_has_grown_adds_only_its_new_messages(memory, tmp_path):
    for said in (openai("Yes", "Yes"), openai("Yes", "Yes", "Yes")):
        report = import_file(memory, write(tmp_path / "log.jsonl", said), conversation_id="c", wait=False)
    assert (report.added, report.unchanged) == (1, 2)


@pytest.mark.parametrize("layout", [list, lambda said: [{"messages": said}]])
def test_an_id_that_a_conversation_repeats_loses_no_message(memory, tmp_path, layout):
    path = write(tmp_path / "chat.json", layout([message | {"id": "cached"} for message in openai("One", "Two")]))
    reports = [import_file(memory, path, conversation_id="c", wait=False) for _ in range(2)]

    assert texts(memory, "c") == ["One", "Two"]
    assert [report.added for report in reports] == [2, 0]


def test_merged_conversations_keep_messages_that_share_an_id(memory, tmp_path):
    path = write(tmp_path / "chats.json", [chatgpt(), claude()])
    import_file(memory, path, conversation_id="all", wait=False)
    assert len(memory.get("all")) == 4


def test_broken_records_and_messages_are_named_by_position_without_their_text(memory, tmp_path):
    messages = [
        *openai("Fine"),
        {"role": "secret", "content": "secret"},
        {"role": "user", "content": "secret", "timestamp": "01/02/2024"},
        {"role": "user", "content": "s" * 1_000_001},
        {"role": "user", "content": "Fine too"},
    ]
    path = write(tmp_path / "chats.json", [{"id": "c", "messages": messages}, 3, {"mapping": []}])

    report = import_file(memory, path, wait=False)

    positions = ["record 1, message 2", "record 1, message 3", "record 1, message 4", "record 2", "record 3"]
    assert [fault.split(":")[0] for fault in report.broken] == [f"chats.json, {position}" for position in positions]
    assert "secret" not in str(report)
    assert (texts(memory, "c"), report.skipped) == (["Fine", "Fine too"], {"broken record": 5})


def test_an_interrupted_import_goes_on_where_it_stopped(memory, tmp_path):
    said = [f"Note {number}" for number in range(450)]
    path, calls = write(tmp_path / "log.jsonl", openai(*said)), iter(range(300, -1, -1))

    def interrupt(done, total):
        if not next(calls):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_file(memory, path, conversation_id="c", wait=False, progress=interrupt)
    report = import_file(memory, path, conversation_id="c", wait=False)

    assert 0 < report.unchanged < 450
    assert texts(memory, "c") == said


def test_a_user_forgotten_during_an_import_stays_forgotten(memory, tmp_path):
    path = write(tmp_path / "chats.json", [chatgpt()])
    report = import_file(memory, path, user_id="ann", wait=False, progress=lambda *_: memory.forget("ann"))

    assert memory.conversations("ann") == []
    assert (report.added, report.skipped["deleted during the import"]) == (0, 2)


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    record=st.sampled_from([chatgpt(), claude(), sharegpt(), {"messages": openai([{"type": "text", "text": "Hi"}])}]),
    where=st.integers(0, 200),
    junk=st.sampled_from([None, True, -1, 1e300, 10**400, "", "\0", [], [[1]], {}, {"type": []}]),
)
def test_no_wrong_value_in_one_record_stops_the_next(memory, tmp_path, record, where, junk):
    record = deepcopy(record)
    spots = list(places(record))
    parent, key = spots[where % len(spots)]
    parent[key] = junk
    memory.clear("next")

    import_file(memory, write(tmp_path / "chats.json", [record, chatgpt("next")]), wait=False)

    assert len(memory.get("next")) == 2
