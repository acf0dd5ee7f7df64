"""Builds the report's section on what was read and what was left out."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, row_count, sql
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.words import count_phrase, join_with_and


def with_first_posts_in_terms(sources: Query) -> Query:
    """Return the sources, with "posted" for "saved" in the first post of those that hold messages."""
    return sql(
        r"""SELECT * REPLACE (if(regexp_matches(roles::VARCHAR, '\b(message|text)='),
            regexp_replace(first_post, '^(\S+) saved ', '\1 posted '), first_post) AS first_post) FROM t""",
        t=sources,
    )


@finding("There are no sources")
def left_out(
    sources: Query, posts: Query, follows: Query, messages: Query, scope_summary: Query
) -> Iterator[str]:
    """Yield sentences on how many rows were read, left out as invalid or private, and merged as repeats."""
    files = sources.pl()
    counts = {
        "invalid row": int(files["rows_rejected"].sum()),
        "private row": int(files["rows_private"].sum()),
        "private tag": int(files["private_tags"].sum()),
        "unreadable file": len(files.filter(format="unreadable")),
    }
    parts = [count_phrase(count, noun) for noun, count in counts.items() if count]
    read = count_phrase(int(files["rows_read"].sum()), "row")
    yield f"The study read {read} and left out {join_with_and(parts) if parts else 'nothing'}."
    if count := row_count(messages):
        yield (
            f"It holds {count_phrase(count, 'message')} and {count_phrase(row_count(posts), 'post')}. "
            "A user who repeats a link makes a new message, but no new post."
        )
        return
    kept = {
        noun: sql("SELECT count(*) FROM t", t=rows).value() + scope_summary.pl()[f"{noun}s_left_out"].sum()
        for noun, rows in {"post": posts, "follow": follows}.items()
    }
    used = int(files["rows_used"].sum())
    if (merged := used - sum(kept.values())) > 0:
        repeats = f"{count_phrase(merged, 'row')} repeat{'s' * (merged == 1)} a user’s bookmark"
        kept_counts = join_with_and(count_phrase(n, noun) for noun, n in kept.items() if n)
        yield (
            f"The {used:,} rows used make {kept_counts}: "
            f"{repeats}{' or follow' if kept['follow'] else ''}. That is normal in a file with a row for "
            "each tag. Such rows are merged, and a post has the earliest time and all the tags of its rows."
        )


@listing("Sources", "Every row read was used, rejected as invalid, or left out as private.")
def files(sources: Query) -> pl.DataFrame:
    """List each source file with its format and its rows read, used, rejected and private."""
    return top_rows(
        """SELECT source AS "File", format AS "Format", rows_read AS "Rows", rows_used AS "Used",
            rows_rejected AS "Rejected", rows_private AS "Private", problem AS "Remark"
        FROM sources ORDER BY rows_read DESC, sha256""",
        sources=sources,
    )


@listing("How each source was read", "If a column has the wrong role, name the right one in the settings.")
def readings(sources: Query) -> pl.DataFrame:
    """List each source's encoding, the roles given to its columns, and its first post."""
    return top_rows(
        """SELECT source AS "File", concat_ws('; ', encoding, array_to_string(roles, ', '),
                'ignored: ' || nullif(array_to_string(ignored_columns, ', '), '')) AS "Encoding and columns",
            first_post AS "First post"
        FROM sources WHERE roles <> [] ORDER BY rows_read DESC, sha256""",
        sources=with_first_posts_in_terms(sources),
    )


@listing("Why rows were rejected", "`delicious export rejected_rows` lists each of them by file and row.")
def rejections(rejected_rows: Query) -> pl.DataFrame:
    """List the reasons for which rows were rejected, with the number of rows for each."""
    return top_rows(
        'SELECT reason AS "Reason", count(*) AS "Rows" FROM t GROUP BY ALL ORDER BY 2 DESC, 1',
        t=rejected_rows,
    )


SECTION = ReportSection("data", position=11, findings=(left_out,), exhibits=(files, readings, rejections))
