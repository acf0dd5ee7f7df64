"""Clusters, trendsetters, surprise and the tree beside their controls, on the real sets in FOLDER."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
import polars as pl
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

from benchmarks.accuracy import SETS, Row, data_folder, show
from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts import tag_use
from delicious_assets.common.counts.monthly import monthly_activity
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.activity.clusters import cluster_activity
from delicious_assets.mining.activity.series import monthly_histories, shuffle_months
from delicious_assets.mining.popularity.ranking import rankings
from delicious_assets.mining.surprise.scores import surprising_users
from delicious_assets.mining.surprise.spear import spear
from delicious_assets.mining.tree.features import find_elbow, popularity_features, unlabelled_users
from delicious_assets.mining.tree.model import popularity_tree
from delicious_assets.mining.tree.per_fan import posts_per_fan
from delicious_assets.mining.trendsetters import trendsetters
from delicious_assets.sources import load
from delicious_assets.sources.loading import Community
from delicious_assets.synthetic import community
from delicious_assets_tests.controls import activity_of, flood, reversed_in_time, shuffled_savers

SEEDS = range(5)
SHUFFLES = range(10)
FDR = 0.05


def planted_truth(seed: int) -> Row:
    demo = community(seed=seed)
    activity = monthly_activity(demo.posts).pl()
    clusters = cluster_activity(activity, max_k=2)
    found = {
        "counts": clusters.members,
        "shape": cluster_activity(activity, max_k=2, by="shape").members,
        "counts, sample of 100": cluster_activity(activity, max_k=2, sample=100).members,
    }
    volume = found["counts"].with_columns(cluster=(pl.col("posts").rank("ordinal") - 1) * 6 // pl.len())
    figures: Row = {"has_shape": clusters.summary["has_shape"].sum()}
    for name, members in {**found, "sixths by posts": volume}.items():
        both = demo.shapes.join(members, on="user_id")
        figures[f"ARI, {name}"] = adjusted_rand_score(both["shape"], both["cluster"])
    users = rankings(demo.posts, demo.follows).users
    scores = {"z": trendsetters(demo.posts).users, "surprise": surprising_users(users).users, "posts": users}
    for score, table in scores.items():
        top = table.sort(score, "user_id", descending=True).head(len(demo.early_adopters))
        figures[f"adopters on top, by {score}"] = len(set(top["user_id"]) & set(demo.early_adopters))
    return figures


def early_users(name: str, data: Community) -> Iterator[Row]:
    """Each score of being early, against volume, reversed time and a flood."""

    def surprise(posts: pl.DataFrame) -> pl.DataFrame:
        month = pl.col("posted_at").dt.strftime("%Y-%m")
        untagged = posts.with_columns(tags=pl.lit([], pl.List(pl.String)), month=month)
        return surprising_users(rankings(untagged, data.follows).users).users

    scores = {
        "z": lambda posts: trendsetters(posts).users,
        "surprise": surprise,
        "expertise": lambda posts: spear(posts).users,
    }
    volume = data.posts.group_by("user_id").len()
    for score, ranked in scores.items():
        with suppress(TooLittleData):
            users = ranked(data.posts).join(volume, on="user_id", maintain_order="left")
            backwards = ranked(reversed_in_time(data.posts))
            row = {
                "set": name,
                "score": score,
                "correlation with posts": spearmanr(users[score], users["len"]).statistic,
                "of the top ten, reversed": len(set(users["user_id"][:10]) & set(backwards["user_id"][:10])),
            }
            for kind, is_copying in {"new links": False, "the most saved": True}.items():
                place = ranked(flood(data.posts, is_copying=is_copying))["user_id"].index_of("flood")
                row[f"place of a flood of {kind}"] = None if place is None else place + 1
            yield row


def discoveries(name: str, data: Community) -> Iterator[Row]:
    with suppress(TooLittleData):
        users = trendsetters(data.posts).users
        nulls = (trendsetters(shuffled_savers(data.posts, seed=seed)).users for seed in SHUFFLES)
        flooded = trendsetters(flood(data.posts, is_copying=True)).users
        yield {
            "set": name,
            "tested": len(users),
            "trendsetters": (users["q_value"] <= FDR).sum(),
            "among peers too": len(users.filter(pl.max_horizontal("q_value", "q_among_peers") <= FDR)),
            f"in {len(SHUFFLES)} shuffles": sum((null["q_value"] <= FDR).sum() for null in nulls),
            "q of the flood": flooded.filter(user_id="flood")["q_value"].item(),
        }


def clusters(name: str, data: Community) -> Iterator[Row]:
    activity, rng = monthly_activity(data.posts).pl(), np.random.default_rng(0)
    series = monthly_histories(activity, min_months=30)[1]
    for by in ("counts", "shape"):
        with suppress(TooLittleData):
            found = cluster_activity(activity, by=by, max_k=2)
            nulls = (activity_of([shuffle_months(one, rng) for one in series]) for _ in SHUFFLES)
            yield {
                "set": name,
                "by": by,
                "users": len(found.members),
                "outliers": len(found.members.filter(cluster=0)),
                "smallest": found.summary["users"].min(),
                **found.quality.filter("is_chosen").drop("k", "is_chosen").row(0, named=True),
                "has_shape": found.summary["has_shape"].sum(),
                f"in {len(SHUFFLES)} shuffles": sum(
                    cluster_activity(null, by=by, max_k=2, repeats=2).summary["has_shape"].sum()
                    for null in nulls
                ),
            }


def popularity(name: str, data: Community) -> None:
    ranked = rankings(data.posts, data.follows)
    show(f"{name}: surprise", surprising_users(ranked.users).fits)
    show(f"{name}: posts per fan", posts_per_fan(ranked.users))
    tables = ranked.users, tag_use.user_tags(code_posts(data.posts)).pl(), ranked.tags
    above, fans = find_elbow(ranked.users.filter(pl.col("posts") > 0)["fans"])
    click.echo(f"{name}: {above:,} users lie above the elbow, at {fans:,} fans.\n")
    for threshold in ("share", "elbow"):
        features = popularity_features(*tables, threshold=threshold)
        tree = popularity_tree(features, unlabelled_users(features, *tables))
        show(f"{name}: {features['is_popular'].sum():,} popular by {threshold}", tree.scores.drop("verdict"))
        show(f"{name}: leaves", tree.nodes.filter("is_leaf").select("rule", "users", "popular", "is_popular"))
    trees = [popularity_tree(popularity_features(*tables, seed=seed), seed=seed) for seed in SEEDS]
    show(f"{name}: the tree by seed", pl.concat(t.scores.filter(model="tree").select("f1") for t in trees))


@click.command(help=__doc__)
@data_folder
def main(folder: Path) -> None:
    pl.Config.set_float_precision(3)
    show(f"Synthetic communities, seeds 0 to {SEEDS[-1]}", map(planted_truth, SEEDS))
    sets = {name: load(folder / path) for name, path in (SETS | {"Lobsters": "lobsters.csv.gz"}).items()}
    for title, rows in {
        "Early users": early_users,
        "Trendsetters": discoveries,
        "Clusters": clusters,
    }.items():
        show(title, [row for name, data in sets.items() for row in rows(name, data)])
    for name, data in sets.items():
        if len(data.follows):
            popularity(name, data)


if __name__ == "__main__":
    main()
