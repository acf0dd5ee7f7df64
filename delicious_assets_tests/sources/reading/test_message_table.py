"""The table `messages`: what is taken from a text, how sources merge, and what must never be kept."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delicious_assets import load
from delicious_assets.compute import engine
from delicious_assets.compute.engine import sql
from delicious_assets.sources import prose
from delicious_assets.sources.sites_of_links import site_of_host

T = "2021-03-14 10:00:0{}".format
LONG = "the river rose over the old bridge during the night"


def frame(*rows, columns="user tweet_id time text"):
    return pl.DataFrame(rows, dict.fromkeys(columns.split(), pl.String), orient="row")


def of_text(function, text):
    found = sql(f"SELECT {function('text')} FROM t", t=pl.DataFrame({"text": [text]})).pl().rows()[0][0]
    return [] if found is None else found


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#a#b#c and #d", ["a", "b", "c", "d"]),
        ("#می\u200cروم. #ක්\u200dරම #il·lusió·", ["می\u200cروم", "ක්\u200dරම", "il·lusió"]),
        ("#हिन्दी, ＃東京 今日は#晴れ", ["हिन्दी", "東京", "晴れ"]),
        ("C# is #1, &#x27; https://example.org/?a=#top page/#end", []),
        ("❤️#love❤️ (#2020vision) #snake_case", ["love", "2020vision", "snake_case"]),
    ],
)
def test_hashtags_follow_unicode_words(text, tags):
    assert of_text(prose.hashtags, text) == tags


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See https://example.org/a.", ["https://example.org/a"]),
        ("(https://example.org/A_(b)), then", ["https://example.org/A_(b)"]),
        ("[https://example.org/a](https://example.org/a)", ["https://example.org/a"]),
        (
            "www.example.org/b! https://example.org/?a=1&amp;b=2",
            ["https://example.org/?a=1&b=2", "https://www.example.org/b"],
        ),
        ("見てhttps://example.org/a。次", ["https://example.org/a"]),
        ("cut short https://example.org/a-lo…", []),
        ("awww.so cute", []),
    ],
)
def test_links_end_where_a_reader_would_end_them(text, links):
    assert of_text(prose.links, text) == links


def test_mentions_are_not_addresses():
    text = ".@Ann, @bob@example.org and @cy.example.com. Not dee@example.org or https://example.org/@eve"
    assert of_text(prose.mentions, text) == ["Ann", "bob@example.org", "cy.example.com"]


def test_html_becomes_the_text_that_a_browser_shows():
    html = "<p>A &lt;b&gt; &amp;amp; it&#39;s &#x263A;<br>#<span>maps</span></p><p>3 < 4 &c</p>"
    assert of_text(prose.html_to_text, html).strip() == "A <b> &amp; it's ☺\n#maps\n\n3 < 4 &c"


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("News.BBC.co.uk", "bbc.co.uk"),
        ("ann.github.io", "ann.github.io"),
        ("www.gov.uk", "gov.uk"),
        ("a.bücher.de.", "xn--bcher-kva.de"),
        ("192.0.2.1", "192.0.2.1"),
        ("localhost", "localhost"),
    ],
)
def test_a_site_is_a_registered_domain(host, site):
    assert site_of_host(host) == site


def test_repeats_are_messages_and_one_post():
    read = load(frame(*(("ann", str(n), T(n), "Buy https://shop.example.org/x #deal") for n in range(5))))
    assert len(read.posts) == 1
    assert read.messages.select("links", "sites", "tags").rows() == 5 * [
        (["https://shop.example.org/x"], ["example.org"], ["deal"])
    ]


def test_a_link_to_a_message_is_still_on_a_site():
    texts = ["https://x.com/ann/status/1234567890", "https://social.example.org/@ann/1234567890"]
    read = load(frame(*(("bob", str(n), T(n), text) for n, text in enumerate(texts))))
    assert read.messages["sites"].to_list() == [["twitter.com"], ["example.org"]]


def test_a_bare_reply_to_is_a_reply_if_it_holds_the_ids_of_messages():
    rows = [("ann", "m1", None, T(0), "Hello"), ("bob", "m2", "m1", T(1), "Hello to you")]
    read = load(frame(*rows, columns="user message_id reply_to time text"))
    assert read.messages["reply_to"].to_list() == [None, "m1"]


def test_a_dump_of_bookmarks_has_no_messages():
    rows = [(str(n), "ann", "https://example.org/a", tag, T(0)) for n, tag in enumerate("abc")]
    assert load(frame(*rows, columns="id user url tag time")).messages.is_empty()


def test_rows_of_one_message_are_joined_and_stated_sites_and_images_are_kept():
    rows = [("ann", "1", T(0), "7", "x", "70", "p"), ("ann", "1", T(0), "8", "y", "80", None)]
    read = load(frame(*rows, columns="account_id post_id timestamp url_id hashtag_id domain_id phash_id"))
    assert read.messages.select("links", "tags", "sites", "media").rows() == [
        (["7", "8"], ["x", "y"], ["70", "80"], ["p"])
    ]


def test_a_made_id_is_the_same_in_every_file():
    options = {"columns.text": "text"}
    first = frame(
        ("ann", "2021-03-14 10:00:00", "two\nlines"), ("ann", T(1), "more"), columns="user time text"
    )
    second = frame(("ann", "2021-03-14T11:00:00+01:00", " two\r\nlines"), columns="user time text")
    both = load(first, second, settings=options)
    assert both.messages.equals(load(first, settings=options).messages)
    assert len(both.messages) == len(both.posts) == 2


def test_a_repost_carries_the_links_of_an_original_in_another_file():
    columns = "user tweet_id retweet_id time text"
    original = frame(("ann", "1", None, T(0), "Read https://example.org/a"), columns=columns)
    repost = frame(("bob", "2", "1", T(1), "RT @ann: Read https://exa…"), columns=columns)
    read = load(original, repost)
    assert read.messages.filter(user_id="bob").select(
        "links", "sites", "repost_of", "fingerprint"
    ).rows() == [(["https://example.org/a"], ["example.org"], "1", None)]
    assert read.posts["bookmark"].to_list() == ["https://example.org/a", "message:1"]
    assert read.titles.filter(bookmark="message:1")["title"].item() == "Read https://example.org/a"


def test_a_message_made_private_elsewhere_takes_its_text_post_and_copies_along():
    public = frame(
        ("ann", "1", None, T(0), "secret https://example.org/a"),
        ("ann", "2", None, T(1), "first https://example.org/b"),
        ("ann", "3", None, T(2), "secret https://example.org/b"),
        ("bob", "4", "1", T(3), "RT @ann: secret https://example.org/a"),
        columns="user tweet_id retweet_id time text",
    )
    private = frame(
        *(("ann", id, T(0), "", "true") for id in "13"), columns="user tweet_id time text private"
    )
    read = load(public, private)
    assert read.messages["message_id"].to_list() == ["2", "4"]
    assert read.posts["bookmark"].to_list() == ["https://example.org/b", "message:1"]
    everything = "".join(rows.write_json() for rows in (read.posts, read.messages, read.titles))
    assert "secret" not in everything
    assert "example.org/a" not in everything


def test_without_text_the_fingerprint_tags_and_links_stay():
    rows = frame(("ann", "1", T(0), f"{LONG} #maps https://example.org/a"), ("bob", "2", T(1), LONG))
    kept, dropped = load(rows), load(rows, settings={"posts.keep_text": False})
    assert dropped.messages.equals(kept.messages.with_columns(text=pl.lit(None, pl.String)))
    assert "river" not in dropped.titles.write_json()


def test_pseudonyms_leave_no_name_id_or_text_and_keep_equal_texts_equal():
    first = frame(
        ("zelda", "90001", T(0), f"@Yorick {LONG} https://zelda.example.org/me"),
        ("yorick", "90002", T(1), LONG.upper()),
    )
    # Only the first file shows that this address reveals a user.
    second = frame(("xavier", "90003", T(2), "https://zelda.example.org/me"))
    read = load(first, second, settings={"posts.pseudonymize": True}, pseudonym_key="k")
    shown = read.messages.drop("fingerprint").write_json().lower()
    assert not [word for word in ("zelda", "yorick", "river", '"9000', "example.org") if word in shown]
    a, b, c = read.messages.sort("posted_at").rows(named=True)
    assert a["mentions"] == [b["user_id"]]
    assert a["links"] == c["links"] == read.posts.filter(user_id=c["user_id"])["bookmark"].to_list()
    assert a["fingerprint"] == b["fingerprint"] != load(first).messages["fingerprint"][0].to_list()


MESSAGES = st.lists(
    st.tuples(
        st.sampled_from(["ann", "bob"]),
        st.none() | st.sampled_from("123"),
        st.sampled_from(["#a", LONG, "https://example.org/a #b"]),
    ),
    min_size=2,
    max_size=6,
)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(MESSAGES, st.integers(1, 5))
def test_messages_do_not_depend_on_how_rows_are_split_or_repeated_among_files(drawn, cut):
    rows = [(user, str(n + 1), repost, T(n), text) for n, (user, repost, text) in enumerate(drawn)]
    columns = "user tweet_id retweet_id time text"
    files = [frame(*part, columns=columns) for part in (rows[cut - 1 :][::-1], rows[:cut]) if part]
    assert load(*files).messages.equals(load(frame(*rows, columns=columns)).messages)


@pytest.mark.parametrize("is_hidden", [False, True])
def test_grouping_in_partitions_gives_the_same_messages_and_posts(monkeypatch, is_hidden):
    texts = [f"@bob {LONG} #a #b", "https://example.org/a https://ann.example.org/me #c", "no tag"]
    rows = [(user, f"{n}{len(user)}", T(n), texts[n % 3]) for user in ("ann", "bobby") for n in range(6)]

    def read():
        hiding = {"settings": {"posts.pseudonymize": True}, "pseudonym_key": "k"} if is_hidden else {}
        return load(frame(*rows[:9]), frame(*rows[4:]), **hiding)

    whole = read()
    monkeypatch.setattr(engine, "_BYTES_PER_KEY", engine.block_bytes() // 3)
    in_parts = read()
    assert len(whole.messages) == len(rows)
    assert in_parts.messages.equals(whole.messages)
    assert in_parts.posts.equals(whole.posts)
