from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.retrieval.everyday import said
from tests.scripted import texts
from vsmemory import InvalidInputError

LOOKALIKES = ["u1", "u10", "U1", "u1 ", "a_b", "a-b", "a:b", "%", "o'x", "é", "e\u0301", "None", "null"]


@pytest.mark.parametrize("bad", [None, "", " \t", True, 1.5, "a\0", "a\ud800", "x" * 257], ids=lambda id: ascii(id)[:9])
def test_an_unusable_conversation_id_is_refused_by_every_call(memory, bad):
    for call in (
        lambda: memory.add(bad, "Hello"),
        lambda: memory.get(bad),
        lambda: memory.search("Hello", conversation_id=bad),
        lambda: memory.delete(bad, "m1"),
        lambda: memory.clear(bad, user_id="ann"),
        lambda: memory.retrieval(conversation_id=bad),
        lambda: memory.as_retriever(conversation_id=bad),
    ):
        with pytest.raises(InvalidInputError, match="conversation_id"):
            call()


@pytest.mark.parametrize("bad", ["", " "])
def test_a_blank_user_id_is_refused_rather_than_read_as_no_user(memory, bad):
    for call in (
        lambda: memory.add("c1", "Hello", user_id=bad),
        lambda: memory.search("Hello", conversation_id="c1", user_id=bad),
        lambda: memory.conversations(bad),
        lambda: memory.forget(bad),
    ):
        with pytest.raises(InvalidInputError, match="user_id"):
            call()


@pytest.mark.parametrize("id", [0, 42, uuid4()], ids=["zero", "integer", "uuid"])
def test_integer_and_uuid_ids_are_their_string_form(memory, id):
    memory.add(id, said("Hello", id=id), user_id=id)
    assert [message.id for message in memory.get(str(id), user_id=str(id))] == [str(id)]
    assert memory.get(id) == []


def test_lookalike_users_stay_apart_in_recall_and_deletion(memory):
    for number, user in enumerate(LOOKALIKES):
        memory.add("c1", f"locker {number}", user_id=user)
    for number, user in enumerate(LOOKALIKES):
        assert texts(memory.search("locker", user_id=user)) == [f"locker {number}"]
        assert memory.forget(user) == 1


def test_lookalike_conversations_stay_apart_in_recall_and_deletion(memory):
    for number, conversation in enumerate(LOOKALIKES):
        memory.add(conversation, f"locker {number}", user_id="ann")
    for number, conversation in enumerate(LOOKALIKES):
        assert texts(memory.search("locker", conversation_id=conversation, user_id="ann")) == [f"locker {number}"]
        assert memory.clear(conversation, user_id="ann") == 1


def test_a_conversation_named_like_a_user_is_not_that_user(memory):
    memory.add("ann", "locker of the conversation")
    memory.add("ann", "locker of the user", user_id="ann")
    assert texts(memory.search("locker", user_id="ann")) == ["locker of the user"]
    assert memory.forget("ann") == 1
    assert texts(memory.search("locker", conversation_id="ann")) == ["locker of the conversation"]


def test_a_user_id_alone_covers_all_that_users_conversations(memory):
    for conversation, user in [("c1", "ann"), ("c2", "ann"), ("c1", "bob"), ("c1", None)]:
        memory.add(conversation, f"locker {conversation} {user}", user_id=user)
    assert sorted(texts(memory.search("locker", user_id="ann"))) == ["locker c1 ann", "locker c2 ann"]


def test_namespaces_share_nothing(memory, make_memory):
    shop, bank = memory.in_namespace("shop"), memory.in_namespace("bank")
    shop.add("c1", "locker at the shop", user_id="ann")
    bank.add("c1", "locker at the bank", user_id="ann")
    assert memory.search("locker", user_id="ann") == []
    assert texts(shop.search("locker", user_id="ann")) == ["locker at the shop"]
    assert shop.forget("ann") == 1
    assert texts(make_memory(namespace="bank").search("locker", user_id="ann")) == ["locker at the bank"]


def test_emptying_a_namespace_spares_the_others(memory):
    shop = memory.in_namespace("shop")
    for view, user in [(shop, "ann"), (shop, None), (memory, "ann")]:
        view.add("c1", "locker", user_id=user)
    assert {(owner.user_id, owner.conversation_id) for owner in shop.owners()} == {("ann", None), (None, "c1")}
    assert shop.empty_namespace() == 2
    assert list(shop.owners()) == []
    assert texts(memory.get("c1", user_id="ann")) == ["locker"]


def test_metadata_cannot_change_a_messages_owner(memory):
    claims = {"userId": "bob", "conversationId": "c2", "type": "assistant", "user_id": "bob", "namespace": "x"}
    memory.add("c1", said("locker", metadata=claims, user_id="bob", conversation_id="c2"))
    facts = memory.search("locker", conversation_id="c1")[0].document.metadata
    assert (facts["conversationId"], facts["type"], facts.get("userId")) == ("c1", "user", None)
    assert memory.search("locker", user_id="bob") == memory.search("locker", conversation_id="c2") == []


def test_two_conversations_may_use_the_same_message_id(memory):
    for conversation in ("c1", "c2"):
        memory.add(conversation, said(f"locker in {conversation}", id="1"), user_id="ann")
    assert len({result.node_id for result in memory.search("locker", user_id="ann")}) == 2
    assert memory.delete("c1", "1", user_id="ann") == 1
    assert texts(memory.search("locker", user_id="ann")) == ["locker in c2"]


def test_forgetting_a_user_leaves_exactly_the_rows_of_the_others(memory, sql, schema):
    def rows():
        memory.flush()
        return [sql(f"SELECT * FROM {schema}.{table}") for table in ("conversations", "messages", "passages", "links")]

    memory.add("c0", "bob's note", user_id="bob")
    before = rows()
    for conversation in range(5):
        memory.add(conversation, [said(f"note {n}", id=n) for n in range(50)], user_id="ann")
    service = memory.retrieval(user_id="ann")
    service.link(service.node_id(0, 1), service.node_id(1, 1), "references")
    assert [len(table) for table in rows()] == [6, 251, 251, 1]

    assert memory.forget("ann") == 250
    assert rows() == before
    assert memory.search("note", user_id="ann") == []


@pytest.mark.parametrize("index_cache_mb", [256, 0.001], ids=["cached", "always evicted"])
def test_one_object_serves_many_users_from_many_threads(make_memory, index_cache_mb):
    memory = make_memory(index_cache_mb=index_cache_mb)

    def chat(user):
        for turn in range(5):
            text = f"locker {turn} of user {user}"
            memory.add("c1", said(text, id=turn, tags=[f"turn {turn}"]), user_id=user)
            assert texts(memory.search("locker", user_id=user, tags=[f"turn {turn}"])) == [text]
            found = memory.search("locker", user_id=user, mode="keyword")
            assert sorted(texts(found)) == [f"locker {n} of user {user}" for n in range(turn + 1)]

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(chat, range(8)))
