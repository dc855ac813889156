"""What every request must pass: its host, its origin, the token, the rate and the size."""

import secrets
import time
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from driftkeep import limits

UPLOADS, ASSETS = "/api/files", "/assets"
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_BURST_SECONDS = 2
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Beside `hosts` and loopback, a request may name the address that it came in on."""

    def __init__(self, app: ASGIApp, token: str, hosts: Iterable[str] = ()) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = _LOOPBACK | {host.lower() for host in hosts}
        self._allowances: dict[str, tuple[float, float]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        is_upload, size = scope["path"] == UPLOADS, 0
        limit = limits.MAX_UPLOAD_BYTES if is_upload else limits.MAX_REQUEST_BYTES
        too_large = HTTPException(413, f"the body is over the limit of {limit >> 20:,} MiB")

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > limit:
                raise too_large
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, app = Headers(scope=scope), self._app
        refusal = self._refusal(scope, headers)
        if not refusal and int(headers.get("content-length", 0)) > limit:
            refusal = too_large
        if refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await app(scope, counted, marked)

    def _refusal(self, scope: Scope, headers: Headers) -> HTTPException | None:
        host = headers.get("host", "")
        if _name_in(host) not in {*self._hosts, (scope.get("server") or [""])[0]}:
            return HTTPException(
                403, "the Host is not this server; use the address that it printed"
            )
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return HTTPException(403, "the Origin is another site, which may not use this server")
        if not any(secrets.compare_digest(own.encode(), self._token) for own in _tokens(scope)):
            cause = "the token is missing or wrong; use the whole address that the server printed"
            return HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
        if not self._allows((scope.get("client") or [""])[0]):
            cause = f"more than {limits.MAX_REQUESTS_A_SECOND} requests a second; send fewer"
            return HTTPException(429, cause, {"Retry-After": "1"})
        return None

    def _allows(self, client: str) -> bool:
        now, rate = time.monotonic(), limits.MAX_REQUESTS_A_SECOND
        left, since = self._allowances.get(client, (_BURST_SECONDS * rate, now))
        left = min(left + (now - since) * rate, _BURST_SECONDS * rate)
        self._allowances[client] = (left - (left >= 1), now)
        return left >= 1


def _name_in(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _tokens(scope: Scope) -> Iterable[str]:
    """A script's imports keep its folder and drop its query, so assets have it in their path."""
    yield QueryParams(scope["query_string"]).get("token", "")
    yield Headers(scope=scope).get("authorization", "").rpartition(" ")[2]
    if scope["path"].startswith(f"{ASSETS}/"):
        yield scope["path"].split("/")[2]
