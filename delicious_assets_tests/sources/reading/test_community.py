"""Several files as one community: whose they are, what is private, and our own exports."""

import io
import zipfile
from itertools import permutations
from pathlib import Path

import polars as pl
import pytest

from delicious_assets.report.exporting import for_spreadsheet
from delicious_assets.sources import Source, load
from delicious_assets.sources.owners import owners_in_archive, stem, with_owners
from delicious_assets_tests.studies import new_study, run


@pytest.mark.parametrize(
    "expected",
    [
        {"c/ann/2023/bookmarks.html": "ann", "c/ann/2024/bookmarks.html": "ann", "c/17/bookmarks.json": "17"},
        {"c/2023/ann.html": "ann", "c/2024/ann.html": "ann", "c/pocket/ann.csv": "ann"},
        {"c/spring/ann.csv": "spring/ann", "c/autumn/ann.csv": "autumn/ann", "c/spring/bob.csv": "bob"},
        {"club/bookmarks.html": "bookmarks", "study/inbox/bookmarks.html": "bookmarks"},
        {"c/ann/part_000000.csv": "ann", "c/ann/part_000001.csv": "ann", "c/j.doe.csv.gz": "j.doe"},
    ],
)
def test_a_folder_names_the_owner_only_where_the_file_cannot(expected):
    sources = with_owners([Source(Path(path), ()) for path in expected])
    assert [source.named_after or stem(source.name) for source in sources] == list(expected.values())


def test_a_member_that_an_app_named_belongs_to_its_folder_or_archive():
    members = ["Takeout/Chrome/Bookmarks.html", "part_0.csv", "bob.zip/part_1.csv", "x/cy.csv", "x/1.csv"]
    members += ["y/links-1.html", "y/links-2.html"]
    assert owners_in_archive("ann", members) == dict(zip(members, ["ann", "ann", "bob"], strict=False))


@pytest.mark.parametrize("key", [None, "k"])
def test_private_anywhere_is_private_in_any_order(tmp_path, key):
    files = {
        "old.csv": "user,url,tag,title,time\nann,http://www.a.org/,secret,Secret,2008-01-01\n"
        "ann,http://a.org,more,Secret,2008-01-01\nbob,https://a.org,open,Open,2008-01-02\n",
        "new.csv": "user,url,time,private\nann,https://A.org?utm_source=x,,1\nann,b,2008-01-03,0\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for order in permutations(files):
        found = load(
            [tmp_path / name for name in order], settings={"posts.pseudonymize": bool(key)}, pseudonym_key=key
        )
        assert sorted(found.posts["tags"].to_list()) == [[], ["open"]]
        assert found.titles.rows() == [("https://a.org", "Open", "https://a.org")]
        old = found.sources[tmp_path / "old.csv"]
        assert (old.rows_read, old.rows_used, old.rows_private) == (3, 1, 2)
        assert old.first_post.endswith("tagged open")


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def test_a_study_inside_an_archive_is_never_read(read):
    posts = "user,url,time\n{},a,2008-01-02\n".format
    files = {
        "p/posts.csv": posts("ann"),
        "p/s/study.toml": "",
        "p/s/inbox/a.csv": posts("bob"),
        "p/s/b.zip": "PK\3\4",
    }
    result = read(zipped(files), "project.zip")
    assert ([post[0] for post in result.posts], result.parsed.skipped) == (["ann"], ("p/s/study.toml",))


def test_an_account_under_pseudonyms_holds_no_name(read):
    files = {
        "zelda.csv": "user,post_id,url,time,zelda\nzelda,1,,2008-01-02,\nzelda,2,,soon,\n",
        "zelda.png": "\0",
    }
    result = read(zipped(files), "zelda.zip", posts={"pseudonymize": True}, pseudonym_key="k")
    assert result.parsed.first_post and result.rejected and result.parsed.skipped
    assert "zelda" not in str(result)


@pytest.mark.parametrize("has_zone", [True, False])
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_our_exports_read_back_as_they_were(tmp_path, form, has_zone):
    posts = pl.DataFrame(
        {
            "user_id": ["-1", "@ann", "NA"],
            "bookmark": ["=5", "https://a.org", "message:NA/1"],
            "tags": [["#1", "=a, b", "no_tag"], [], ['"', "null"]],
            "posted_at": ["2008-01-31T23:00:00Z", "2008-06-30T21:59:59Z", "2008-06-30T22:00:00.5Z"],
            "month": ["2008-02", "2008-06", "2008-07"],
        }
    ).with_columns(pl.col("posted_at").str.to_datetime(time_zone="UTC"))
    titles = pl.DataFrame(
        {"bookmark": ["=5", "https://a.org"], "title": ["+1", "'=x"], "url": [None, "http://a.org/"]}
    )
    follows = pl.DataFrame({"fan_id": "@ann", "user_id": "NA", "followed_at": posts["posted_at"][:1]})
    tables = {"posts": posts, "titles": titles, "follows": follows}
    if has_zone:
        tables["posts"] = posts.join(tables.pop("titles"), "bookmark", "left").with_columns(
            time_zone=pl.lit("Europe/Paris")
        )
    for name, rows in tables.items():
        path = tmp_path / f"{name}.{form}"
        for_spreadsheet(rows).write_csv(path) if form == "csv" else rows.write_parquet(path)
    found = load(tmp_path)
    assert (found.posts.rows(), found.titles.rows(), found.follows.rows()) == (
        posts.rows(),
        titles.rows(),
        follows.rows(),
    )


def test_movielens_titles_join_their_tags(tmp_path):
    (tmp_path / "tags.dat").write_text("15::40::a: b::1205490030\n")
    (tmp_path / "movies.dat").write_text("40::Up: A Film (2009)::Drama\n")
    (tmp_path / "movies.csv").write_text("movieId,title,genres\n41,Untagged (2001),Drama\n")
    found = load(tmp_path)
    assert (found.posts["tags"].to_list(), found.titles.rows()) == (
        [["a: b"]],
        [("40", "Up: A Film (2009)", None)],
    )


@pytest.mark.slow
def test_a_later_private_row_withdraws_a_post_from_a_built_study(tmp_path):
    study = new_study(tmp_path / "study")
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    old.write_text("user,url,title,time\nann,http://secret.org,Secret,2008-01-02\nbob,b,B,2008-01-03\n")
    new.write_text("user,url,time,private\nann,https://secret.org/,2008-01-02,yes\n")
    run(study.folder, old, "--only", "posts")
    assert len(study.table("posts")) == 2
    run(study.folder, new, "--only", "posts")
    assert "secret" not in str([study.table(name).rows() for name in ("posts", "titles", "sources")]).lower()
    assert study.sql("SELECT source, rows_used, rows_private, first_post FROM sources ORDER BY 1").rows() == [
        ("new.csv", 0, 1, None),
        ("old.csv", 1, 1, "bob saved b at 2008-01-03 00:00 UTC, untagged"),
    ]
