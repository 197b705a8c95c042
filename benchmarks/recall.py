"""Score recall@5 and @10 through the public API, beside plain cosine and BM25."""

from statistics import mean
from typing import Any

from benchmarks.corpus import Corpus, loaded, parser, read_corpus, recall
from benchmarks.datasets import History, off_topic
from benchmarks.timing import print_header, print_row
from vsmemory import VectorStoreRetrieverMemory
from vsmemory.settings import DEFAULT_MODEL

METHODS: dict[str, dict[str, Any]] = {
    "Default": {},
    "No threshold": {"similarity_threshold": 0},
    "Hybrid without context": {"context": False, "similarity_threshold": 0},
    "Cosine": {"mode": "semantic", "similarity_threshold": 0},
    "BM25": {"mode": "keyword"},
}
OFF_TOPIC_HISTORIES = 10


def recalls(memory: VectorStoreRetrieverMemory, histories: list[History], **search: Any) -> list[tuple[float, float]]:
    """Return each question's recall@5 and recall@10."""
    found = (
        (question, memory.search(question.text, conversation_id=history.name, top_k=10, **search))
        for history in histories
        for question in history.questions
    )
    return [(recall(question, results[:5]), recall(question, results)) for question, results in found]


def silence(memory: VectorStoreRetrieverMemory, histories: list[History], questions: list[str]) -> float:
    """Return the share of off-topic questions that recall nothing."""
    names = [history.name for history in histories[:OFF_TOPIC_HISTORIES]]
    return mean(not memory.search(question, conversation_id=name) for name in names for question in questions)


def cell(scores: list[tuple[float, float]]) -> str:
    return " / ".join(f"{mean(column):.3f}" for column in zip(*scores, strict=True))


def english_only(corpus: Corpus) -> Corpus:
    def english(history: History) -> History:
        return History(history.name, history.messages, [one for one in history.questions if one.kind != "cross"])

    kept = {name: [english(one) for one in group if "/zh-" not in one.name] for name, group in corpus.items()}
    return {name: group for name, group in kept.items() if name != "MemDaily"}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--model", default=DEFAULT_MODEL)
    options.add_argument("--english", action="store_true", help="leave out Chinese, for an English-only model")
    options.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    arguments = options.parse_args()
    corpus = english_only(read_corpus(arguments)) if arguments.english else read_corpus(arguments)
    with loaded(corpus, arguments.model) as memory:
        print_header("recall@5 / @10", *corpus)
        for method in arguments.methods:
            print_row(method, *(cell(recalls(memory, histories, **METHODS[method])) for histories in corpus.values()))
        for language in ["en"] if arguments.english else ["en", "zh"]:
            shares = (silence(memory, histories, off_topic()[language]) for histories in corpus.values())
            print_row(f"Off-topic ({language}) recalls nothing", *(f"{share:.0%}" for share in shares))


if __name__ == "__main__":
    main()
