"""This module says in plain words why a tag is suggested."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.kernels import Array
from delicious_assets.semantics.tagging.cues import SHRINKAGE, CueModel
from delicious_assets.semantics.tagging.words import STEM_LETTERS

_CUE_PHRASES = {
    "word": "with “{}” in the title",
    "address": "with “{}” in the address",
    "site": "from {}",
    "stem": "with the word “{}”",
    "start": "with a word that starts with “{}”",
}


def explain(candidates: Array, model: CueModel) -> pl.Series:
    """Return a reason for each candidate: its strongest evidence, and the next if that is strong too."""
    fields, cues = candidates.dtype.names or (), candidates["best_cue"]
    reasons = []
    for values, cue, posts in zip(
        candidates.tolist(), model.cues.names.gather(cues), model.arrays.posts[cues], strict=True
    ):
        row = dict(zip(fields, values, strict=True))
        (strongest, first), *others = sorted(_evidence(row, cue, int(posts)), reverse=True)
        reasons.append(
            " ".join([first, *(text for strength, text in others[:1] if strength > strongest / 3)])
        )
    return pl.Series(reasons, dtype=pl.String)


def _evidence(row: dict[str, float], cue: str, cue_posts: int) -> Iterator[tuple[float, str]]:
    """Yield each fact that speaks for a candidate, with a rough strength from 0 to 1."""
    if row["crowd"]:
        users, savers = round(row["crowd"] * row["savers"]), int(row["savers"])
        who = "The one other user" if savers == 1 else f"{users} of {savers} other users"
        yield row["crowd"], f"{who} who posted this used it."
    if row["own_posts"]:
        which = (
            "your only post"
            if row["posts"] == 1
            else f"{row['own_posts']:.0f} of your last {row['posts']:.0f} posts"
        )
        yield max(row["recent"], row["on_like_posts"], row["on_site"]), f"You used it on {which}."
    if row["in_title"] or row["in_address"]:
        yield (
            max(row["word_share"], 0.35) + 0.01,
            f"The {'title' if row['in_title'] else 'address'} mentions it.",
        )
    if share := row["best_cue_share"]:
        kind, _, text = cue.partition(":")
        phrase = _CUE_PHRASES["start" if kind == "stem" and len(text) == STEM_LETTERS else kind].format(text)
        # A cue is a reason only so far as it makes the tag more likely than usual.
        yield (
            share - row["popular"],
            f"It is on {round(share * (cue_posts + SHRINKAGE)):,} of {cue_posts:,} posts {phrase}.",
        )
    if related := max(row["with_crowd"], row["with_words"], row["with_own"]):
        yield (related - row["popular"]) / 4, "It often comes with other likely tags."
    if share := row["popular"]:
        yield (
            share / 4,
            f"It is on {share:.0%} of all posts." if share >= 0.01 else "It has been used before.",
        )
