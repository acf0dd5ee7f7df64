"""Synthetic messages: ordinary users with their innocent habits, and the campaigns to plant among them."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from delicious_assets.mining.collusion import Collusion, find_collusion
from delicious_assets.sources.fingerprints import fingerprints
from delicious_assets_tests.planting import shuffle_accounts

START = int(datetime(2021, 8, 1, tzinfo=UTC).timestamp())
HOUR, DAY, DAYS = 3600, 86_400, 120
KINDS = ("link", "repost", "image", "text")

Message = dict[str, Any]
Random = np.random.Generator

_LISTS = dict.fromkeys(["links", "tags", "media"], pl.List(pl.String))
_SCHEMA = {"user_id": pl.String, "at": pl.Float64, "text": pl.String, "repost_of": pl.String} | _LISTS
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORDS = [a + b + c for c in ("", "n", "r", "s") for a in _SYLLABLES for b in _SYLLABLES]


def sentence(random: Random, words: int = 12) -> str:
    """Words drawn by Zipf's law, so that unrelated sentences have their commonest words in common."""
    return " ".join(_WORDS[int(len(_WORDS) ** share)] for share in random.random(words))


def reworded(random: Random, text: str) -> str:
    """The text with a word replaced, in another case, and with a mention and a link of its own."""
    words = text.split()
    words[random.integers(len(words))] = _WORDS[random.integers(len(_WORDS))]
    mark = random.integers(10**9)
    return f"@friend{mark} {' '.join(words).title()}! https://short.example/{mark}"


def message(user: str, at: float, text: str | None = None, **more: Any) -> Message:
    """A message `at` so many seconds after START."""
    return {"user_id": user, "at": float(at), "text": text} | more


def as_messages(rows: Iterable[Message], name: str = "m") -> pl.DataFrame:
    """The rows as the table `messages`."""
    given = pl.DataFrame(list(rows), _SCHEMA).with_columns(
        pl.col(*_LISTS).fill_null([]),
        message_id=pl.format(name + "{}", pl.int_range(pl.len())),
        posted_at=pl.from_epoch(START + pl.col("at").cast(pl.Int64)).dt.replace_time_zone("UTC"),
    )
    own = pl.concat_list("message:" + pl.coalesce("repost_of", "message_id"))
    return given.drop("at").with_columns(
        month=pl.col("posted_at").dt.strftime("%Y-%m"),
        bookmarks=pl.when(pl.col("links").list.len() > 0).then("links").otherwise(own),
        fingerprint=fingerprints(given["text"]),
    )


def posts_of(messages: pl.DataFrame) -> pl.DataFrame:
    """Each user's first post of each bookmark."""
    posts = messages.select("user_id", "posted_at", "month", "tags", bookmark="bookmarks").explode("bookmark")
    return posts.sort("posted_at", "tags").unique(["user_id", "bookmark"], keep="first", maintain_order=True)


def search(messages: pl.DataFrame, **options: Any) -> Collusion:
    return find_collusion(posts_of(messages), messages=messages, **options)


def first_uses_of_images(messages: pl.DataFrame) -> pl.DataFrame:
    """Each user's first post of each image, with the image as the bookmark."""
    return posts_of(messages.with_columns(bookmarks="media").filter(pl.col("media").list.len() > 0))


def shuffle_authors(messages: pl.DataFrame, *, seed: int) -> pl.DataFrame:
    """Deal each day's messages out again among its accounts."""
    numbered = messages.with_columns(message_id=pl.int_range(pl.len()).cast(pl.String))
    return shuffle_accounts(numbered.with_columns(bookmark="message_id"), seed=seed).drop("bookmark")


def _some(random: Random, users: Sequence[str], fraction: float) -> list[str]:
    return [user for user in users if random.random() < fraction]


def _delay(random: Random) -> float:
    """How long a reader takes: two hours in the middle, and from a minute to days."""
    return float(random.lognormal(np.log(2 * HOUR), 1.6))


def ordinary_users(random: Random, users: int, *, has_text: bool = True) -> list[Message]:
    """Users of unequal activity in circles of 25. A circle reposts the same authors and reads the same news.

    A link mostly comes with its headline and its picture. One own message in fifty is a well-known saying.
    """
    zeal, rows = random.lognormal(0, 1, users), []
    sayings = [sentence(random) for _ in range(40)]
    for user in range(users):
        for at in random.uniform(0, DAYS * DAY, 1 + random.poisson(12 * zeal[user])):
            is_saying = random.random() < 0.02
            text = sayings[random.integers(40)] if is_saying else sentence(random, random.integers(3, 20))
            rows.append(message(f"u{user}", at, text))
    for first in range(0, users, 25):
        circle = np.arange(first, min(first + 25, users))
        for number, at in enumerate(random.uniform(0, DAYS * DAY, 500)):
            name, headline, is_news = f"{first}-{number}", sentence(random), number % 5 == 0
            appeal = random.lognormal(-3.3, 1) * zeal[circle]
            for user in circle[random.random(len(circle)) < appeal / (1 + appeal)]:
                text = headline if random.random() < 0.7 else sentence(random)
                news = {"text": text, "links": [f"https://news.example/{name}"], "media": [name]}
                rows.append(
                    message(f"u{user}", at + _delay(random), **news if is_news else {"repost_of": name})
                )
    return rows if has_text else [row | {"text": None} for row in rows]


def greetings(random: Random, users: Sequence[str]) -> list[Message]:
    """Thirty people greet on most mornings, in one of twelve ways, and all the others now and then."""
    texts = [sentence(random, 7) for _ in range(12)]
    return [
        message(user, day * DAY + random.uniform(7, 8) * HOUR, texts[random.integers(12)])
        for day in range(DAYS)
        for user in _some(random, users[:30], 0.6) + _some(random, users[30:], 0.01)
    ]


def recurring_threads(random: Random, users: Sequence[str]) -> list[Message]:
    """Five hosts each open the same five threads every week."""
    texts = [sentence(random, 8) for _ in range(5)]
    return [
        message(user, (7 * week + day) * DAY + random.uniform(0, 600), text)
        for week in range(DAYS // 7)
        for day, text in enumerate(texts)
        for user in users[:5]
    ]


def app_templates(random: Random, users: Sequence[str]) -> list[Message]:
    """An app posts for its twenty users at midnight, in one of six templates, with their figures."""
    texts = [sentence(random, 4) + " {} " + sentence(random, 4) + " {}" for _ in range(6)]
    return [
        message(
            user,
            day * DAY + random.uniform(0, 900),
            texts[random.integers(6)].format(day, random.integers(999)),
            links=[f"https://app.example/{user}/{day}"],
        )
        for day in range(DAYS)
        for user in _some(random, users[:20], 0.5)
    ]


def share_buttons(random: Random, users: Sequence[str]) -> list[Message]:
    """Forty readers of one paper share its headlines, each under a short link that the button made."""
    stories = [(at, sentence(random) + " via @paper") for at in random.uniform(0, DAYS * DAY, 400)]
    return [
        message(user, at + _delay(random), text, links=[f"https://short.example/{user}/{at}"])
        for at, text in stories
        for user in _some(random, users[:40], 0.05)
    ]


def hashtag_games(random: Random, users: Sequence[str]) -> list[Message]:
    """Forty regulars play twice a week for an hour, under the host's tag and that game's."""
    return [
        message(user, game * 3.5 * DAY + random.uniform(0, HOUR), sentence(random), tags=["game", f"g{game}"])
        for game in range(2 * DAYS // 7)
        for user in _some(random, users[:40], 0.7)
    ]


def breaking_news(random: Random, users: Sequence[str]) -> list[Message]:
    """Half of all users post each of twelve stories within minutes, with its headline, picture and tags."""
    return [
        message(
            user,
            story * 9 * DAY + random.exponential(300),
            text,
            links=[f"https://news.example/breaking/{story}"],
            media=[f"breaking-{story}"],
            tags=["breaking", f"story{story}"],
        )
        for story, text in enumerate(sentence(random) for _ in range(12))
        for user in _some(random, users, 0.5)
    ]


def a_live_event(random: Random, users: Sequence[str]) -> list[Message]:
    """Forty fans react to twelve moments of one match, each within two minutes and in the same way."""
    moments = [_item(random, KINDS[moment % 4], f"match-{moment}") for moment in range(12)]
    return [
        message(user, 20 * DAY + 600 * moment + random.uniform(0, 120), tags=["final", "goal"], **item)
        for moment, item in enumerate(moments)
        for user in _some(random, users[:40], 0.8)
    ]


def a_class(links: int, pace: float, spread: float) -> Callable[[Random, Sequence[str]], list[Message]]:
    """Twenty new accounts save one list, a link every `pace` seconds, and start within `spread` seconds."""

    def imports(random: Random, _: Sequence[str]) -> list[Message]:
        return [
            message(f"student{n}", 40 * DAY + start + pace * link, links=[f"https://library.example/{link}"])
            for n, start in enumerate(random.uniform(0, spread, 20))
            for link in range(links)
        ]

    return imports


HABITS = {
    habit.__name__.replace("_", " "): habit
    for habit in (
        greetings, recurring_threads, app_templates, share_buttons, hashtag_games, breaking_news, a_live_event
    )
} | {
    "a class imports 40 links in a lesson": a_class(40, 2, HOUR),
    "a class imports 12 links in a lesson": a_class(12, 15, 600),
    "a class saves 25 links by hand in a lesson": a_class(25, 45, 600),
    "a class saves 12 links by hand in a week": a_class(12, 200, 7 * DAY),
}  # fmt: skip


def _item(random: Random, kind: str, name: str) -> dict[str, Any]:
    """The columns of a message that has one item of this kind, or of "all" kinds but a repost."""
    link, image = {"links": [f"https://pushed.example/{name}"]}, {"media": [name]}
    text = {"text": sentence(random, 14)}
    everything = link | image | text | {"tags": ["pushed", name]}
    return {"link": link, "image": image, "text": text, "repost": {"repost_of": name}, "all": everything}[
        kind
    ]


def campaign(
    random: Random,
    users: Sequence[str],
    kind: str,
    *,
    items: int,
    span: float,
    jitter: float | None = None,
    start: float = 50 * DAY,
) -> list[Message]:
    """All the users post all the items, each within `jitter` seconds, or else at any time in the `span`."""
    rows = []
    for number in range(items):
        item = _item(random, kind, f"item-{number}")
        for user in users:
            at = span * number / items + random.uniform(0, jitter) if jitter else random.uniform(0, span)
            own = {"text": reworded(random, item["text"])} if kind == "text" else {}
            rows.append(message(user, start + at, **item | own))
    return rows


CAMPAIGNS: dict[str, tuple[int, str, dict[str, Any]]] = {
    "10 accounts, 4 reworded texts over three days": (10, "text", {"items": 4, "span": 3 * DAY}),
    "6 accounts, 10 links within one hour": (6, "link", {"items": 10, "span": HOUR}),
    "6 accounts, 10 links over three days": (6, "link", {"items": 10, "span": 3 * DAY}),
}
"""Each has its number of accounts, its kind of item, and the other arguments of `campaign`."""


def pool(random: Random, users: Sequence[str], *, texts: int, each: int) -> list[Message]:
    """Each user posts `each` of the pool's texts and as many of their own, at any time."""
    stock = [sentence(random, 14) for _ in range(texts)]
    return [
        message(user, random.uniform(0, DAYS * DAY), text)
        for user in users
        for number in random.choice(texts, each, replace=False)
        for text in (reworded(random, stock[number]), sentence(random))
    ]
