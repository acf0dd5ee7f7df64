"""This part of the report shows which groups the users form."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.addresses import address
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import bars
from delicious_assets.views.colours import BLUE, GREY, group_colour
from delicious_assets.views.exhibits import Chart, ReportSection, figure, finding, listing, top_rows
from delicious_assets.views.groups import STABILITY_CAPTION, STABILITY_SQL, describe_stability
from delicious_assets.views.headlines import Headline, doublings
from delicious_assets.views.words import count_phrase, join_labels, join_with_and, quoted

_GRAPHS = {"follows": "who follows whom", "interests": "shared interests"}
_COMMUNITIES_DRAWN, _COMMUNITIES_CHARTED = 10, 3


@finding("These data cannot show groups of users", analysis="communities")
def main_communities(community_summary: Query, communities: Query) -> Iterator[str]:
    """Yield sentences on the number of communities, their modularity, and the largest one's tags."""
    rows, summary = (
        sql("FROM t ORDER BY community", t=communities).pl(),
        community_summary.pl().row(0, named=True),
    )
    if rows.is_empty():
        yield "Users form no groups that are clearly more than chance."
        return
    text = f"By {_GRAPHS[summary['graph']]}, {summary['users']:,} users form {len(rows):,} communities"
    users, tags, is_stable = rows.select("users", "tags", "is_stable").row(0)
    distinction = f" and stands out for {join_with_and(quoted(tag, 20) for tag in tags[:3])}" if tags else ""
    caveat = "" if is_stable else ", but its borders are uncertain"
    largest = rows.head(_COMMUNITIES_CHARTED).select("community", "tags", "users").rows()
    yield Headline(
        f"{text}. The largest has {count_phrase(users, 'member')}{distinction}{caveat}.",
        effect=doublings(summary["modularity"], summary["rewired_high"]),
        is_pattern=True,
        users=summary["users"],
        link=address("study", table="communities"),
        bars=[
            (", ".join(quoted(tag, 16) for tag in tags[:2]) or f"Community {number}", users)
            for number, tags, users in largest
        ],
        unit=" users",
    )
    main = (rows["users"].cum_sum() < 0.9 * summary["users"]).sum() + 1
    if 1 < main < len(rows) / 2:
        yield f"The largest {main:,} communities hold nine users in ten."
    stability = describe_stability(rows["is_stable"][:main].to_list(), len(rows))
    yield (
        f"The division has a modularity of {summary['modularity']:.2f}, against "
        f"{summary['rewired_modularity']:.2f} with the ties rewired at random. {stability}"
    )


@figure(
    "Communities against chance",
    "Modularity is the share of ties that lie within communities, less the share that chance would put "
    "there. Even a random graph can be divided, so the grey bar is the one to beat. Its whisker spans the "
    "rewirings.",
    columns=1,
)
def community_modularity(community_summary: Query, communities: Query) -> list[Chart]:
    """Draw the modularity beside that of rewired graphs, and the sizes of the largest communities."""
    scores = sql(
        """SELECT 'By ' || graph AS label, modularity AS value, value AS low, value AS high, label AS series
           FROM t UNION ALL
           SELECT 'Rewired', rewired_modularity, rewired_low, rewired_high, 'Rewired' FROM t
           ORDER BY series""",
        t=community_summary,
    ).pl()
    largest = sql(
        f"""SELECT community, tags, 100 * users / sum(users) OVER () AS value, value AS low, value AS high
            FROM t ORDER BY community LIMIT {_COMMUNITIES_DRAWN}""",
        t=communities,
    ).pl()
    labels = [
        f"{number}. {join_labels(tags[:3]) or 'No distinctive tag'}"
        for number, tags in largest["community", "tags"].rows()
    ]
    colours = dict(zip(labels, map(group_colour, largest["community"]), strict=True))
    label = pl.Series(labels, dtype=pl.String)
    largest = largest.drop("tags").with_columns(label=label, series=label)
    return [
        *bars(scores, Axis("Modularity"), colours={scores["label"][0]: BLUE, "Rewired": GREY}),
        *bars(largest, Axis("Share of users, %"), title="The largest communities", colours=colours),
    ]


@listing(
    "Communities",
    "A distinctive tag is used by more members than by other users who have as many tags. The shares are of "
    f"members' ties that stay inside the community. {STABILITY_CAPTION}",
)
def community_list(communities: Query) -> pl.DataFrame:
    """List the largest communities with their distinctive tags and best connected members."""
    return top_rows(
        f"""SELECT community AS "Community", users AS "Members", tags[:6] AS "Distinctive tags",
            leaders[:2] AS "Best connected", round(inner_share, 2) AS "Ties inside",
            round(chance_share, 2) AS "By chance", {STABILITY_SQL} AS "Stability"
        FROM t ORDER BY community""",
        t=communities,
    )


SECTION = ReportSection(
    "communities",
    "Which groups do users form?",
    "Users are tied by their follows or, without follows, to the few whose bookmarks and tags are most like "
    "theirs. Several runs of the Leiden method divide them, and communities are listed only if the division "
    "beats chance.",
    position=55,
    findings=(main_communities,),
    exhibits=(community_modularity, community_list),
)
