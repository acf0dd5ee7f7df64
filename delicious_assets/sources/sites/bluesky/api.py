"""Calls Bluesky's servers through `atproto`, within the crawl's budget, rate limits and robots.txt."""

import re
from typing import Any

from atproto import Client, DidDocument, models
from atproto_client.request import RequestBase, Response

from delicious_assets.sources.sites.bluesky.records import (
    PROFILE,
    has_login_only_label,
    is_handle,
    is_login_only,
)
from delicious_assets.sources.sites.failures import CrawlError, Refusal, ServerBusy
from delicious_assets.sources.sites.rate_limits import Rate
from delicious_assets.sources.sites.rows import parse_count
from delicious_assets.sources.sites.session import CrawlSession
from delicious_assets.sources.sites.settings import DID

RATE = Rate(10, 1)  # A data server takes 3,000 in five minutes.
PROFILES_PER_REQUEST = 25
_RECORDS_PER_PAGE = 100
_ACCOUNT_GONE_ERRORS = ("RepoNotFound", "RepoDeactivated", "RepoTakendown", "RepoSuspended")


class _Transport(RequestBase):  # type: ignore[misc]
    """Routes `atproto`'s requests through the crawl's own HTTP client."""

    def __init__(self, session: CrawlSession) -> None:
        super().__init__()
        self._client = session.client

    def get(self, url: str, params: dict[str, Any] | None = None, **_: Any) -> Response:
        """Send a GET request with the crawl's client, and return the JSON reply as `atproto` expects it."""
        try:
            reply = self._client.get(url, params, rates=(RATE,))
        except ServerBusy as wait:
            raise CrawlError(str(wait)) from None  # The other servers need not wait for this one.
        return Response(True, reply.status, reply.json(), dict(reply.headers))


class BlueskyApi:
    """Wraps the calls that a crawl makes to Bluesky's AppView, DID directory and data servers."""

    def __init__(self, session: CrawlSession) -> None:
        self._session = session
        self._servers = session.crawl.servers
        self._transport = _Transport(session)
        self._client = Client(request=self._transport)
        self.has_profiles = True
        """This becomes false once the configured server fails to give profiles, as only an AppView can."""

    def resolve_handle(self, handle: str) -> str:
        """Ask the server for the DID that a handle belongs to."""
        did = (
            self._client_for(self._servers["address"])
            .com.atproto.identity.resolve_handle({"handle": handle})
            .did
        )
        if not re.fullmatch(DID, did):
            raise Refusal(f"{handle} has a kind of DID that is not known")
        return str(did)

    def verify_handle(self, handle: str, did: str) -> bool:
        """Tell whether a handle resolves to this DID. Anyone can claim any handle in their own document."""
        try:
            return is_handle(handle) and self.resolve_handle(handle) == did
        except Refusal:
            return False

    def resolve_did(self, did: str) -> tuple[str, str] | None:
        """Return the data server and claimed handle in a DID's document, or None if the DID was withdrawn."""
        host = did.removeprefix("did:web:")
        url = f"https://{host}/.well-known/did.json" if host != did else f"{self._servers['directory']}/{did}"
        try:
            document = DidDocument.from_dict(self._transport.get(url).content)
        except Refusal as refusal:
            if refusal.status == 410:
                return None
            raise
        if document.id != did or not (server := document.get_pds_endpoint()):
            raise CrawlError(f"the document of {did} names no data server")
        return server, (document.get_handle() or "").lower()

    def fetch_revision(self, server: str, did: str) -> str | None:
        """Return the revision of an account's repository, which changes whenever its records do.

        Return None if the account is deactivated, taken down or gone.
        """
        try:
            status = self._client_for(server).com.atproto.sync.get_repo_status({"did": did})
        except Refusal as refusal:
            if refusal.error in _ACCOUNT_GONE_ERRORS:
                return None
            raise
        return str(status.rev or self._session.journal.crawl_time) if status.active else None

    def requires_login(self, server: str, did: str) -> bool:
        """Fetch an account's profile, and tell whether it asks to be hidden from logged-out users."""
        records, _ = self.fetch_records(server, did, PROFILE, None)
        return has_login_only_label(records.get("self"))

    def fetch_records(
        self, server: str, did: str, collection: str, page: str | None
    ) -> tuple[dict[str, Any], str | None]:
        """Return a page of an account's records by their keys, newest first, and the next page's cursor.

        The last page with records has a cursor too; only an empty page has none.
        """
        reply = self._client_for(server).com.atproto.repo.list_records(
            {"repo": did, "collection": collection, "limit": _RECORDS_PER_PAGE, "cursor": page}
        )
        records = {
            record.uri.rpartition("/")[2]: models.get_model_as_dict(record.value) for record in reply.records
        }
        return records, reply.cursor if records else None

    def fetch_profiles(self, dids: list[str]) -> dict[str, tuple[str | None, int | None]] | None:
        """Map the DID of each publicly shown account to its handle and number of fans.

        Return None if the server is not an AppView.
        """
        if not self.has_profiles:
            return None
        try:
            profiles = (
                self._client_for(self._servers["address"])
                .app.bsky.actor.get_profiles({"actors": dids})
                .profiles
            )
        except Refusal:
            self.has_profiles = False
            return None
        return {
            profile.did: (
                profile.handle.lower() if is_handle(profile.handle.lower()) else None,
                parse_count(profile.followers_count),
            )
            for profile in profiles
            if not is_login_only(map(models.get_model_as_dict, profile.labels or ()))
        }

    def _client_for(self, server: str) -> Any:
        """Point the `atproto` client at a server, and return it."""
        self._client.update_base_url(server)
        return self._client
