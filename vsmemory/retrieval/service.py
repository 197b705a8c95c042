"""Text search and graph walks within one scope."""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol, Unpack

from vsmemory.errors import InvalidInputError, RetrievalError
from vsmemory.indexing.indexer import Indexer, Progress
from vsmemory.nodes import Link, Node, RelationType
from vsmemory.retrieval.graph import Graph, Step
from vsmemory.retrieval.index import Mask, OwnerIndex
from vsmemory.retrieval.options import SearchArguments, SearchOptions
from vsmemory.retrieval.results import SearchResult
from vsmemory.retrieval.search import Searcher, check_query
from vsmemory.scope import Id, Scope, parse_id
from vsmemory.settings import Settings
from vsmemory.storage.links import LinkStore
from vsmemory.twins import twin

DEFAULT_RESULTS = 10
_EXPANDED_HITS = 3


class Parts(Protocol):
    """What the service needs of a running memory."""

    settings: Settings
    searcher: Searcher
    indexer: Indexer
    links: LinkStore


class RetrievalService:
    """Made by `memory.retrieval(...)`. The searches take the keyword arguments of `memory.search` too."""

    def __init__(self, scope: Scope, parts: Callable[[], Parts]) -> None:
        self._scope = scope
        self._parts = parts

    def full_text_search(
        self, query: str, max_results: int = DEFAULT_RESULTS, **arguments: Unpack[SearchArguments]
    ) -> list[SearchResult]:
        """Search by keywords. "Quoted phrases" must match exactly; other words may have a typo."""
        return self.search(query, max_results, **(arguments | {"mode": "keyword"}))

    def semantic_search(
        self, query: str, max_results: int = DEFAULT_RESULTS, **arguments: Unpack[SearchArguments]
    ) -> list[SearchResult]:
        return self.search(query, max_results, **(arguments | {"mode": "semantic"}))

    def search(
        self, query: str, max_results: int = DEFAULT_RESULTS, **arguments: Unpack[SearchArguments]
    ) -> list[SearchResult]:
        return self._parts().searcher.search(self._scope, query, self._options(max_results, arguments))

    def hierarchy_search(self, start: str, max_depth: int = 3) -> list[str]:
        """Return the nodes below one, level by level: user, conversation, turn, message."""
        graph = self._graph(self._index())
        return graph.node_ids(graph.walk([graph.number(start)], graph.down(), max_depth))

    def relation_search(self, start: str, relation: str, max_depth: int = 3) -> list[str]:
        """Return the nodes that a relation leads to, nearest first."""
        graph = self._graph(self._index(with_vectors=relation == RelationType.SIMILAR_TO))
        return graph.node_ids(
            graph.walk([graph.number(start)], graph.relation(parse_id("relation", relation)), max_depth)
        )

    def mixed_graph_search(
        self,
        start: str,
        query: str,
        max_depth: int = 2,
        include_hierarchy: bool = True,
        include_semantic_relations: bool = True,
        max_results: int = DEFAULT_RESULTS,
        **arguments: Unpack[SearchArguments],
    ) -> list[SearchResult]:
        """Rank by a query the messages near a node, along edges in either direction."""

        def steps(graph: Graph) -> list[Step]:
            return (graph.down() + graph.up()) * include_hierarchy + graph.every_relation() * include_semantic_relations

        def reached(index: OwnerIndex) -> Mask:
            graph = self._graph(index)
            return graph.messages(graph.walk([graph.number(start)], steps(graph), max_depth))

        return self._rank_within(reached, query, max_results, arguments)

    def expanded_search(
        self, query: str, max_results: int = DEFAULT_RESULTS, **arguments: Unpack[SearchArguments]
    ) -> list[SearchResult]:
        """Return the query's best hits and the messages one relation away from them. Filters apply to the results."""
        hits = [Node.parse(hit.node_id) for hit in self.search(query, _EXPANDED_HITS)]

        def reached(index: OwnerIndex) -> Mask:
            graph, start = (
                self._graph(index),
                [found for hit in hits if (found := index.find(hit)) is not None],
            )
            near = graph.messages(graph.walk(start, graph.every_relation(), max_depth=1))
            near[start] = True
            return near

        return self._rank_within(reached, query, max_results, arguments) if hits else []

    def suggest(self, prefix: str, max_results: int = DEFAULT_RESULTS) -> list[str]:
        """Complete the last word of a prefix from the scope's own words."""
        return self._parts().searcher.suggest(self._scope, check_query(prefix), self._options(max_results, {}))

    def rebuild_index(self, progress: Progress | None = None) -> None:
        """Redo the scope's terms and vectors. `progress` is told how many passages are done, and of how many."""
        index, conversation = self._index(), self._scope.conversation_id
        total = len(index.keys) if conversation is None else index.in_conversation(conversation)[index.message_of].sum()
        self._parts().indexer.rebuild(self._scope, int(total), progress)

    def node_id(self, conversation_id: Id | None = None, message_id: Id | None = None) -> str:
        """Return the id of a message or a conversation, or with no arguments that of the scope's root."""
        conversation = self._scope.conversation_id if conversation_id is None else conversation_id
        if conversation is None and message_id is None:
            return Node("user").id
        message = None if message_id is None else parse_id("message_id", message_id)
        return Node.of(parse_id("conversation_id", conversation), message).id

    @staticmethod
    def locate(node_id: str) -> tuple[str | None, str | None]:
        """Return the conversation id and the message id that a node id stands for."""
        node = Node.parse(node_id)
        return node.conversation_id or None, node.message_id or None

    def link(self, source: str, target: str, relation: str) -> bool:
        """Store a relation, read as "source supersedes target", and return whether it is new."""
        return self._parts().links.add(self._scope, self._link(source, target, relation))

    def unlink(self, source: str, target: str, relation: str) -> bool:
        return self._parts().links.remove(self._scope, self._link(source, target, relation))

    def links(self, node: str | None = None) -> list[Link]:
        """Return the scope's stored links, or those from and to one node."""
        links = (link for link in self._parts().links.read(self._scope) if node in (None, link.source, link.target))
        return [link for link in links if self._holds(link.source) and self._holds(link.target)]

    afull_text_search = twin(full_text_search)
    asemantic_search = twin(semantic_search)
    asearch = twin(search)
    ahierarchy_search = twin(hierarchy_search)
    arelation_search = twin(relation_search)
    amixed_graph_search = twin(mixed_graph_search)
    aexpanded_search = twin(expanded_search)
    asuggest = twin(suggest)
    arebuild_index = twin(rebuild_index)
    alink = twin(link)
    aunlink = twin(unlink)
    alinks = twin(links)

    def _options(self, max_results: int, arguments: SearchArguments) -> SearchOptions:
        if not isinstance(max_results, int) or max_results < 1:
            raise InvalidInputError("max_results must be a whole number, 1 or more.")
        settings = self._parts().settings
        return SearchOptions.of(
            settings, {**arguments, "top_k": min(arguments.get("top_k") or max_results, settings.max_search_results)}
        )

    def _index(self, *, with_vectors: bool = False) -> OwnerIndex:
        searcher, options = self._parts().searcher, self._options(1, {})
        reading = searcher.read(self._scope, options)
        behind = with_vectors and searcher.awaits_vectors(reading, options, None)
        return (searcher.catch_up(reading, options) if behind else reading).index

    def _graph(self, index: OwnerIndex) -> Graph:
        return Graph(index, self._scope, lambda: self._parts().searcher.related_cosine(index))

    def _rank_within(
        self, reached: Callable[[OwnerIndex], Mask], query: str, max_results: int, arguments: SearchArguments
    ) -> list[SearchResult]:
        options = self._options(max_results, {"similarity_threshold": 0, **arguments})
        return self._parts().searcher.search(self._scope, query, options, lru_cache(1)(reached))

    def _holds(self, node_id: str) -> bool:
        return self._scope.conversation_id in (None, Node.parse(node_id).conversation_id)

    def _link(self, source: str, target: str, relation: str) -> Link:
        if not (self._holds(source) and self._holds(target)):
            raise RetrievalError("Both ends of a link must be in this scope.")
        return Link(source, str(parse_id("relation", relation)), target)
