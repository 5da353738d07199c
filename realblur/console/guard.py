"""Who may talk to the console.

Everything under /api/ needs a header of our own. A form, an <img> or a <script> cannot send one, and a script of
another origin needs a CORS permission that is never given. There is no cookie, since every port of a host would get it.
"""

import ipaddress
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TOKEN_HEADER = "X-Realblur-Token"
MAX_BODY_BYTES = 65_536
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        """Without a token, the header may hold anything, and only loopback is served."""
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        answer = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await answer(scope, receive, send_guarded)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        if not self._is_ours(host.partition(":")[0]):
            return 403, "Open the console by the address that it printed."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "The console answers only its own page."
        if "transfer-encoding" in headers or int(length) > MAX_BODY_BYTES:
            return 413, f"A request must state its length, which is at most {MAX_BODY_BYTES:,} bytes."
        if not path.startswith("/api/"):
            return None
        if TOKEN_HEADER not in headers:
            return 403, f"A request needs the header {TOKEN_HEADER}."
        if self._token and not secrets.compare_digest(headers[TOKEN_HEADER].encode(), self._token.encode()):
            return 403, "The token is wrong or missing. Open the address that the console printed: it changes each run."
        return None

    def _is_ours(self, name: str) -> bool:
        """Any site can point a name of its own at this computer (DNS rebinding), so only addresses count."""
        try:
            return ipaddress.IPv4Address(name).is_loopback or self._token is not None
        except ValueError:
            return name == "localhost"
