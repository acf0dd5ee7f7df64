"""The walk model and the null model, fitted to each focus tag."""

from collections import defaultdict
from functools import partial

import polars as pl

from delicious_assets.build import StepCache, TableResult, Tables, table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.kernels import thread_map
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.by_network import (
    digests,
    frames_of,
    in_words,
    kept_posts,
    of_network,
    stacked,
)
from delicious_assets.semantics.fit.candidates import Candidates
from delicious_assets.semantics.fit.comparison import fit_tag
from delicious_assets.semantics.fit.settings import TagFitSettings
from delicious_assets.semantics.focus.settings import NetworkSettings
from delicious_assets.semantics.measures.closed import closed_vocabulary
from delicious_assets.semantics.posts import NamedPosts

_PARTS = {
    "tag_fits": "verdict",
    "tag_fit_models": "models",
    "tag_fit_gaps": "gaps",
    "tag_fit_curves": "curves",
    "vocabulary_forecast": "forecast",
    "vocabulary_backtests": "backtests",
}


def winners_are_closer(tag_fits: Query, tag_fit_models: Query) -> Rows:
    """A model that is called the winner has the smaller distance of the two."""
    return sql(
        """FROM fits JOIN (
               SELECT network, arg_min(model, distance) AS closer
               FROM models WHERE model <> 'shuffle' GROUP BY ALL
           ) USING (network) WHERE winner NOT IN (closer, 'undecided')""",
        fits=tag_fits,
        models=tag_fit_models,
    )


@table_asset(group="tags_as_walks/tag_fit", tables=list(_PARTS), checks=[winners_are_closer])
def fits_to_tags(
    focus_posts: Query,
    tag_popularity: Query,
    settings: TagFitSettings,
    networks: NetworkSettings,
    seed: int,
    cache: StepCache,
) -> Tables:
    fitting = partial(
        fit_tag,
        **settings.model_dump(),
        include_focus=networks.include_focus,
        closed_tags=closed_vocabulary(tag_popularity),
        seed=seed,
    )
    kept, candidates = kept_posts(focus_posts, "user_id"), Candidates(seed)
    hashes = digests(kept)
    # A search is one trial after another, so tags are fitted side by side, and threads may run no SQL.
    posts = {network: NamedPosts.read(of_network(kept, network)).posts for network in hashes}

    def fit_one(network: str) -> dict[str, pl.DataFrame] | TooLittleData:
        key = [hashes[network], fitting.keywords]
        try:
            return cache.frames(key, lambda: frames_of(fitting(posts=posts[network], candidates=candidates)))
        except TooLittleData as why:
            return why

    found, remarks = {}, defaultdict(list)
    for network, fit in zip(posts, thread_map(fit_one, posts), strict=True):
        if isinstance(fit, TooLittleData):
            remarks[str(fit)].append(network)
            continue
        found[network] = fit
        count, used = fit["verdict"].select("posts", "posts_used").row(0)
        if used < count:
            remarks[f"Fitted and judged on {used:,} of {count:,} posts, evenly spread."].append(network)
        if fit["verdict"]["noise_floor"].has_nulls():
            remarks["One user made most of its posts, so there is no noise floor."].append(network)
    notes = [f"{in_words(networks)}: {remark}" for remark, networks in remarks.items()]
    note = " ".join(notes) or (None if found else "There is no focus tag to fit. See networks.tags.")
    return {table: TableResult(stacked(found, part), note) for table, part in _PARTS.items()}
