"""This module narrows the queue, in the same way for the explorer, the command line and Python."""

from typing import Literal, TypeAlias

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

StatusChoice: TypeAlias = Literal["waiting", "new", "grown", "cleared", "confirmed", "left_out"]


class FlagFilter(BaseModel):
    """These are conditions that a listed flag must all meet."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    status: StatusChoice | None = None
    """`waiting` is `new` or `grown`. `confirmed` includes `left_out`."""
    kind: Literal["ring", "account"] | None = None
    search: str = ""
    """This text must be in the id, the reason or a member's name, in any case."""
    min_members: int = Field(default=0, ge=0, lt=10**12)
    min_posts: int = Field(default=0, ge=0, lt=10**12)

    def apply(self, flags: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of the queue that meet every condition, in their order."""
        statuses = {"waiting": ["new", "grown"], "confirmed": ["confirmed", "left_out"]}
        text = pl.concat_str("alert", "reason", pl.col("users").list.join("\n"), separator="\n")
        return flags.filter(
            pl.col("status").is_in(statuses.get(self.status, [self.status])) if self.status else True,
            pl.col("kind") == self.kind if self.kind else True,
            text.str.to_lowercase().str.contains(self.search.strip().lower(), literal=True),
            pl.col("users").list.len() >= self.min_members,
            pl.col("posts").list.sum() >= self.min_posts,
        )
