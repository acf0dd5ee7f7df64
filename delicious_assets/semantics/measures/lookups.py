"""Lookups for the growth of any tag's vocabulary, and for a focus tag's network."""

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.views.axes import log_axis
from delicious_assets.views.charts import plot
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.lookups import Lookup


def _draw_growth(_: Query, name: str, tag_months: Query) -> list[Chart]:
    """Plot a tag's cumulative vocabulary against its cumulative posts, month by month, on log axes."""
    months = sql(
        f"""SELECT (sum(posts) OVER so_far)::BIGINT AS x, (sum(new_neighbours) OVER so_far)::BIGINT AS y,
                month AS name
            FROM t WHERE tag = {literal(name)} WINDOW so_far AS (ORDER BY month) ORDER BY month""",
        t=tag_months,
    )
    return [
        chart | {"height": 190} for chart in plot(log_axis("Posts"), log_axis("Other tags"), line=months.pl())
    ]


LOOKUPS = (
    Lookup(
        "tag",
        "growth",
        "Vocabulary growth",
        """SELECT year, posts, (sum(new_tags) OVER (ORDER BY year))::BIGINT AS vocabulary
           FROM (SELECT month[:4] AS year, sum(posts)::BIGINT AS posts, sum(new_neighbours) AS new_tags
                 FROM tag_months WHERE tag = $name GROUP BY ALL)""",
        position=60,
        caption="The other tags that have shared a post with it, as its posts add up month by month.",
        form="chart",
        order="year",
        draw=_draw_growth,
    ),
    Lookup(
        "tag",
        "network",
        "Its network",
        "SELECT nodes, edges, heaps_exponent FROM network_summary WHERE network = 'tag:' || $name",
        position=80,
        form="facts",
        headings={"nodes": "Tags", "edges": "Pairs of them", "heaps_exponent": "Heaps' exponent"},
    ),
)
