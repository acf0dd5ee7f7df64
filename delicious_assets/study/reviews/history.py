"""This module models the decisions and deliveries of flags, and matches them to flags that have changed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, Self, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, model_validator

Decision: TypeAlias = Literal["cleared", "confirmed"]
Event: TypeAlias = Literal[Decision, "posted", "post_failed"]
Flag: TypeAlias = Mapping[str, Any]
"""A flag is a row of the `alerts` table."""


class Review(BaseModel):
    """A review is one line of `reviews.jsonl`: a decision or a webhook delivery, and the flag at the time."""

    model_config = ConfigDict(frozen=True)

    at: AwareDatetime
    event: Event
    note: str = ""
    kind: Literal["ring", "account"] | None = None
    users: dict[str, int] = {}
    """This maps each member to their number of posts in the evidence."""
    signs: list[str] = []
    last_active_at: AwareDatetime | None = None

    @classmethod
    def now(cls, event: Event, flag: Flag | None, note: str = "") -> Self:
        """Create a review of an event that happens now, recording the flag's present evidence."""
        facts: dict[str, Any] = {}
        if flag:
            facts = {name: flag[name] for name in ("kind", "signs", "last_active_at")}
            facts["users"] = dict(zip(flag["users"], flag["posts"], strict=True))
        return cls(at=datetime.now(UTC).replace(microsecond=0), event=event, note=note, **facts)

    @property
    def evidence(self) -> object:
        """Return the recorded members, signs and last activity, for comparison with another review's."""
        return self.users, self.signs, self.last_active_at

    @property
    def is_decision(self) -> bool:
        """Tell whether this is a moderator's decision rather than a webhook delivery or failure."""
        return self.event in ("cleared", "confirmed")

    @model_validator(mode="after")
    def _require_flag(self) -> Self:
        """Reject a review that lacks a kind or users, unless it records a failed delivery."""
        if self.event != "post_failed" and not (self.kind and self.users):
            raise ValueError("it needs a kind and users")
        return self


def with_current_names(
    reviews: Iterable[Review], names: Iterable[str], pseudonym: Callable[[str], str]
) -> list[Review]:
    """Rename the reviews' users to match `names`, after pseudonyms were switched on or off."""
    current = set(names)
    real_names = {pseudonym(name): name for name in current}
    renamed = []
    for review in reviews:
        pseudonyms = {name: alias for name in review.users if (alias := pseudonym(name)) in current}
        users = {
            pseudonyms.get(name) or real_names.get(name, name): posts for name, posts in review.users.items()
        }
        # A note from before the switch to pseudonyms is dropped, because it may name anyone.
        renamed.append(review.model_copy(update={"users": users, "note": "" if pseudonyms else review.note}))
    return renamed


def is_same_group(shared: int, size: int, other_size: int) -> bool:
    """Tell whether two member lists are the same ring: they share over half of the smaller list.

    Different rings may overlap, so a few common members are not enough.
    """
    return 2 * shared > min(size, other_size)


class History:
    """A history indexes the reviews, oldest first, so that those about a given flag can be found."""

    def __init__(self, reviews: Sequence[Review]) -> None:
        """Index the position of each review by its kind and each of its users."""
        self._reviews = reviews
        self._positions: dict[tuple[str | None, str], list[int]] = defaultdict(list)
        for position, review in enumerate(reviews):
            for user in review.users:
                self._positions[review.kind, user].append(position)

    def find_decision(self, flag: Flag) -> Review | None:
        """Return the decision that shares most members with the flag, the latest on a tie, or None."""
        position = self._decision_position(flag)
        return None if position < 0 else self._reviews[position]

    def is_posted(self, flag: Flag) -> bool:
        """Tell whether the webhook has received the flag since its decision (or ever, if it has none)."""
        decided = self._decision_position(flag)
        later = [self._reviews[position] for position in self._matching_reviews(flag) if position > decided]
        # Ignore a delivery whose evidence equals what was reviewed: it was under way during the decision.
        reviewed = self._reviews[decided].evidence if decided >= 0 else None
        return any(review.event == "posted" and review.evidence != reviewed for review in later)

    def _decision_position(self, flag: Flag) -> int:
        """Return the position of the decision that applies to the flag, or -1 if there is none."""
        shared = self._matching_reviews(flag)
        decisions = (position for position in shared if self._reviews[position].is_decision)
        return max(decisions, key=lambda position: (shared[position], position), default=-1)

    def _matching_reviews(self, flag: Flag) -> dict[int, int]:
        """Map the position of each review about this flag to the number of members that they share."""
        shared = Counter(p for user in flag["users"] for p in self._positions.get((flag["kind"], user), ()))
        size = len(flag["users"])
        return {p: n for p, n in shared.items() if is_same_group(n, size, len(self._reviews[p].users))}
