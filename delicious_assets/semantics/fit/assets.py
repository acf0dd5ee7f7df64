"""The step that fits the walk model and the null model to each focus tag."""

from collections import defaultdict
from functools import partial

import polars as pl
from threadpoolctl import threadpool_limits

from delicious_assets.build import StepCache, TableResult, Tables, table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.kernels import thread_map
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.by_network import (
    concat_networks,
    describe_networks,
    frame_fields,
    network_digests,
    network_posts,
    select_network,
)
from delicious_assets.semantics.fit.candidates import Candidates
from delicious_assets.semantics.fit.comparison import fit_tag
from delicious_assets.semantics.fit.settings import TagFitSettings
from delicious_assets.semantics.focus.settings import NetworkSettings
from delicious_assets.semantics.measures.closed_vocabulary import closed_vocabulary_size
from delicious_assets.semantics.posts import NamedPosts

_FIELD_OF_TABLE = {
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


@table_asset(group="tags_as_walks/tag_fit", tables=list(_FIELD_OF_TABLE), checks=[winners_are_closer])
def fits_to_tags(
    focus_posts: Query,
    tag_popularity: Query,
    settings: TagFitSettings,
    networks: NetworkSettings,
    seed: int,
    cache: StepCache,
) -> Tables:
    """Fit both models to every focus tag, and note the tags that were skipped or subsampled."""
    fit_with_settings = partial(
        fit_tag,
        **settings.model_dump(),
        include_focus=networks.include_focus,
        closed_tags=closed_vocabulary_size(tag_popularity),
        seed=seed,
    )
    real_posts, candidates = network_posts(focus_posts, "user_id"), Candidates(seed)
    post_digests = network_digests(real_posts)
    # One search is sequential, so tags are fitted in parallel. Threads may not run SQL, so read posts first.
    posts = {network: NamedPosts.read(select_network(real_posts, network)).posts for network in post_digests}

    def fit_one(network: str) -> dict[str, pl.DataFrame] | TooLittleData:
        """Fit one network, or load its fit from the cache. `TooLittleData` is returned, not raised."""
        key = [post_digests[network], fit_with_settings.keywords]
        try:
            return cache.frames(
                key, lambda: frame_fields(fit_with_settings(posts=posts[network], candidates=candidates))
            )
        except TooLittleData as error:
            return error

    # The largest go first, so that no thread is left with a long fit at the end.
    by_size = sorted(posts, key=lambda network: -len(posts[network].codes))
    with threadpool_limits(1):
        outcomes = dict(zip(by_size, thread_map(fit_one, by_size), strict=True))
    fits, networks_by_note = {}, defaultdict(list)
    for network, fit in sorted(outcomes.items()):
        if isinstance(fit, TooLittleData):
            networks_by_note[str(fit)].append(network)
            continue
        fits[network] = fit
        count, used = fit["verdict"].select("posts", "posts_used").row(0)
        if used < count:
            networks_by_note[f"Fitted and judged on {used:,} of {count:,} posts, evenly spread."].append(
                network
            )
        if fit["verdict"]["noise_floor"].has_nulls():
            networks_by_note["One user made most of its posts, so there is no noise floor."].append(network)
    notes = [f"{describe_networks(networks)}: {text}" for text, networks in networks_by_note.items()]
    note = " ".join(notes) or (None if fits else "There is no focus tag to fit. See networks.tags.")
    return {table: TableResult(concat_networks(fits, part), note) for table, part in _FIELD_OF_TABLE.items()}
