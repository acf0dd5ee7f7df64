"""Steps that choose the focus tags, collect their posts and find jumps in their vocabulary growth."""

from delicious_assets.build import TableResult, Tables, table_asset
from delicious_assets.common.tag_ranking import robust_tag_counts
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.semantics.by_network import NO_FOCUS_NOTE
from delicious_assets.semantics.focus import selection
from delicious_assets.semantics.focus.growth_steps import find_growth_steps
from delicious_assets.semantics.focus.settings import NetworkSettings


@table_asset(group="how_tags_relate/networks", tables=["focus_tags", "focus_posts", "oversized_posts"])
def focus_on_tags(posts: Query, tag_popularity: Query, settings: NetworkSettings) -> Tables:
    """Choose the focus tags, collect their posts, and list the posts that have too many tags."""
    wanted, max_tags = settings.tags, settings.max_tags
    chosen = sql(
        "SELECT network, tag, rank, popularity.posts FROM chosen JOIN popularity USING (tag) ORDER BY rank",
        chosen=selection.choose_tags(robust_tag_counts(tag_popularity), tags=wanted, ranks=settings.ranks),
        popularity=tag_popularity,
    ).pl()
    tags = chosen["tag"].to_list()
    missing = ", ".join(tag for tag in wanted if selection.normalize_tag(tag) not in tags)
    note = None if tags else NO_FOCUS_NOTE
    if missing:
        note = f"No post has these of networks.tags: {missing}."
    return {
        "focus_tags": TableResult(chosen, note),
        "focus_posts": TableResult(selection.select_focus_posts(posts, tags, max_tags=max_tags), note),
        "oversized_posts": selection.oversized_posts(posts, max_tags=max_tags),
    }


@table_asset(group="how_tags_relate/networks")
def growth_steps(focus_posts: Query, settings: NetworkSettings) -> Rows:
    """Find the jumps in each focus tag's vocabulary that come from one post or from one user's day."""
    return find_growth_steps(focus_posts, settings=settings)
