def test_the_agent_recalls_searches_its_users_messages_and_stores_the_turn(run, provider, memory, everything_of):
    memory.add("earlier", ["I'm allergic to peanuts", "Ticket QP-903 is closed"], user_id="ann")
    memory.add("earlier", "Ticket QP-903 is Bob's secret", user_id="bob")
    provider.replies = [{"name": "search_memory", "arguments": '{"query": "QP-903"}'}, ["Peanuts."]]
    assert run("agent.py", "openai:small", "What am I allergic to?", "--user", "ann") == "Peanuts.\n"
    asked, _, found = provider.prompts[-1]
    assert "I'm allergic to peanuts" in asked["content"]
    assert "Ticket QP-903 is closed" in found["content"]
    assert "secret" not in provider.prompt_text
    assert everything_of("ann")[2:] == ["What am I allergic to?", "Peanuts."]
