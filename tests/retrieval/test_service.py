import pytest

from tests.retrieval.everyday import CAT, CHINESE, DOG, ENGLISH, ids, said
from tests.scripted import texts
from vsmemory import InvalidInputError, RetrievalError, VSMemoryError


@pytest.fixture
def service(memory):
    return memory.retrieval(conversation_id="c1")


def test_full_text_search_matches_words_and_semantic_search_meaning(memory, service):
    memory.add("c1", CHINESE)
    assert texts(service.full_text_search("沙发")) == [CAT]
    assert service.full_text_search("宠物") == []
    assert set(texts(service.semantic_search("宠物"))[:2]) == {CAT, DOG}


def test_ten_results_are_the_default_and_the_setting_is_the_most(memory, make_memory, service):
    memory.add("c1", [f"garden receipt {n}" for n in range(60)])
    for search in (service.full_text_search, service.semantic_search):
        assert [len(search("garden receipt", *most)) for most in ([], [3], [500])] == [10, 3, 50]
    assert len(make_memory(max_search_results=7).retrieval(conversation_id="c1").full_text_search("receipt")) == 7
    assert ids(service.full_text_search("receipt", 5, offset=5)) == ids(service.full_text_search("receipt"))[5:]
    with pytest.raises(InvalidInputError, match="max_results"):
        service.full_text_search("receipt", 0)


@pytest.mark.parametrize(
    ("text", "query", "terms"),
    [
        ("She RUNS past two Cafés", "running cafe", ["RUNS", "Cafés"]),
        ("我对花生酱过敏", "花生酱", ["花生酱"]),
        ("昨天部署了Ｒｅｄｉｓ集群", "部署 redis", ["部署", "Ｒｅｄｉｓ"]),
    ],
)
def test_matched_terms_are_shown_as_they_stand_in_the_text(memory, service, text, query, terms):
    memory.add("c1", text)
    [result] = service.full_text_search(query)
    assert (result.snippet, result.highlighted_terms) == (text, terms)
    assert [text[start:stop] for start, stop in result.highlights] == terms


@pytest.mark.parametrize(("filler", "word"), [("Nothing much happened. ", "walnut"), ("今天没什么特别的。", "核桃")])
def test_the_snippet_of_a_long_message_surrounds_the_match(memory, service, filler, word):
    memory.add("c1", f"{filler * 60}{word} {filler * 60}")
    [result] = service.full_text_search(word)
    assert (result.level, result.snippet[0], result.snippet[-1]) == ("passage", "…", "…")
    assert len(result.snippet) < 250
    assert [result.snippet[start:stop] for start, stop in result.highlights] == [word]


def test_a_quoted_phrase_must_match_word_for_word(memory, service):
    memory.add("c1", ["A Red Panda sleeps", "The panda is red", "red pandas", "我在北京大学读书", "北京的大学很多"])
    assert len(service.full_text_search("red panda")) == 3
    assert texts(service.full_text_search('"red panda"')) == ["A Red Panda sleeps"]
    assert texts(service.full_text_search("“北京大学”")) == ["我在北京大学读书"]


def test_a_typo_is_forgiven_unless_the_word_exists_or_is_quoted(memory, service):
    memory.add("c1", ["We booked the restaurant", "a chocolate dessert", "the Gobi desert"])
    assert [result.highlighted_terms for result in service.full_text_search("restuarant")] == [["restaurant"]]
    assert texts(service.full_text_search("desert")) == ["the Gobi desert"]
    assert service.full_text_search('"restuarant"') == []


def test_synonyms_from_the_settings_match_in_both_directions(make_memory):
    memory = make_memory(synonyms=[["k8s", "Kubernetes"], ["土豆", "马铃薯"]])
    memory.add("c1", ["kubernetes is down", "k8s upgrade", "我爱吃马铃薯"])
    search = memory.retrieval(conversation_id="c1").full_text_search
    assert set(texts(search("k8s"))) == set(texts(search("Kubernetes"))) == {"kubernetes is down", "k8s upgrade"}
    assert texts(search("土豆")) == ["我爱吃马铃薯"]


def test_suggestions_complete_the_last_word_from_the_scopes_own_words(memory):
    memory.add("c1", ["I'm allergic to peanuts", "Peanuts and pears", "我喜欢咖啡"], user_id="ann")
    memory.add("c2", said("a peacock", id="m1"), user_id="ann")
    memory.add("c1", "peaches", user_id="bob")
    suggest = memory.retrieval(conversation_id="c1", user_id="ann").suggest
    assert suggest("pea") == ["peanuts", "pears"]
    assert suggest("very ALLERGI") == ["very allergic"]
    assert suggest("咖") == ["咖啡"]
    assert suggest("") == suggest("zz") == []

    everywhere = memory.retrieval(user_id="ann")
    assert everywhere.suggest("peac") == ["peacock"]
    memory.delete("c2", "m1", user_id="ann")
    assert everywhere.suggest("peac") == []


def test_an_empty_scope_has_nothing_to_find_walk_or_rebuild(memory):
    service, reports = memory.retrieval(user_id="nobody"), []
    root = service.node_id()
    assert service.full_text_search("walnut") == service.semantic_search("walnut") == service.suggest("wal") == []
    assert service.hierarchy_search(root) == service.relation_search(root, "similar_to") == []
    assert service.mixed_graph_search(root, "walnut") == service.expanded_search("walnut") == []
    service.rebuild_index(lambda *report: reports.append(report))
    assert all(report == (0, 0) for report in reports)


def test_rebuilding_repairs_its_own_scope_while_search_goes_on(memory, make_memory, sql, schema):
    memory.add("c1", [*ENGLISH, *(f"note {n}" for n in range(32))], user_id="ann")
    memory.add("c2", "cello lessons", user_id="ann")
    memory.flush()
    sql(f"UPDATE {schema}.passages SET terms = 'wrong', embedding = (SELECT embedding FROM {schema}.passages LIMIT 1)")
    service, reports = memory.retrieval(conversation_id="c1", user_id="ann"), []
    assert service.full_text_search("cello") == []

    service.rebuild_index(lambda *report: reports.append((*report, len(service.full_text_search("cello")))))
    assert len(reports) > 1
    assert reports[-1] == (40, 40, 1)
    assert texts(service.semantic_search(ENGLISH[3], similarity_threshold=0.95)) == [ENGLISH[3]]
    assert texts(make_memory().search("wrong", user_id="ann", mode="keyword")) == ["cello lessons"]


async def test_every_operation_has_an_async_twin(memory, service):
    await memory.aadd("c1", [said("Do you like walnuts?", id="q"), said("Very much", "assistant", id="a")])
    question, answer = (service.node_id("c1", id) for id in "qa")
    await service.arebuild_index()
    assert ids(await service.afull_text_search("walnut")) == ["q"]
    assert ids(await service.asemantic_search("Do you like walnuts?", 1)) == ["q"]
    assert (await service.ahierarchy_search(service.node_id()))[1:] == [question, answer]
    assert await service.arelation_search(answer, "replies_to") == [question]
    assert ids(await service.amixed_graph_search(answer, "walnut")) == ["q"]
    with pytest.raises(RetrievalError) as failure:
        await service.ahierarchy_search("nonsense")
    assert isinstance(failure.value, VSMemoryError)
