"""This module models the decisions and deliveries of flags, and matches them to flags that have changed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, field_validator, model_validator

Decision: TypeAlias = Literal["cleared", "confirmed", "left_out"]
"""`left_out` confirms a flag and also leaves its accounts out of the results."""
Action: TypeAlias = Literal[Decision, "undone"]
Event: TypeAlias = Literal[Action, "posted", "post_failed"]
Flag: TypeAlias = Mapping[str, Any]
"""A flag is a row of the `alerts` table."""
Group: TypeAlias = tuple[str | None, frozenset[str]]
"""A group is a flag's kind and its exact members."""


def group_of(flag: Flag) -> Group:
    """Return a flag's kind and members."""
    return flag["kind"], frozenset(flag["users"])


class Review(BaseModel):
    """A review is one line of `reviews.jsonl`: a decision, an undo or a delivery, and the flag then."""

    model_config = ConfigDict(frozen=True)

    at: AwareDatetime
    event: Event
    by: str = ""
    note: str = ""
    kind: Literal["ring", "account"] | None = None
    users: dict[str, Annotated[int, Field(ge=0, lt=10**12)]] = {}
    """This maps each member to their number of posts in the evidence."""
    signs: list[str] = []
    last_active_at: AwareDatetime | None = None
    reason: str = ""
    """The reason is kept only for a flag that is left out, which no table will hold."""
    undoes: AwareDatetime | None = None
    """An undo names its decision by this time, and by the same kind and users."""

    @classmethod
    def now(cls, event: Event, flag: Flag | None, note: str = "", by: str = "") -> Self:
        """Create a review of an event that happens now, recording the flag's present evidence."""
        facts: dict[str, Any] = {}
        if flag:
            facts = {name: flag[name] for name in ("kind", "signs", "last_active_at")}
            facts["users"] = dict(zip(flag["users"], flag["posts"], strict=True))
            facts["reason"] = flag["reason"] if event == "left_out" else ""
        return cls(at=datetime.now(UTC).replace(microsecond=0), event=event, by=by, note=note, **facts)

    def undone_now(self, note: str, by: str) -> Self:
        """Create the review that undoes this decision now."""
        now = datetime.now(UTC).replace(microsecond=0)
        return self.model_copy(
            update={"at": now, "event": "undone", "by": by, "note": note, "reason": "", "undoes": self.at}
        )

    @property
    def group(self) -> Group:
        """Return the kind and the members of the flag that this review is about."""
        return self.kind, frozenset(self.users)

    @property
    def evidence(self) -> object:
        """Return the recorded members, signs and last activity, for comparison with another review's."""
        return self.users, self.signs, self.last_active_at

    @property
    def is_decision(self) -> bool:
        """Tell whether this is a moderator's decision or undo, rather than a webhook delivery or failure."""
        return self.event in get_args(Action)

    @field_validator("at", "last_active_at", "undoes")
    @classmethod
    def _convert_to_utc(cls, time: datetime | None) -> datetime | None:
        """Return the time in UTC, or reject one that has no such form."""
        try:
            return time and time.astimezone(UTC)
        except OverflowError:
            raise ValueError("the time is out of range") from None

    @model_validator(mode="after")
    def _require_flag(self) -> Self:
        """Reject a review that lacks a kind or users, unless it records a failed delivery."""
        if self.event != "post_failed" and not (self.kind and self.users):
            raise ValueError("it needs a kind and users")
        return self


def is_same_group(shared: int, size: int, other_size: int) -> bool:
    """Tell whether two member lists are the same ring: they share over half of the smaller list.

    Different rings may overlap, so a few common members are not enough.
    """
    return 2 * shared > min(size, other_size)


class History:
    """A history indexes the reviews, oldest first, so that those about a given flag can be found."""

    def __init__(self, reviews: Sequence[Review], excluded: Mapping[str, str] | None = None) -> None:
        """Index each review by its kind and each of its users, and apply each undo.

        excluded: each entry of `scope.exclude_users`, with the name that the reviews have for it.
        """
        self.reviews, self.excluded = reviews, excluded or {}
        self._excluded_users = set(self.excluded.values())
        self._positions: dict[tuple[str | None, str], list[int]] = defaultdict(list)
        self._undone: set[int] = set()
        standing: dict[Group, list[int]] = defaultdict(list)
        for position, review in enumerate(reviews):
            for user in review.users:
                self._positions[review.kind, user].append(position)
            if review.event == "undone":
                if targets := [p for p in standing[review.group] if reviews[p].at == review.undoes]:
                    standing[review.group].remove(targets[-1])
                    self._undone.add(targets[-1])
            elif review.is_decision:
                standing[review.group].append(position)
        self._left_out = {
            group: positions[-1]
            for group, positions in standing.items()
            if positions and reviews[positions[-1]].event == "left_out"
        }

    def left_out(self) -> list[Review]:
        """Return the decisions to leave a flag out that have been neither undone nor overruled."""
        return [self.reviews[position] for position in self._left_out.values()]

    def is_left_out(self, group: Group) -> bool:
        """Tell whether a decision leaves out exactly this group, and the scope still names all of it."""
        return group in self._left_out and group[1] <= self._excluded_users

    def find_decision(self, flag: Flag) -> Review | None:
        """Return the decision that shares most members with the flag, the latest on a tie, or None."""
        position = self._decision_position(flag)
        return None if position < 0 else self.reviews[position]

    def events(self, flag: Flag) -> list[tuple[Review, bool]]:
        """Return each review about the flag, oldest first, and whether it has been undone."""
        return [(self.reviews[p], p in self._undone) for p in sorted(self._matching_reviews(flag))]

    def is_posted(self, flag: Flag) -> bool:
        """Tell whether the webhook has received the flag since its decision (or ever, if it has none)."""
        decided = self._decision_position(flag)
        later = [self.reviews[position] for position in self._matching_reviews(flag) if position > decided]
        # Ignore a delivery whose evidence equals what was reviewed: it was under way during the decision.
        reviewed = self.reviews[decided].evidence if decided >= 0 else None
        return any(review.event == "posted" and review.evidence != reviewed for review in later)

    def _decision_position(self, flag: Flag) -> int:
        """Return the position of the decision that applies to the flag, or -1 if there is none."""
        group, shared = group_of(flag), self._matching_reviews(flag)
        if group in self._left_out:
            return self._left_out[group]
        decisions = [
            p for p in shared if self.reviews[p].event in get_args(Decision) and p not in self._undone
        ]
        return max(decisions, key=lambda position: (shared[position], position), default=-1)

    def _matching_reviews(self, flag: Flag) -> dict[int, int]:
        """Map the position of each review about this flag to the number of members that they share."""
        shared = Counter(p for user in flag["users"] for p in self._positions.get((flag["kind"], user), ()))
        size = len(flag["users"])
        return {p: n for p, n in shared.items() if is_same_group(n, size, len(self.reviews[p].users))}
