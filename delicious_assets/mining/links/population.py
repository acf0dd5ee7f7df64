"""Chooses the users and the labelled pairs on which link models are judged, as in Chen et al. 2008."""

from dataclasses import dataclass, replace

import numpy as np

from delicious_assets.common.codes import CodedPosts
from delicious_assets.common.coverage import FollowCoverage
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.links.community import EncodedCommunity, read_community
from delicious_assets.mining.links.graph import FollowGraph
from delicious_assets.mining.links.pairs import Pairs, sample_pairs
from delicious_assets.mining.links.settings import LinkSettings

# With fewer ties than this, too few fall within a third of the users to evaluate a model on them.
_ENOUGH_TIES = 200


@dataclass(frozen=True)
class JudgedPopulation:
    """A community, its `members` who have posts and enough ties, and labelled pairs of those members."""

    community: EncodedCommunity
    follows: Rows
    """The follows among the users whose lists are complete."""
    members: Array
    pairs: Pairs
    note: str


def choose_population(
    posts: Rows, coded: CodedPosts, coverage: FollowCoverage, *, settings: LinkSettings, seed: int
) -> JudgedPopulation:
    """Read the follows and draw the pairs, or raise TooLittleData if there are too few."""
    notes, follows = [note] if (note := coverage.note(posts)) else [], coverage.graph()
    if complete_users := coverage.complete_users():
        coded = coded.for_users(complete_users)
    if sql("SELECT 1 FROM follows LIMIT 1", follows=follows).pl().is_empty():
        raise TooLittleData(" ".join([*notes, "None of them follows another. Crawl again for more."]))
    community = read_community(coded, follows, max_entries=settings.max_entries)
    graph = _choose_target(community.graph, community.posters, settings)
    members = _members(graph, community.posters, settings)
    link_noun = "follows, given or received" if graph.is_one_way else "ties"
    who = f"{len(members):,} users with posts and {settings.min_ties} or more {link_noun}"
    try:
        pairs = sample_pairs(
            graph, members, linked=graph.ties, settings=settings, rng=np.random.default_rng(seed)
        )
    except TooLittleData as error:
        reason = f"The {who} make {error}. Add follows, or lower links.min_ties."
        raise TooLittleData(" ".join([*notes, reason])) from None
    notes.append(
        f"{pairs.is_tie.sum():,} linked and {np.sum(~pairs.is_tie):,} unlinked pairs among the {who}."
    )
    if _count_ties_among(graph, members) > settings.max_ties:
        notes.append(f"The ties are a sample of {settings.max_ties:,} (links.max_ties).")
    return JudgedPopulation(replace(community, graph=graph), follows, members, pairs, " ".join(notes))


def matrix_notes(community: EncodedCommunity, fitted_users: int, settings: LinkSettings) -> list[str]:
    """Return a sentence for each limit on the size of the matrices and their SVDs that applies."""
    matrices = community.bookmarks, community.tags
    limits = {
        "The busiest users' bookmarks, tags or days are sampled (links.max_entries).": any(
            usage.is_sampled for usage in matrices
        ),
        f"Eigenvectors are fitted on at most {settings.max_users:,} users (links.max_users).": (
            fitted_users > settings.max_users
        ),
        f"Eigenvectors use at most {settings.max_items:,} bookmarks and as many tags (links.max_items).": (
            max(len(usage.items) for usage in matrices) > settings.max_items
        ),
    }
    return [sentence for sentence, is_exceeded in limits.items() if is_exceeded]


def _choose_target(graph: FollowGraph, posters: Array, settings: LinkSettings) -> FollowGraph:
    """Return the graph, set to predict mutual ties or one-way follows.

    The setting "auto" chooses follows if mutual ties are few and follows give over twice as many.
    """
    one_way = replace(graph, is_one_way=True)
    if settings.target != "auto":
        return one_way if settings.target == "follows" else graph
    ties = _count_ties_among(graph, _members(graph, posters, settings))
    if ties < _ENOUGH_TIES and _count_ties_among(one_way, _members(one_way, posters, settings)) > 2 * ties:
        return one_way
    return graph


def _members(graph: FollowGraph, posters: Array, settings: LinkSettings) -> Array:
    """Return the users whom the paper's protocol covers: those with posts and at least `min_ties` ties."""
    return np.asarray(posters[graph.degrees[posters] >= settings.min_ties])


def _count_ties_among(graph: FollowGraph, users: Array) -> int:
    """Count the ties whose two users are both in `users`."""
    return int(graph.ties[users][:, users].nnz // 2)
