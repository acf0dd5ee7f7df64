import gzip
import io
import json
from unittest.mock import patch

import polars as pl
import pytest

from delicious_assets.compute.engine import Query
from delicious_assets.errors import InputError
from delicious_assets.settings.reading import PostSettings
from delicious_assets.sources import ReadOptions, discover, parse
from delicious_assets.sources.ingest import reading
from delicious_assets.sources.ingest.merging import MergedSources
from delicious_assets.sources.ingest.packs import ReadingCache
from delicious_assets.sources.ingest.source_table import source_rows
from delicious_assets.sources.parsing import parse_together
from delicious_assets.sources.sites.rows import MESSAGE_SCHEMA, SCHEMAS
from delicious_assets.sources.stored import OPTIONAL_TABLES, StoredSource, scan_optional, scan_table
from delicious_assets.study.folder import StudyFolder
from delicious_assets_tests.studies import new_study

DAY, PAGE = "2008-01-05", "https://code.org/zelda/maps"
TWEET = "1234567890123456789"


def table(*rows, header="user,url,tags,time,private"):
    return "\n".join([header, *rows, ""])


def tweets(*rows):
    return table(*rows, header="tweet_id,user,time,text")


def lines(*changes):
    return "".join(json.dumps(records(one)[0]) + "\n" for one in changes)


def records(*changes):
    return [{"user": "ann", "url": PAGE, "tags": ["a"], "time": DAY} | one for one in changes]


def batch(schema, *changes):
    rows = [{"user": "ann", "bookmark": PAGE, "tags": ["a"], "time": DAY} | one for one in changes]
    pl.DataFrame(rows, schema).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


# In each set, what one file holds would change the reading of another if their rows were simply joined.
FILES = {
    "tables": {
        "commas.csv": table(f'ann,{PAGE},"new york,maps",{DAY},0', "", f",b,x,{DAY},0", f"bob,c,x,{DAY},0"),
        "again.csv.gz": gzip.compress(table(f'ann,{PAGE},"atlas,maps",2008-01-04,0').encode()),
        "spaces.csv": table(f"zelda,{PAGE},new york maps,{DAY},0", f"ann,{PAGE},a b,{DAY},1"),
        "day.csv": table('ann,a,"x,y",13/04/2008,0', 'ann,b,"x,y",03/04/2008,0', "cy,c,x,never,0"),
        "month.csv": table('ann,a,"x,y",04/13/2008,0', 'ann,b,"x,y",03/04/2008,0'),
        "either.csv": table('ann,b,"x,y",03/04/2008,0'),
        "rounded.csv": table(f'1.23457E+17,a,"x,y",{DAY},0'),
        "rejected.csv": table(f',a,"x,y",{DAY},0'),
        "cut.csv": table(f'ann,a,"x,y",{DAY},0') + "bob,b",
        "quotes.csv": table(f'ann,a,"x,{DAY},0'),
        "wide.csv": table(f'zoë,http://BÜCHER.de/./a,"é,y",{DAY},0').replace("\n", "\r\n").encode("utf-16"),
        "empty.csv": table(),
        "a.tsv": "fan\tfollowed\nann\tbob\nann\tann\nbob\tcy\n",
        "b.tsv": "fan\tfollowed\nann\tbob\n",
    },
    "JSON": {
        "plain.jsonl": lines({}, {"user": None}, {"url": "b"}) + "{oops\n" + lines({"url": "c"}),
        "other keys.jsonl": lines({"about": {"x": 1}, "user": "zelda"}),
        "array.json": json.dumps(records({"user": "bob"}, {"time": "never"}, {"url": "b"})),
        "private.jsonl": lines({"url": "b"}, {"private": True}),
        "audience.jsonl": lines({"visibility": "circle"}),
        "public.jsonl": lines({"visibility": "public"}),
        "cut.json": json.dumps(records({}))[:-3],
    },
    "messages": {
        "linked.csv": tweets(f"{TWEET},ann,{DAY},one two three four five six #a"),
        "links.csv": tweets(f"7,bob,{DAY},see https://twitter.com/ann/status/{TWEET} and {PAGE}"),
        "longer.csv": tweets(f"{TWEET},ann,{DAY},one two three four five six seven #b", f"8,,{DAY},x"),
        "own.csv": tweets(f"9,zelda,{DAY},mine is {PAGE}"),
    },
    "crawls": {
        "posts-1.parquet": batch(SCHEMAS["posts"], {}, {"user": None}, {"bookmark": "b", "private": True}),
        "posts-2.parquet": batch(SCHEMAS["posts"], {"user": "zelda", "private_tags": ["diary"]}),
        "posts-3.parquet": batch(MESSAGE_SCHEMA, {"message": "1", "text": "a b c d e f", "links": [PAGE]}),
        "posts-4.parquet": batch(MESSAGE_SCHEMA, {"message": "1", "private": True}, {"message": "2"}),
        "posts-5.parquet": batch(SCHEMAS["posts"], {})[:-20],
    },
}


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def contents(outcome):
    if isinstance(outcome, InputError):
        return type(outcome), str(outcome)
    parsed, place = outcome
    found = {
        name: scan_table([place], name) for name in ("posts", "follows", "titles", "accounts", "rejected")
    }
    found |= {name: rows for name in OPTIONAL_TABLES if (rows := scan_optional([place], name))}
    return parsed, {name: sorted(map(str, rows.pl().to_dicts())) for name, rows in found.items()}


def alone(source, options, folder):
    folder.mkdir()
    try:
        return parse(source, options, folder), StoredSource(folder)
    except InputError as error:
        return error


@pytest.mark.parametrize(("kind", "key"), [*((kind, None) for kind in FILES), ("messages", "secret")])
def test_a_file_among_others_gives_what_it_gives_alone(tmp_path, connection, kind, key):
    sources = discover(write(tmp_path / "files", FILES[kind]))
    options = ReadOptions(posts=PostSettings(pseudonymize=bool(key)), pseudonym_key=key)
    together = parse_together(sources, options, tmp_path)
    for source, outcome in zip(sources, together, strict=True):
        assert contents(outcome) == contents(alone(source, options, tmp_path / source.name)), source.name
    assert max(one[1].sources_in_folder for one in together if not isinstance(one, InputError)) > 1


DROPS = {
    "csv": lambda n: table(f'u{n},{PAGE},"a,b",{DAY},0'),
    "jsonl": lambda n: lines({"user": f"u{n}", f"unused{n}": 1}),
    "tweets.csv": lambda n: tweets(f"{n},u{n},{DAY},see #a"),
    "parquet": lambda n: batch(SCHEMAS["posts"], {"user": f"u{n}"}),
}


@pytest.mark.parametrize("kind", DROPS)
def test_more_files_take_no_more_queries(tmp_path, connection, kind):
    def queries(count):
        sources = discover(
            write(tmp_path / str(count), {f"{n}.{kind}": DROPS[kind](n) for n in range(count)})
        )
        with patch.object(Query, "_open_cursor", autospec=True, side_effect=Query._open_cursor) as opened:
            assert [one[0].rows_used for one in parse_together(sources, ReadOptions(), tmp_path)] == [
                1
            ] * count
        return opened.call_count

    assert queries(12) == queries(2)


@pytest.fixture
def study(tmp_path, connection):
    study = StudyFolder(new_study(tmp_path / "study").folder)
    write(study.inbox, {f"{n}.csv": table(f"u{n},b{n},a,{DAY},0") for n in range(4)})
    return study


def read_and_clean_up(study):
    """Return the names of the files that were parsed, and the study's users."""
    status = reading.read_new_sources(study, quiet_seconds=0)
    sources = source_rows(study, status)

    def users():
        return sorted(MergedSources(study, sources).posts(["2008-01"]).pl()["user_id"])

    before = users()
    ReadingCache(study).keep_only(set(sources["reading"]))
    assert users() == before
    return [path.name for path in status.parsed_now], before


def cached_users(study):
    return sorted(pl.read_parquet(list(study.cache.glob("readings/*/posts.parquet")))["user_id"])


def test_a_removed_or_changed_file_leaves_the_cache_and_the_others_are_not_read_again(study):
    read_and_clean_up(study)
    assert len(study.cache_entries.names("readings")) == 1
    (study.inbox / "0.csv").unlink()
    write(study.inbox, {"1.csv": table(f"new,b1,a,{DAY},0")})
    assert read_and_clean_up(study) == (["1.csv"], ["new", "u2", "u3"])
    assert cached_users(study) == ["new", "u2", "u3"]


def test_a_withdrawal_ends_with_its_file_though_they_were_read_together(study):
    write(study.inbox, {"withdrawal.csv": table("u1,b1,a,,1")})
    assert read_and_clean_up(study)[1] == ["u0", "u2", "u3"]
    (study.inbox / "withdrawal.csv").unlink()
    assert read_and_clean_up(study) == ([], ["u0", "u1", "u2", "u3"])
    assert source_rows(study, reading.ingest_status(study))["first_post"].null_count() == 0


def test_files_that_arrive_one_at_a_time_come_to_share_a_pack(study, monkeypatch):
    monkeypatch.setattr("delicious_assets.sources.ingest.packs._MOST_SMALL_PACKS", 2)
    for n in range(4, 7):
        write(study.inbox, {f"{n}.csv": table(f"u{n},b{n},a,{DAY},0")})
        read_and_clean_up(study)
    assert len(study.cache_entries.names("readings")) == 1
    assert cached_users(study) == [f"u{n}" for n in range(7)]


def test_a_file_that_stops_the_run_does_not_make_the_others_be_read_again(study):
    write(study.inbox, {"bad.csv": table("u1,b1,a,03/04/2008,0", "u1,b2,a,,1")})
    with pytest.raises(InputError, match=r"bad\.csv: no date shows"):
        read_and_clean_up(study)
    (study.inbox / "bad.csv").unlink()
    assert read_and_clean_up(study) == ([], ["u0", "u1", "u2", "u3"])
