"""The explorer as a Starlette application."""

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
from starlette.responses import Response
from starlette.routing import Route

from delicious_assets import explorer
from delicious_assets.errors import InputError
from delicious_assets.explorer import answers, pages
from delicious_assets.explorer.facts import BadRequest
from delicious_assets.explorer.guard import Guard
from delicious_assets.report import page
from delicious_assets.report.page.html import vega_script
from delicious_assets.study.reviews import ReviewConflict
from delicious_assets.views.addresses import FOLDERS, Subject
from delicious_assets.views.lookups import lookups
from delicious_assets.views.sections import sections
from delicious_assets.views.snapshot import Reader

_LONGEST_POST = 100_000
_STATIC: dict[str, Callable[[], str]] = {
    "explorer.css": (files(explorer) / "static/explorer.css").read_text,
    "explorer.js": (files(explorer) / "static/explorer.js").read_text,
    "charts.js": (files(page) / "charts.js").read_text,
    "vega.js": vega_script,
}


def application(folder: Path, *, is_read_only: bool = False, hosts: Collection[str] = ()) -> Starlette:
    """The explorer of the study in a folder. `hosts` are the names of the user's own proxies."""
    reader = Reader(folder)
    # Found now, so that the first visitor does not wait for every analysis to be imported.
    lookups("study")
    sections()

    def showing(subject: Subject) -> Callable[[Request], Response]:
        def show(request: Request) -> Response:
            given = {**request.query_params, **request.path_params}
            return reader.read(lambda now: answers.show(now, subject, given, is_read_only=is_read_only))

        return show

    async def decide(request: Request) -> Response:
        if is_read_only:
            raise HTTPException(403, "This explorer is read-only.")
        form = b""
        async for piece in request.stream():
            if len(form := form + piece) > _LONGEST_POST:
                raise HTTPException(413, "That note is too long.")
        choice = answers.Choice.model_validate(dict(parse_qsl(form.decode(errors="replace"))))
        # Whatever stops the decision, the page that says so gives the note back.
        request.state.note = choice.note
        try:
            return await run_in_threadpool(reader.read, lambda now: answers.decide(now, choice))
        except ReviewConflict:
            return await run_in_threadpool(reader.read, lambda now: answers.conflict(now, choice))

    def problem(request: Request, error: Exception) -> Response:
        snapshot = None
        with suppress(InputError):
            snapshot = reader.read(lambda now: now)
        status, message = _explained(error)
        # The folder may be named after a user, and is no business of a visitor's.
        for path in (f" --study {folder}", f"{folder}/", f"{folder}: "):
            message = message.replace(path, "")
        note = getattr(request.state, "note", "")
        return pages.rendered("problem.html", snapshot, status, message=message, note=note)

    routes = [
        Route("/", showing("study")),
        Route("/search", showing("search")),
        Route("/report", lambda _: reader.read(answers.report)),
        Route("/reviews", decide, methods=["POST"]),
        Route("/static/{name}", _static),
        *(
            Route(f"/{plural}{name}", showing(subject))
            for subject, plural in FOLDERS.items()
            for name in ("", "/{id:path}")
        ),
        Route("/{table}", showing("study")),
    ]
    handlers = dict.fromkeys([HTTPException, BadRequest, ValidationError, InputError], problem)
    return Starlette(routes=routes, middleware=[Middleware(Guard, hosts)], exception_handlers=handlers)


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, "There is no such page." if error.detail == "Not Found" else error.detail
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return 400, f"{first['loc'][0]}: {first['msg']}."
    return 400 if isinstance(error, BadRequest) else 503, str(error)


def _static(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _STATIC:
        raise HTTPException(404)
    content, tag = _content(name)
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304)
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(content, media_type=kind, headers={"ETag": tag})


@cache
def _content(name: str) -> tuple[bytes, str]:
    content = _STATIC[name]().encode()
    return content, f'"{crc32(content):x}"'
