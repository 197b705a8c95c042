"""Let in only the person who started the page, and tell their browser to trust nothing else."""

from secrets import compare_digest

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp

from vsmemory.web.wording import Wording

_OWN_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under no-referrer, the page's own forms would send "Origin: null"
    "X-Content-Type-Options": "nosniff",
}


class Guard(BaseHTTPMiddleware):
    """The token travels in every address. A cookie would also be sent to the machine's other ports."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        super().__init__(app)
        self._token = token.encode()

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        if refusal := self._refusal(request):
            response: Response = PlainTextResponse(Wording.of(request)(refusal), 403)
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> str | None:
        host = request.headers.get("host", "")
        if host.rsplit(":", 1)[0] not in _OWN_NAMES:  # any port, so that an SSH tunnel works
            return "wrong_host"
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return "wrong_origin"
        if not compare_digest(request.query_params.get("token", "").encode(), self._token):
            return "wrong_token"
        return None
