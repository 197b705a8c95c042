import re
import subprocess
import sys
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

HOSTILE = "[bold red]loud[/] [/oops] :smile: \x1b]0;title\x07 \x9b2J \r\u202e cat"


def test_search_prints_one_json_array(run, memory):
    best, *others = run("search", "what is my cat's name?", "--user", "ann", "--json").json

    assert (best["id"], best["content"]) == ("m1", "My cat is called Miso")
    assert best["metadata"] == {
        "conversationId": "pets",
        "userId": "ann",
        "type": "user",
        "timestamp": "2024-03-01T09:00:00+00:00",
        "tags": ["home"],
    }
    assert all(other["score"] <= best["score"] and "Rex" not in other["content"] for other in others)


def test_search_shows_its_mode_and_highlights(run, memory, as_terminal):
    out = run("search", "miso", "--user", "ann", "--mode", "keyword").out
    assert "1 result in keyword mode" in out and "called \x1b[1;33mMiso\x1b[0m" in out


def test_explain_shows_what_makes_up_a_score(run, memory):
    assert re.search(
        r"similarity \d\.\d\d; score from .*semantic \+", run("search", "cat", "-u", "ann", "--explain").out
    )


@pytest.mark.parametrize("narrowing", [["--namespace", "other"], ["--since", "2025-01-01"], ["--tag", "work"]])
def test_an_empty_search_says_so(run, memory, narrowing):
    search = ["search", "miso", "--user", "ann", "--mode", "keyword", *narrowing]
    assert run(*search)[:2] == (0, "No related memories found\n")
    assert run(*search, "--json").json == []


def test_list_goes_from_owners_to_conversations_to_messages(run, memory):
    def rows(*scope):
        return [line.split()[:2] for line in run("list", *scope).out.splitlines()[1:]]

    assert rows() == [["user", "ann"], ["user", "bob"], ["conversation", "lone"]]
    assert rows("--user", "ann") == [["pets", "2"]]
    assert rows("--user", "ann", "--conversation", "pets")[0] == ["m1", "2024-03-01"]
    assert run("list", "--user", "ann", "--json").json[0]["started_at"] == "2024-03-01T09:00:00+00:00"


def test_show_prints_a_conversation_in_the_local_time(run, memory, monkeypatch):
    monkeypatch.setenv("VSMEMORY_TIME_ZONE", "Asia/Shanghai")
    out = run("show", "--user", "ann", "--conversation", "pets").out
    assert out.startswith("user · 2024-03-01 17:00 · m1 · home\n  My cat is called Miso\n\nassistant")


def test_status_counts_the_namespace_and_starts_no_indexing(run, memory):
    state = run("status", "--json").json
    assert (state["owners"], state["messages"], state["model"], memory.pending_vectors()) == (3, 4, None, 4)


@pytest.mark.parametrize("command", [["search", "loud", "--mode", "keyword"], ["show"], ["list"], ["export"]])
@pytest.mark.parametrize("as_json", [False, True])
def test_stored_text_is_neither_markup_nor_an_escape_code(run, memory, as_terminal, monkeypatch, command, as_json):
    monkeypatch.setenv("COLUMNS", "300")
    memory.add(HOSTILE, {"role": "user", "content": HOSTILE, "id": HOSTILE, "name": HOSTILE, "tags": [HOSTILE]})

    out = run(*command, "--conversation", HOSTILE, *["--json"] * (as_json and command != ["export"])).out

    unstyled = re.sub(r"\x1b\[[\d;]*m", "", out)
    assert "[bold red]loud[/] [/oops] :smile:" in unstyled
    assert not set(unstyled) & set("\x1b\x07\x9b\r\u202e")


def test_json_keeps_stored_text_exactly(run, memory):
    memory.add("odd", HOSTILE)
    assert run("show", "--conversation", "odd", "--json").json[0]["content"] == HOSTILE


def test_ui_without_its_extra_says_what_to_install(run, memory, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("vsmemory.web")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "uvicorn", None)

    assert run("ui") == (1, "", "Error: The search page needs uvicorn. Install vsmemory with its `ui` extra.\n")


def test_ui_serves_the_page_at_the_address_it_prints(memory):
    with subprocess.Popen([sys.executable, "-m", "vsmemory.cli", "ui", "--user", "ann"], stdout=subprocess.PIPE) as ui:
        try:
            address = next(found[0] for line in ui.stdout if (found := re.search(r"http://\S+", line.decode())))
            with build_opener(ProxyHandler({}), HTTPCookieProcessor()).open(address, timeout=60) as page:
                assert b"ann" in page.read()
        finally:
            ui.terminate()
