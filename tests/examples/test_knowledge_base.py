import pytest


@pytest.fixture(autouse=True)
def drop_the_handbook(sql):
    yield
    sql("DROP TABLE IF EXISTS public.example_handbook")


def test_the_prompt_has_the_handbook_an_earlier_run_and_this_conversation(run, provider, everything_of):
    said = ["I asked for a refund on my kettle", "Good morning", "How long will my refund take?"]
    run("knowledge_base.py", "openai:small", said[0])
    assert run("knowledge_base.py", "openai:small", *said[1:]) == "OK\nOK\n"
    for text in (*said, "[refunds.md] Refunds reach your card"):
        assert provider.prompt_text.count(text) == 1
    assert everything_of("me")[::2] == said
