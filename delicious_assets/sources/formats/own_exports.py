"""What `delicious export posts` writes beside the posts: addresses, and the zone of their months."""

from dataclasses import replace
from zoneinfo import ZoneInfo, available_timezones

from delicious_assets.compute.engine import sql
from delicious_assets.sources.formats import hetrec
from delicious_assets.sources.records import Part


def completed(posts: Part) -> list[Part]:
    parts = [replace(posts, time_zone=_calendar(posts))]
    if "url" in posts.roles:
        listed = "SELECT DISTINCT bookmark, NULL::VARCHAR AS title, url FROM posts WHERE url IS NOT NULL"
        parts.append(Part(posts.format, "titles", sql(listed, posts=posts.rows)))
    return parts


def _calendar(posts: Part) -> str | None:
    """The zone that the table states, or else the first in which each post lies in its `month`."""
    stated = "min(calendar)" if "calendar" in posts.roles else "NULL::VARCHAR"
    months = sql(
        f"""SELECT month, min(time) AS first, max(time) AS last, {stated} AS zone
            FROM (SELECT * REPLACE (try_cast(time AS TIMESTAMPTZ) AS time) FROM posts)
            WHERE year(time) BETWEEN 1995 AND 9000 GROUP BY month""",
        posts=posts.rows,
    ).pl()
    known = available_timezones() - {"localtime", "Factory"}
    ends = [(month, time) for month, *times, _ in months.iter_rows() for time in times]
    for zone in (*sorted(known & set(months["zone"])), "UTC", hetrec.ZONE, *sorted(known)):
        if all(f"{time.astimezone(ZoneInfo(zone)):%Y-%m}" == month for month, time in ends):
            return None if zone == "UTC" else zone
    return None
