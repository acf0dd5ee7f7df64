"""Lists the endpoints that give suggestions. The routes and the OpenAPI document are both made from this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from pydantic import BaseModel

from delicious_assets.explorer.api import suggestions
from delicious_assets.explorer.api.suggestions import TagRequest, UserRequest
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.schema import Column, integer, number, text
from delicious_assets.views.snapshot import Snapshot


@dataclass(frozen=True)
class Endpoint:
    """One kind of suggestion: its parameters, the function that answers them, and the columns of its rows."""

    parameters: type[BaseModel]
    suggest: Callable[..., pl.DataFrame]
    """Takes a snapshot and the parameters. Its docstring is the endpoint's summary."""
    columns: Sequence[Column]

    def rows(self, snapshot: Snapshot, params: Mapping[str, str]) -> pl.DataFrame:
        """Validate a request's parameters, and return its suggestions."""
        return self.suggest(snapshot, **self.parameters.model_validate(params).model_dump())


def _columns_of(table: str) -> list[Column]:
    """Return the columns of a table of suggestions, without the user whom the request names."""
    return [column for column in CATALOGUE[table].columns if column.name != "user_id"]


_TAG_COLUMNS = (
    integer("rank", "1 for the likeliest tag."),
    text("tag", "The suggested tag."),
    number("score", "The calibrated probability that the post gets this tag."),
    text("reason", "What speaks for the tag."),
)

ENDPOINTS = {
    "/api/suggest/tags": Endpoint(TagRequest, suggestions.tags_for_post, _TAG_COLUMNS),
    "/api/suggest/bookmarks": Endpoint(
        UserRequest, suggestions.bookmarks_for_user, _columns_of("suggested_bookmarks")
    ),
    "/api/suggest/people": Endpoint(UserRequest, suggestions.people_for_user, _columns_of("similar_users")),
    "/api/suggest/ties": Endpoint(UserRequest, suggestions.ties_for_user, _columns_of("predicted_links")),
}
