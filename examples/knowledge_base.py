"""A shop assistant with all three advisors: a running summary, long-term memory, and a handbook in PostgreSQL.

python examples/knowledge_base.py openai:gpt-4o-mini "I bought a kettle" "How long do refunds take?"
"""

import argparse
from uuid import uuid4

from langchain.chat_models import init_chat_model
from langchain_core.documents import Document
from langchain_core.runnables import RunnableConfig
from langchain_postgres import PGVectorStore

from vsmemory import LocalEmbeddings, VectorStoreRetrieverMemory, build_chain

HANDBOOK = {
    "refunds.md": "Refunds reach your card within five working days.",
    "delivery.md": "We deliver from Monday to Friday, free above 40 euros.",
    "warranty.md": "Electrical goods have a two-year warranty.",
}

SETTINGS = {  # build_chain also takes the path of a TOML file
    "advisors": [
        {"type": "CONVERSATION_SUMMARY_MEMORY", "deadline": 30, "max_messages": 6},
        {"type": "VECTOR_STORE_RETRIEVER_MEMORY", "deadline": 30},
        {"type": "RAG_ANSWER", "deadline": 30, "table_name": "example_handbook", "top_k": 1},
    ]
}


def fill_handbook(memory: VectorStoreRetrieverMemory) -> None:
    """Make an ordinary langchain-postgres table in the memory's database, with the memory's embedding model."""
    engine = memory.pg_engine()
    engine.init_vectorstore_table("example_handbook", vector_size=384, overwrite_existing=True)
    store = PGVectorStore.create_sync(engine, LocalEmbeddings(), "example_handbook")
    store.add_documents([Document(text, metadata={"source": name}) for name, text in HANDBOOK.items()])


parser = argparse.ArgumentParser(description="Hold a conversation with a shop assistant.")
parser.add_argument("model")
parser.add_argument("texts", nargs="+")
options = parser.parse_args()
model = init_chat_model(options.model)

with VectorStoreRetrieverMemory() as memory:
    memory.warm_up()
    fill_handbook(memory)
    chat = build_chain(SETTINGS, memory=memory, llm=model).wrap(model)
    config: RunnableConfig = {"configurable": {"conversation_id": uuid4(), "user_id": "me"}}
    for text in options.texts:
        print(chat.invoke(text, config).text)
