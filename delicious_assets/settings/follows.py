"""Declares the setting that takes reposts, replies or mentions as a study's follows."""

from typing import Literal

from delicious_assets.settings import Section

Interaction = Literal["reposts", "replies", "mentions"]
_VERBS: dict[Interaction, str] = {"reposts": "reposted", "replies": "replied to", "mentions": "mentioned"}


class FollowSettings(Section):
    """This setting gives directed ties to a study of messages that has no follows."""

    made_from: tuple[Interaction, ...] = ()
    """Take `reposts`, `replies` or `mentions` as the follows, in place of any that the sources state. A user
    then follows everyone whom they reposted, replied to or mentioned, from the first time that they did."""

    def label(self) -> str:
        """Return a phrase such as "reposts or replies" for what the follows are, or "" for stated follows."""
        return " or ".join(kind for kind in _VERBS if kind in self.made_from)

    def note(self) -> str:
        """Return the sentence that every result about follows carries, or "" for stated follows."""
        verbs = " or ".join(verb for kind, verb in _VERBS.items() if kind in self.made_from)
        return verbs and f"Follows here are {self.label()}: a user’s fans are those who {verbs} them."
