import pytest

from tests.retrieval.everyday import ids, said
from vsmemory import InvalidInputError, Link, RelationType, RetrievalError


@pytest.fixture
def service(memory):
    trip = [
        said("Which train goes to Porto?", id="q1"),
        said("The nine o'clock from Lisbon", "assistant", id="a1"),
        said("Is the hotel pool heated?", id="q2"),
        said("Only in winter", "assistant", id="a2"),
    ]
    memory.add("trip", trip, user_id="ann")
    memory.add("home", [said("The boiler leaks", id="boiler"), said("I need a train to Porto", id="t")], user_id="ann")
    memory.add("trip", said("Which train goes to Porto?", id="bob's"), user_id="bob")
    return memory.retrieval(user_id="ann")


@pytest.fixture
def node(service):
    return lambda id: service.node_id("home" if id in ("boiler", "t") else "trip", id)


def test_the_hierarchy_goes_from_user_to_conversation_turn_and_message(service, node):
    levels = [service.hierarchy_search(service.node_id(), max_depth=depth) for depth in range(4)]
    assert [len(nodes) for nodes in levels] == [0, 2, 5, 11]
    assert set(levels[1]) == {service.node_id("trip"), service.node_id("home")}
    assert service.hierarchy_search(service.node_id()) == levels[3]
    turns = service.hierarchy_search(service.node_id("trip"), max_depth=1)
    assert [service.hierarchy_search(turn) for turn in turns] == [[node("q1"), node("a1")], [node("q2"), node("a2")]]
    assert service.hierarchy_search(node("q1")) == []


def test_replies_to_and_follows_come_from_the_conversation(service, node):
    assert service.relation_search(node("a2"), RelationType.REPLIES_TO) == [node("q2")]
    assert service.relation_search(node("q2"), "replies_to") == []
    assert service.relation_search(node("a2"), "follows") == [node("q2"), node("a1"), node("q1")]
    assert service.relation_search(node("a2"), "follows", max_depth=1) == [node("q2")]
    assert service.relation_search(node("boiler"), "follows") == service.relation_search(node("q1"), "follows") == []


def test_similar_to_comes_from_the_vectors(service, node):
    similar = service.relation_search(node("q1"), "similar_to", max_depth=1)
    assert similar[0] == node("t")
    assert node("boiler") not in similar


def test_links_are_typed_directed_and_shared_between_memories(service, node, make_memory):
    other, link = make_memory().retrieval(user_id="ann"), (node("t"), node("a1"), "references")
    assert other.relation_search(node("t"), "references") == []
    assert [service.link(*link) for _ in range(2)] == [True, False]
    assert other.relation_search(node("t"), "references") == [node("a1")]
    assert other.relation_search(node("a1"), "references") == other.relation_search(node("t"), "refutes") == []
    assert other.links(node("a1")) == [Link(node("t"), "references", node("a1"))]
    assert [service.unlink(*link) for _ in range(2)] == [True, False]
    assert other.relation_search(node("t"), "references") == []


def test_a_link_survives_an_edit_but_not_a_deletion(memory, service, node):
    service.link(node("t"), node("a1"), "references")
    memory.add("trip", said("The ten o'clock", "assistant", id="a1"), user_id="ann")
    assert service.relation_search(node("t"), "references") == [node("a1")]
    memory.delete("trip", "a1", user_id="ann")
    memory.add("trip", said("Something else", id="a1"), user_id="ann")
    assert service.relation_search(node("t"), "references") == service.links() == []


def test_a_walk_round_a_cycle_ends(service, node):
    for source, target in [("q1", "q2"), ("q2", "t"), ("t", "q1"), ("q1", "q1")]:
        service.link(node(source), node(target), "supersedes")
    assert service.relation_search(node("q1"), "supersedes", max_depth=10**9) == [node("q2"), node("t")]
    assert set(ids(service.full_text_search("train"))) == {"q1", "t"}


def test_a_superseded_message_ranks_below_its_successor(service, node):
    for mode in ("keyword", "semantic", "hybrid"):
        old, new = ids(service.search("Which train goes to Porto?", 2, mode=mode))
        service.link(node(new), node(old), RelationType.SUPERSEDES)
        assert ids(service.search("Which train goes to Porto?", 2, mode=mode)) == [new, old]
        assert ids(service.search("Which train goes to Porto?", 1, mode=mode)) == [new]
        service.unlink(node(new), node(old), RelationType.SUPERSEDES)


def test_mixed_search_ranks_what_it_reaches_by_the_chosen_edges(service, node):
    service.link(node("boiler"), node("a2"), "references")

    def reached(depth, **edges):
        return ids(service.mixed_graph_search(node("a2"), "leaking boiler", depth, **edges))

    assert reached(2, include_semantic_relations=False) == ["q2"]
    assert reached(1, include_hierarchy=False)[0] == "boiler"
    assert "q1" not in reached(1)
    assert reached(2, include_hierarchy=False, include_semantic_relations=False) == []
    assert ids(service.mixed_graph_search(service.node_id("trip"), "heated swimming pool"))[0] == "q2"


def test_expanded_search_adds_the_neighbours_of_the_best_hits(service):
    assert ids(service.full_text_search("heated pool")) == ["q2"]
    best, *others = ids(service.expanded_search("heated pool"))
    assert best == "q2"
    assert "a2" in others


def test_nothing_leads_out_of_a_conversations_scope(memory, service, node):
    service.link(node("q1"), node("t"), "references")
    service.link(node("t"), node("a2"), "references")
    trip = memory.retrieval(conversation_id="trip", user_id="ann")
    assert trip.relation_search(node("q1"), "references") == trip.links() == []
    assert node("t") not in trip.relation_search(node("q1"), "similar_to")
    assert set(ids(trip.mixed_graph_search(node("q1"), "train", max_depth=9))) == {"a1", "q2", "a2"}
    assert "t" not in ids(trip.expanded_search("train to Porto"))
    for outside in (service.node_id(), service.node_id("home"), node("t")):
        with pytest.raises(RetrievalError):
            trip.hierarchy_search(outside)
    with pytest.raises(RetrievalError):
        trip.unlink(node("q1"), node("t"), "references")


def test_an_unknown_or_foreign_node_is_a_retrieval_error(service, node):
    for start in (node("missing"), node("bob's"), service.node_id("missing"), "nonsense", "", "message:trip:%00"):
        for call, *arguments in (
            (service.hierarchy_search,),
            (service.relation_search, "follows"),
            (service.mixed_graph_search, "train"),
            (service.mixed_graph_search, " "),
            (service.link, node("q1"), "references"),
        ):
            with pytest.raises(RetrievalError):
                call(start, *arguments)


def test_a_negative_depth_is_refused(service):
    with pytest.raises(InvalidInputError, match="max_depth"):
        service.hierarchy_search(service.node_id(), max_depth=-1)


def test_a_results_node_id_leads_back_to_any_ids(memory):
    memory.add("a:b/%3A 猫", said("walnut", id="m:1"))
    service = memory.retrieval(conversation_id="a:b/%3A 猫")
    [result] = service.full_text_search("walnut")
    assert service.locate(result.node_id) == ("a:b/%3A 猫", "m:1")
    assert service.hierarchy_search(service.node_id())[-1] == result.node_id
