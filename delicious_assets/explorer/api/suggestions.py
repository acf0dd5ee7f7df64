"""Declares each kind of suggestion that the API and `delicious suggest` give, and asks its suggester."""

from collections.abc import Mapping
from typing import Annotated, Self

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, model_validator

from delicious_assets.views.snapshot import Snapshot
from delicious_assets.views.words import join_with_and, quoted

MAX_SUGGESTIONS = 100
MAX_CHARACTERS = 2000

_Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]


class _Request(BaseModel):
    """The parameters that every request for suggestions has."""

    model_config = ConfigDict(str_strip_whitespace=True, use_attribute_docstrings=True)

    top: int = Field(default=10, ge=1, le=MAX_SUGGESTIONS)
    """The most rows to give."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Mapping[str, object]) -> Mapping[str, object]:
        """Refuse a misspelt parameter, which would otherwise give a worse answer without a word."""
        if unknown := sorted(given.keys() - cls.model_fields.keys() - {"format"}):
            known = join_with_and(cls.model_fields)
            raise ValueError(f"There is no parameter {quoted(unknown[0])}. The parameters are {known}")
        return given


class UserRequest(_Request):
    """The parameters of a request for one user's bookmarks, people or ties."""

    user: _Text = Field(min_length=1)
    """The user's id, handle or pseudonym. The user may be new."""


class TagRequest(_Request):
    """The parameters of a request for the tags of one post."""

    user: _Text = ""
    """The id, handle or pseudonym of the user who posts. The user may be new."""
    bookmark: _Text = ""
    """The address or id of what is posted. It may be new."""
    title: _Text = ""
    """Its title, or the text of a message."""

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        """Refuse a request that says nothing about the post."""
        if not (self.user or self.bookmark or self.title):
            raise ValueError("Give at least one of user, bookmark and title")
        return self


# Each function imports its own suggester, so that a command loads only the libraries of the one that it asks.


def tags_for_post(snapshot: Snapshot, user: str, bookmark: str, title: str, top: int) -> pl.DataFrame:
    """Suggest tags for a post, the likeliest first. Give at least one of user, bookmark and title."""
    from delicious_assets.semantics.tagging.requests import TagSuggester

    post = {"user_id": user and snapshot.handles.user(user), "bookmark": bookmark, "title": title}
    posts = pl.DataFrame(
        {name: [value or None] for name, value in post.items()}, dict.fromkeys(post, pl.String)
    )
    return snapshot.suggester(TagSuggester).suggest(posts, top)["rank", "tag", "score", "reason"]


def bookmarks_for_user(snapshot: Snapshot, user: str, top: int) -> pl.DataFrame:
    """Suggest bookmarks that a user has not saved, the best first."""
    from delicious_assets.mining.recommendations.requests import BookmarkSuggester

    return snapshot.suggester(BookmarkSuggester).suggest(snapshot.handles.user(user), top).drop("user_id")


def people_for_user(snapshot: Snapshot, user: str, top: int) -> pl.DataFrame:
    """Suggest people whose interests are like a user's, the most similar first."""
    from delicious_assets.mining.interests.requests import PeopleSuggester

    return snapshot.suggester(PeopleSuggester).suggest(snapshot.handles.user(user), top).drop("user_id")


def ties_for_user(snapshot: Snapshot, user: str, top: int) -> pl.DataFrame:
    """Suggest people whom a user might follow, the likeliest first. The study must have follows."""
    from delicious_assets.mining.links.requests import TieSuggester

    return snapshot.suggester(TieSuggester).suggest(snapshot.handles.user(user), top).drop("user_id")
