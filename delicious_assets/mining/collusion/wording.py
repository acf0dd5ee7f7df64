"""This module describes a ring in plain words. Each sentence rests on a figure that was measured."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

Ring: TypeAlias = Mapping[str, Any]

_UNIT_SECONDS = {"year": 31_557_600, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
# A fact is mentioned in a ring's favour only beyond these thresholds.
_SLOW_SECONDS, _OLD_MONTHS, _SMALL_SHARE, _STRONG_TASTE = 3600, 6, 0.2, 2


def _format_duration(seconds: float) -> str:
    """Write a duration in the largest unit of which there are at least two, such as "90 minutes"."""
    unit = next((unit for unit, length in _UNIT_SECONDS.items() if seconds >= 2 * length), "second")
    return _count_with_noun(round(seconds / _UNIT_SECONDS[unit]), unit) if seconds >= 1 else "under a second"


def describe_ring(ring: Ring) -> str:
    """Return a ring's verdict: sentences on what its members did, and then on what speaks in its favour."""
    return " ".join([*_behaviour_sentences(ring), describe_mitigating_facts(ring)])


def describe_mitigating_facts(ring: Ring) -> str:
    """Return sentences that list the innocent explanations found for a ring, or say that there are none."""
    facts = list(_mitigating_facts(ring))
    sentence = f"In its favour: {'; '.join(facts)}." if facts else "Nothing that was checked speaks for it."
    follow_notes = {0: " No member follows another.", None: " The study does not have their follows."}
    return sentence + follow_notes.get(ring["following_pairs"], "")


def _behaviour_sentences(ring: Ring) -> Iterator[str]:
    """Yield sentences on what a ring posted together and when, who led, and its top sites and tags."""
    links, tag_sets = ring["waves"] - ring["tag_waves"], ring["tag_waves"]
    acts = [f"saved {links:,} of the same bookmarks"] if links else []
    acts += (
        [f"used the same rare tags on different bookmarks {_count_with_noun(tag_sets, 'time')}"]
        if tag_sets
        else []
    )
    gap = ring["median_gap_seconds"]
    is_coarse = gap == 0 and not ring["is_timed"]
    apart = (
        "at times that the clock cannot tell apart"
        if is_coarse
        else f"typically {_format_duration(gap)} apart"
    )
    first, last = (f"{ring[end]:%Y-%m-%d}" for end in ("first_active_at", "last_active_at"))
    yield (
        f"{ring['size']:,} accounts {' and '.join(acts)}, {apart}, "
        f"{f'on {last}' if first == last else f'from {first} to {last}'}: "
        "far more than their activity and each link's popularity explain."
    )
    if 2 * ring["waves_led"] > ring["waves"]:
        yield f"“{ring['first_mover']}” was first in {ring['waves_led']:,} of {ring['waves']:,}."
    top_content = [f"links to {', '.join(ring['top_domains'])}"] if ring["top_domains"] else []
    top_content += (
        [f"the tags {', '.join(f'“{tag}”' for tag in ring['top_tags'])}"] if ring["top_tags"] else []
    )
    if top_content:
        yield f"Most frequent: {'; '.join(top_content)}."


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
        yield f"their posts are {_format_duration(ring['median_gap_seconds'])} apart, not seconds or minutes"
    if ring["months_before"] > _OLD_MONTHS:
        yield f"every member had first posted over {ring['months_before'] - 1:,} months earlier"
    if ring["share_of_posts"] < _SMALL_SHARE:
        yield f"{math.floor(100 * (1 - ring['share_of_posts']))}% of their posts are no part of it"
    if (ring["other_savers"] or 0) >= ring["size"]:
        yield f"typically {ring['other_savers']:,.0f} other accounts saved the same bookmark"
    if ring["taste"] >= _STRONG_TASTE:
        yield f"they also save the same bookmarks months apart, {ring['taste']:,.0f} times as often as chance"


def _count_with_noun(count: int, noun: str) -> str:
    """Write a count and its noun, in the plural unless the count is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
