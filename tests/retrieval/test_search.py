import pytest

from tests.retrieval.everyday import CAT, CHINESE, DOG, ENGLISH, ids, said
from tests.scripted import texts
from vsmemory import InvalidInputError

MODES = ["keyword", "semantic", "hybrid"]
BY_MEANING = MODES[1:]


@pytest.fixture
def search(memory):
    return lambda query, **arguments: memory.search(query, conversation_id="c1", **arguments)


@pytest.mark.parametrize("mode", BY_MEANING)
def test_pets_finds_the_cat_and_the_dog_and_rockets_find_nothing(memory, search, mode):
    memory.add("c1", CHINESE)
    assert set(texts(search("宠物", mode=mode))[:2]) == {CAT, DOG}
    assert search("火箭发射", mode=mode) == []


def test_the_mode_decides_whether_words_or_meaning_match(memory, search):
    memory.add("c1", CHINESE)
    assert search("宠物", mode="keyword") == []
    assert texts(search("猫", mode="keyword")) == [CAT]
    similarities = [result.similarity for result in search("宠物", mode="semantic", similarity_threshold=0, top_k=10)]
    assert len(similarities) == 10
    assert similarities == sorted(similarities, reverse=True)


def test_identical_text_passes_a_high_threshold_and_an_unrelated_question_finds_nothing(memory, search):
    memory.add("c1", ENGLISH)
    for mode in BY_MEANING:
        for text in ENGLISH:
            assert texts(search(text, mode=mode, similarity_threshold=0.9)) == [text]
        assert search("How far away is the Andromeda galaxy?", mode=mode) == []


def test_no_result_is_below_the_threshold_and_none_above_it_is_missed(memory, search):
    memory.add("c1", ENGLISH + CHINESE)
    for mode in BY_MEANING:
        everything = search("dentist appointment", mode=mode, similarity_threshold=0, top_k=50)
        for threshold in (0.2, 0.5, 0.7):
            found = search("dentist appointment", mode=mode, similarity_threshold=threshold, top_k=50)
            assert set(ids(found)) == {one.document.id for one in everything if one.similarity >= threshold}


def test_a_question_need_not_match_in_every_word(memory, search):
    memory.add("c1", [*ENGLISH, "QP-903 closed", "QP-309 reopened"])
    for mode in ("keyword", "hybrid"):
        assert texts(search("what happened with ticket QP-903?", mode=mode))[0] == "QP-903 closed"


def test_keywords_are_found_in_any_script_case_and_width(memory, search):
    wanted = {
        "花生": "我对花生过敏",
        "猫": "我家有只橘猫",
        "postgres": "We run ＰＯＳＴＧＲＥＳ",
        "ＫＡＦＫＡ": "kafka lags",
        "ラーメン": "昨日ラーメンを食べました",
        "김치": "저는 김치를 좋아해요",
        "creme brulee": "Une crème brûlée",
        "MÜNCHEN": "Ich wohne in Munchen",
        "москва": "Москва большая",
        "runs shoe": "running shoes",
    }
    memory.add("c1", list(wanted.values()))
    for query, text in wanted.items():
        assert text in texts(search(query, mode="keyword"))
        assert texts(search(query))[0] == text


def test_both_words_of_a_mixed_query_count(memory, search):
    memory.add("c1", ["昨天部署了Redis集群", "部署了新网站", "redis is slow", "今天下雨"])
    both, *either = texts(search("部署 redis", mode="keyword"))
    assert (both, set(either)) == ("昨天部署了Redis集群", {"部署了新网站", "redis is slow"})


def test_a_question_finds_a_fact_in_the_other_language(memory):
    memory.add("zh", [*CHINESE, "我对花生过敏"])
    memory.add("en", ENGLISH)
    assert texts(memory.search("What am I allergic to?", conversation_id="zh"))[0] == "我对花生过敏"
    assert texts(memory.search("我对什么过敏？", conversation_id="en"))[0] == "I'm allergic to peanuts"


def test_top_k_bounds_the_results_and_pages_follow_on(memory, search):
    memory.add("c1", [f"Receipt {n} for the garden centre" for n in range(100)])
    for mode in MODES:
        assert len(search("garden receipt", mode=mode)) == 5
        everything = search("garden receipt", mode=mode, top_k=10**20)
        pages = [search("garden receipt", mode=mode, top_k=10, offset=at) for at in range(0, 110, 10)]
        assert [len(page) for page in pages] == [10] * 10 + [0]
        assert [id for page in pages for id in ids(page)] == ids(everything)
        assert [one.score for one in everything] == sorted((one.score for one in everything), reverse=True)


def test_a_user_with_20_of_200_000_rows_gets_a_full_top_k(memory, sql, schema):
    memory.add("c1", [f"Receipt {n} for the garden centre" for n in range(20)], user_id="ann")
    memory.flush()
    others = "generate_series(1, 10000) AS n"
    for table, columns in {
        "conversations": "id, namespace",
        "messages": "seq, created_at, written_at, conversation_id, id, role, content, tags, metadata",
        "passages": "seq, version, fingerprint, part, start, stop, traits, model, terms, embedding",
    }.items():
        sql(
            f"INSERT INTO {schema}.{table} (owner, {columns}) "
            f"SELECT md5(n::text)::uuid, {columns} FROM {schema}.{table}, {others}"
        )
    assert sql(f"SELECT count(*) FROM {schema}.passages") == [(200_020,)]
    for mode in MODES:
        assert len(set(ids(memory.search("garden receipt", user_id="ann", mode=mode, top_k=20)))) == 20


def test_filters_apply_before_the_top_k(memory, search):
    memory.add("c1", [said(f"garden receipt {n}", timestamp="2025-02-15", tags=["a"]) for n in range(60)])
    weak = "Somewhere in the shed there may be a receipt from"
    memory.add(
        "c1",
        [
            said(f"{weak} January", id="early", timestamp="2025-01-31T23:59:59"),
            said(f"{weak} March", id="late", timestamp="2025-03-01"),
            said(f"{weak} Tesco", "assistant", id="reply", timestamp="2025-02-01"),
            said(f"{weak} Lidl", id="tagged", timestamp="2025-02-01", tags=["a", "b"]),
            said(f"{weak} Aldi", id="labelled", timestamp="2025-02-01", metadata={"shop": {"id": 7, "open": True}}),
        ],
    )
    filters = {
        "early": {"until": "2025-02-01"},
        "late": {"since": "2025-03-01"},
        "reply": {"types": ["assistant"]},
        "tagged": {"tags": ["b", "a"]},
        "labelled": {"metadata": {"shop": {"id": 7}}},
    }
    for mode in MODES:
        for id, only in filters.items():
            assert ids(search("garden receipt", mode=mode, similarity_threshold=0, top_k=2, **only)) == [id]


def test_the_assistants_words_keep_their_role_and_can_be_left_out(memory, search):
    memory.add("c1", [("user", "I like jazz"), ("assistant", "You might like jazz from Mali")])
    roles = {result.document.page_content: result.document.metadata["type"] for result in search("jazz")}
    assert roles == {"I like jazz": "user", "You might like jazz from Mali": "assistant"}
    assert texts(search("jazz", types=["user"])) == ["I like jazz"]


def test_a_query_without_words_matches_no_keyword_and_breaks_no_mode(memory, search):
    memory.add("c1", ENGLISH)
    for query in ["", " ", "?!", '""', '"?"', "\x01", "%", "\\"]:
        assert search(query, mode="keyword") == []
        assert search(query, similarity_threshold=0.95) == []


@pytest.mark.parametrize(
    "wrong",
    [{"mode": "fuzzy"}, {"top_k": 0}, {"offset": -1}, {"alpha": 2}, {"types": ["system"]}, {"limit": 3}],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_wrong_argument_is_named(search, wrong):
    with pytest.raises(InvalidInputError, match=next(iter(wrong))):
        search("walnut", **wrong)
