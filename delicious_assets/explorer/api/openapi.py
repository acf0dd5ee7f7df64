"""Describes the API as an OpenAPI 3.1 document, made from the models that validate its requests."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel

from delicious_assets.explorer.api.endpoints import ENDPOINTS
from delicious_assets.explorer.api.responses import MAX_ADDRESS_BYTES
from delicious_assets.explorer.handlers import PageParams
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.schema import Column
from delicious_assets.study.reviews.filters import FlagFilter
from delicious_assets.views.addresses import PATH_SEGMENTS
from delicious_assets.views.lookups import lookups

Schema = dict[str, Any]

_TYPES: dict[str, Schema] = {
    "VARCHAR": {"type": "string"},
    "VARCHAR[]": {"type": "array", "items": {"type": "string"}},
    "BIGINT": {"type": "integer"},
    "INTEGER": {"type": "integer"},
    "DOUBLE": {"type": "number"},
    "BOOLEAN": {"type": "boolean"},
    "TIMESTAMP WITH TIME ZONE": {"type": "string", "format": "date-time"},
}
_ERRORS = {
    "400": "A parameter is missing or wrong, or the host name is not served.",
    "404": "There is no such address, or the study has no such subject.",
    "414": f"The address is longer than {MAX_ADDRESS_BYTES:,} bytes.",
    "503": "The study cannot answer, as when a table is not built. The message says what to run.",
    "default": "Any other failure.",
}
_FORMAT = {"name": "format", "in": "query", "required": True, "schema": {"type": "string", "enum": ["json"]}}
_LISTING = ("top", "page", "sort", "period")


@cache
def openapi_document() -> Schema:
    """Return the OpenAPI document of the suggestions and of the pages' JSON."""
    operations = {
        path: _operation(
            str(endpoint.suggest.__doc__),
            _parameters(endpoint.parameters),
            _object(rows=_rows(endpoint.columns)),
        )
        | {"operationId": f"suggest_{path.rpartition('/')[2]}"}
        for path, endpoint in ENDPOINTS.items()
    }
    any_rows = {"type": "array", "items": {"type": "object"}}
    schemas = {
        "Error": _object(error={"type": "string", "description": "The cause and the way out."}),
        "Listing": _object(
            rows=any_rows,
            total={
                "type": ["integer", "null"],
                "description": "The rows on all pages, if they were counted.",
            },
            has_more={"type": "boolean", "description": "Whether the next page has rows."},
        ),
        "Parts": {
            "description": "The rows of each part of a page, by its key. A part that is not built is absent.",
            "type": "object",
            "additionalProperties": any_rows,
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "The delicious-assets explorer",
            "description": "Read-only access to one study. Times are ISO 8601, with their offset.",
            "version": version("delicious-assets"),
        },
        "paths": {path: {"get": operation} for path, operation in (*operations.items(), *_pages())},
        "components": {
            "schemas": schemas,
            "responses": {status: _response(text, _named("Error")) for status, text in _ERRORS.items()},
        },
    }


def _pages() -> Iterator[tuple[str, Schema]]:
    """Yield the path and the operation of each page that answers `format=json`."""
    listing, parts = _named("Listing"), _named("Parts")
    either = {"oneOf": [listing, parts]}

    def page(summary: str, answer: Schema, *names: str, more: Sequence[Schema] = ()) -> Schema:
        """Describe a page that takes these parameters of `PageParams`, and `more`."""
        return _operation(summary, [_FORMAT, *_parameters(PageParams, names), *more], answer)

    yield "/", page("The parts of the home page.", parts, "top")
    yield "/search", page("What matches a search.", either, "q", "table", *_LISTING)
    yield "/compare", page("Tags over time.", either, "tags", "measure", "table", *_LISTING)
    yield "/report", page("The report's findings.", _object(rows=_rows(CATALOGUE["report"].columns)))
    for key, lookup in lookups("study").items():
        if key in ("flags", "to_review"):
            yield (
                f"/{key}",
                page(f"{lookup.title}.", listing, "top", "page", "sort", more=_parameters(FlagFilter)),
            )
        elif key in PATH_SEGMENTS.values():
            summary = f"{lookup.title}, or with `id` the page of one of them."
            yield f"/{key}", page(summary, either, "id", "table", *_LISTING)
        else:
            yield f"/{key}", page(f"{lookup.title}.", listing, *_LISTING)
    in_path = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    for subject, plural in PATH_SEGMENTS.items():
        span = ("since", "until") if subject == "ring" else ()
        yield (
            f"/{plural}/{{id}}",
            page(f"The page of one {subject}.", either, "table", *_LISTING, *span, more=[in_path]),
        )


def _operation(summary: str, parameters: list[Schema], answer: Schema) -> Schema:
    """Describe one GET request, with its answer and its errors."""
    errors = {status: {"$ref": f"#/components/responses/{status}"} for status in _ERRORS}
    responses = {"200": _response("The rows.", answer), **errors}
    return {"summary": summary, "parameters": parameters, "responses": responses}


def _parameters(model: type[BaseModel], names: Iterable[str] | None = None) -> list[Schema]:
    """Describe the named fields of a model, or all of them, as query parameters."""
    schema = model.model_json_schema()
    return [
        {
            "name": name,
            "in": "query",
            "required": name in schema.get("required", ()),
            "schema": schema["properties"][name],
        }
        for name in (schema["properties"] if names is None else names)
    ]


def _rows(columns: Sequence[Column]) -> Schema:
    """Describe a list of rows with these columns of the catalogue."""
    fields = {}
    for column in columns:
        kind = _TYPES[column.type]
        nullable = {"type": [kind["type"], "null"]} if column.is_nullable else {}
        fields[column.name] = kind | nullable | {"description": column.meaning}
    return {"type": "array", "items": _object(**fields)}


def _object(**fields: Schema) -> Schema:
    """Describe an object that has exactly these fields."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _response(description: str, schema: Schema) -> Schema:
    """Describe a response whose body is JSON."""
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _named(name: str) -> Schema:
    """Refer to one of the document's shared schemas."""
    return {"$ref": f"#/components/schemas/{name}"}
