"""The step that fits the walk model and the null model to each focus tag."""

from collections import defaultdict
from functools import partial
from typing import Any, TypeAlias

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
from delicious_assets.semantics.fit.comparison import fit_tag, too_few_posts
from delicious_assets.semantics.fit.settings import TagFitSettings
from delicious_assets.semantics.focus.settings import NetworkSettings
from delicious_assets.semantics.measures.closed_vocabulary import closed_vocabulary_size
from delicious_assets.semantics.posts import NamedPosts

_Outcome: TypeAlias = dict[str, pl.DataFrame] | TooLittleData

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
    real_posts = network_posts(focus_posts, "user_id")
    # The largest go first, so that no thread is left with a long fit at the end.
    sizes = sql("SELECT network, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC, 1", t=real_posts).pl().rows()
    outcomes: dict[str, _Outcome] = {
        network: too_few_posts(size, settings) for network, size in sizes if size < settings.min_posts
    }
    if large := [network for network, _ in sizes if network not in outcomes]:
        options = {
            **settings.model_dump(),
            "include_focus": networks.include_focus,
            "closed_tags": closed_vocabulary_size(tag_popularity),
            "seed": seed,
        }
        outcomes |= zip(large, _fit_networks(real_posts, large, options, cache), strict=True)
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


def _fit_networks(
    posts: Query, networks: list[str], options: dict[str, Any], cache: StepCache
) -> list[_Outcome]:
    """Fit each network with the options of `fit_tag`, or load its fit from the cache."""
    digests, candidates = network_digests(posts), Candidates(options["seed"])
    # One search is sequential, so tags are fitted in parallel. Threads may not run SQL, so read posts first.
    own_posts = {network: NamedPosts.read(select_network(posts, network)).posts for network in networks}

    def fit_one(network: str) -> _Outcome:
        """Return one network's tables. `TooLittleData` is returned, not raised."""
        fit = partial(fit_tag, own_posts[network], candidates=candidates, **options)
        try:
            return cache.frames([digests[network], options], lambda: frame_fields(fit()))
        except TooLittleData as error:
            return error

    # The fits already use every core, and the threads of BLAS would spin between their small products.
    with threadpool_limits(1):
        return thread_map(fit_one, networks)
