"""The page in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.scripted import ScriptedModel, config, texts
from vsmemory import VectorStoreRetrieverMemoryAdvisor

ALLERGY = "No satay: I'm allergic to peanuts."
CAT = "My cat Miso sleeps on the sofa."


def follow(locator, key=None):
    """Click something, or press a key on it, and wait for the page that this loads."""
    with locator.page.expect_navigation():
        locator.press(key) if key else locator.click()


def click(page, role, name):
    follow(page.get_by_role(role, name=name, exact=True).first)


def search(page, query, mode=None):
    page.get_by_role("combobox").fill(query)
    if mode:
        page.keyboard.press("Escape")
        click(page, "button", mode)
    else:
        follow(page.get_by_role("combobox"), "Enter")


def show_prompt(page, message):
    follow(page.locator(".tabs a").last)
    page.locator("textarea").fill(message)
    follow(page.locator("#ask button"))
    return page.locator("#prompt pre").all_text_contents()


def shown(page):
    return page.locator(".card .text").all_text_contents()


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return page.locator(":focus")
    raise AssertionError(f"Tab never reaches {selector}")


def test_picking_a_user_or_a_conversation_sets_what_is_searched(visit, chats):
    page = visit(chats)
    expect(page.locator(".rows li")).to_have_count(3)
    click(page, "link", "ann Conversation")
    search(page, "peanuts", "Keyword")
    assert shown(page) == ["The parcel of peanuts is late."]

    click(page, "link", "Everyone")
    page.get_by_label("User id").fill("ann")
    click(page, "button", "Open")
    follow(page.get_by_role("link", name="home 3 messages"))
    assert shown(page) == ["我对花生过敏", "Kittens need a lot of rest.", CAT]
    search(page, "peanuts", "Keyword")
    assert shown(page) == []
    click(page, "link", "ann")
    assert shown(page) == [ALLERGY]


def test_the_mode_switch_recomputes_the_results_and_shows_which_is_on(visit, chats):
    page, seen = visit(chats, "ann"), set()
    search(page, "allergic to peanuts")
    for mode in ("Keyword", "Hybrid", "Semantic"):
        click(page, "button", mode)
        results = chats.search("allergic to peanuts", user_id="ann", mode=mode.lower(), top_k=10)
        assert shown(page) == texts(results)
        assert page.locator(".score b").all_text_contents() == [f"{result.score:.2f}" for result in results]
        assert ("我对花生过敏" in shown(page)) == (mode != "Keyword")
        expect(page.locator(".modes [aria-pressed=true]")).to_have_text(mode)
        expect(page.locator("h1")).to_have_text(f"{mode} search")
        seen.add(results[0].score)
    assert len(seen) == 3
    search(page, "cat")
    expect(page.locator("h1")).to_have_text("Semantic search")


def test_a_result_shows_highlights_role_local_date_and_the_reasons_for_its_score(visit, chats, make_memory):
    page = visit(make_memory(time_zone="Asia/Shanghai"), "ann")
    search(page, "allergic peanut")
    card = page.locator(".card").first
    expect(card.locator("mark")).to_have_text(["allergic", "peanuts"])
    expect(card.locator(".role")).to_have_text("User")
    expect(card.locator("time")).to_have_text("2025-03-04 17:32")
    first, second = page.locator("meter").evaluate_all("bars => bars.map(bar => bar.value / bar.max)")[:2]
    assert first == 1 > second
    card.locator(".score summary").click()
    expect(card.locator("dt").get_by_text("Meaning")).to_be_visible()
    parts = map(float, card.locator("dd").all_text_contents())
    assert sum(parts) == pytest.approx(float(card.locator(".score b").text_content()), abs=0.02)


def test_a_click_previews_the_message_in_its_conversation_with_its_links(visit, chats):
    graph = chats.retrieval(user_id="ann")
    graph.link(graph.node_id("dinner", "2"), graph.node_id("home", "2"), "supersedes")
    graph.link(graph.node_id("dinner", "2"), graph.node_id("home"), "filed_under")
    page = visit(chats, "ann", "dinner")
    search(page, "peanuts")
    click(page, "link", ALLERGY)
    expect(page.locator(".thread .text")).to_have_text(texts(chats.get("dinner", user_id="ann")))
    expect(page.locator(".thread [aria-current=true] .text")).to_have_text(ALLERGY)
    expect(page.locator("#links")).to_contain_text("This message supersedes 我对花生过敏")
    expect(page.locator("#links")).to_contain_text("This message filed_under home")

    follow(page.locator("#links a").get_by_text("我对花生过敏"))
    expect(page.locator("#preview h2")).to_have_text("home")
    expect(page.locator("#links")).to_contain_text(f"{ALLERGY} supersedes this message")
    chats.delete("home", "2", user_id="ann")
    page.reload()
    expect(page.locator("#preview")).to_contain_text("no longer stored")


def test_suggestions_come_from_the_owners_own_words(visit, chats):
    page = visit(chats, "ann")
    expect(page.get_by_role("combobox")).to_be_focused()
    page.keyboard.type("pe")
    expect(page.get_by_role("option")).to_have_text(["peanuts"])  # not bob's pelicans
    page.keyboard.press("Escape")
    expect(page.get_by_role("listbox")).to_be_hidden()
    page.get_by_role("combobox").fill("花")
    click(page, "option", "花生")
    expect(page.locator("mark")).to_have_text("花生")


def test_paging_shows_every_result_once(visit, memory):
    notes = [f"Invoice {number}" + " unpaid" * number for number in range(1, 21)]
    memory.add("bills", notes)
    page = visit(memory, conversation_id="bills")
    click(page, "link", "Next")
    assert shown(page) == notes[9::-1]
    search(page, "invoice", "Keyword")
    first, scale = shown(page), page.locator("meter").first.get_attribute("max")
    click(page, "link", "Next")
    assert sorted(first + shown(page)) == sorted(notes)
    assert page.locator("meter").first.get_attribute("max") == scale
    expect(page.get_by_role("link", name="Next")).to_have_count(0)
    click(page, "link", "Previous")
    assert shown(page) == first


def test_recent_searches_stay_with_their_owner_and_their_process(visit, chats):
    page = visit(chats, "ann")
    for query in ("curry", "sofa", "curry"):
        search(page, query)
    expect(page.locator(".chip")).to_have_text(["curry", "sofa"])
    for owner, count in (("bob User", 0), ("ann Conversation", 0), ("ann User", 2)):
        click(page, "link", "Everyone")
        click(page, "link", owner)
        expect(page.locator(".chip")).to_have_count(count)
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0
    expect(visit(chats, "ann").locator(".chip")).to_have_count(0)

    click(page, "link", "sofa")
    assert shown(page)[0] == CAT
    click(page, "button", "Clear")
    expect(page.locator(".chip")).to_have_count(0)


def test_a_favourite_is_a_tag_that_changes_nothing_else(visit, make_memory):
    memory = make_memory(background_indexing=False)
    extras = {"name": "Ann", "tags": ["pets"], "metadata": {"channel": "web"}}
    memory.add("home", [{"role": "user", "content": CAT, **extras}, ("assistant", "How sweet.")], user_id="ann")
    memory.flush()
    before = memory.get("home", user_id="ann")
    page = visit(memory, "ann")
    search(page, "sofa", "Keyword")
    click(page, "button", "Favourite")
    expect(page.get_by_role("button", name="Favourite", pressed=True)).to_be_focused()
    assert memory.get("home", user_id="ann")[0].additional_kwargs["tags"] == ["pets", "favourite"]
    assert memory.pending_vectors() == 0

    click(page, "link", "Favourites")
    assert shown(page) == [CAT]
    click(page, "button", "Favourite")
    expect(page.get_by_text("No favourites yet")).to_be_visible()
    assert memory.get("home", user_id="ann") == before


def test_deleting_asks_first_and_takes_the_favourite_too(visit, chats):
    page = visit(chats, "ann", "dinner")
    click(page, "link", "I'm cooking for six on Saturday.")
    follow(page.locator("#preview .star"))
    page.locator("#preview").get_by_title("Delete").click()
    assert len(chats.get("dinner", user_id="ann")) == 4
    click(page, "button", "Delete for good")
    expect(page.get_by_role("status")).to_have_text("The message was deleted.")
    expect(page.locator("#preview")).to_have_count(0)
    assert [message.id for message in chats.get("dinner", user_id="ann")] == ["1", "2", "3"]
    assert [message.id for message in chats.get("dinner", user_id="bob")] == ["0"]
    click(page, "link", "Favourites")
    assert shown(page) == []


def test_the_button_fills_in_missing_vectors_with_live_progress(visit, make_memory, gated):
    memory = make_memory(embeddings=gated, background_indexing=False)
    memory.add("old", [f"Gated note {number}" for number in range(50)])
    page = visit(memory)
    indexing = page.locator("#indexing")
    expect(indexing).to_contain_text("50 vectors missing")
    click(page, "button", "Fill in missing vectors")
    expect(indexing.get_by_role("button")).to_be_disabled()
    gated.permits.release()
    expect(indexing).not_to_contain_text("50 vectors missing")
    expect(indexing.locator("progress")).to_have_js_property("position", (50 - memory.pending_vectors()) / 50)
    gated.permits.release(50)
    expect(indexing).to_contain_text("All indexed")
    expect(indexing.get_by_role("button")).to_be_hidden()
    assert memory.pending_vectors() == 0


def test_a_broken_model_is_reported_and_keywords_still_work(visit, make_memory, gated):
    memory = make_memory(embeddings=gated, background_indexing=False)
    memory.add("home", CAT, user_id="ann")
    gated.broken = True
    page = visit(memory, "ann")
    click(page, "button", "Fill in missing vectors")
    expect(page.locator("#indexing")).to_contain_text("Indexing stopped")
    search(page, "sofa")
    expect(page.get_by_role("alert")).to_contain_text("That didn't work")
    click(page, "button", "Keyword")
    assert shown(page) == [CAT]
    assert CAT in show_prompt(page, "Who sleeps on the sofa?")[-1]
    expect(page.get_by_role("alert")).to_contain_text("Recall fell back")


@pytest.mark.parametrize("conversation_id", [None, "home"])
def test_the_prompt_view_shows_what_a_model_gets_and_stores_nothing(visit, chats, conversation_id):
    question, model, stored = "What am I allergic to?", ScriptedModel(), chats.status().messages
    chats.flush()
    prompt = show_prompt(visit(chats, "ann", conversation_id), question)
    assert chats.status().messages == stored
    VectorStoreRetrieverMemoryAdvisor(chats, deadline=30).wrap(model).invoke(question, config(conversation_id or "new"))
    assert prompt == texts(model.prompts[-1])
    assert "allergic to peanuts" in prompt[-1]


@pytest.mark.parametrize(
    ("locale", "language", "nothing"),
    [("fr-FR", "en", "No related memories found"), ("zh-CN", "zh-Hans", "未找到相关记忆")],
)
def test_an_empty_result_says_so_in_the_browsers_language(visit, chats, locale, language, nothing):
    page = visit(chats, "ann", locale=locale)
    search(page, "火箭发射")
    expect(page.get_by_text(nothing, exact=True)).to_be_visible()
    expect(page.locator("html")).to_have_attribute("lang", language)


def test_colours_follow_the_system(visit, memory):
    page = visit(memory)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        ink, ground = page.locator("body").evaluate(
            "body => ['color', 'backgroundColor'].map(key => +getComputedStyle(body)[key].match(/\\d+/))"
        )
        assert (ground - ink if scheme == "light" else ink - ground) > 180


def test_the_keyboard_alone_searches_previews_and_deletes(visit, chats):
    page = visit(chats, "ann")
    expect(page.get_by_role("combobox")).to_be_focused()
    page.keyboard.type("sof")
    expect(page.get_by_role("option")).to_have_text(["sofa"])
    page.keyboard.press("ArrowDown")
    follow(page.locator(":focus"), "Enter")
    expect(page.get_by_role("combobox")).to_have_value("sofa")
    follow(tab_to(page, ".card .text"), "Enter")
    expect(page.locator(".thread li:focus")).to_contain_text(CAT)
    follow(page.locator(":focus"), "Escape")
    expect(page.locator("#preview")).to_have_count(0)
    expect(page.get_by_role("link", name=CAT)).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_role("combobox")).to_be_focused()
    tab_to(page, ".delete summary").press("Enter")
    follow(tab_to(page, ".danger"), "Enter")
    assert CAT not in texts(chats.get("home", user_id="ann"))


def test_the_page_works_without_javascript(visit, chats):
    page = visit(chats, "ann", java_script_enabled=False)
    search(page, "peanuts", "Keyword")
    click(page, "button", "Favourite")
    click(page, "link", "Favourites")
    assert shown(page) == [ALLERGY]


def tour(page):
    """Walk through every view of a store's only message, which holds the word "payload"."""
    yield
    follow(page.locator(".rows a"))
    yield
    search(page, "payload")
    yield
    follow(page.locator(".card .text"))
    yield
    follow(page.locator("#preview .star"))
    follow(page.locator("#close"))
    follow(page.locator(".tabs a").nth(1))
    yield
    show_prompt(page, "payload")
    yield
    follow(page.locator(".tabs a").first)
    follow(page.locator(".byline a"))
    yield


@pytest.mark.parametrize("locale", ["en-GB", "zh-CN"])
def test_no_view_is_wider_than_a_phone(visit, memory, locale):
    long = "w" * 200
    memory.add(long, {"role": "user", "content": f"payload {long}", "name": long}, user_id=long)
    page = visit(memory, locale=locale, viewport={"width": 320, "height": 640})
    assert {page.evaluate("document.documentElement.scrollWidth") for _ in tour(page)} == {320}


def test_stored_text_is_never_html(visit, memory):
    markup = "\"'></textarea></pre><blink id=x>{{ 7 * 7 }} &amp; ?a=%41#/"
    message = {"role": "user", "content": f"{markup} payload {markup}", "name": markup, "id": markup}
    memory.add(markup, message, user_id=markup)
    graph = memory.retrieval(user_id=markup)
    graph.link(graph.node_id(markup, markup), graph.node_id(markup), markup)
    page = visit(memory)
    for _ in tour(page):
        assert markup in page.locator("main").text_content()
        assert page.locator("blink").count() == 0
    search(page, markup)
    expect(page.get_by_role("combobox")).to_have_value(markup)
    assert shown(page) == [message["content"]]
    assert page.locator("blink").count() == 0
