"""What was decided or posted about a flag, and finding it again once the flag has changed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, Self, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, model_validator

Decision: TypeAlias = Literal["cleared", "confirmed"]
Event: TypeAlias = Literal[Decision, "posted", "post_failed"]
Flag: TypeAlias = Mapping[str, Any]
"""A row of `alerts`."""


class Review(BaseModel):
    """One line of `reviews.jsonl`: an event, and the flag as it stood then."""

    model_config = ConfigDict(frozen=True)

    at: AwareDatetime
    event: Event
    note: str = ""
    kind: Literal["ring", "account"] | None = None
    users: dict[str, int] = {}
    """Each member's posts in the evidence."""
    signs: list[str] = []
    last_active_at: AwareDatetime | None = None

    @classmethod
    def now(cls, event: Event, flag: Flag | None, note: str = "") -> Self:
        facts: dict[str, Any] = {}
        if flag:
            facts = {name: flag[name] for name in ("kind", "signs", "last_active_at")}
            facts["users"] = dict(zip(flag["users"], flag["posts"], strict=True))
        return cls(at=datetime.now(UTC).replace(microsecond=0), event=event, note=note, **facts)

    @property
    def evidence(self) -> object:
        return self.users, self.signs, self.last_active_at

    @property
    def is_decision(self) -> bool:
        return self.event in ("cleared", "confirmed")

    @model_validator(mode="after")
    def _names_its_flag(self) -> Self:
        if self.event != "post_failed" and not (self.kind and self.users):
            raise ValueError("it needs a kind and users")
        return self


def in_current_names(
    reviews: Iterable[Review], names: Iterable[str], pseudonym: Callable[[str], str]
) -> list[Review]:
    """The reviews with their users as `names` has them, whether pseudonyms were switched on or off since."""
    current = set(names)
    shown = {pseudonym(name): name for name in current}
    renamed = []
    for review in reviews:
        hidden = {name: alias for name in review.users if (alias := pseudonym(name)) in current}
        users = {hidden.get(name) or shown.get(name, name): posts for name, posts in review.users.items()}
        # A note from before the pseudonyms may name anyone.
        renamed.append(review.model_copy(update={"users": users, "note": "" if hidden else review.note}))
    return renamed


def is_same_group(shared: int, size: int, other_size: int) -> bool:
    """Tell whether two lists of members are one ring. Rings may overlap, so a few shared are not enough."""
    return 2 * shared > min(size, other_size)


class History:
    """Reviews in the order in which they were written, to be looked up by flag."""

    def __init__(self, reviews: Sequence[Review]) -> None:
        self._reviews = reviews
        self._places: dict[tuple[str | None, str], list[int]] = defaultdict(list)
        for place, review in enumerate(reviews):
            for user in review.users:
                self._places[review.kind, user].append(place)

    def decision(self, flag: Flag) -> Review | None:
        """Of the decisions that cover most of its members, the latest."""
        place = self._decided_at(flag)
        return None if place < 0 else self._reviews[place]

    def is_posted(self, flag: Flag) -> bool:
        """Whether the webhook has had it since that decision."""
        since = self._decided_at(flag)
        later = [self._reviews[place] for place in self._about(flag) if place > since]
        # A post that was under way during the decision told of nothing beyond it.
        seen = self._reviews[since].evidence if since >= 0 else None
        return any(review.event == "posted" and review.evidence != seen for review in later)

    def _decided_at(self, flag: Flag) -> int:
        shared = self._about(flag)
        decisions = (place for place in shared if self._reviews[place].is_decision)
        return max(decisions, key=lambda place: (shared[place], place), default=-1)

    def _about(self, flag: Flag) -> dict[int, int]:
        """Count the members in common with each review of this flag, by the review's place."""
        shared = Counter(p for user in flag["users"] for p in self._places.get((flag["kind"], user), ()))
        size = len(flag["users"])
        return {p: n for p, n in shared.items() if is_same_group(n, size, len(self._reviews[p].users))}
