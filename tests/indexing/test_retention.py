from datetime import UTC, datetime, timedelta

from tests.faults.processes import eventually
from tests.faults.turns import stored


def aged(days):
    return {"role": "user", "content": f"{days} days old", "timestamp": datetime.now(UTC) - timedelta(days)}


def test_by_default_nothing_expires(memory):
    memory.add("c1", aged(10_000), user_id="ann")
    memory.flush()
    assert memory.prune() == 0 and stored(memory) == ["10000 days old"]


def test_old_messages_expire_at_start_but_only_in_the_namespace_in_use(make_memory, memory):
    for view in (memory, memory.in_namespace("other")):
        view.add("c1", [aged(31), aged(29)], user_id="ann")
    make_memory(retention_days=30).migrate()
    eventually(lambda: stored(memory) == ["29 days old"])
    assert len(stored(memory.in_namespace("other"))) == 2


def test_each_user_keeps_the_newest_messages_across_conversations(make_memory):
    memory = make_memory(max_messages_per_user=2)
    memory.add("c1", aged(9), user_id="bob")
    memory.add("c1", [aged(4), aged(1)], user_id="ann")
    memory.add("c2", [aged(3), aged(2)], user_id="ann")
    eventually(lambda: stored(memory) + stored(memory, "c2") == ["1 days old", "2 days old"])
    assert stored(memory, user_id="bob") == ["9 days old"]
