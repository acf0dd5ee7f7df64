"""Defines the settings that say which sites a study crawls, and within which limits."""

import re
from hashlib import sha256
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from delicious_assets.settings import Advanced, Section

DID = r"did:plc:[a-z2-7]{24}|did:web:[a-z0-9.-]{1,253}"
HANDLE = r"(?:[a-z0-9-]{1,63}\.){1,9}[a-z][a-z0-9-]{0,62}"
REPLAY_HOURS = 36

_BLUESKY_SERVERS = {
    "address": "https://public.api.bsky.app",
    "directory": "https://plc.directory",
    "stream": "wss://jetstream2.us-east.bsky.network",
}
# Each site has a pattern for its targets, and a description of that pattern for error messages.
_TARGET_FORMATS = {
    "mastodon": (r"#[^\s#@/.:]+|@\w[\w.-]*(@[\w.:-]+)?", "a hashtag ('#python') or an account (@alice)"),
    "bluesky": (
        rf"#[^\s#]+|@{HANDLE}|{DID}",
        "a hashtag ('#python'), a handle (@alice.bsky.social) or a DID",
    ),
    "pinboard": (r"recent|popular|own|[tu]:\S+", "recent, popular, t:TAG, u:USER or own"),
    "bibsonomy": (r"recent|[tu]:\S+", "recent, t:TAG or u:USER"),
}


class Crawl(Section):
    """Each `[[crawl.sites]]` entry names a server, and what to read from it."""

    # Errors must not quote the input, since a refused address may hold a password.
    model_config = ConfigDict(hide_input_in_errors=True)

    site: Literal["mastodon", "bluesky", "pinboard", "bibsonomy", "feed"]
    """The kind of site."""
    address: str | None = None
    """The Mastodon server or the feed. For the other sites, a server to use in place of the public one."""
    targets: tuple[str, ...] = ()
    """Mastodon: `#hashtag`, `@account`. Bluesky: `#hashtag`, `@handle`, a DID. Pinboard: `recent`,
    `popular`, `t:TAG`, `u:USER`, `own`. BibSonomy: `recent`, `t:TAG`, `u:USER`. A feed has none."""
    directory: str | None = None
    """For Bluesky, a PLC directory to use in place of the public one."""
    stream: str | None = None
    """For Bluesky, a Jetstream to use in place of the public one, as `wss://HOST`."""
    has_permission: bool = False
    """Set this if you run the server at `address`, or its owner agrees. Its robots.txt is then not read."""

    @field_validator("address", "directory", "stream")
    @classmethod
    def _validate_url(cls, address: str | None, field: ValidationInfo) -> str | None:
        """Require an HTTP(S) URL, or a WebSocket URL for `stream`, with a host and no password."""
        if address is not None:
            parts, scheme = urlsplit(address), "ws" if field.field_name == "stream" else "http"
            if parts.scheme not in (scheme, f"{scheme}s") or not parts.hostname or parts.port == 0:
                raise ValueError(f"an address is {scheme}:// or {scheme}s:// and a host")
            if "@" in parts.netloc:
                raise ValueError("an address may not hold a password: tokens come from the environment")
        return address

    @model_validator(mode="after")
    def _validate_for_site(self) -> Self:
        """Require the address, targets and options that this kind of site needs, and refuse others."""
        if self.address is None and self.site in ("mastodon", "feed"):
            raise ValueError(f"a {self.site} crawl needs an address")
        if self.site != "bluesky" and (self.directory or self.stream):
            raise ValueError("only a bluesky crawl has a directory or a stream")
        if self.site == "feed":
            if self.targets:
                raise ValueError("a feed has an address and no targets")
            return self
        pattern, description = _TARGET_FORMATS[self.site]
        if not self.targets:
            raise ValueError(f"a {self.site} crawl needs a target: {description}")
        for target in self.targets:
            if not re.fullmatch(pattern, target):
                raise ValueError(f"{target!r} is not a {self.site} target; give {description}")
        return self

    @property
    def host(self) -> str:
        """Return the address's host and port, or an empty string if the site's default server is used."""
        return urlsplit(self.address or "").netloc.lower()

    @property
    def servers(self) -> dict[str, str]:
        """Return the URLs of Bluesky's `address`, `directory` and `stream`, the public ones by default."""
        return {
            role: (getattr(self, role) or public).rstrip("/") for role, public in _BLUESKY_SERVERS.items()
        }

    @property
    def name(self) -> str:
        """Return the name of the crawl and its folder. Adding a target does not change it."""
        parts = [self.site, re.sub(r"[^a-z0-9.-]", "_", self.host)[:100]]
        if self.site == "feed":
            parts.append(sha256(str(self.address).encode()).hexdigest()[:8])
        return "-".join(filter(None, parts))

    @property
    def token_variable(self) -> str:
        """Return the name of the token's environment variable.

        The name includes the host, so that one server's token is never sent to another.
        """
        host = re.sub(r"[^a-z0-9]", "_", self.host.replace("-", "__"))
        return "_".join(filter(None, [self.site, "token", host])).upper()


class CrawlSettings(Section):
    """These settings say which sites are crawled, and limit the requests that a run makes to each."""

    sites: tuple[Crawl, ...] = Field(default=(), repr=False)
    """The crawls, one `[[crawl.sites]]` entry for each server or feed. `delicious crawl` adds them."""
    contact: str | None = Field(default=None, pattern=r"^[!-~]([ -~]{0,198}[!-~])?$")
    """An email or web address at which a site's owner can reach you. It is sent in the User-Agent."""
    requests: int = Field(default=300, ge=5)
    """The most requests that a run makes to one site, retries included. The next run goes on from there."""
    retries: Advanced[int] = Field(default=3, ge=0, le=10)
    """How often a request is repeated after a 429, a server error or a broken connection."""
    timeout_seconds: Advanced[float] = Field(default=60, gt=0, le=3600)
    """How long a site may stay silent before the request fails. A whole reply may take ten times that."""
    longest_wait_seconds: Advanced[float] = Field(default=600, ge=3, le=86_400)
    """The longest wait for a site's rate limit. A longer one ends the crawl until a later run."""
    follows: bool = True
    """Whether to read the follows of the Mastodon and Bluesky accounts whose posts were found."""
    follows_every_days: Advanced[float] = Field(default=7, ge=0)
    """The days after which a list of follows or posts is read again, to learn what was deleted."""
    hops: int = Field(default=0, ge=0, le=5)
    """How many follows away from its named accounts a Bluesky crawl goes: 1 adds those whom they follow."""
    replay_hours: Advanced[float] = Field(default=REPLAY_HOURS, ge=0, le=REPLAY_HOURS)
    """How far back the first crawl of each Bluesky hashtag begins."""

    @field_validator("sites")
    @classmethod
    def _refuse_duplicate_servers(cls, sites: tuple[Crawl, ...]) -> tuple[Crawl, ...]:
        """Refuse two entries for the same server or feed."""
        names = [crawl.name for crawl in sites]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"{name} is listed twice; put all its targets in one entry")
        return sites


SETTINGS = {"crawl": CrawlSettings}
