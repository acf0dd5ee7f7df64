"""Measures how strong a finding is, and chooses the few that lead a report.

A pattern is a finding that beat a control, such as a burst or a ring, so shuffled data have none. A
description, such as the most used tags, is true of any data. Patterns therefore come first.
"""

from collections.abc import Iterable, Sequence
from math import log, log2, sqrt
from typing import Self

MAX_HEADLINES, _MAX_PATTERNS, _MAX_DESCRIPTIONS = 5, 4, 3
# A pattern that concerns every user must be about 1.4 times its control.
_MIN_PATTERN_STRENGTH = 0.5
MIN_COUNT = 3
"""The fewest posts or users with which a tag, a site or a bookmark can lead a headline."""
HEAVY_POSTERS = "heavy posters"
"""The subject of all findings that say that a few accounts post a great deal."""


class Headline(str):
    """A finding's sentence that may lead the report. It gives a fact and its size in everyday words."""

    effect: float
    is_pattern: bool
    users: int | None
    link: str | None
    subject: str
    bars: Sequence[tuple[str, float]]
    unit: str

    def __new__(
        cls,
        sentence: str,
        *,
        effect: float,
        is_pattern: bool = False,
        users: int | None = None,
        link: str | None = None,
        subject: str = "",
        bars: Iterable[tuple[str, float]] = (),
        unit: str = "",
    ) -> Self:
        """Make a sentence a candidate for the headlines.

        effect: a pattern's `doublings` over its control, or the share of the study that a description covers.
        users: how many users a pattern concerns, if not all.
        link: the explorer's page about it.
        subject: what it is about, by default its link. Only the strongest about one subject is a headline.
        bars: the labels and values of a small bar chart, and `unit` is what they count.
        """
        made = super().__new__(cls, sentence)
        made.effect, made.is_pattern, made.users, made.link = effect, is_pattern, users, link
        made.subject, made.bars, made.unit = subject or link or sentence, list(bars), unit
        return made

    def strength(self, all_users: int) -> float:
        """Return the effect, discounted if it concerns few of the study's users.

        The discount is logarithmic, so that a ring of five can lead a study of a million users.
        """
        reach = 1.0 if self.users is None else log(1 + self.users) / log(1 + max(all_users, self.users, 1))
        return self.effect * sqrt(reach)


def doublings(observed: float, control: float) -> float:
    """Return the binary logarithm of a measure over its control, or 0 unless both are positive."""
    return log2(observed / control) if observed > 0 and control > 0 else 0.0


def count_doublings(observed: float, expected: float) -> float:
    """Return the `doublings` of a count over its expectation, less two Poisson standard errors.

    One is added to both, so that a handful of users against nearly none is no vast effect.
    """
    return doublings(observed - 2 * sqrt(observed) + 1, expected + 1)


def choose_headlines(candidates: Iterable[Headline], all_users: int) -> list[Headline]:
    """Return up to four of the strongest patterns and then up to three descriptions, five in all."""
    chosen: dict[str, Headline] = {}
    for candidate in sorted(candidates, key=lambda one: (not one.is_pattern, -one.strength(all_users))):
        alike = sum(one.is_pattern == candidate.is_pattern for one in chosen.values())
        has_room = alike < (_MAX_PATTERNS if candidate.is_pattern else _MAX_DESCRIPTIONS)
        is_weak = candidate.is_pattern and candidate.strength(all_users) < _MIN_PATTERN_STRENGTH
        if has_room and not is_weak:
            chosen.setdefault(candidate.subject, candidate)
    return list(chosen.values())[:MAX_HEADLINES]
