"""This module draws the report's figure of when the rings acted."""

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.charts import timeline
from delicious_assets.views.exhibits import Chart, figure
from delicious_assets.views.words import quoted

_RINGS_SHOWN, _MEMBERS_SHOWN, _TIME_BINS = 4, 12, 100


@figure(
    "When the rings acted",
    "A dot marks when a member posted something that another member posted too, and grows with the posts. "
    "It covers a hundredth of its ring's span of time, so dots in a column may be hours apart. The first "
    f"{_RINGS_SHOWN} rings are drawn. `delicious explore` draws every ring.",
    paper="Five users who were given a few common bookmarks each month stood out at once.",
    columns=1,
    asset="collusion_rings",
)
def ring_activity(collusion_rings: Query, collusion_evidence: Query) -> list[Chart]:
    """Draw a timeline for each of the first rings, with a row of dots for each member's evidence posts."""
    dots = sql(
        f"""WITH members AS (
            SELECT ring, user_id FROM evidence WHERE ring <= {_RINGS_SHOWN} GROUP BY ring, user_id
            QUALIFY row_number() OVER (PARTITION BY ring ORDER BY count(*) DESC, user_id) <= {_MEMBERS_SHOWN}
        ), spans AS (
            SELECT ring, epoch_ms(first_active_at) AS start,
                (epoch_ms(last_active_at) - start) // {_TIME_BINS} + 1 AS step
            FROM rings)
        SELECT ring, user_id, min(epoch_ms(posted_at)) AS x, count(*) AS y
        FROM evidence JOIN members USING (ring, user_id) JOIN spans USING (ring)
        GROUP BY ring, user_id, (epoch_ms(posted_at) - start) // step ORDER BY ALL""",
        evidence=collusion_evidence,
        rings=collusion_rings,
    ).pl()
    dots = dots.with_columns(label=pl.Series(map(quoted, dots["user_id"]))).drop("user_id")
    shown = sql(
        f"SELECT ring, size, last_active_at FROM t ORDER BY ring LIMIT {_RINGS_SHOWN}", t=collusion_rings
    )
    return [
        timeline(
            dots.filter(ring=ring),
            title=f"Ring {ring}, last active on {last:%Y-%m-%d}",
            subtitle=f"The {_MEMBERS_SHOWN} most involved of its {size:,} accounts"
            if size > _MEMBERS_SHOWN
            else f"Its {size} accounts",
            what="Posts",
        )
        for ring, size, last in shown.pl().rows()
    ]
