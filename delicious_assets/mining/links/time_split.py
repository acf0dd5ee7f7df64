"""Evaluates the models on the latest fifth of the ties, given the community as it was before them."""

from math import ceil

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, has_times, sql
from delicious_assets.compute.kernels import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.links.alignment import kernel_eigenvectors
from delicious_assets.mining.links.community import EncodedCommunity, read_community
from delicious_assets.mining.links.evidence import Evidence
from delicious_assets.mining.links.graph import FollowGraph, adjacency, symmetric_adjacency
from delicious_assets.mining.links.model_names import MODELS
from delicious_assets.mining.links.models import fit_all
from delicious_assets.mining.links.pairs import Pairs, degree_matched_pairs, sample_pairs
from delicious_assets.mining.links.protocols import Trial
from delicious_assets.mining.links.ranker import ranking_scorers
from delicious_assets.mining.links.scoring import FoldScore, RankingTest, evaluate_on_pairs
from delicious_assets.mining.links.settings import LinkSettings

_PAST_SHARE = 0.8


def time_split_trial(
    community: EncodedCommunity, follows: Rows, *, settings: LinkSettings, seed: int
) -> tuple[Trial, str]:
    """Return the trial of the protocols `time`, `time_newcomers` and their rankings, and a note on it.

    A newcomer has no tie at the cut. A crawl that follows ties holds only the newcomers who make one later,
    so they are judged apart, against pairs with as many newcomers in them.
    """
    rng = np.random.default_rng(seed)
    posters = community.posters
    sample = community.users.gather(rng.permutation(posters)[: settings.max_dated_users]).to_frame()
    dated = _dated_links(follows, sample, is_one_way=community.graph.is_one_way)
    cut = dated["linked_at"].sort()[int(_PAST_SHARE * len(dated))]
    past = _community_before(cut, community, follows, sample)
    members = np.flatnonzero(past.users.is_in(sample["user_id"].implode()))
    later = dated.filter(pl.col("linked_at") >= cut, pl.col("a", "b").is_in(past.users.implode()))
    a, b = (past.users.search_sorted(later[end]).to_numpy() for end in "ab")
    future = FollowGraph(adjacency(a, b, len(past.users)), past.graph.is_one_way)
    original_rows = community.users.search_sorted(past.users).to_numpy()

    training = sample_pairs(past.graph, members, linked=past.graph.ties, settings=settings, rng=rng)
    excluded = community.graph.ties[original_rows][:, original_rows] + symmetric_adjacency(
        training.a, training.b, len(past.users)
    )
    is_new = past.graph.degrees == 0
    established, newcomers = members[~is_new[members]], members[is_new[members]]
    a, b = sample_pairs(future, members, linked=excluded, settings=settings, rng=rng).ties()
    with_newcomer = a[is_new[a] | is_new[b]], b[is_new[a] | is_new[b]]
    tests: dict[str, tuple[Pairs, Array]] = {}
    notes = [
        _time_split_note(cut, len(sample), len(posters), are_posts_dated=bool(community.days.sizes.any()))
    ]
    try:
        tests["time"] = (
            sample_pairs(future, established, linked=excluded, settings=settings, rng=rng),
            established,
        )
    except TooLittleData as error:
        notes.append(f"Users with an earlier tie are not judged in it: they have {error}.")
    try:
        pairs = degree_matched_pairs(
            with_newcomer, past.graph, members, linked=excluded, settings=settings, rng=rng
        )
        tests["time_newcomers"] = pairs, newcomers
    except TooLittleData as error:
        notes.append(f"Newcomers are not judged in it: they have {error}.")
    if not tests:
        raise TooLittleData("too few later ties, for newcomers and for the others")
    usage = past.usage()

    def trial() -> list[FoldScore]:
        """Train every model on the past, and score it on the later pairs and rankings."""
        kernels = {name: usage[name] for name in ("bookmarks", "tags")}
        vectors = kernel_eigenvectors(kernels, members, settings=settings, seed=seed)
        evidence = Evidence(past, members, vectors, settings=settings, seed=seed)
        graph_features = evidence.graph_features(past.graph)
        batch = evidence.batch(training.a, training.b).with_graph_features(graph_features)
        fits = fit_all(MODELS, evidence, batch, training.is_tie)
        rankings = RankingTest(
            evidence, graph_features, future.links, ranking_scorers(fits, evidence, graph_features, rng), rng
        )
        scores = []
        for protocol, (test, query_users) in tests.items():
            scores += evaluate_on_pairs(
                protocol,
                fits,
                evidence.batch(test.a, test.b).with_graph_features(graph_features),
                test.is_tie,
            )
            scores += rankings.rank_all_members(
                f"{protocol}_ranking", query_users, ceil(settings.ranked_users / len(tests))
            )
        return scores

    return trial, " ".join(notes)


def _community_before(
    cut: int, community: EncodedCommunity, follows: Rows, sample: pl.DataFrame
) -> EncodedCommunity:
    """Encode the sampled users' posts and all follows from before `cut`, in epoch microseconds."""
    return read_community(
        community.coded.for_users(sample).where(f"posted_at IS NULL OR epoch_us(posted_at) < {cut}"),
        sql(f"FROM follows WHERE epoch_us(followed_at) < {cut}", follows=follows),
        max_entries=community.max_entries,
        is_one_way=community.graph.is_one_way,
    )


def _time_split_note(cut: int, sampled: int, posters: int, *, are_posts_dated: bool) -> str:
    """Return a sentence that gives the date of the cut, and says if users are sampled or posts undated."""
    note = f"The split by time predicts the links made from {np.datetime64(cut, 'us').astype('M8[D]')} on"
    if sampled < posters:
        note += f", among a sample of {sampled:,} users (links.max_dated_users)"
    if not are_posts_dated:
        note += "; posts have no times, so later ones are seen"
    return note + "."


def _dated_links(follows: Rows, users: pl.DataFrame, *, is_one_way: bool) -> pl.DataFrame:
    """Return a, b and linked_at for each follow that is part of a dated tie among these users.

    linked_at is when the tie formed, in epoch microseconds. Raise TooLittleData if there is no such follow.
    """
    if has_times(follows, "followed_at"):
        links = sql(
            f"""SELECT a, b, {"min" if is_one_way else "max"}(since) OVER pair AS linked_at
                FROM (SELECT fan_id::VARCHAR AS a, user_id::VARCHAR AS b, epoch_us(min(followed_at)) AS since
                      FROM follows GROUP BY ALL)
                WHERE a <> b AND a IN (FROM users) AND b IN (FROM users)
                WINDOW pair AS (PARTITION BY least(a, b), greatest(a, b))
                QUALIFY count(since) OVER pair = {"count(*) OVER pair" if is_one_way else 2}""",
            follows=follows,
            users=users,
        ).pl()
        if len(links):
            return links
    raise TooLittleData("no dated follows")
