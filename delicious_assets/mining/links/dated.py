"""The split by time: the last fifth of the ties, predicted from the community as it stood before them."""

from dataclasses import replace
from math import ceil

import numpy as np
import polars as pl

from delicious_assets.common.codes import Coded
from delicious_assets.compute.engine import Rows, has_times, sql
from delicious_assets.compute.sparse import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.links.community import EncodedCommunity, read_community
from delicious_assets.mining.links.evidence import Evidence
from delicious_assets.mining.links.graph import FollowGraph, adjacency, undirected
from delicious_assets.mining.links.judging import FoldScore, RankingTest, on_pairs
from delicious_assets.mining.links.models import MODELS, fit_all
from delicious_assets.mining.links.pairs import Pairs, match_pairs, sample_pairs
from delicious_assets.mining.links.protocols import Trial
from delicious_assets.mining.links.ranker import for_ranking
from delicious_assets.mining.links.settings import LinkSettings

_PAST_SHARE = 0.8


def split_by_time(
    community: EncodedCommunity, coded: Coded, follows: Rows, *, settings: LinkSettings, seed: int
) -> tuple[Trial, str]:
    """`time`, `time_newcomers` and their rankings, and a note on what they cover.

    A newcomer has no tie at the cut. A crawl that follows ties holds only the newcomers who make one later,
    so they are judged apart, against pairs with as many newcomers in them.
    """
    rng = np.random.default_rng(seed)
    posters = np.flatnonzero(community.bookmarks.sizes)
    chosen = community.users.gather(rng.permutation(posters)[: settings.max_dated_users]).to_frame()
    dated = _dated_links(follows, chosen, is_one_way=community.graph.is_one_way)
    cut = dated["linked_at"].sort()[int(_PAST_SHARE * len(dated))]
    past = _before(cut, coded, follows, chosen, settings)
    past = replace(past, graph=replace(past.graph, is_one_way=community.graph.is_one_way))
    members = np.flatnonzero(past.users.is_in(chosen["user_id"].implode()))
    later = dated.filter(pl.col("linked_at") >= cut, pl.col("a", "b").is_in(past.users.implode()))
    a, b = (past.users.search_sorted(later[end]).to_numpy() for end in "ab")
    future = FollowGraph(adjacency(a, b, len(past.users)), past.graph.is_one_way)
    places = community.users.search_sorted(past.users).to_numpy()

    training = sample_pairs(past.graph, members, linked=past.graph.ties, settings=settings, rng=rng)
    used = community.graph.ties[places][:, places] + undirected(training.a, training.b, len(past.users))
    is_new = past.graph.degrees == 0
    settled, newcomers = members[~is_new[members]], members[is_new[members]]
    a, b = sample_pairs(future, members, linked=used, settings=settings, rng=rng).ties()
    with_newcomer = a[is_new[a] | is_new[b]], b[is_new[a] | is_new[b]]
    tests: dict[str, tuple[Pairs, Array]] = {}
    notes = [_coverage(cut, len(chosen), len(posters), are_posts_dated=bool(community.days.sizes.any()))]
    try:
        tests["time"] = sample_pairs(future, settled, linked=used, settings=settings, rng=rng), settled
    except TooLittleData as few:
        notes.append(f"Users with an earlier tie are not judged in it: they have {few}.")
    try:
        pairs = match_pairs(with_newcomer, past.graph, members, linked=used, settings=settings, rng=rng)
        tests["time_newcomers"] = pairs, newcomers
    except TooLittleData as few:
        notes.append(f"Newcomers are not judged in it: they have {few}.")
    if not tests:
        raise TooLittleData("too few later ties, for newcomers and for the others")

    def trial() -> list[FoldScore]:
        evidence = Evidence(past, members, settings=settings, seed=seed)
        known = evidence.known(past.graph)
        seen = evidence.batch(training.a, training.b).given(known)
        fits = fit_all(MODELS, evidence, seen, training.is_tie)
        rankings = RankingTest(evidence, known, future.links, for_ranking(fits, evidence, known, rng), rng)
        scores = []
        for protocol, (test, seekers) in tests.items():
            scores += on_pairs(protocol, fits, evidence.batch(test.a, test.b).given(known), test.is_tie)
            scores += rankings.among_all(
                f"{protocol}_ranking", seekers, ceil(settings.ranked_users / len(tests))
            )
        return scores

    return trial, " ".join(notes)


def _before(
    cut: int, coded: Coded, follows: Rows, chosen: pl.DataFrame, settings: LinkSettings
) -> EncodedCommunity:
    """The community read again as it stood at the cut, so that no later post or follow is seen."""
    return read_community(
        coded.of_users(chosen).where(f"posted_at IS NULL OR epoch_us(posted_at) < {cut}"),
        sql(f"FROM follows WHERE epoch_us(followed_at) < {cut}", follows=follows),
        max_entries=settings.max_entries,
    )


def _coverage(cut: int, chosen: int, posters: int, *, are_posts_dated: bool) -> str:
    note = f"The split by time predicts the links made from {np.datetime64(cut, 'us').astype('M8[D]')} on"
    if chosen < posters:
        note += f", among a sample of {chosen:,} users (links.max_dated_users)"
    if not are_posts_dated:
        note += "; posts have no times, so later ones are seen"
    return note + "."


def _dated_links(follows: Rows, users: pl.DataFrame, *, is_one_way: bool) -> pl.DataFrame:
    """The follows that make ties among these users, dated in microseconds by the one that made the tie."""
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
