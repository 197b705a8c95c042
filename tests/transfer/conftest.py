import pytest


@pytest.fixture
def memory(make_memory):
    """Vectors are made only where an import waits for them."""
    return make_memory(background_indexing=False)
