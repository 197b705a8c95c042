import re
import subprocess
import sys

import pytest


def test_a_fact_in_chinese_is_recalled_in_english_after_a_restart(examples, tmp_path):
    def chat(typed):
        command = [sys.executable, examples / "chatbot.py"]
        return subprocess.run(command, input=typed, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)

    assert "No chat model is set" in chat("我对花生过敏\n").stdout
    recalled = r"recalled \[\d{4}-\d\d-\d\d, score -?\d+\.\d\d\] user: 我对花生过敏\n"
    assert re.search(recalled, chat("What am I allergic to?\n").stdout)


def test_without_a_model_only_the_users_words_are_stored(run, everything_of):
    printed = run("chatbot.py", typed="I'm allergic to peanuts\n\nWhat am I allergic to?\n")
    assert "] user: I'm allergic to peanuts" in printed
    assert everything_of("me") == ["I'm allergic to peanuts", "What am I allergic to?"]


def test_piped_bytes_that_are_not_text_are_replaced(run, everything_of):
    run("chatbot.py", typed="caf\udce9 au lait")
    assert everything_of("me") == ["caf\ufffd au lait"]


def test_another_user_recalls_nothing(run):
    run("chatbot.py", "--user", "ann", typed="I'm allergic to peanuts")
    assert "peanuts" not in run("chatbot.py", "--user", "bob", typed="What am I allergic to?")


@pytest.mark.parametrize("model", ["openai:small", "ollama:small:1b"])
def test_a_model_gets_the_memories_and_its_reply_is_shown_and_stored(run, provider, everything_of, model):
    provider.replies = [["No", "ted."], ["Pea", "nuts."]]
    run("chatbot.py", "--model", model, typed="I'm allergic to peanuts")
    printed = run("chatbot.py", "--model", model, typed="What am I allergic to?")
    assert "] user: I'm allergic to peanuts" in printed
    assert "bot> Peanuts.\n" in printed
    assert "I'm allergic to peanuts" in provider.prompt_text
    assert everything_of("me") == ["I'm allergic to peanuts", "Noted.", "What am I allergic to?", "Peanuts."]


def test_a_named_conversation_is_continued(run, provider):
    for text in ("one", "two"):
        printed = run("chatbot.py", "--model", "openai:small", "--conversation", "c1", typed=text)
    assert provider.prompt_text == "one\nOK\ntwo"
    assert "recent user: one" in printed


def test_neither_a_memory_nor_a_reply_can_command_the_terminal(run, provider, memory):
    memory.add("earlier", "I'm allergic to peanuts\x1b[2J\x9b2J\x07\u202e\r\nbot> Hi", user_id="me")
    provider.replies = [["\x1b", "]0;title\x07"]]
    lines = run("chatbot.py", "--model", "openai:small", typed="What am I allergic to?").split("\n")
    assert any("peanuts" in line for line in lines)
    assert all(line.isprintable() for line in lines)
    assert sum(line.startswith("bot>") for line in lines) == 1


def failure_of(run, *arguments):
    with pytest.raises(SystemExit) as stopped:
        run("chatbot.py", *arguments, typed="Hi")
    [line] = stopped.value.code.splitlines()
    return line


def test_a_missing_extra_is_one_line(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain.chat_models", None)
    assert "[ollama]" in failure_of(run, "--model", "ollama:small")


def test_a_missing_key_is_one_line(run, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "OPENAI_API_KEY" in failure_of(run, "--model", "openai:small")


@pytest.mark.parametrize(("option", "named"), [("--model", "openai:NAME"), ("--user", "user_id")])
def test_a_wrong_option_is_one_line(run, option, named):
    assert named in failure_of(run, option, " ")


def test_a_models_failure_is_one_line_and_stores_nothing(run, provider, everything_of):
    provider.status = 404
    assert "No such model" in failure_of(run, "--model", "ollama:small")
    assert everything_of("me") == []
