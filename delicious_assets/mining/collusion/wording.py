"""This module describes a ring in plain words. Each sentence rests on a figure that was measured."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from delicious_assets.views.words import count_phrase, join_with_and, quoted

Ring: TypeAlias = Mapping[str, Any]

_NOUNS = {
    "link": ("link", "links"),
    "repost": ("repost", "reposts"),
    "tags": ("rare set of tags", "rare sets of tags"),
    "image": ("image", "images"),
    "text": ("text (word for word or nearly)", "texts (word for word or nearly)"),
}
_NO_EXPLANATION = (
    "We found no innocent explanation, but one organisation's accounts or a shared scheduling tool can look "
    "the same."
)
_PUSHED_SHARE = 0.2
_UNIT_SECONDS = {"year": 31_557_600, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
# A fact is mentioned in a ring's favour only beyond these thresholds.
_SLOW_SECONDS, _OLD_MONTHS, _SMALL_SHARE, _STRONG_TASTE = 3600, 6, 0.2, 2


def _format_duration(seconds: float) -> str:
    """Write a duration in the largest unit of which there are at least two, such as "90 minutes"."""
    unit = next((unit for unit, length in _UNIT_SECONDS.items() if seconds >= 2 * length), "second")
    return count_phrase(round(seconds / _UNIT_SECONDS[unit]), unit) if seconds >= 1 else "under a second"


def describe_ring(ring: Ring) -> str:
    """Return a ring's verdict: sentences on what its members did, and then on what speaks in its favour."""
    behaviour = [_describe_overlap(ring), _describe_pairs(ring), *_content_sentences(ring)]
    return " ".join([*behaviour, describe_mitigating_facts(ring)])


def describe_mitigating_facts(ring: Ring) -> str:
    """Return sentences that list the innocent explanations found for a ring, or say that there are none."""
    facts = list(_mitigating_facts(ring))
    sentence = f"In the ring's favour: {'; '.join(facts)}." if facts else _NO_EXPLANATION
    follow_notes = {0: " No member follows another.", None: " We could not check who follows whom."}
    return sentence + follow_notes.get(ring["following_pairs"], "")


def list_pushed(ring: Ring) -> str | None:
    """List the sites and tags that are on a large share of a ring's evidence, with those shares."""
    pushed = [
        f"{quoted(row[kind])} ({kind}, {_percent(row['in_evidence'], ring['posts'])})"
        for kind in ("site", "tag")
        for row in _pushed(ring, kind)
    ]
    return ", ".join(pushed) or None


def _describe_overlap(ring: Ring) -> str:
    """Say what the members had in common, how many of them took part each time, and when."""
    size, fewest, most = ring["size"], ring["fewest_members"], ring["most_members"]
    nouns = _NOUNS if ring["has_messages"] or ring["sites"] else _NOUNS | {"link": ("bookmark", "bookmarks")}
    items = [f"{item['count']:,} {nouns[item['kind']][item['count'] > 1]}" for item in ring["items"]]
    things, total = join_with_and(items), sum(item["count"] for item in ring["items"])
    if fewest == size:
        same = things.removeprefix("1 ") if total == 1 else things
        overlap = f"{size:,} accounts {'all ' * (size > 2)}posted the same {same}"
    else:
        which = "it" if total == 1 else "each" if fewest == most else "a typical one"
        how_many = f"{'all ' * (ring['median_members'] == size)}{ring['median_members']:,} of them"
        overlap = f"{size:,} accounts shared {things} ({which} was posted by {how_many})"
    waves = f", in {ring['waves']:,} waves" * (ring["waves"] > total)
    first, last = (f"{ring[end]:%Y-%m-%d}" for end in ("first_active_at", "last_active_at"))
    return f"{overlap}{waves}, {f'on {last}' if first == last else f'from {first} to {last}'}."


def _describe_pairs(ring: Ring) -> str:
    """Say how many pairs of members are flagged, and how far apart those pairs posted."""
    gap, flagged, pairs = ring["median_gap_seconds"], ring["inner_pairs"], math.comb(ring["size"], 2)
    is_coarse = gap == 0 and not ring["is_timed"]
    apart = "at times that the clock cannot tell apart" if is_coarse else f"{_format_duration(gap)} apart"
    if pairs == 1:
        return f"That is beyond chance, and they typically posted {apart}."
    which = f"all {pairs:,}" if flagged == pairs else f"{flagged:,} of the {pairs:,}"
    return f"That is beyond chance for {which} pairs of them, which typically posted {apart}."


def _content_sentences(ring: Ring) -> Iterator[str]:
    """Yield sentences on the sites and tags that a ring pushes, and on who leads it, if anyone does."""
    noun, total = "message" if ring["has_messages"] else "post", ring["posts"]
    if sites := _pushed(ring, "site"):
        top = sites[0]
        count = _count_of(top["in_evidence"], total)
        links = [f"{count} these {total:,} {noun}s link to the site {quoted(top['site'])}"]
        links += [f"{site['in_evidence']:,} to {quoted(site['site'])}" for site in sites[1:]]
        yield f"{join_with_and(links)}."
        if top["overall_total"] > total:
            overall = f"{_count_of(top['overall'], top['overall_total'])} the {top['overall_total']:,}"
            yield f"{overall} {noun}s that the study has from these accounts link to {quoted(top['site'])}."
    if tags := _pushed(ring, "tag"):
        shares = [f"{quoted(tag['tag'])} is on {_percent(tag['in_evidence'], total)}" for tag in tags]
        yield f"The tag {join_with_and(shares)} of the {noun}s in evidence."
    if 2 * ring["waves_led"] > ring["waves"]:
        yield f"{quoted(ring['first_mover'])} was first {ring['waves_led']:,} times out of {ring['waves']:,}."


def _pushed(ring: Ring, kind: str) -> list[Mapping[str, Any]]:
    """Return those of a ring's top sites or tags that are on enough of its evidence to be typical of it."""
    return [row for row in ring[f"{kind}s"] if row["in_evidence"] >= _PUSHED_SHARE * ring["posts"]]


def _count_of(count: int, total: int) -> str:
    """Start a sentence on a part of a total, as "887 of" or "All of"."""
    return "All of" if count == total else f"{count:,} of"


def _percent(count: int, total: int) -> str:
    """Write a share as a percentage that is rounded down, so that 100% means all."""
    return f"{100 * count // total}%"


def _mitigating_facts(ring: Ring) -> Iterator[str]:
    """Yield a clause for each fact that suggests a ring is innocent, such as members following each other."""
    if following := ring["following_pairs"]:
        if ring["size"] == 2:
            clause = "they follow each other" if ring["mutual_pairs"] else "one follows the other"
        else:
            clause = f"in {following:,} of its {math.comb(ring['size'], 2):,} pairs one follows the other"
        if since := ring["following_since"]:
            lead = (ring["first_active_at"] - since).total_seconds()
            clause += f" (since {since:%Y-%m-%d}" + (
                f", {_format_duration(lead)} before this began)" if lead > 0 else ")"
            )
        yield clause
    if ring["median_gap_seconds"] >= _SLOW_SECONDS:
        yield "their posts are typically an hour or more apart, not seconds or minutes"
    if ring["months_before"] > _OLD_MONTHS:
        yield f"every member had first posted over {ring['months_before'] - 1:,} months earlier"
    if ring["share_of_posts"] < _SMALL_SHARE:
        yield f"{math.floor(100 * (1 - ring['share_of_posts']))}% of their posts are no part of it"
    if (ring["other_savers"] or 0) >= ring["size"]:
        yield f"typically {ring['other_savers']:,.0f} accounts outside it posted the same things too"
    if ring["taste"] >= _STRONG_TASTE:
        yield f"they also post the same things months apart, {ring['taste']:,.0f} times as often as chance"
