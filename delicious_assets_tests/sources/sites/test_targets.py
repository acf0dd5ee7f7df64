import pytest

from delicious_assets.errors import InputError
from delicious_assets.sources.sites.targets import merge_crawls, parse_crawls, remove_targets

SERVER = "https://social.example"


@pytest.mark.parametrize(
    ("words", "address", "targets"),
    [
        ([f"{SERVER}/tags/Caf%C3%A9", f"{SERVER}/@Ann/"], None, ("#café", "@ann")),
        (["#python@social.example", "@ann@social.example"], None, ("#python", "@ann")),
        (["python", "#Python", "@bob@far.example"], f"{SERVER}/", ("#python", "@bob@far.example")),
    ],
)
def test_mastodon_targets_are_read_as_people_write_them(words, address, targets):
    assert [(c.address, c.targets) for c in parse_crawls("mastodon", words, address)] == [(SERVER, targets)]


def test_bluesky_targets_are_read_as_people_write_them_and_keep_their_servers():
    words = [
        "Ann.test",
        "https://bsky.app/profile/did:web:bob.test",
        "https://bsky.app/hashtag/Caf%C3%A9",
        "py",
    ]
    first = parse_crawls("bluesky", words, directory=SERVER)
    (both,) = merge_crawls([*first, *parse_crawls("bluesky", ["@ann.test"], directory=None)])
    assert (both.targets, both.directory) == (("@ann.test", "did:web:bob.test", "#café", "#py"), SERVER)


def test_each_server_and_each_feed_is_a_crawl_with_a_safe_name():
    servers = parse_crawls("mastodon", ["@ann@a.example", "@bob@b.example:8443"])
    assert [crawl.name for crawl in servers] == ["mastodon-a.example", "mastodon-b.example_8443"]
    feeds = parse_crawls("feed", [f"{SERVER}/../a", f"{SERVER}/b", f"{SERVER}/b"])
    assert len(feeds) == 2
    assert not any("/" in crawl.name for crawl in feeds)


@pytest.mark.parametrize(
    ("site", "words", "message"),
    [
        ("mastodon", ["python"], "--address"),
        ("bibsonomy", ["own"], "u:USER"),
        ("feed", [], "needs an address"),
    ],
)
def test_a_wrong_target_is_refused_with_the_right_form(site, words, message):
    with pytest.raises(InputError, match=message):
        parse_crawls(site, words)


def test_forgetting_the_last_target_drops_the_site():
    crawls, recent = parse_crawls("pinboard", ["recent", "own"]), parse_crawls("pinboard", ["recent"])
    assert remove_targets(crawls, parse_crawls("pinboard", ["own"])) == recent
    assert remove_targets(recent, recent) == []
    with pytest.raises(InputError, match="not among"):
        remove_targets(recent, crawls)
