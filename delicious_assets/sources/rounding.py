"""Detect long ids that were rounded by a spreadsheet or as floats.

Reading them would silently merge users.
"""

from pathlib import Path

from delicious_assets.compute.engine import parquet, sql
from delicious_assets.errors import InputError
from delicious_assets.sources.records import MESSAGE, Part
from delicious_assets.sources.tables.names import format_names

_ROUNDED = rf"({MESSAGE}(.*/)?)?(\d([.,]\d+)?[eE]\+\d+|\d{{16,}}\.0)"


def refuse_rounded_ids(part: Part, rows_path: Path) -> None:
    """Raise InputError if the ids of users or bookmarks have lost digits.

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
    found = (
        sql(f"SELECT coalesce({user}, {padded}), {other} FROM rows", rows=parquet([rows_path])).pl().row(0)
    )
    groups = (["user", "fan"], ["bookmark", "message", "repost", "followed"])
    for example, group in zip(found, groups, strict=True):
        if example and (roles := [role for role in group if role in part.roles]):
            raise InputError(
                f"the ids in {' or '.join(part.roles[role] for role in roles)} have been rounded "
                f"({example}) by a spreadsheet or as floats, so different ones may now be equal. Export them "
                f"again as text, or name another column with --set columns.{roles[0]}=NAME. "
                f"Its columns are {format_names(part.columns)}"
            )
