"""Recover the URLs and the time zone from a table that `delicious export posts` wrote."""

from dataclasses import replace
from zoneinfo import ZoneInfo, available_timezones

from delicious_assets.compute.engine import sql
from delicious_assets.sources.formats import hetrec
from delicious_assets.sources.records import Part


def restore_zone_and_urls(posts: Part) -> list[Part]:
    """Return the exported posts with their time zone set, and a part of titles with any URLs."""
    parts = [replace(posts, time_zone=_infer_time_zone(posts))]
    if "url" in posts.roles:
        listed = "SELECT DISTINCT bookmark, NULL::VARCHAR AS title, url FROM posts WHERE url IS NOT NULL"
        parts.append(Part(posts.format, "titles", sql(listed, posts=posts.rows)))
    return parts


def _infer_time_zone(posts: Part) -> str | None:
    """Return a time zone in which every post falls in its `month`, or None for UTC or if none fits.

    The zone that the table states is tried first.
    """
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
