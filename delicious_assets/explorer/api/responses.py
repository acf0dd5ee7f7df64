"""Tells which requests want JSON, and answers them with a page's rows or with an error."""

import polars as pl
from starlette.datastructures import QueryParams
from starlette.responses import Response
from starlette.types import Scope

from delicious_assets.explorer.lookup_runner import LookupRunner
from delicious_assets.views.json_text import to_json
from delicious_assets.views.lookups import Lookup

MAX_ADDRESS_BYTES = 32_000


def wants_json(scope: Scope) -> bool:
    """Tell whether a request is for an address under /api, or has `format=json`."""
    is_api = f"{scope['path']}/".startswith("/api/")
    return is_api or QueryParams(scope["query_string"]).get("format") == "json"


def json_response(value: object, status: int = 200) -> Response:
    """Answer with a value as JSON. Frames within it become lists of objects."""
    return Response(to_json(value), status, media_type="application/json")


def json_error(message: str, status: int) -> Response:
    """Answer with an error's message as JSON."""
    return json_response({"error": message}, status)


def json_overview(runner: LookupRunner, top: int | None, *, only: str = "", **more: pl.DataFrame) -> Response:
    """Answer with the rows of each part of a subject's page: `top` of each, or those that the page shows.

    `only` is the key of the one part to give, and `more` are further parts.
    """
    results = runner.read_parts(lambda lookup: top or lookup.rows_shown, only=only)
    return json_response({result.lookup.key: result.rows for result in results} | more)


def json_listing(runner: LookupRunner, lookup: Lookup, *, sort: str, page: int, page_rows: int) -> Response:
    """Answer with one page of a lookup's rows, their total if it is known, and whether more follow."""
    result = runner.fetch(lookup, page_rows, skip=(page - 1) * page_rows, sort=sort)
    return json_response(
        {"rows": runner.for_programs(result), "total": result.total, "has_more": result.has_more}
    )
