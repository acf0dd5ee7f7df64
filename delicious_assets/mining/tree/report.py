"""Builds the report's section on what makes a user popular (Chen et al. 2008, section 4)."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.mining.tree.figures import (
    MODEL_LABELS,
    decision_tree,
    fans_elbow,
    popularity_prediction,
    posts_by_rank,
    tag_popularity_by_rank,
)
from delicious_assets.views.addresses import address
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.headlines import Headline, doublings
from delicious_assets.views.words import prefix_sentence

# Each feature's value for one user, in words.
_FEATURE_WORDS = {
    "posts": "posts",
    "early_adoptions": "bookmarks that few or none had saved before",
    "tag_popularity": "posts in the whole study for each of their favourite tags",
}


@finding("These data cannot show what goes with popularity", analysis="popularity")
def prediction(
    popularity_scores: Query, popularity_importance: Query, popularity_features: Query
) -> Iterator[str]:
    """Say what sets the most followed users apart, if anything does, and how well the tree predicts them."""
    scores = {row["model"]: row for row in popularity_scores.pl().to_dicts()}
    tree, baseline = scores["tree"], scores["always_popular"]
    sentence = prefix_sentence("Asked to tell the most followed users from the least", tree["verdict"])
    sentence += (
        f" Among all users, with those in between, it scores {tree['f1_all_users']:.3f} against "
        f"{baseline['f1_all_users']:.3f}."
    )
    if not tree["is_better"]:
        yield "Neither their posts, their earliness nor their tags clearly set the most followed users apart."
        yield sentence
        return
    features = popularity_importance.pl().filter(model="tree")
    leading = features.sort("importance", "feature", descending=True)["feature"][0]
    medians = sql(
        f"SELECT median({leading}) FILTER (is_popular), median({leading}) FILTER (NOT is_popular) FROM t",
        t=popularity_features,
    )
    most, least = map(round, medians.pl().row(0))
    yield Headline(
        f"The most followed users typically have {most:,} {_FEATURE_WORDS[leading]}, and the least "
        f"followed have {least:,}.",
        effect=doublings(tree["f1"], baseline["f1"]) if most != least else 0,
        is_pattern=True,
        link=address("study", table="users"),
        subject="popularity",
        bars=[("The most followed users", most), ("The least followed", least)],
    )
    yield f"{sentence} It relies most on a user’s {leading.replace('_', ' ')}."


@listing(
    "The tree as rules",
    "One rule for each leaf, with the labelled users whom it covers.",
    asset="popularity_tree",
)
def rules(popularity_tree: Query) -> pl.DataFrame:
    """List each leaf of the tree as an if-then rule, with the users whom it covers."""
    return top_rows(
        """SELECT rule AS "If", if(is_popular, 'popular', 'not popular') AS "Then", users AS "Users",
            popular AS "Popular among them" FROM t WHERE is_leaf ORDER BY node""",
        t=popularity_tree,
    )


@listing("All scores", "For the popular class, as means over the folds.")
def scores(popularity_scores: Query) -> pl.DataFrame:
    """List each model's cross-validated F1, precision and recall."""
    return top_rows(
        """SELECT model AS "Model", f1 AS "F1", round(f1_std, 3) AS "±", "precision" AS "Precision",
            recall AS "Recall", f1_all_users AS "F1 among all users"
        FROM t ORDER BY f1 DESC, model""",
        t=popularity_scores,
    ).with_columns(pl.col("Model").replace(MODEL_LABELS))


@listing(
    "Posts for each fan",
    "Dividing by fewer fans raises the ratio by itself. So beside the mean is the one to expect if posts had "
    "nothing to do with fans: a band above it posts more than the average user with a fan.",
    paper="2 to 8 for seven of the top ten, while the other three have more fans than bookmarks; about 75 "
    "for less popular users.",
)
def bookmarks_per_fan(posts_per_fan: Query) -> pl.DataFrame:
    """List the ratio of posts to fans in each band of ranks."""
    return top_rows(
        """SELECT format('{:,} to {:,}', first_rank, last_rank) AS "Ranks", users AS "Users",
            round(median_ratio, 1) AS "Median", round(mean_ratio, 1) AS "Mean",
            round(shuffled_ratio, 1) AS "Mean if unrelated", more_fans_than_posts AS "More fans than posts"
        FROM t ORDER BY first_rank""",
        t=posts_per_fan,
    )


SECTION = ReportSection(
    "tree",
    "What makes a user popular?",
    "A decision tree is asked to tell the most followed users from the least, by their posts, how popular "
    "their favourite tags are, and their early adoptions: the bookmarks that few or none had saved before "
    "them. It finds what goes with popularity, not what causes it.",
    position=50,
    findings=(prediction,),
    exhibits=(decision_tree, rules, popularity_prediction),
    details={
        "Who counts as popular, and all scores": (fans_elbow, scores),
        "Posts and tags against popularity": (posts_by_rank, bookmarks_per_fan, tag_popularity_by_rank),
    },
)
