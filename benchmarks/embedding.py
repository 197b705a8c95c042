"""Compare the default embedder with `HuggingFaceEmbeddings` in float32. Needs the `huggingface` extra."""

import numpy as np

from benchmarks.contenders import torch_embeddings
from benchmarks.datasets import everyday
from benchmarks.timing import print_header, print_row, time_each
from vsmemory import LocalEmbeddings
from vsmemory.settings import DEFAULT_MODEL


def main() -> None:
    histories = list(everyday())
    questions = [question.text for history in histories for question in history.questions]
    texts = [message["content"] for history in histories for message in history.messages[:30]]
    texts += [" ".join(message["content"] for message in history.messages[:40]) for history in histories]
    vectors = []
    print_header("Embedder", "Query p50, ms", "Query p95, ms")
    for model in (LocalEmbeddings(), torch_embeddings(DEFAULT_MODEL)):
        vectors.append(np.array(model.embed_documents(texts)))
        print_row(type(model).__name__, *time_each(model.embed_query, questions))
    cosines = (vectors[0] * vectors[1]).sum(axis=1)
    print(f"\nCosine between them on {len(texts)} texts: worst {cosines.min():.4f}, mean {cosines.mean():.4f}")


if __name__ == "__main__":
    main()
