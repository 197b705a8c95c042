"""Each owner's last searches. They are kept in this process only."""

import threading

from vsmemory.web.place import Place

_KEPT = 6


class RecentSearches:
    def __init__(self) -> None:
        self._queries: dict[tuple[str | None, str | None], list[str]] = {}
        self._lock = threading.Lock()

    def of(self, place: Place) -> list[str]:
        return self._queries.get(_owner(place), [])

    def note(self, place: Place) -> None:
        with self._lock:
            self._queries[_owner(place)] = list(dict.fromkeys([place.q.strip(), *self.of(place)]))[:_KEPT]

    def clear(self, place: Place) -> None:
        with self._lock:
            self._queries.pop(_owner(place), None)


def _owner(place: Place) -> tuple[str | None, str | None]:
    return place.user, None if place.user else place.conversation
