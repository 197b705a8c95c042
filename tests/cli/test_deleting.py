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
