"""Routes the explorer's requests, as a Starlette application."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qsl
from zlib import crc32

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from delicious_assets import explorer
from delicious_assets.errors import InputError
from delicious_assets.explorer import decisions, handlers, pages, queue_pages
from delicious_assets.explorer.api.endpoints import ENDPOINTS
from delicious_assets.explorer.api.openapi import openapi_document
from delicious_assets.explorer.api.responses import json_error, json_response, wants_json
from delicious_assets.explorer.guard import Guard
from delicious_assets.explorer.lookup_runner import BadRequest
from delicious_assets.report import page
from delicious_assets.report.page.html import vega_script
from delicious_assets.views.addresses import PATH_SEGMENTS, Subject
from delicious_assets.views.lookups import lookups
from delicious_assets.views.sections import sections
from delicious_assets.views.snapshot import SnapshotReader

_MAX_POST_BYTES = 100_000
_OPENAPI = "/api/openapi.json"
_REVALIDATE = {"Cache-Control": "no-cache"}
_STATIC: dict[str, Callable[[], str]] = {
    "explorer.css": (files(explorer) / "static/explorer.css").read_text,
    "explorer.js": (files(explorer) / "static/explorer.js").read_text,
    "charts.js": (files(page) / "charts.js").read_text,
    "vega.js": vega_script,
}


def create_app(
    folder: Path, *, is_read_only: bool = False, hosts: Collection[str] = (), user_header: str | None = None
) -> Starlette:
    """Create the explorer's web application for a study.

    hosts: the names of the user's own proxies.
    user_header: the header in which a proxy names the moderator, if it is not to be guessed.
    """
    # Without a proxy, nothing vouches for such a header.
    trusted = [user_header] if user_header else decisions.USER_HEADERS if hosts else ()
    reader = SnapshotReader(folder)
    # These are loaded now, so that the first visitor does not wait for every analysis to be imported.
    lookups("study")
    sections()

    def page_handler(subject: Subject) -> Callable[[Request], Response]:
        """Return the request handler for the pages of one kind of subject."""

        def show(request: Request) -> Response:
            """Answer a request for a page from the latest snapshot."""
            params = _parameters(request)
            return reader.read(
                lambda latest: handlers.show_page(latest, subject, params, is_read_only=is_read_only)
            )

        return show

    def suggest(request: Request) -> Response:
        """Answer a request for suggestions from the latest snapshot."""
        endpoint, params = ENDPOINTS[request.scope["path"]], _parameters(request)
        return json_response({"rows": reader.read(lambda latest: endpoint.rows(latest, params))})

    def report(request: Request) -> Response:
        """Answer a request for the report."""
        return reader.read(lambda latest: handlers.show_report(latest, as_json=wants_json(request.scope)))

    async def post_decision(request: Request) -> Response:
        """Record a posted review decision, or show the conflict if a flag has changed meanwhile."""
        if is_read_only:
            raise HTTPException(403, "This explorer is read-only.")
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_POST_BYTES:
                raise HTTPException(413, "That note is too long.")
        form = decisions.DecisionForm.parse(dict(parse_qsl(body.decode(errors="replace"))))
        # If the decision fails, the error page shows the note, so that it is not lost.
        request.state.note = form.note
        by, params = decisions.proxy_user(request.headers, trusted), dict(request.query_params)
        if form.alert:
            return await run_in_threadpool(
                reader.read, lambda latest: decisions.decide_on_flag(latest, form, by)
            )
        return await run_in_threadpool(
            reader.read, lambda latest: decisions.decide_on_batch(latest, form, by, params)
        )

    def next_flag(request: Request) -> Response:
        """Redirect to the next flag that waits for a review."""
        return reader.read(lambda latest: queue_pages.show_next_flag(latest, _parameters(request)))

    def error_page(request: Request, error: Exception) -> Response:
        """Answer an exception with a page or with JSON, without revealing the study's folder."""
        status, message = _status_and_message(error, request)
        # The folder may be named after a user, and is no business of a visitor's.
        for path in (f" --study {folder}", f"{folder}/", f"{folder}: "):
            message = message.replace(path, "")
        if wants_json(request.scope):
            response = json_error(message, status)
        else:
            snapshot = None
            with suppress(InputError):
                snapshot = reader.read(lambda latest: latest)
            note, typed = getattr(request.state, "note", ""), getattr(error, "typed", "")
            response = pages.render_template(
                "problem.html", snapshot, status, message=message, note=note, typed=typed
            )
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    routes = [
        *(Route(path, suggest) for path in ENDPOINTS),
        Route(_OPENAPI, lambda _: json_response(openapi_document())),
        Route("/", page_handler("study")),
        Route("/search", page_handler("search")),
        Route("/compare", page_handler("compare")),
        Route("/report", report),
        Route("/reviews", post_decision, methods=["POST"]),
        Route("/next_flag", next_flag),
        Route("/static/{name}", _serve_static),
        *(
            Route(f"/{plural}{name}", page_handler(subject))
            for subject, plural in PATH_SEGMENTS.items()
            for name in ("", "/{id:path}")
        ),
        Route("/{table}", page_handler("study")),
    ]
    on_error = dict.fromkeys([HTTPException, BadRequest, ValidationError, InputError], error_page)
    return Starlette(
        routes=routes, middleware=[Middleware(Guard, hosts)], exception_handlers={**on_error, 500: _bug}
    )


def _parameters(request: Request) -> dict[str, str]:
    """Return the parameters of a request's query and path."""
    given = {**request.query_params, **request.path_params}
    # A NUL character would end the text of an SQL statement.
    return {key: value.replace("\0", "\ufffd") for key, value in given.items()}


def _bug(request: Request, _: Exception) -> Response:
    """Answer an unexpected exception, which the server then logs."""
    respond = json_error if wants_json(request.scope) else PlainTextResponse
    return respond("The explorer failed to answer. Its terminal shows why.", 500)


def _status_and_message(error: Exception, request: Request) -> tuple[int, str]:
    """Return the HTTP status and the message that the error page gives for an exception."""
    if isinstance(error, HTTPException):
        listed = f" {_OPENAPI} lists the addresses." if wants_json(request.scope) else ""
        reworded = {
            "Not Found": f"There is no such page.{listed}",
            "Method Not Allowed": f"This address does not take {request.method} requests.",
        }
        return error.status_code, reworded.get(error.detail, error.detail)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return 400, ": ".join([*map(str, first["loc"][:1]), f"{first['msg'].removeprefix('Value error, ')}."])
    return 400 if isinstance(error, BadRequest) else 503, str(error)


def _serve_static(request: Request) -> Response:
    """Serve a script or style sheet, or answer 304 if the browser's copy has the same ETag."""
    name = request.path_params["name"]
    if name not in _STATIC:
        raise HTTPException(404)
    content, tag = _static_content(name)
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=_REVALIDATE)
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(content, media_type=kind, headers={"ETag": tag, **_REVALIDATE})


@cache
def _static_content(name: str) -> tuple[bytes, str]:
    """Return a static file's bytes and its ETag."""
    content = _STATIC[name]().encode()
    return content, f'"{crc32(content):x}"'
