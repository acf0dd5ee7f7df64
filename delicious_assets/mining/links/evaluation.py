"""Evaluates every link model under every protocol."""

from collections.abc import Callable, Iterator
from dataclasses import field, replace

import numpy as np
import polars as pl

from delicious_assets.common.codes import CodedPosts, code_posts
from delicious_assets.common.coverage import ACCOUNT_COLUMNS, FollowCoverage
from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.sparse import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.links import protocols
from delicious_assets.mining.links.community import EncodedCommunity, read_community
from delicious_assets.mining.links.evidence import Evidence, threads_within_memory
from delicious_assets.mining.links.graph import FollowGraph
from delicious_assets.mining.links.models import MODELS, Model
from delicious_assets.mining.links.pairs import Pairs, assign_folds, sample_pairs
from delicious_assets.mining.links.scoring import FoldScore
from delicious_assets.mining.links.settings import DEFAULTS, LinkSettings
from delicious_assets.mining.links.summary import summarise_folds
from delicious_assets.mining.links.threads import single_threaded_libraries
from delicious_assets.mining.links.time_split import time_split_trial

# With fewer ties than this, too few fall within a third of the users to evaluate a model on them.
_ENOUGH_TIES = 200


class Evaluation(Result):
    """The link models' scores, and the data that `suggest_links` needs to refit the best of them.

    `scores` and `folds` hold the rows of the tables `link_scores` and `link_folds`.
    """

    scores: pl.DataFrame
    folds: pl.DataFrame
    evidence: Evidence = field(repr=False)
    pairs: Pairs = field(repr=False)

    def best(self, *, with_ties: bool) -> Model:
        """Return the model whose suggestions rank hidden ties highest, or the simplest among equals.

        Without `with_ties`, return the model of highest average precision among those that need no graph.
        """
        protocol, metric = ("paper", "average_precision")
        if with_ties and "suggested" in self.scores["protocol"]:
            protocol, metric = "suggested", "mrr"
        rows = self.scores.filter(protocol=protocol).select("evidence", "model", metric)
        score_by_model = {Model(evidence, name): value for evidence, name, value in rows.iter_rows()}
        usable = [model for model in MODELS if model.evidence != "none"]
        return max((m for m in usable if with_ties or not m.uses_ties), key=score_by_model.__getitem__)


@analysis(
    posts="user_id bookmark tags",
    follows="fan_id user_id",
    accounts=ACCOUNT_COLUMNS,
)
def evaluate_links(
    posts: Rows,
    follows: Rows,
    *,
    accounts: Rows | None = None,
    coded: CodedPosts | None = None,
    settings: LinkSettings = DEFAULTS,
    seed: int = 0,
) -> Evaluation:
    """Cross-validate the models of Chen et al. 2008, section 5, stronger ones, baselines and controls.

    posts: user_id, bookmark, tags and, if known, posted_at; one row for each user and bookmark.
    follows: fan_id, user_id and, if known, followed_at. A tie is a follow in both directions; where those
        are too few, any follow is predicted.
    accounts: a crawl's table of that name. Only users whose follow lists are complete are then evaluated.
    coded: the posts in integer codes, if they are at hand, which avoids encoding them again.
    """
    if sql("SELECT 1 FROM follows LIMIT 1", follows=follows).pl().is_empty():
        raise TooLittleData("The data do not say who follows whom.")
    coverage = FollowCoverage(follows, accounts)
    crawl_notes = [note] if (note := coverage.note(posts)) else []
    coded, follows = coded or code_posts(posts), coverage.graph()
    if complete_users := coverage.complete_users():
        coded = coded.for_users(complete_users)
    if sql("SELECT 1 FROM follows LIMIT 1", follows=follows).pl().is_empty():
        raise TooLittleData(" ".join([*crawl_notes, "None of them follows another. Crawl again for more."]))
    community = _choose_target(read_community(coded, follows, max_entries=settings.max_entries), settings)
    graph, users = community.graph, _eligible_users(community, settings)
    link_noun = "follows, given or received" if graph.is_one_way else "ties"
    population = f"{len(users):,} users with posts and {settings.min_ties} or more {link_noun}"
    try:
        pairs = sample_pairs(
            graph, users, linked=graph.ties, settings=settings, rng=np.random.default_rng(seed)
        )
    except TooLittleData as error:
        reason = f"The {population} make {error}. Add follows, or lower links.min_ties."
        raise TooLittleData(" ".join([*crawl_notes, reason])) from None
    with single_threaded_libraries():
        evidence = Evidence(community, users, settings=settings, seed=seed)
        results, notes = _run_protocols(evidence, pairs, coded, follows)
    folds = pl.DataFrame(
        {
            "fold": assign_folds(pairs.is_tie, settings.folds) + 1,
            "user_a": community.users.gather(pairs.a),
            "user_b": community.users.gather(pairs.b),
            "is_tie": pairs.is_tie,
        }
    )
    pairs_note = (
        f"{pairs.is_tie.sum():,} linked and {np.sum(~pairs.is_tie):,} unlinked pairs among the {population}."
    )
    note = " ".join([*crawl_notes, pairs_note, *_sampling_notes(evidence), *notes])
    scores = summarise_folds(results, is_one_way=graph.is_one_way)
    return Evaluation(scores, folds, evidence, pairs, notes={"scores": note})


def _run_protocols(
    evidence: Evidence, pairs: Pairs, coded: CodedPosts, follows: Rows
) -> tuple[list[FoldScore], list[str]]:
    """Run every protocol that the data allow, on threads, and return the folds' scores and any notes.

    Each protocol is prepared only shortly before it runs, which saves memory.
    """
    notes: list[str] = []

    def time_split_trials() -> list[protocols.Trial]:
        """Return the trial of the split by time, and record its note."""
        settings, seed = evidence.settings, evidence.seed
        trial, note = time_split_trial(evidence.community, coded, follows, settings=settings, seed=seed)
        notes.append(note)
        return [trial]

    def trials_or_note(name: str, protocol: Callable[[], list[protocols.Trial]]) -> list[protocols.Trial]:
        """Return a protocol's trials, or record a note and return none if it has too little data."""
        try:
            return protocol()
        except TooLittleData as error:
            notes.append(f"There is no {name}: it has {error}.")
            return []

    def uniform_pair_trials() -> list[protocols.Trial]:
        """Return the cross-validation and unseen-user trials, which share one batch of features."""
        batch = evidence.batch(pairs.a, pairs.b)
        unseen = trials_or_note(
            "test on unseen users", lambda: protocols.unseen_user_trials(evidence, pairs, batch)
        )
        return [*protocols.cross_validation_trials(evidence, pairs, batch), *unseen]

    def trials() -> Iterator[protocols.Trial]:
        """Yield the trials of each protocol in turn."""
        yield from trials_or_note("split by time", time_split_trials)
        yield from uniform_pair_trials()
        yield from trials_or_note(
            "test on matched pairs", lambda: protocols.degree_matched_trials(evidence, pairs)
        )

    threads = threads_within_memory(len(pairs.a), len(evidence.community.users))
    results = thread_imap(lambda trial: trial(), trials(), most=threads)
    return [score for scores in results for score in scores], notes


def _choose_target(community: EncodedCommunity, settings: LinkSettings) -> EncodedCommunity:
    """Return the community with its graph set to predict mutual ties or one-way follows.

    The setting "auto" chooses follows if mutual ties are few and follows give over twice as many.
    """
    if settings.target == "ties":
        return community
    one_way = replace(community, graph=replace(community.graph, is_one_way=True))
    ties = _count_ties_among(community.graph, _eligible_users(community, settings))
    if settings.target == "follows" or (
        ties < _ENOUGH_TIES
        and _count_ties_among(one_way.graph, _eligible_users(one_way, settings)) > 2 * ties
    ):
        return one_way
    return community


def _eligible_users(community: EncodedCommunity, settings: LinkSettings) -> Array:
    """Return the users whom the paper's protocol covers: those with posts and at least `min_ties` ties."""
    return np.flatnonzero((community.graph.degrees >= settings.min_ties) & (community.bookmarks.sizes > 0))


def _count_ties_among(graph: FollowGraph, users: Array) -> int:
    """Count the ties whose two users are both in `users`."""
    return int(graph.ties[users][:, users].nnz // 2)


def _sampling_notes(evidence: Evidence) -> list[str]:
    """Return a sentence for each size limit in the settings that this community exceeds."""
    settings, community, users = evidence.settings, evidence.community, evidence.members
    limits = {
        "The busiest users' bookmarks, tags or days are sampled (links.max_entries).": any(
            usage.is_sampled for usage in (community.bookmarks, community.tags, community.days)
        ),
        f"The ties are a sample of {settings.max_ties:,} (links.max_ties).": (
            _count_ties_among(community.graph, users) > settings.max_ties
        ),
        f"Eigenvectors are fitted on at most {settings.max_users:,} users (links.max_users).": (
            np.count_nonzero(community.bookmarks.sizes) > settings.max_users
        ),
        f"Eigenvectors use at most {settings.max_items:,} bookmarks and as many tags (links.max_items).": (
            max(len(community.bookmarks.names), len(community.tags.names)) > settings.max_items
        ),
        f"Rankings are for about {settings.ranked_users:,} sampled users (links.ranked_users).": (
            len(users) > settings.ranked_users
        ),
        f"They rank hidden ties among {settings.max_ranked_candidates:,} sampled candidates, which is easier "
        "than among all (links.max_ranked_candidates).": len(users) > settings.max_ranked_candidates,
        f"Hard non-ties and suggestions are judged for at most {settings.hard_users:,} users "
        "(links.hard_users).": len(users) * settings.boosted_folds > settings.hard_users,
    }
    return [sentence for sentence, is_exceeded in limits.items() if is_exceeded]
