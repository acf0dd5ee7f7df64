"""Folders, and the real sets."""

import polars as pl
import pytest

from delicious_assets.errors import InputError
from delicious_assets.sources import NotData, discover, load
from delicious_assets_tests.real import real


def test_a_folder_is_walked_in_order_with_sets_kept_together(tmp_path):
    names = "b.csv a/tas a/bookmark a/x.csv h/tags.dat h/user_taggedartists.dat.gz .git/c c.part ~$d.xlsx"
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [(source.name, [file.name for file in source.files]) for source in discover(tmp_path)] == [
        ("a", ["bookmark", "tas"]),
        ("x.csv", ["x.csv"]),
        ("b.csv", ["b.csv"]),
        ("h", ["tags.dat", "user_taggedartists.dat.gz"]),
    ]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        discover(tmp_path / "gone.csv")


def test_load_merges_a_folder_and_skips_other_files_unless_named(tmp_path):
    (tmp_path / "ann.csv").write_text("url,tags,time\na,x,2008-02-01\n")
    (tmp_path / "all.csv").write_text("user,url,tags,time\nann,a,y,2008-01-31\n")
    (tmp_path / "follows.csv").write_text("fan,followed\nbob,ann\n")
    (tmp_path / "notes.txt").write_text("Nothing here.")
    community = load(tmp_path)
    assert community.posts.drop("posted_at").rows() == [("ann", "a", ["x", "y"], "2008-01")]
    assert community.follows.rows() == [("bob", "ann", None)]
    assert community.skipped == (tmp_path / "notes.txt",)
    with pytest.raises(NotData):
        load(tmp_path / "notes.txt")


def test_a_named_column_must_be_in_some_file_but_not_in_all(tmp_path):
    (tmp_path / "a.csv").write_text("user,url,time,Hush\nann,a,2008-01-02,yes\n")
    (tmp_path / "b.csv").write_text("user,url,time\nbob,b,2008-01-02\n")
    (tmp_path / "follows.csv").write_text("fan,followed\nbob,ann\n")
    assert load(tmp_path, settings={"columns.private": "hush"}).posts["user_id"].to_list() == ["bob"]
    with pytest.raises(InputError, match=r"columns\.private is hushh, .* Did you mean Hush\?"):
        load(tmp_path, settings={"columns": {"private": "hushh"}})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hetrec2011-lastfm-2k.zip", (5, 71_062, 1_892, 12_523, 9_748, 186_474, 25_434, 69, "2005-08")),
        ("delicious-subset", (0, 15_185, 343, 13_937, 3_086, 54_942, 15_328, 57, "2006-01")),
        ("ciao", (0, 282_650, 7_375, 105_114, 28, 282_687, 111_781, 132, "2000-05")),
    ],
)
def test_the_real_sets_agree_with_counts_made_independently(name, expected):
    community = load(real(f"data/{name}"))
    posts = community.posts
    tags = posts.filter(pl.col("tags").list.len() > 0)["tags"].explode()
    assert expected == (
        sum(source.rows_rejected for source in community.sources.values()),
        *(len(posts), posts["user_id"].n_unique(), posts["bookmark"].n_unique(), tags.n_unique(), len(tags)),
        *(len(community.follows), posts["month"].n_unique(), posts["month"].min()),
    )


def shared_links(posts):
    return posts.filter(pl.len().over("bookmark") > 1)["bookmark"].n_unique()


def test_lobsters_keeps_its_stories_without_a_link_and_merges_spellings():
    path = real("data/lobsters.csv.gz")
    posts = load(path, settings={"posts.merge_urls": False}).posts
    tags = dict(posts["tags"].explode().value_counts().rows())
    assert (len(posts), posts["user_id"].n_unique(), shared_links(posts)) == (80_776, 4_880, 512)
    assert (tags["programming"], tags["security"], tags["ask"]) == (11_996, 8_274, 1_514)
    assert shared_links(load(path).posts) == 768


def test_the_german_election_keeps_its_links_apart_from_its_messages():
    posts = load(real("data/german-election.csv.gz")).posts
    links, messages = (
        posts.filter(pl.col("bookmark").str.starts_with("message:") == own) for own in (False, True)
    )
    assert (len(links), links["user_id"].n_unique(), shared_links(messages)) == (37_013, 14_770, 0)


@pytest.mark.parametrize(
    ("name", "entries", "private"),
    [
        ("delicious-xml/ntoll_delicious2fluid__bookmarks.xml", 11, 1),
        ("delicious-json/wallabag_wallabag__delicious_export.2021.02.06_21.10.json", 3, 0),
        ("delicious-rss/dotmpe_python-delicious__rss_url.xml", 15, 0),
        ("pinboard-json/spamwax_rusty-pin__all_pins_mockito.json", 62, 60),
        ("pinboard-rss/ArchiveBox_ArchiveBox__pinboard_export.rss", 2, 2),
        ("netscape-html/shaarli_netscape-bookmark-parser__firefox_nested.htm", 24, 0),
        ("netscape-html/shaarli_netscape-bookmark-parser__shaarli.htm", 6, 2),
        ("pocket-html/ArchiveBox_ArchiveBox__pocket_export.html", 20, 0),
    ],
)
def test_real_exports_agree_with_counts_made_independently(read, name, entries, private):
    parsed = read(real(f"exports/{name}")).parsed
    assert (parsed.rows_read, parsed.rows_private) == (entries, private)
