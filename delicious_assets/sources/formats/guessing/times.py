"""Choose the column that holds the time of a post."""

import re

from delicious_assets.sources.formats.guessing.choice import Choice
from delicious_assets.sources.tables import contents
from delicious_assets.sources.tables.names import words

OTHER_TIME_WORDS = re.compile(
    r"\b(id|ids|user|author|account|profile|page|channel|last|(join|collect|scrap|fetch|crawl|retriev|extract"
    r"|download|import|updat|edit|modif|delet|birth|expir|quot|retweet|parent)\w*)\b"
)
"""A column with such a word in its name does not hold the time of the row's post."""
_UTC = re.compile(r"(?i)utc|gmt")
_LAST_RESORT = 2
"""This tier has the times at which a post was changed or indexed."""


def choose_time(choice: Choice) -> None:
    """Choose the time by its name, then the best of the columns that give the same moments."""
    table = choice.table
    ranks = {
        at: rank for at, rank in choice.candidates("time").items() if not choice.mostly(at, contents.FLAG)
    }
    clocks = [at for at in ranks if table.fraction(at, contents.CLOCK.match) > 0]
    dated = [at for at in ranks if table.fraction(at, contents.is_time) > 0.5]
    days = [
        at for at in dated if not table.fraction(at, contents.has_time_of_day) or choice.key(at) == "date"
    ]
    if (given := choice.position("time")) is not None:
        if days and given not in days and table.fraction(given, contents.CLOCK.match):
            choice.roles["date"] = [days[0]]
        return
    if days and clocks and "zone" in choice.roles:
        choice.roles |= {"time": [clocks[0]], "date": [days[0]]}
        return
    # A column whose cells we cannot judge still beats the time of a later change.
    unjudged = [at for at in ranks if at not in clocks and any(table.sample[at])]
    best = [at for at in dated if ranks[at].tier < _LAST_RESORT] or unjudged or [*ranks]
    if not best:
        return
    # Beside `comment_text`, the time is `comment_date`.
    text = choice.candidates("text").get(choice.position("text") or 0) if choice.has_text else None
    best = [at for at in best if text and ranks[at].subject == text.subject != ""] or best
    first = best[0]
    same = [
        at for at in best if at == first or contents.are_same_times(table.sample[first], table.sample[at])
    ]
    chosen = max(same, key=lambda position: _precision(choice, position))
    choice.roles["time"] = [chosen]
    if clocks and chosen in days:
        choice.roles |= {"time": [clocks[0]], "date": [chosen]}
    if ranks[chosen].tier == _LAST_RESORT:
        earlier = [
            position
            for position in choice.free
            if position not in ranks
            and not OTHER_TIME_WORDS.search(" ".join(words(table.names[position])))
            and table.fraction(position, contents.is_time) > 0.5
            and contents.are_earlier(table.sample[position], table.sample[chosen])
        ]
        choice.rivals |= {"time": earlier[0]} if earlier else {}
    for other in (at for at in best if at not in same and at in dated):
        one, two = ranks[first], ranks[other]
        is_equal = one.tier == two.tier and (one.group != two.group or "" != one.subject != two.subject)
        # A collector may have stamped each message with the time at which it was fetched.
        is_fetch_time = choice.has_text and one.tier != two.tier and two.subject != "video"
        if is_equal or (is_fetch_time and contents.are_earlier(table.sample[other], table.sample[first])):
            choice.rivals.setdefault("time", other)


def _precision(choice: Choice, position: int) -> tuple[bool, bool, bool]:
    """Rank a column of times: a time of day beats a date, and UTC or a stated zone beats local time."""
    table = choice.table
    return (
        table.fraction(position, contents.has_time_of_day) > 0.5,
        bool(_UTC.search(table.names[position])),
        table.fraction(position, contents.is_absolute) > 0.5,
    )
