"""Store and read the links between an owner's nodes."""

from vsmemory.errors import RetrievalError
from vsmemory.nodes import Link, Node
from vsmemory.scope import Scope, hashed
from vsmemory.storage.database import Database, Statement
from vsmemory.storage.faults import MissingRowError


class LinkStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, scope: Scope, link: Link) -> bool:
        """Return whether the link is new."""
        try:
            return self._change("link", scope, link)
        except MissingRowError:
            raise RetrievalError("Both ends of a link must exist, under the same owner.") from None

    def remove(self, scope: Scope, link: Link) -> bool:
        """Return whether there was such a link."""
        return self._change("unlink", scope, link)

    def read(self, scope: Scope) -> list[Link]:
        rows = self._database.run("links", owner=scope.owner)
        return [Link(Node.of(*row[:2]).id, row[2], Node.of(*row[3:]).id) for row in rows]

    def _change(self, name: str, scope: Scope, link: Link) -> bool:
        source, target = Node.parse(link.source), Node.parse(link.target)
        if not {source.kind, target.kind} <= {"message", "conversation"}:
            raise RetrievalError("Only messages and conversations can be linked.")
        values = {
            "owner": scope.owner,
            "key": hashed(source.id, link.relation, target.id),
            "relation": link.relation,
            "source_conversation": source.conversation_id,
            "source_message": source.message_id or None,
            "target_conversation": target.conversation_id,
            "target_message": target.message_id or None,
        }
        statements: list[Statement] = [("touch", values), (name, values), ("mark_linked", values)]
        return bool(self._database.run_all(statements)[1])
