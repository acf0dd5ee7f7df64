"""This module words the webhook's messages, in the format that each chat service accepts.

What a chat shows holds no name, tag or text from the study's users. The services' markups differ and some
have no escapes, so leaving users' words out is the one way to keep them from becoming a mention or a link.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study.reviews.history import Flag
from delicious_assets.views.addresses import address
from delicious_assets.views.words import count_phrase, quoted

Payload: TypeAlias = dict[str, Any]

_SENT_COLUMNS = ("alert", "kind", "status", "ring", "users", "reason", "new_evidence", "last_active_at")
# Teams takes 28 KB. A Matrix event holds 64 KB, and hookshot puts the payload in it beside the text.
_MAX_BODY_BYTES = 28_000
_MARKDOWN_LINK, _SLACK_LINK, _BARE_LINK = "[{id}]({url})", "<{url}|{id}>", "{id} {url}"


def _plain_text(text: str) -> Payload:
    """Wrap a text for the services that take nothing else."""
    return {"text": text}


def _discord_message(text: str) -> Payload:
    """Wrap a text for Discord, with mentions and link previews (the flag SUPPRESS_EMBEDS) switched off."""
    return {"content": text, "allowed_mentions": {"parse": []}, "flags": 4}


def _adaptive_card(text: str) -> Payload:
    """Wrap a text as an Adaptive Card for Teams, whose Markdown has no code and parts a list with returns."""
    paragraphs = text.replace("`", "").split("\n\n")
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [
            {"type": "TextBlock", "text": part.replace("\n", "\r"), "wrap": True} for part in paragraphs
        ],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


@dataclass(frozen=True)
class PayloadFormat:
    """What one kind of receiver accepts."""

    wrap: Callable[[str], Payload]
    link: str
    """The markup of a link, with the fields `id` and `url`."""
    max_text_bytes: int
    """The longest text that is shown whole. It counts bytes, which are never fewer than characters."""
    has_data: bool = False
    """Whether the payload also has the flags as data, for a program."""


_FORMATS = {
    # Self-hosted chats cannot be told from programs by their address, so this text suits any of them.
    "json": PayloadFormat(_plain_text, _BARE_LINK, 16_000, has_data=True),
    "slack": PayloadFormat(_plain_text, _SLACK_LINK, 4000),
    "mattermost": PayloadFormat(_plain_text, _MARKDOWN_LINK, 16_000),
    "discord": PayloadFormat(_discord_message, _MARKDOWN_LINK, 2000),
    "teams": PayloadFormat(_adaptive_card, _MARKDOWN_LINK, 16_000),
    "google_chat": PayloadFormat(_plain_text, _SLACK_LINK, 4000),
    "matrix": PayloadFormat(_plain_text, _MARKDOWN_LINK, 8000),
}
_DISCORD = r"(\w+\.)?discord(app)?\.com/api/(v\d+/)?webhooks/[^/]+/[^/]+"
# Each pattern matches a host and a path. A path alone would not do: n8n's are the same as hookshot's.
_FORMAT_BY_ADDRESS = {
    r"hooks\.slack(-gov)?\.com/services/.+": _FORMATS["slack"],
    r"[^/]*mattermost[^/]*(/.+)?/hooks/\w+": _FORMATS["mattermost"],
    _DISCORD: _FORMATS["discord"],
    f"{_DISCORD}/slack": PayloadFormat(_plain_text, _BARE_LINK, 2000),
    r"chat\.googleapis\.com/.+": _FORMATS["google_chat"],
    r".*hookshot.*/.+": _FORMATS["matrix"],
    r"[^/]+\.webhook\.office\.com/.+": _FORMATS["teams"],
    # A Teams workflow has the same address as a Power Automate flow that reads the data, so it gets both.
    r"[^/]+\.(logic\.azure\.(com|us)|api\.powerplatform\.com)/.+": PayloadFormat(
        lambda text: _plain_text(text) | _adaptive_card(text), _MARKDOWN_LINK, 16_000, has_data=True
    ),
}


def choose_format(url: str, settings: AlertSettings) -> PayloadFormat:
    """Return the format that the settings name, or else that of the service at `url`, or else JSON."""
    if settings.webhook_format != "auto":
        return _FORMATS[settings.webhook_format]
    parts = re.match(r"https?://(?:[^/?#]*@)?([^/?#:]+)(?::\d+)?([^?#]*)", url.lower())
    place = f"{parts[1]}{parts[2]}".rstrip("/") if parts else ""
    known = (form for pattern, form in _FORMAT_BY_ADDRESS.items() if re.fullmatch(pattern, place))
    return next(known, _FORMATS["json"])


def encode(payload: Payload) -> bytes:
    """Return a payload as the body of a request."""
    return json.dumps(payload, default=datetime.isoformat).encode()


@dataclass(frozen=True)
class Announcer:
    """Builds the messages of one delivery. `waiting` counts every flag that needs a review, sent or not."""

    form: PayloadFormat
    waiting: int
    study: str | None
    is_synthetic: bool = False
    explorer_url: str | None = None

    def next_message(self, flags: Sequence[Flag]) -> tuple[Payload, Sequence[Flag]]:
        """Return a payload with as many of the first flags as fit, but at least one, and those flags."""
        count = 1
        while count < len(flags) and self._fits(flags[: count + 1]):
            count += 1
        return self._payload(flags[:count]), flags[:count]

    def _fits(self, flags: Sequence[Flag]) -> bool:
        """Tell whether one message about these flags is within the receiver's limits."""
        text_bytes, body_bytes = len(self._text(flags).encode()), len(encode(self._payload(flags)))
        return text_bytes <= self.form.max_text_bytes and body_bytes <= _MAX_BODY_BYTES

    def _payload(self, flags: Sequence[Flag]) -> Payload:
        """Return the message about these flags."""
        payload = self.form.wrap(self._text(flags))
        if not self.form.has_data:
            return payload
        return payload | {
            "study": self.study,
            "is_synthetic": self.is_synthetic,
            "waiting": self.waiting,
            "alerts": [
                {name: flag[name] for name in _SENT_COLUMNS} | {"url": self._url(flag)} for flag in flags
            ],
        }

    def _text(self, flags: Sequence[Flag]) -> str:
        """Return what a person reads: the study, the number of flags waiting, and a line for each flag."""
        waiting = "1 flag awaits" if self.waiting == 1 else f"{self.waiting:,} flags await"
        study = f" in {quoted(name)}" if (name := _without_markup(self.study or "")) else ""
        label = " (synthetic data)" * self.is_synthetic
        listed = f" This message lists {len(flags):,} of them." * (len(flags) < self.waiting)
        heading = f"{waiting} `delicious review`{study}{label}.{listed} A flag is evidence, not guilt."
        return "\n".join([heading, "", *map(self._line, flags)])

    def _line(self, flag: Flag) -> str:
        """Return a list item with a flag's kind, size and id. The id is a link if there is an explorer."""
        posts = count_phrase(sum(flag["posts"]), "post")
        if flag["kind"] == "ring":
            what = f"Ring of {len(flag['users']):,} accounts, {posts} in evidence"
        else:
            signs = ", ".join(flag["signs"]).replace("_", " ")
            what = f"Account with {posts}" + f" ({signs})" * bool(signs)
        grown = ", grown since its review" * (flag["status"] == "grown")
        url = self._url(flag)
        return (
            f"- {what}{grown}: {self.form.link.format(id=flag['alert'], url=url) if url else flag['alert']}"
        )

    def _url(self, flag: Flag) -> str | None:
        """Return the address of a flag's page, or None if the explorer's address is not set."""
        return self.explorer_url and self.explorer_url.rstrip("/") + address("flag", flag["alert"])


def _without_markup(name: str) -> str:
    """Replace with spaces whatever in a study's name could start a mention, a link or markup in any chat.

    A study is named after its first file, and so perhaps by a stranger. Letters, digits and hyphens stay, and
    so does an underscore within a word.
    """
    kept = "".join(c if c in "-_" or unicodedata.category(c)[0] in "LMN" else " " for c in name)
    return " ".join(re.sub(r"(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", " ", kept).split())
