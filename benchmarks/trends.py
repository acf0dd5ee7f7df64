"""The accuracy of trends, communities and comparisons, from the real sets in FOLDER."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import combinations, product
from pathlib import Path

import click
import numpy as np
import polars as pl
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from benchmarks.accuracy import SETS, Row, data_folder, show
from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts.tag_use import user_tags
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.compute.months import no_cache
from delicious_assets.mining.communities.distinctive import distinctive_tags
from delicious_assets.mining.communities.search import find_communities
from delicious_assets.semantics.topics.leiden import find_topics
from delicious_assets.semantics.topics.vocabulary import tag_profiles
from delicious_assets.semantics.trends import find_trends
from delicious_assets.semantics.trends.calendar import choose_calendar
from delicious_assets.sources.loading import Community, load
from delicious_assets_tests.semantics.trends.changes import grown, with_times_shuffled, with_uses

RUNS = range(20)
KINDS = ("passing", "lasting", "debut", "too_early")
SEEDS = range(4)


def poisson_bursts(posts: pl.DataFrame) -> pl.DataFrame:
    """The baseline: weeks in which a tag's share of posts beats that of the 26 before, by Poisson's test."""
    first = posts["posted_at"].min()
    uses = posts.select(tag="tags", week=(pl.col("posted_at") - first).dt.total_days() // 7).explode("tag")
    uses = uses.drop_nulls().filter(pl.len().over("tag") >= 5)
    counts = np.zeros((uses["tag"].n_unique(), uses["week"].max() + 1))
    np.add.at(counts, (uses["tag"].rank("dense") - 1, uses["week"]), 1)
    past = np.cumsum(counts, axis=1) - counts
    past[:, 26:] -= past[:, :-26].copy()
    p_values = stats.poisson.sf(counts - 1, (past + 0.5) * counts.sum(axis=0) / past.sum(axis=0).clip(1))
    code, week = np.nonzero((q_values(p_values.ravel()).reshape(counts.shape) <= 0.05) & (counts >= 5))
    return pl.DataFrame({"tag": uses["tag"].unique().sort()[code], "week": week}).select(
        "tag",
        started_at=first + pl.duration(weeks="week"),
        ended_at=first + pl.duration(weeks=pl.col("week") + 1),
    )


def quiet_spots(posts: pl.DataFrame) -> pl.DataFrame:
    """Twenty times in the later half, each with the tag that had come nearest to one post a week."""
    times, spots = posts.sort("posted_at").select("posted_at", "month"), []
    taken = set(find_trends(posts).bursts["tag"])
    for share in np.linspace(0.5, 0.95, len(RUNS)):
        start, month = times.row(int(share * len(times)))
        since = max(start - timedelta(weeks=13), times["posted_at"][0])
        use = posts.filter(pl.col("posted_at").is_between(since, start))["tags"].explode().drop_nulls()
        distance = (pl.col("count") / ((start - since).days / 7)).log().abs()
        nearest = use.value_counts().sort(distance, "tags")["tags"].head(len(RUNS))
        tag = next((tag for tag in nearest if tag not in taken and len(use.unique()) > 50), nearest[0])
        taken.add(tag)
        spots.append({"tag": tag, "start": start, "month": month})
    return pl.DataFrame(spots)


def planted(posts: pl.DataFrame, spots: pl.DataFrame, users: int, each: int = 1) -> str:
    """How many are found, by us and the baseline, when some users post for four days at each spot."""
    rng, everyone = np.random.default_rng(0), posts["user_id"].unique().sort()
    is_monthly = choose_calendar(posts, None, "UTC", no_cache).period == "month"
    for tag, start, month in spots.rows():
        drawn = rng.choice(everyone, users, replace=False).tolist() * each
        posts = with_uses(posts, tag, drawn, start, 0 if is_monthly else 4)
        posts = posts.with_columns(month=pl.when(posted_at=start).then(pl.lit(month)).otherwise("month"))
    overlaps = pl.col("start").is_between(pl.col("started_at") - timedelta(days=4), "ended_at")
    ours, baseline = (
        bursts.join(spots, "tag").filter(overlaps).n_unique(["tag", "start"])
        for bursts in (find_trends(posts).bursts, poisson_bursts(posts))
    )
    return f"{ours} ({baseline})"


def power(posts: pl.DataFrame) -> Row:
    spots = quiet_spots(posts)
    found = {f"{users} users": planted(posts, spots, users) for users in (8, 15, 30)}
    return found | {"one user's 200 posts": planted(posts, spots, 1, each=200)}


def controls(posts: pl.DataFrame) -> Iterator[tuple[str, object]]:
    shuffles = [with_times_shuffled(posts, seed) for seed in RUNS]
    found = list(map(find_trends, shuffles))
    baseline = sum(len(poisson_bursts(shuffled)) > 0 for shuffled in shuffles)
    yield "shuffles with a burst", f"{sum(len(f.bursts) > 0 for f in found)} ({baseline})"
    yield "with a rising or fading tag", sum((f.now["direction"] != "steady").any() for f in found)
    yield "with a new tag", sum(len(f.new_tags) > 0 for f in found)
    for name, by_new_users in {"users": True, "posts a user": False}.items():
        busier = grown(shuffles[0], posts["posted_at"].quantile(0.8), 5, by_new_users=by_new_users)
        yield (
            f"bursts at 5 times the {name}",
            f"{len(find_trends(busier).bursts)} ({len(poisson_bursts(busier))})",
        )


def as_found(posts: pl.DataFrame) -> Row:
    found = find_trends(posts)
    return {
        "surges": len(found.bursts),
        **{kind: len(found.bursts.filter(kind=kind)) for kind in KINDS},
        **{way: len(found.now.filter(direction=way)) for way in ("rising", "fading")},
        "new tags": len(found.new_tags),
    }


def trends(sets: dict[str, Community]) -> None:
    posts = {name: data.posts for name, data in sets.items()}
    show(
        "Found of 20 (the baseline in brackets)",
        ({"set": name} | power(rows) for name, rows in posts.items()),
    )
    show("Of 20 shuffles of time", ({"set": name} | dict(controls(rows)) for name, rows in posts.items()))


def planted_kinds(posts: pl.DataFrame, kind: str, seed: int) -> pl.Series:
    """The kinds found when, in shuffled time, 20 tags are each added to 60 posts in a row.

    To be lasting, a tag is three times as likely from then on. A debut is of a new tag, which stays.
    """
    rng = np.random.default_rng(seed)
    posts = with_times_shuffled(posts.filter(pl.col("tags").list.len() > 0), seed)
    posts = posts.sample(fraction=1, shuffle=True, seed=seed).sort("posted_at", maintain_order=True)
    counts = posts["tags"].explode().value_counts().sort("count", "tags", descending=True)
    added, spots = [], []
    for tag, count in counts.filter(pl.col("count") < len(posts) / 100).head(len(RUNS)).rows():
        first, name = int(rng.uniform(0.25, 0.45) * len(posts)), f"planted/{tag}" if kind == "debut" else tag
        is_tagged = rng.random(len(posts)) < (0 if kind == "passing" else 2 * count / len(posts))
        is_tagged[:first], is_tagged[first : first + 60] = False, True
        added.append(pl.when(pl.Series(is_tagged)).then(pl.lit(name)))
        spots.append({"tag": name, "start": posts["posted_at"][first + 30]})
    posts = posts.with_columns(pl.concat_list("tags", *added).list.drop_nulls().list.unique())
    found = find_trends(posts).bursts.join(pl.DataFrame(spots), "tag")
    return found.filter(pl.col("start").is_between("started_at", "ended_at"))["kind"]


def kinds(sets: dict[str, Community]) -> None:
    show("As published", ({"set": name} | as_found(data.posts) for name, data in sets.items()))
    rows = []
    for name, kind in product(("Last.fm", "Lobsters", "German election"), KINDS[:3]):
        found = pl.concat(planted_kinds(sets[name].posts, kind, seed) for seed in range(3))
        rows.append({"set": name, "planted": kind} | {called: (found == called).sum() for called in KINDS})
    show("The kinds given to those that were found, of 60 planted", rows)


def a_little_earlier(data: Community) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The posts without the last 30, and the follows without 30 random ties."""
    follows = data.follows.select("fan_id", "user_id").sort(pl.all())
    gone = follows.sample(min(30, len(follows)), seed=0)
    gone = pl.concat([gone, gone.select(fan_id="user_id", user_id="fan_id")])
    posts = data.posts.sort("posted_at", "user_id", "bookmark")[:-30]
    return posts, follows.join(gone, follows.columns, how="anti")


def topics_of(posts: pl.DataFrame, _: pl.DataFrame, seed: int) -> pl.DataFrame:
    popularity = posts["tags"].explode().drop_nulls().rename("tag").value_counts(name="posts")
    return find_topics(tag_profiles(posts, popularity, max_tags=100), seed=seed).members


def communities_of(posts: pl.DataFrame, follows: pl.DataFrame, seed: int) -> pl.DataFrame:
    return find_communities(posts, follows, seed=seed).members


def rand_index(one: pl.DataFrame, other: pl.DataFrame) -> float:
    """The first two columns of both are a member and its group."""
    both = one[:, :2].join(other[:, :2], one.columns[0])
    return adjusted_rand_score(both[:, 1], both[:, 2])


def agreement(data: Community) -> Iterator[tuple[str, float]]:
    for groups, divide in {"topics": topics_of, "communities": communities_of}.items():
        whole = [divide(data.posts, data.follows, seed) for seed in SEEDS]
        earlier = [divide(*a_little_earlier(data), seed) for seed in SEEDS]
        yield f"{groups}, by seed", np.mean([rand_index(*pair) for pair in combinations(whole, 2)])
        yield f"{groups}, by data", np.mean(list(map(rand_index, whole, earlier)))


def stability(sets: dict[str, Community]) -> None:
    names = [name for name in sets if name != "German election"]
    show("Adjusted Rand index", ({"set": name} | dict(agreement(sets[name])) for name in names))


def division(data: Community) -> Row:
    found = find_communities(data.posts, data.follows)
    summary = found.summary.select("graph", "users", "ties", "modularity", "rewired_modularity")
    return summary.row(0, named=True) | {
        "communities": len(found.communities),
        "stable": found.communities["is_stable"].sum(),
    }


def shuffled_divisions(data: Community, graph: str, runs: int) -> Row:
    """With the followed users shuffled among the follows, or the users among the posts."""
    summaries = []
    for seed in range(runs):
        posts, follows = (
            rows.with_columns(pl.col("user_id").shuffle(seed)) for rows in (data.posts, data.follows)
        )
        summaries.append(find_communities(posts, follows, graph=graph, seed=seed).summary)
    found = pl.concat(summaries)
    means = found.select(pl.col("modularity", "rewired_modularity").mean()).row(0, named=True)
    return {"graph": graph, "runs": runs, **means, "runs with communities": found["has_communities"].sum()}


def communities(sets: dict[str, Community]) -> None:
    show("Communities", ({"set": name} | division(data) for name, data in sets.items()))
    cases = [("Last.fm", "follows", 20), ("Last.fm", "interests", 20), ("Lobsters", "interests", 5)]
    show("Shuffled", ({"set": name} | shuffled_divisions(sets[name], *case) for name, *case in cases))


def log_odds_tags(uses: pl.DataFrame) -> int:
    """The baseline: tags whose posts differ by the z-score of their smoothed log odds, at q = 0.01."""
    counts = uses.group_by("tag").agg(pl.col("posts").filter(side=s).sum().alias(s) for s in "AB")
    a, b = (counts.filter(pl.col("A") + pl.col("B") >= 5)[side].to_numpy() + 0.5 for side in "AB")
    z = (np.log(a / (a.sum() - a)) - np.log(b / (b.sum() - b))) / np.sqrt(1 / a + 1 / b)
    return int((q_values(2 * stats.norm.sf(abs(z))) <= 0.01).sum())


def splits(posts: pl.DataFrame) -> Iterator[tuple[str, str]]:
    uses = user_tags(code_posts(posts)).pl().sort("user_id", "tag")
    user = uses["user_id"].rle_id().to_numpy()
    for name, share in {"halves": 0.5, "a tenth and the rest": 0.1}.items():
        lots = (np.random.default_rng(seed).random(user.max() + 1) < share for seed in RUNS)
        sides = [uses.with_columns(side=np.where(lot[user], "A", "B")) for lot in lots]
        ours = sum(len(distinctive_tags(rows)) > 0 for rows in sides)
        yield name, f"{ours} ({sum(log_odds_tags(rows) > 0 for rows in sides)})"


def compare(sets: dict[str, Community]) -> None:
    rows = ({"set": name} | dict(splits(data.posts)) for name, data in sets.items())
    show("Of 20 random splits of the users, those with a telling tag (the baseline in brackets)", rows)


PARTS = {part.__name__: part for part in (trends, kinds, communities, stability, compare)}


@click.command(help=__doc__)
@data_folder
@click.option("--only", type=click.Choice(PARTS), multiple=True)
def main(folder: Path, only: tuple[str, ...]) -> None:
    pl.Config.set_float_precision(2)
    files = SETS | {"Lobsters": "lobsters.csv.gz", "German election": "german-election.csv.gz"}
    sets = {name: load(folder / path) for name, path in files.items()}
    for name in only or PARTS:
        PARTS[name](sets)


if __name__ == "__main__":
    main()
