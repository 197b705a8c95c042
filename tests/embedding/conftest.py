from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from vsmemory.settings import DEFAULT_MODEL


@pytest.fixture(scope="session")
def model_folder():
    """The default model's files as they are published."""
    files = [hf_hub_download(DEFAULT_MODEL, name) for name in ("config.json", "model.safetensors", "tokenizer.json")]
    return Path(files[0]).parent
