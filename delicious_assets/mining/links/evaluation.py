"""Judge every model under every protocol."""

from collections.abc import Callable, Iterator
from dataclasses import field, replace

import numpy as np
import polars as pl

from delicious_assets.common.codes import Coded, code_posts
from delicious_assets.common.coverage import ACCOUNT_COLUMNS, Coverage
from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.sparse import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.links import protocols
from delicious_assets.mining.links.community import EncodedCommunity, read_community
from delicious_assets.mining.links.dated import split_by_time
from delicious_assets.mining.links.evidence import Evidence, at_once
from delicious_assets.mining.links.graph import FollowGraph
from delicious_assets.mining.links.judging import FoldScore
from delicious_assets.mining.links.models import MODELS, Model
from delicious_assets.mining.links.pairs import Pairs, assign_folds, sample_pairs
from delicious_assets.mining.links.settings import DEFAULTS, LinkSettings
from delicious_assets.mining.links.summary import summarise
from delicious_assets.mining.links.threads import serial_libraries

# Under this many, too few ties fall within a third of the users to judge a model on them.
_ENOUGH_TIES = 200


class Evaluation(Result):
    """`scores` and `folds` are the tables link_scores and link_folds."""

    scores: pl.DataFrame
    folds: pl.DataFrame
    evidence: Evidence = field(repr=False)
    pairs: Pairs = field(repr=False)

    def best(self, *, with_ties: bool) -> Model:
        """The model whose suggestions put hidden ties highest; of equals, the simplest.

        For users without ties, the model of highest average precision that needs none.
        """
        protocol, metric = ("paper", "average_precision")
        if with_ties and "suggested" in self.scores["protocol"]:
            protocol, metric = "suggested", "mrr"
        rows = self.scores.filter(protocol=protocol).select("evidence", "model", metric)
        merit = {Model(evidence, name): value for evidence, name, value in rows.iter_rows()}
        fit_for_use = [model for model in MODELS if model.evidence != "none"]
        return max((m for m in fit_for_use if with_ties or not m.uses_ties), key=merit.__getitem__)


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
    coded: Coded | None = None,
    settings: LinkSettings = DEFAULTS,
    seed: int = 0,
) -> Evaluation:
    """Cross-validate the models of Chen et al. 2008, section 5, stronger ones, baselines and controls.

    posts: user_id, bookmark, tags and, if known, posted_at; one row for each user and bookmark.
    follows: fan_id, user_id and, if known, followed_at. A tie is a follow in both directions; where those
        are too few, any follow is predicted.
    accounts: a crawl's table of that name. Only users whose lists are whole are then judged.
    coded: spares coding the posts.
    """
    if sql("SELECT 1 FROM follows LIMIT 1", follows=follows).pl().is_empty():
        raise TooLittleData("The data do not say who follows whom.")
    coverage = Coverage(follows, accounts)
    crawled = [note] if (note := coverage.note(posts)) else []
    coded, follows = coded or code_posts(posts), coverage.graph()
    if whole := coverage.whole():
        coded = coded.of_users(whole)
    if sql("SELECT 1 FROM follows LIMIT 1", follows=follows).pl().is_empty():
        raise TooLittleData(" ".join([*crawled, "None of them follows another. Crawl again for more."]))
    community = _with_target(read_community(coded, follows, max_entries=settings.max_entries), settings)
    graph, users = community.graph, _members(community, settings)
    what = "follows, given or received" if graph.is_one_way else "ties"
    who = f"{len(users):,} users with posts and {settings.min_ties} or more {what}"
    try:
        pairs = sample_pairs(
            graph, users, linked=graph.ties, settings=settings, rng=np.random.default_rng(seed)
        )
    except TooLittleData as few:
        why = f"The {who} make {few}. Add follows, or lower links.min_ties."
        raise TooLittleData(" ".join([*crawled, why])) from None
    with serial_libraries():
        evidence = Evidence(community, users, settings=settings, seed=seed)
        results, notes = _run(evidence, pairs, coded, follows)
    folds = pl.DataFrame(
        {
            "fold": assign_folds(pairs.is_tie, settings.folds) + 1,
            "user_a": community.users.gather(pairs.a),
            "user_b": community.users.gather(pairs.b),
            "is_tie": pairs.is_tie,
        }
    )
    covered = f"{pairs.is_tie.sum():,} linked and {np.sum(~pairs.is_tie):,} unlinked pairs among the {who}."
    note = " ".join([*crawled, covered, *_sampling(evidence), *notes])
    scores = summarise(results, is_one_way=graph.is_one_way)
    return Evaluation(scores, folds, evidence, pairs, notes={"scores": note})


def _run(evidence: Evidence, pairs: Pairs, coded: Coded, follows: Rows) -> tuple[list[FoldScore], list[str]]:
    """Every protocol that the data allow, and notes on them. Each is prepared only as its turn nears."""
    notes: list[str] = []

    def dated() -> list[protocols.Trial]:
        settings, seed = evidence.settings, evidence.seed
        trial, note = split_by_time(evidence.community, coded, follows, settings=settings, seed=seed)
        notes.append(note)
        return [trial]

    def allowed(name: str, protocol: Callable[[], list[protocols.Trial]]) -> list[protocols.Trial]:
        try:
            return protocol()
        except TooLittleData as few:
            notes.append(f"There is no {name}: it has {few}.")
            return []

    def on_uniform_pairs() -> list[protocols.Trial]:
        batch = evidence.batch(pairs.a, pairs.b)
        unseen = allowed("test on unseen users", lambda: protocols.unseen_users(evidence, pairs, batch))
        return [*protocols.cross_validate(evidence, pairs, batch), *unseen]

    def trials() -> Iterator[protocols.Trial]:
        yield from allowed("split by time", dated)
        yield from on_uniform_pairs()
        yield from allowed("test on matched pairs", lambda: protocols.matched(evidence, pairs))

    threads = at_once(len(pairs.a), len(evidence.community.users))
    done = thread_imap(lambda trial: trial(), trials(), most=threads)
    return [score for scores in done for score in scores], notes


def _with_target(community: EncodedCommunity, settings: LinkSettings) -> EncodedCommunity:
    if settings.target == "ties":
        return community
    one_way = replace(community, graph=replace(community.graph, is_one_way=True))
    ties = _ties_among(community.graph, _members(community, settings))
    if settings.target == "follows" or (
        ties < _ENOUGH_TIES and _ties_among(one_way.graph, _members(one_way, settings)) > 2 * ties
    ):
        return one_way
    return community


def _members(community: EncodedCommunity, settings: LinkSettings) -> Array:
    """The users whom the paper's protocol covers: those with posts and enough ties."""
    return np.flatnonzero((community.graph.degrees >= settings.min_ties) & (community.bookmarks.sizes > 0))


def _ties_among(graph: FollowGraph, users: Array) -> int:
    return int(graph.ties[users][:, users].nnz // 2)


def _sampling(evidence: Evidence) -> list[str]:
    """A sentence for each limit that this community passes."""
    settings, community, users = evidence.settings, evidence.community, evidence.members
    limits = {
        "The busiest users' bookmarks, tags or days are sampled (links.max_entries).": any(
            profile.is_thinned for profile in (community.bookmarks, community.tags, community.days)
        ),
        f"The ties are a sample of {settings.max_ties:,} (links.max_ties).": (
            _ties_among(community.graph, users) > settings.max_ties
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
    return [sentence for sentence, is_passed in limits.items() if is_passed]
