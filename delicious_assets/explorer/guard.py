"""Keeps other web sites from reading the study or posting review decisions."""

from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from delicious_assets.explorer.api.responses import MAX_ADDRESS_BYTES, json_error, wants_json

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_SECURITY_HEADERS = {
    # Vega compiles its own expressions, hence unsafe-eval.
    "Content-Security-Policy": "default-src 'none'; script-src 'self' 'unsafe-eval'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-cache, Back would still show a stored page, and so flags that have been decided.
    "Cache-Control": "no-store",
}


class Guard:
    """ASGI middleware that blocks DNS rebinding and cross-site posts, and adds security headers.

    `hosts` are the names of the user's own proxies, which are allowed besides the loopback names.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str] = ()) -> None:
        self._app, self._hosts = app, {_host_name(host) for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request to the application or refuse it, and add the security headers to the response."""

        async def with_headers(message: Message) -> None:
            """Send a message, adding the missing security headers if it starts the response."""
            if message["type"] == "http.response.start":
                for header, value in _SECURITY_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(header, value)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        """Return an error response for an unknown Host, a cross-site post or an overlong request, or None."""
        refuse = json_error if wants_json(scope) else PlainTextResponse
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # A site can point its own name at this machine, but cannot change the Host that a browser sends.
        if _host_name(host) not in (*_LOOPBACK, *self._hosts):
            return refuse("This host name is not served. A proxy's needs --allow-host.", 400)
        if refuse is json_error and len(scope["raw_path"]) + len(scope["query_string"]) > MAX_ADDRESS_BYTES:
            return refuse(
                f"The address is longer than {MAX_ADDRESS_BYTES:,} bytes. Send a shorter text.", 414
            )
        origin = headers.get("origin", host).rpartition("://")[2]
        is_same_origin = origin == host or _host_name(origin) in self._hosts
        is_same_origin &= headers.get("sec-fetch-site", "same-origin") == "same-origin"
        if scope["method"] not in ("GET", "HEAD") and not is_same_origin:
            return refuse("Decisions are taken only from the explorer's own pages.", 403)
        return None


def _host_name(host: str) -> str:
    """Return a host's name in lower case, without its port."""
    name, _, port = host.rpartition(":")
    return (name if name and port.isdigit() else host).lower()
