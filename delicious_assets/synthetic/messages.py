"""The demo's messages: comments on links, remarks, replies, reposts, and one text that a ring copies."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from delicious_assets.synthetic.words import TOPICS

COPIED_TEXT = "This synthetic offer changed my life, and you can have it today at half the usual price"

_MONTHS = 3
_COMMENTED_SHARE, _UNLINKED_SHARE = 0.15, 0.03
_SCHEMA = {
    **dict.fromkeys(["message_id", "user_id", "text", "repost_of", "reply_to"], pl.String()),
    "posted_at": pl.Datetime("us", "UTC"),
}
# Each phrase takes a word of one topic. Three of them seldom make the same text twice.
_PHRASES = (
    (
        "Good notes on {}",
        "New to {} here",
        "Thinking about {}",
        "A week of {}",
        "Back to {}",
        "More {} today",
    ),
    ("with a little {}", "and then {}", "after some {}", "less so {}", "much like {}", "not to mention {}"),
    ("Next up: {}.", "Who knows {}?", "Try {} too.", "Still unsure of {}.", "Ask me about {}.", "Enjoy {}!"),
)


def make_messages(posts: pl.DataFrame, ring: Sequence[str], rng: np.random.Generator) -> pl.DataFrame:
    """Draw messages for the last months of the posts, with the columns of `SyntheticCommunity.messages`.

    A message with a link has the user, the time and a tag of one of the posts, so it changes no post.
    """
    latest = posts.filter(pl.col("month").rank("dense", descending=True) <= _MONTHS)
    messages: list[dict[str, object]] = []
    remarks: list[dict[str, object]] = []
    for user, link, tags, time in latest.select("user_id", "bookmark", "tags", "posted_at").rows():
        message = {"message_id": f"m{len(messages) + 1}", "user_id": user, "posted_at": time}
        hashtag, chance = next((f" #{tag}" for tag in tags if tag.isalpha()), ""), rng.random()
        if user in ring and link.startswith("https://offers."):
            message["text"] = f"{COPIED_TEXT} {link}"
        elif chance < _COMMENTED_SHARE:
            message["text"] = f"{_sentences(rng)} {link}{hashtag}"
        elif chance < _COMMENTED_SHARE + _UNLINKED_SHARE:
            message["posted_at"] = time - timedelta(minutes=1)
            kind = rng.choice(["remark", "reply", "repost"]) if remarks else "remark"
            if kind == "repost" and user != remarks[0]["user_id"]:
                message["repost_of"] = remarks[0]["message_id"]
            else:
                message["text"] = _sentences(rng)
                message["reply_to"] = remarks[-1]["message_id"] if kind == "reply" else None
                remarks.append(message)
        else:
            continue
        messages.append(message)
    return pl.DataFrame(messages, _SCHEMA)


def _sentences(rng: np.random.Generator) -> str:
    """Draw two short sentences about one topic."""
    words = rng.choice(TOPICS[rng.integers(len(TOPICS))], len(_PHRASES), replace=False)
    phrases = [str(rng.choice(choices)).format(word) for choices, word in zip(_PHRASES, words, strict=True)]
    return "{}, {}. {}".format(*phrases)
