"""Time searches and the retrieval service as a scope, and the store around it, grow.

The large tables are copies of one real history, made in SQL, with a little noise on each copy's vectors.
"""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from statistics import mean
from typing import Any

import psycopg

from benchmarks.timing import (
    Workload,
    empty_database,
    parser,
    percentiles,
    print_header,
    print_row,
    read_workload,
    server,
    time_each,
    timed,
)
from vsmemory import ChatRequest, Scope, VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor

QUERIES = 50
NOISE = """
CREATE TABLE noise AS
SELECT n, array_agg((random() - 0.5) * 0.02)::real[]::halfvec AS vector
FROM generate_series(0, 996) n, generate_series(1, 384) GROUP BY n
"""
COPY = """
WITH conversation AS (
    INSERT INTO vsmemory.conversations VALUES (%(owner)s, %(conversation)s, 'default', %(user)s)
), messages AS (
    INSERT INTO vsmemory.messages
    SELECT %(owner)s, seq + %(shift)s, created_at, written_at, NULL, %(conversation)s,
           id, role, name, %(copy)s || ' ' || content, tags, metadata
    FROM vsmemory.messages WHERE owner = %(source)s
), passages AS (
    INSERT INTO vsmemory.passages
    SELECT %(owner)s, seq + %(shift)s, 1, fingerprint # %(shift)s, part, start, stop, traits, model, terms,
           l2_normalize(embedding + vector), tokens
    FROM vsmemory.passages JOIN noise ON n = (seq * 31 + %(copy)s) %% 997 WHERE owner = %(source)s
)
INSERT INTO vsmemory.owners VALUES (%(owner)s, 1, 0, 0, 1e9) ON CONFLICT (owner) DO UPDATE SET last_seq = 1e9
"""
EXACT = """
SELECT conversation_id, id FROM (
    SELECT seq FROM vsmemory.passages WHERE owner = %s ORDER BY embedding <#> %s::halfvec LIMIT 5
) best JOIN vsmemory.messages USING (seq) WHERE owner = %s
"""


def owner_of(user: str) -> Any:
    return Scope("default", user, None).owner


class Bench:
    def __init__(self, url: str, workload: Workload) -> None:
        self.url, self.workload = url, workload
        self.memory = VectorStoreRetrieverMemory(url)
        self.sql = psycopg.connect(url, autocommit=True, prepare_threshold=None)
        self.history = workload.users[0].messages
        self.memory.add("0", self.history, user_id="600")
        self.memory.flush()
        self.sql.execute(NOISE)
        self._exchanges = iter(workload.exchanges)
        self._rounds = itertools.count()

    def questions(self) -> list[str]:
        """The same questions every time, so that sizes compare, but spelled anew, so that no cache has them."""
        mark = next(self._rounds)
        return [f"{question} {mark}" for question in self.workload.questions[:QUERIES]]

    def copy(self, users: Iterator[str], messages: int) -> None:
        for copy, user in zip(range(round(messages / len(self.history))), users, strict=False):
            names = {"owner": owner_of(user), "source": owner_of("600"), "user": user, "conversation": str(copy)}
            self.sql.execute(COPY, names | {"copy": copy, "shift": copy * 10_000})
        self.sql.execute("VACUUM ANALYZE")
        self.sql.execute("CHECKPOINT")

    def search(self, user: str) -> tuple[float, float]:
        return time_each(lambda query: self.memory.search(query, user_id=user), self.questions())

    def cold(self, user: str) -> float:
        """Time the first search of a process that has the model, but not this owner's index."""
        with VectorStoreRetrieverMemory(self.url) as fresh:
            fresh.warm_up()
            return timed(lambda: fresh.search(self.questions()[0], user_id=user))[0]

    def exactness(self, user: str) -> tuple[float, float]:
        """Return the share of pgvector's exact top 5 that a semantic search finds, and that scan's time."""
        shares, times = [], []
        for query in self.questions():
            values = [owner_of(user), str(self.memory.embeddings.embed_query(query)), owner_of(user)]
            took, cursor = timed(self.sql.execute, EXACT, values)
            found = self.memory.search(query, user_id=user, mode="semantic", similarity_threshold=0)
            shares.append(
                len({(one.document.metadata["conversationId"], one.document.id) for one in found} & set(cursor)) / 5
            )
            times.append(took)
        return mean(shares), percentiles(times)[0]

    def turn(self, user: str) -> float:
        advisor, times = VectorStoreRetrieverMemoryAdvisor(self.memory, strict=True), []
        for text, reply in itertools.islice(self._exchanges, 30):
            times.append(
                timed(
                    lambda text=text, reply=reply: advisor.after(advisor.before(ChatRequest(text, "live", user)), reply)
                )[0]
            )
            self.memory.flush()
        self.memory.clear("live", user_id=user)
        return percentiles(times)[0]

    def during_import(self) -> tuple[float, float]:
        importing = threading.Thread(
            target=lambda: self.memory.add("0", self.workload.users[1].messages, user_id="new")
        )
        importing.start()
        figures = self.search("600")
        importing.join()
        assert self.memory.pending_vectors(), "the import ended before the searches did"
        self.memory.flush()
        return figures

    def operations(self, user: str) -> dict[str, float]:
        service, tool = self.memory.retrieval(user_id=user), self.memory.as_tool(user_id=user)
        nodes = itertools.cycle(service.node_id("0", message["id"]) for message in self.history[5::7])
        work: dict[str, Callable[[str], object]] = {
            "search": lambda query: self.memory.search(query, user_id=user),
            "search with a filter": lambda query: self.memory.search(query, user_id=user, tags=["none"]),
            "full_text_search": service.full_text_search,
            "semantic_search": service.semantic_search,
            "hierarchy_search, a conversation": lambda _: service.hierarchy_search(service.node_id("0")),
            "hierarchy_search, the whole user": lambda _: service.hierarchy_search(service.node_id()),
            "relation_search, follows": lambda _: service.relation_search(next(nodes), "follows"),
            "relation_search, similar_to": lambda _: service.relation_search(next(nodes), "similar_to"),
            "mixed_graph_search": lambda query: service.mixed_graph_search(next(nodes), query),
            "tool, relation search": lambda query: tool.invoke({"query": query, "search_type": "relation"}),
            "suggest": lambda query: service.suggest(max(query.split(), key=len)[:3]),
            "link": lambda _: service.link(next(nodes), next(nodes), "references"),
        }
        return {name: time_each(operation, self.questions()[:20])[0] for name, operation in work.items()}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--others", type=int, default=1_000_000, help="messages of other users")
    arguments = options.parse_args()
    with server(arguments.database_url) as url, empty_database(url) as database:
        bench = Bench(database, read_workload(arguments.data))
        bench.search("600")
        base, tail = bench.search("600")
        titles = [
            "p50, ms",
            "p95, ms",
            "Ratio",
            "First search, ms",
            "Turn's wait, ms",
            "Exact top 5 kept",
            "pgvector's scan, ms",
        ]
        print_header("Messages in the scope", *titles)
        for size in (600, 10_000, 100_000):
            if size > 600:
                bench.copy(itertools.repeat(str(size)), size)
            cold = bench.cold(str(size))
            bench.search(str(size))
            p50, p95 = bench.search(str(size))
            print_row(
                f"{size:,}", p50, p95, f"{p50 / base:.1f}x", cold, bench.turn(str(size)), *bench.exactness(str(size))
            )
        p50, p95 = bench.during_import()
        print_row("600, during a bulk import", p50, p95, f"{p95 / tail:.1f}x (p95)")

        small, large = bench.operations("600"), bench.operations("100000")
        bench.copy((f"other{number}" for number in itertools.count()), arguments.others)
        time.sleep(2)
        cold, (p50, p95) = bench.cold("600"), bench.search("600")
        [(size, count)] = bench.sql.execute(
            "SELECT pg_database_size(current_database()), count(*) FROM vsmemory.messages"
        )
        print_row(f"600 among {arguments.others:,}", p50, p95, f"{p50 / base:.1f}x", cold, bench.turn("600"))
        print(f"\n{size / count:,.0f} bytes per message, with indexes")

        print_header("p50, ms", "600 messages", "100,000 messages")
        for name in small:
            print_row(name, small[name], large[name])
        bench.memory.close()


if __name__ == "__main__":
    main()
