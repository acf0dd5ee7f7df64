"""The focus tags, their posts, and the steps in their growth."""

from delicious_assets.build import TableResult, Tables, table_asset
from delicious_assets.common.tag_ranking import robust_posts
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.semantics.by_network import NO_FOCUS
from delicious_assets.semantics.focus import selection, steps
from delicious_assets.semantics.focus.settings import NetworkSettings


@table_asset(group="how_tags_relate/networks", tables=["focus_tags", "focus_posts", "oversized_posts"])
def focus_on_tags(posts: Query, tag_popularity: Query, settings: NetworkSettings) -> Tables:
    wanted, max_tags = settings.tags, settings.max_tags
    chosen = sql(
        "SELECT network, tag, rank, every.posts FROM chosen JOIN every USING (tag) ORDER BY rank",
        chosen=selection.choose_tags(robust_posts(tag_popularity), tags=wanted, ranks=settings.ranks),
        every=tag_popularity,
    ).pl()
    tags = chosen["tag"].to_list()
    missing = ", ".join(tag for tag in wanted if selection.as_stored(tag) not in tags)
    note = None if tags else NO_FOCUS
    if missing:
        note = f"No post has these of networks.tags: {missing}."
    return {
        "focus_tags": TableResult(chosen, note),
        "focus_posts": TableResult(selection.posts_around(posts, tags, max_tags=max_tags), note),
        "oversized_posts": selection.oversized_posts(posts, max_tags=max_tags),
    }


@table_asset(group="how_tags_relate/networks")
def growth_steps(focus_posts: Query, settings: NetworkSettings) -> Rows:
    return steps.growth_steps(focus_posts, settings=settings)
