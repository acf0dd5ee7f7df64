"""This module adds the most copied texts to the report's section on coordination."""

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.views.exhibits import ReportSection, listing, top_rows

_TEXT_LENGTH = 200


@listing(
    "The most copied texts",
    "Texts of six words or more that several accounts posted, exactly or nearly. A place here is no flag. A "
    "shared link's headline and a text that its accounts post week after week are not evidence of collusion.",
)
def most_copied(copied_texts: Query) -> pl.DataFrame:
    """List the texts that the most accounts posted."""
    return top_rows(
        f"""SELECT coalesce(if(length(text) > {_TEXT_LENGTH}, text[:{_TEXT_LENGTH}] || '…', text), 'Not kept')
                AS "Text",
            users AS "Accounts", messages AS "Messages",
            strftime(first_at, '%Y-%m-%d') || ' to ' || strftime(last_at, '%Y-%m-%d') AS "Posted",
            explanation AS "Explanation"
        FROM t ORDER BY rank""",
        t=copied_texts,
    )


SECTION = ReportSection("coordination", position=46, details={"Copied texts": (most_copied,)})
