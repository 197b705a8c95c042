import pytest

COMMANDS = [
    (["clear", "--conversation", "lone"], 1),
    (["clear", "--user", "ann", "--conversation", "pets", "--message", "m1"], 1),
    (["clear", "--all"], 4),
    (["forget", "--user", "ann"], 2),
    (["prune", "--retention-days", "30"], 1),
    (["prune", "--max-messages-per-user", "1"], 1),
]


@pytest.mark.parametrize(("command", "deleted"), COMMANDS)
def test_nothing_is_deleted_until_the_answer_is_yes(run, memory, command, deleted):
    for answer in ("n\n", "\n", ""):
        status, _, err = run(*command, typed=answer)
        assert status == 1 and "Nothing was deleted" in err
    assert memory.status().messages == 4

    assert f"Deleted {deleted} message" in run(*command, typed="y\n").out
    assert memory.status().messages == 4 - deleted


def test_yes_skips_the_question(run, memory):
    assert run("forget", "--user", "bob", "--yes") == (0, "Deleted 1 message.\n", "")


def test_prune_counts_every_message_that_it_deletes(run, memory):
    for user in range(30):
        memory.add("old", {"role": "user", "content": "Long ago", "timestamp": "2020-01-01"}, user_id=user)
    assert run("prune", "--retention-days", "30", "--yes").out == "Deleted 31 messages.\n"
