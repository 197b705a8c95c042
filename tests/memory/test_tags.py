def test_tags_can_be_replaced_and_listed_within_their_owner(memory):
    first, second = memory.add("c1", ["The boiler leaks", "The roof leaks"], user_id="ann")
    assert memory.set_tags("c1", first, ["house"], user_id="ann")
    assert memory.set_tags("c1", second, ["house", "urgent"], user_id="ann")
    assert not memory.set_tags("c1", first, ["stolen"], user_id="bob")

    assert [document.id for document in memory.tagged("house", user_id="ann")] == [second, first]
    assert [result.document.id for result in memory.search("leaks", user_id="ann", tags=["urgent"])] == [second]
    assert memory.tagged("house", user_id="bob") == memory.tagged("stolen", user_id="ann") == []
