import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from tests.retrieval.everyday import CHINESE, ENGLISH
from vsmemory.embedding.encoder import Encoder
from vsmemory.embedding.files import MAX_TOKENS, prepare
from vsmemory.settings import DEFAULT_MODEL

# The vocabulary lacks some bytes of control and unassigned characters, and the two skip those differently.
printable = st.characters(exclude_categories=["Cc", "Cn", "Co", "Cs"])
fragments = st.sampled_from([*ENGLISH, *CHINESE, " ", "   ", "\n\n", "\t", "DON'T", "1234567", "e\u0301", "한국어"])


@pytest.fixture(scope="module")
def encoder():
    return Encoder(prepare(DEFAULT_MODEL))


@pytest.fixture(scope="module")
def reference(model_folder):
    tokenizer = Tokenizer.from_file(str(model_folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    return tokenizer


@settings(max_examples=300)
@given(st.lists(fragments | st.text(printable, max_size=8)).map("".join))
@example("def f(x):\n    return {'a': x ** 2}  # https://example.com/?q=1 👨‍👩‍👧")
def test_tokens_are_those_of_the_models_own_tokenizer(encoder, reference, text):
    assert encoder.tokenize(text) == reference.encode(text).ids


def test_a_special_token_typed_as_text_is_text(encoder, reference):
    special = {id: token.content for id, token in reference.get_added_tokens_decoder().items() if token.special}
    typed = " ".join(special.values())
    tokens = encoder.tokenize(typed)[1:-1]
    assert special
    assert special.keys().isdisjoint(tokens)
    assert reference.decode(tokens) == typed


def test_a_text_past_the_models_window_is_cut_and_still_closed(encoder):
    tokens = encoder.tokenize("word " * 2 * MAX_TOKENS)
    assert (len(tokens), tokens[-1]) == (MAX_TOKENS, encoder.tokenize("word")[-1])


def test_a_million_spaces_can_be_tokenized(encoder):
    assert 2 < len(encoder.tokenize("word" + " " * 1_000_000 + "x")) <= MAX_TOKENS
