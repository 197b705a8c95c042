"""vsmemory and its peers behind one interface, each set up as its own docs advise. Imports are part of start-up."""

import os
import threading
import uuid
from typing import Any

from psycopg.conninfo import conninfo_to_dict

Line = tuple[str, str, str]  # id, role, text

DIMENSIONS = 384


def torch_embeddings(model: str) -> Any:
    from langchain_huggingface import HuggingFaceEmbeddings

    return HuggingFaceEmbeddings(model=model, model_kwargs={"model_kwargs": {"dtype": "float32"}})


class Contender:
    packages: tuple[str, ...]

    def load(self, user: str, messages: list[dict[str, Any]]) -> None:
        self.save(user, [(one["id"], one["role"], f"{one['name']}: {one['content']}") for one in messages])

    def save(self, user: str, lines: list[Line]) -> None:
        raise NotImplementedError

    def search(self, user: str, query: str) -> list[str]:
        raise NotImplementedError

    def before(self, user: str, text: str) -> Any:
        self.search(user, text)
        return user, text

    def after(self, turn: Any, reply: str) -> None:
        user, text = turn
        self.save(user, [(str(uuid.uuid4()), "user", text), (str(uuid.uuid4()), "assistant", reply)])

    def finish(self) -> None:
        """Wait for work in the background."""


class Ours(Contender):
    packages = ("vsmemory",)

    def __init__(self, url: str, model: str, fresh: bool) -> None:
        import vsmemory

        self._request = vsmemory.ChatRequest
        self._memory = vsmemory.VectorStoreRetrieverMemory(url, embedding_model=model)
        self._advisor = vsmemory.VectorStoreRetrieverMemoryAdvisor(self._memory, strict=True)
        self._memory.warm_up()

    def load(self, user: str, messages: list[dict[str, Any]]) -> None:
        self._memory.add("history", messages, user_id=user)

    def search(self, user: str, query: str) -> list[str]:
        return [str(result.document.id) for result in self._memory.search(query, user_id=user)]

    def before(self, user: str, text: str) -> Any:
        return self._advisor.before(self._request(text, threading.current_thread().name, user))

    def after(self, turn: Any, reply: str) -> None:
        self._advisor.after(turn, reply)

    def finish(self) -> None:
        self._memory.flush()


class PGVector(Contender):
    packages = ("langchain-postgres", "langchain-huggingface", "sentence-transformers")

    def __init__(self, url: str, model: str, fresh: bool) -> None:
        from langchain_postgres import PGVector

        engine = {"connect_args": conninfo_to_dict(url)}
        self._store: Any = PGVector(torch_embeddings(model), connection="postgresql+psycopg://", engine_args=engine)

    def save(self, user: str, lines: list[Line]) -> None:
        self._store.add_texts([text for *_, text in lines], [{"user_id": user, "key": key} for key, *_ in lines])

    def search(self, user: str, query: str) -> list[str]:
        return [found.metadata["key"] for found in self._store.similarity_search(query, 5, filter={"user_id": user})]


class PGVectorStore(PGVector):
    def __init__(self, url: str, model: str, fresh: bool) -> None:
        from langchain_postgres import Column, PGEngine, PGVectorStore

        engine = PGEngine.from_connection_string("postgresql+psycopg://", connect_args=conninfo_to_dict(url))
        if fresh:
            engine.init_vectorstore_table("memories", DIMENSIONS, metadata_columns=[Column("user_id", "TEXT")])
        self._store = PGVectorStore.create_sync(
            engine, torch_embeddings(model), "memories", metadata_columns=["user_id"]
        )


class LangGraphStore(Contender):
    packages = ("langgraph", "langgraph-checkpoint-postgres", "psycopg-binary", *PGVector.packages[1:])

    def __init__(self, url: str, model: str, fresh: bool) -> None:
        from langgraph.store.postgres import PostgresStore

        index = {"dims": DIMENSIONS, "embed": torch_embeddings(model), "fields": ["text"]}
        self._opened = PostgresStore.from_conn_string(url, index=index, pool_config={"min_size": 1, "max_size": 10})
        self._store = self._opened.__enter__()
        if fresh:
            self._store.setup()

    def save(self, user: str, lines: list[Line]) -> None:
        from langgraph.store.base import PutOp

        self._store.batch([PutOp(("memories", user), key, {"text": text}) for key, _, text in lines])

    def search(self, user: str, query: str) -> list[str]:
        return [found.key for found in self._store.search(("memories", user), query=query, limit=5)]


class Mem0(Contender):
    packages = ("mem0ai", "spacy", "psycopg-binary", "psycopg-pool", "sentence-transformers")

    def __init__(self, url: str, model: str, fresh: bool) -> None:
        os.environ["MEM0_TELEMETRY"] = "False"
        from mem0 import Memory

        float32 = {"model_kwargs": {"dtype": "float32"}}
        store = {"connection_string": url, "embedding_model_dims": DIMENSIONS, "maxconn": 10}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "pgvector", "config": store},
                "embedder": {"provider": "huggingface", "config": {"model": model, "model_kwargs": float32}},
                "llm": {"provider": "openai", "config": {"api_key": "never used, as infer is off"}},
                "history_db_path": ":memory:",
            }
        )
        self._keys: dict[str, str] = {}

    def save(self, user: str, lines: list[Line]) -> None:
        messages = [{"role": role, "content": text} for _, role, text in lines]
        added = self._memory.add(messages, user_id=user, infer=False)["results"]
        self._keys.update((result["id"], key) for result, (key, *_) in zip(added, lines, strict=True))

    def search(self, user: str, query: str) -> list[str]:
        found = self._memory.search(query, filters={"user_id": user}, top_k=5)["results"]
        return [self._keys.get(result["id"], "") for result in found]


CONTENDERS: dict[str, Any] = {
    "vsmemory": Ours,
    "PGVector": PGVector,
    "PGVectorStore": PGVectorStore,
    "LangGraph": LangGraphStore,
    "mem0": Mem0,
}
