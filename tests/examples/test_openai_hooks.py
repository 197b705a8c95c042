def test_the_plain_client_gets_what_an_earlier_run_stored(run, provider, everything_of):
    provider.replies = [["Noted."], ["Peanuts."]]
    run("openai_hooks.py", "small", "I'm allergic to peanuts")
    assert run("openai_hooks.py", "small", "What am I allergic to?") == "Peanuts.\n"
    system, asked = provider.prompts[-1]
    assert system == {"role": "system", "content": "Be brief."}
    assert "I'm allergic to peanuts" in asked["content"]
    assert everything_of("me") == ["I'm allergic to peanuts", "Noted.", "What am I allergic to?", "Peanuts."]
