"""Any other Hugging Face model, by name."""

import re
from importlib.util import find_spec

from langchain_core.embeddings import Embeddings

from vsmemory.embedding.local import not_loaded
from vsmemory.errors import SettingsError

# These models were trained with prefixes, which their files don't declare.
_E5 = re.compile(r"(^|/)(multilingual-)?e5-(small|base|large)(-v2)?/?$")


def load_huggingface(name: str) -> Embeddings:
    if find_spec("sentence_transformers") is None:
        raise SettingsError(
            f"The embedding model {name} is not loaded (Embedding 模型未加载): any model but the default needs "
            "torch. Install vsmemory with its `huggingface` extra, or correct embedding_model."
        )
    from langchain_huggingface import HuggingFaceEmbeddings

    query, document = ("query: ", "passage: ") if _E5.search(name) else (None, None)
    try:
        return HuggingFaceEmbeddings(
            model=name,
            model_kwargs={"model_kwargs": {"dtype": "float32"}},  # bfloat16 is ten times slower on most CPUs
            encode_kwargs={"prompt": document} if document else {"prompt_name": "document"},
            query_encode_kwargs={"prompt": query} if query else {"prompt_name": "query"},
        )
    except Exception as error:
        raise not_loaded(name, error) from error
