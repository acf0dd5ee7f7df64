"""Detect long ids that were rounded by a spreadsheet or as floats.

Reading them would silently merge users.
"""

from pathlib import Path

from delicious_assets.compute.engine import parquet, sql
from delicious_assets.errors import InputError
from delicious_assets.sources.file_groups import rows_by_source
from delicious_assets.sources.records import MESSAGE, Part
from delicious_assets.sources.tables.names import format_names

_ROUNDED = rf"({MESSAGE}(.*/)?)?(\d([.,]\d+)?[eE]\+\d+|\d{{16,}}\.0)"


def find_rounded_ids(rows_path: Path) -> dict[int, list[tuple[str | None, ...]]]:
    """Map each source to one row, with examples of a user's id and a bookmark's that have lost digits.

    A spreadsheet keeps 15 digits. It shows a longer number with an exponent, or padded with zeros.
    """
    is_long = """strlen("user") BETWEEN 18 AND 20 AND try_cast("user" AS UBIGINT) IS NOT NULL"""
    user, other = (
        f"""min(CASE WHEN prefix({id}, 'http') THEN NULL WHEN contains({id}, '+') OR suffix({id}, '.0')
            THEN nullif(regexp_extract({id}, '^{_ROUNDED}$', 3), '') END)"""
        for id in ('"user"', "other")
    )
    padded = f"""if(bool_and(CASE WHEN {is_long} THEN rtrim("user", '0')[16:] = '' END),
        'ending in zeros', NULL)"""
    found = f"SELECT source_id, coalesce({user}, {padded}), {other} FROM rows GROUP BY source_id"
    return rows_by_source(sql(found, rows=parquet([rows_path])))


def refuse_rounded_ids(part: Part, found: tuple[str | None, ...]) -> None:
    """Raise InputError if a part's row of `find_rounded_ids` has an example."""
    groups = (["user", "fan"], ["bookmark", "message", "repost", "followed"])
    for example, group in zip(found, groups, strict=True):
        if example and (roles := [role for role in group if role in part.roles]):
            raise InputError(
                f"the ids in {' or '.join(part.roles[role] for role in roles)} have been rounded "
                f"({example}) by a spreadsheet or as floats, so different ones may now be equal. Export them "
                f"again as text, or name another column with --set columns.{roles[0]}=NAME. "
                f"Its columns are {format_names(part.columns)}"
            )
