"""Finds the users whom `scope.exclude_users` names."""

from collections.abc import Callable, Sequence

import polars as pl

from delicious_assets.compute.engine import Rows, sql

# A terminal shows a control character in a name as U+FFFD.
_CONTROL_CODES = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]"


def match_users(
    names: Sequence[str], users: Rows, handles: Rows, *, pseudonym: Callable[[str], str] | None = None
) -> pl.DataFrame:
    """Resolve names to users, and return each matched name's `position` in `names` with its `user_id`.

    `users` has user_id, and `handles` has user_id and handle. An exact id wins. Otherwise a name is compared
    with ids and handles without regard to case or a leading @, and counts only if it fits one user.
    """
    spellings = []
    for position, name in enumerate(name.strip() for name in names):
        spellings.append((position, name, True))
        if pseudonym:
            bare = name.removeprefix("@")
            spellings.append((position, pseudonym(name), True))
            spellings += [(position, pseudonym(other), False) for other in (bare, bare.lower(), f"@{bare}")]
    schema = {"position": pl.Int64, "name": pl.String, "is_exact": pl.Boolean}
    return sql(
        f"""
        WITH known AS (
            SELECT DISTINCT user_id, user_id AS shown FROM users
            UNION ALL SELECT user_id, handle FROM handles
        ), matches AS (
            SELECT position, user_id, is_exact AND name = user_id AS is_certain
            FROM known JOIN typed ON {_normalised_name_sql("shown")} = {_normalised_name_sql("name")}
            QUALIFY is_certain = max(is_certain) OVER (PARTITION BY position)
        )
        SELECT position, min(user_id) AS user_id FROM matches
        GROUP BY position HAVING count(DISTINCT user_id) = 1 ORDER BY position
        """,
        typed=pl.DataFrame(spellings, schema, orient="row"),
        users=users,
        handles=handles,
    ).pl()


def _normalised_name_sql(column: str) -> str:
    """Return SQL that normalises a name: no leading @, NFC, lower case, and control codes masked."""
    return f"regexp_replace(lower(nfc_normalize(ltrim({column}, '@'))), '{_CONTROL_CODES}', chr(65533), 'g')"
