"""Any sequence of writes, through either of two memories, leaves both agreeing with a plain dict."""

from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.retrieval.everyday import said

WORDS = ["walnut", "pepper", "花生"]
USERS, CONVERSATIONS = ["ann", "bob", None], ["c1", "c2"]

writers, users, conversations = st.sampled_from([0, 1]), st.sampled_from(USERS), st.sampled_from(CONVERSATIONS)
message_ids = st.sampled_from("123")
separators = st.sampled_from([" ", " " + "-" * 800 + " "])  # the long one puts each word in a passage of its own
contents = st.builds(str.join, separators, st.lists(st.sampled_from(WORDS), min_size=1, max_size=3))


class LifeCycle(RuleBasedStateMachine):
    def __init__(self, memories):
        super().__init__()
        self.memories = memories
        self.expected = {}  # (user, conversation, message id): text, in order of arrival
        self.checked = count()

    def take(self, matches):
        return len([self.expected.pop(key) for key in list(self.expected) if matches(*key)])

    @rule(writer=writers, user=users, conversation=conversations, batch=st.lists(st.tuples(message_ids, contents)))
    def add(self, writer, user, conversation, batch):
        self.memories[writer].add(conversation, [said(text, id=id) for id, text in batch], user_id=user)
        self.expected.update(((user, conversation, id), text) for id, text in batch)

    @precondition(lambda self: self.expected)
    @rule(writer=writers, data=st.data(), text=contents)
    def edit(self, writer, data, text):
        user, conversation, id = data.draw(st.sampled_from(list(self.expected)))
        self.add(writer, user, conversation, [(id, text)])

    @precondition(lambda self: self.expected)
    @rule(writer=writers, data=st.data(), others=st.lists(message_ids, max_size=1))
    def delete(self, writer, data, others):
        user, conversation, id = data.draw(st.sampled_from(list(self.expected)))
        gone = self.take(lambda *key: key[:2] == (user, conversation) and key[2] in [id, *others])
        assert self.memories[writer].delete(conversation, [id, *others], user_id=user) == gone

    @precondition(lambda self: self.expected)
    @rule(writer=writers, user=users, conversation=conversations)
    def clear(self, writer, user, conversation):
        gone = self.take(lambda *key: key[:2] == (user, conversation))
        assert self.memories[writer].clear(conversation, user_id=user) == gone

    @precondition(lambda self: self.expected)
    @rule(writer=writers, user=st.sampled_from(["ann", "bob"]))
    def forget(self, writer, user):
        assert self.memories[writer].forget(user) == self.take(lambda owner, *_: owner == user)

    @invariant()
    def both_memories_agree_with_the_dict(self):
        step = next(self.checked)
        # The second one looks less often, so that it has several changes to catch up on at once.
        for memory in self.memories[: 1 if step % 3 else 2]:
            for user in USERS:
                for conversation in CONVERSATIONS:
                    self.check(memory, {"user_id": user, "conversation_id": conversation}, WORDS[step % 2 :: 2])

    def check(self, memory, scope, words):
        expected = [(key[2], text) for key, text in self.expected.items() if key[:2] == tuple(scope.values())]
        assert [(message.id, message.text) for message in memory.get(**scope)] == expected
        for word in words:
            found = [result.document for result in memory.search(word, mode="keyword", **scope)]
            assert sorted((one.id, one.page_content) for one in found) == sorted(m for m in expected if word in m[1])


def test_any_sequence_of_writes_matches_a_plain_dict(make_memory):
    memories, namespaces = [make_memory(background_indexing=False) for _ in range(2)], count()

    def start():
        namespace = next(namespaces)
        return LifeCycle([memory.in_namespace(namespace) for memory in memories])

    run_state_machine_as_test(start, settings=settings(max_examples=15, stateful_step_count=25))
