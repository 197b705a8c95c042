"""The page's routes."""

from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from vsmemory.errors import InvalidInputError, RetrievalError, VSMemoryError
from vsmemory.memory.vector import VectorStoreRetrieverMemory
from vsmemory.web.backfill import Backfill
from vsmemory.web.cards import Card
from vsmemory.web.guard import Guard
from vsmemory.web.place import Page, Place
from vsmemory.web.recent import RecentSearches
from vsmemory.web.shelf import Shelf
from vsmemory.web.wording import Wording

View = tuple[str, dict[str, Any]]  # a template, and its values


def create_app(memory: VectorStoreRetrieverMemory, token: str) -> Starlette:
    site = Site(memory, token)
    routes = [
        Route("/", site.show),
        Route("/suggestions", site.suggest),
        Route("/indexing", site.report_indexing),
        Route("/indexing", site.fill_in_vectors, methods=["POST"]),
        Route("/favourite", site.set_favourite, methods=["POST"]),
        Route("/delete", site.delete, methods=["POST"]),
        Route("/clear-recent", site.clear_recent, methods=["POST"]),
        Mount("/static", StaticFiles(packages=[("vsmemory.web", "static")])),
    ]
    return Starlette(
        routes=routes, middleware=[Middleware(Guard, token)], exception_handlers={VSMemoryError: site.explain_failure}
    )


class Site:
    def __init__(self, memory: VectorStoreRetrieverMemory, token: str) -> None:
        self._memory = memory
        self._token = token
        self._recent = RecentSearches()
        self._backfill = Backfill(memory)
        self._templates = Environment(
            loader=PackageLoader("vsmemory.web"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters["local"] = self._local_time

    def show(self, request: Request) -> Response:
        place = Place.of(request)
        template, values = self._of_owner(place) if place.has_owner else self._owners(place)
        return self._render(request, place, template, values | {"indexing": self._indexing(request)})

    def suggest(self, request: Request) -> Response:
        return JSONResponse(Shelf(self._memory, Place.of(request)).suggest())

    def report_indexing(self, request: Request) -> Response:
        return JSONResponse(self._indexing(request))

    def fill_in_vectors(self, request: Request) -> Response:
        self._backfill.start()
        return _back_to(Place.of(request))

    def set_favourite(self, request: Request) -> Response:
        place, asked = Place.of(request), request.query_params
        Shelf(self._memory, place).set_favourite(asked.get("node", ""), "on" in asked)
        return _back_to(place, starred=asked["node"])

    def delete(self, request: Request) -> Response:
        place, node_id = Place.of(request), request.query_params.get("node", "")
        Shelf(self._memory, place).delete(node_id)
        return _back_to(place, preview=None if place.preview == node_id else place.preview, deleted=1)

    def clear_recent(self, request: Request) -> Response:
        place = Place.of(request)
        self._recent.clear(place)
        return RedirectResponse(place.afresh(), 303)

    def explain_failure(self, request: Request, error: Exception) -> Response:
        """Keep the reader's place if it can be read: with the model out of order, keyword mode still works."""
        try:
            place = Place.of(request)
        except InvalidInputError:
            place = Place(token=self._token)
        status = 400 if isinstance(error, InvalidInputError | RetrievalError) else 503
        return self._render(request, place, "failure.html", {"cause": str(error)}, status)

    def _owners(self, place: Place) -> View:
        page = Page.of(self._memory.owners(), place.offset)
        return "owners.html", {"page": page, "status": self._memory.status(), "namespace": self._memory.namespace}

    def _of_owner(self, place: Place) -> View:
        shelf = Shelf(self._memory, place)
        template, values = self._list(place, shelf)
        if place.preview:
            values |= {"thread": shelf.thread(place.preview), "links": list(shelf.links(place.preview))}
        return template, values | {"conversations": shelf.conversations, "recent": self._recent.of(place)}

    def _list(self, place: Place, shelf: Shelf) -> View:
        asked = bool(place.q.strip())
        if place.view == "favourites":
            return "favourites.html", {"page": shelf.favourites()}
        if place.view == "prompt":
            turn = shelf.prompt() if asked else None
            recalled = [Card.of_result(result) for result in turn.report.recalled] if turn else []
            return "prompt.html", {"turn": turn, "recalled": recalled}
        if asked:
            page = shelf.search(place.offset)
            self._recent.note(place)
            first = shelf.search(0, size=1) if place.offset else page  # so that bars have one scale on every page
            best = max((card.result.score for card in first.items if card.result), default=0)
            return "results.html", {"page": page, "best": best}
        if place.conversation:
            return "messages.html", {"page": shelf.latest(place.conversation)}
        return "conversations.html", {"page": Page.of(shelf.conversations.values(), place.offset)}

    def _indexing(self, request: Request) -> dict[str, Any]:
        progress, say = self._backfill.progress(), Wording.of(request)
        if progress.error:
            text = say("indexing_failed", cause=progress.error)
        else:
            text = say("indexing_pending", count=progress.pending) if progress.pending else say("indexing_done")
        return progress._asdict() | {"text": text}

    def _render(
        self, request: Request, place: Place, template: str, values: dict[str, Any], status: int = 200
    ) -> Response:
        shared = {"place": place, "say": Wording.of(request), "asked": request.query_params}
        absent: dict[str, Any] = {"conversations": {}, "recent": [], "indexing": None, "thread": None}
        return HTMLResponse(self._templates.get_template(template).render(shared | absent | values), status)

    def _local_time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self._memory.settings.time_zone):%Y-%m-%d %H:%M}"


def _back_to(place: Place, **changes: object) -> Response:
    return RedirectResponse(place.url("/", **changes), 303)
