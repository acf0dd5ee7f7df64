"""Any bytes give posts or one clear error."""

import bz2
import gzip
import io
import tarfile
import zipfile
from contextlib import suppress

import openpyxl
import polars as pl
import py7zr
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delicious_assets.errors import InputError
from delicious_assets.sources import NotData, limits
from delicious_assets.sources.unpacking import zstd

CSV = b"user,url,tags,time\n" + b"".join(b'ann,http://a.org/%d,"b,c",2008-01-02\n' % n for n in range(9))
LINE = b'{"user": "ann", "url": "a", "tags": ["b"], "time": 1205490030}'
XML = b'<posts user="ann"><post href="a" tag="b" time="2008-01-02T00:00:00Z"/></posts>'


def written(write):
    out = io.BytesIO()
    write(out)
    return out.getvalue()


def zipped(files):
    def write(out):
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    return written(write)


def in_7z(data):
    out = io.BytesIO()
    with py7zr.SevenZipFile(out, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 0}]) as archive:
        archive.writestr(data, "in/posts.csv")
    return out.getvalue()


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["user", "url", "time"])
    book.active.append(["ann", "a", "2008-01-02"])
    return written(book.save)


SAMPLES = {
    "csv": CSV,
    "tsv": b"2008-01-02 00:00:00\t1\t2\ttag\n" * 8 + b"2008-01-02 00:00:00\t1000000000\t2\tc\n",
    "jsonl": b"\n".join([LINE] * 3),
    "json": b"[%s]" % b",".join([LINE] * 3),
    "xml": XML,
    "rss": b"<rss><channel><item><link>a</link><pubDate>1205490030</pubDate></item></channel></rss>",
    "html": b"<!DOCTYPE NETSCAPE-Bookmark-file-1><DL>%s</DL>"
    % (b'<DT><A HREF="a" ADD_DATE="1205490030">T' * 3),
    "gz": gzip.compress(CSV, mtime=0),
    "bz2": bz2.compress(CSV),
    "zip": zipped({"posts.csv": CSV}),
    "zst": zstd.compress(CSV),
    "7z": in_7z(CSV),
    "parquet": written(pl.read_csv(CSV).write_parquet),
    "xlsx": workbook(),
}


def refusal(read, content, name="posts.csv", *, is_skippable=False):
    with pytest.raises(InputError) as error:
        read(content, name)
    assert isinstance(error.value, NotData) == is_skippable
    assert str(error.value).startswith(f"{name}: ")
    assert "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_truncated_file_is_refused_and_never_skipped(read, kind):
    assert "truncated" in refusal(read, SAMPLES[kind][:-14], f"posts.{kind}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"user,url,tags,time\n", "holds no posts"),
        (b"user,url,tags,tags,time\n", "two columns"),
        (CSV + b"\0" * 600, "NUL"),
        (CSV + b'ann,a,"b', "row 11"),
        (zipped({"good.csv": CSV, "in/bad.csv": b"user,url\na,b\n"}), "in/bad.csv: no time column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_names_its_cause(read, content, cause):
    assert cause in refusal(read, content)


OTHER_FILES = {
    "README.txt": b"The columns:\nuser,bookmark,tags,time\n",
    "notes.txt": b"Dear reader,\nthe data is in the other file.\n",
    "picture.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "links.csv": b"movieId,imdbId,tmdbId\n1,0114709,862\n",
    "ratings.dat": b"1::122::5::838985046\n",
    "weather.csv": b"date,heat,rain\n2008-01-02,3.5,0\n2008-01-03,4,1\n",
    "Users.xml": b'<users><row Id="1" CreationDate="2008-01-02" WebsiteUrl="http://a.org"/></users>',
    "ratings.csv": b"userId,movieId,rating,timestamp\n1,1,4.0,964982703\n",
    "users.csv": b"user,followers,following,created_at\nann,3,4,2008-01-02\n",
    "page.html": b'<html><ul><li><a href="a">A link</a></ul></html>',
    "package.json": b'{"name": "a", "version": 1}',
    "run.log": b"2008-01-02 00:00:00\tINFO\tmain\tstarted\n",
    "letter.docx": zipped({"[Content_Types].xml": b"", "word/document.xml": b""}),
    "pictures.zip": zipped({"a.png": b"\x89PNG\0"}),
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_other_files_can_be_skipped(read, name):
    assert refusal(read, OTHER_FILES[name], name, is_skippable=True)


LIKE_DATA = {
    "foreign.csv": ("Wer;Adresse;Wann\nann;https://a.org;14.03.2008\n", "among Wer, Adresse, Wann"),
    "ids.csv": ("Wer,Was,Wort,Wann\nann,x,a,2008-01-02\nbob,y,b,2008-01-03\n", "among Wer, Was, Wort, Wann"),
    "keys.json": (
        '{"saves": [{"p": "https://a.org", "w": "2008-01-02"}, {"p": "https://b.org", "w": "2008-01-02"}]}',
        "among p, w",
    ),
    "undated.csv": ("url,title,tags\nhttps://a.org,A,b\n", "no time column"),
    "rows.json": ('[["ann", "https://a.org", "2008-01-02"]]', "no header"),
    "edges.txt": ("1 2\n2 3\n", "columns.fan=1"),
    "edges.csv": ("who,whom\nann,bob\nbob,cy\n", "columns.fan=who"),
    "out.rated": ("% bip posweighted\n1 2 1\n", "two kinds of node"),
    "old.xls": (b"\xd0\xcf\x11\xe0\0\0", "Save it as xlsx"),
}


@pytest.mark.parametrize("name", LIKE_DATA)
def test_a_file_that_looks_like_data_is_never_skipped_and_told_the_true_cause(read, name):
    content, cause = LIKE_DATA[name]
    assert cause in refusal(read, content, name)


PAST_A_LIMIT = {
    "line": lambda: CSV + b"a" * (limits.LINE_LENGTH + 1),
    "row": lambda: CSV + b'"\n",' * limits.LINE_LENGTH,
    "columns": lambda: b"user,url,time" + b",x" * limits.COLUMNS + b"\n",
    "JSON nesting": lambda: b"[%s]" % LINE.replace(b'["b"]', b"[" * 100_000),
    "JSON Lines nesting": lambda: LINE + b"\n" + LINE.replace(b'["b"]', b"[" * 300 + b"]" * 300),
    "XML nesting": lambda: b"<posts>" + b"<a>" * 1000 + b"</a>" * 1000 + b"</posts>",
    "archive depth": lambda: gzip.compress(
        gzip.compress(gzip.compress(zipped({"a.gz": gzip.compress(CSV)})))
    ),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(read, limit):
    assert "limit" in refusal(read, PAST_A_LIMIT[limit]())


@pytest.mark.parametrize("kind", ["7z", "zst"])
def test_packed_files_give_the_posts_inside(read, kind):
    assert read(SAMPLES[kind], f"posts.{kind}").posts == read(CSV).posts


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a": data}), zstd.compress, in_7z])
def test_unpacking_stops_at_the_limit(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "UNPACKED_ALWAYS", limits.MB)
    assert "unpacks to more than 1 MB" in refusal(read, pack(b"\0" * 3 * limits.MB))


def test_brackets_inside_text_are_no_nesting(read):
    assert read(b"\n".join([LINE.replace(b'"b"', b'"%s"' % (b"[" * 300))] * 2)).posts[0][2] == ["[" * 300]


def test_xml_entities_and_outside_definitions_are_never_read(read, tmp_path):
    (tmp_path / "outside.dtd").write_text('<!ATTLIST post shared CDATA "no">')
    assert "entities" in refusal(read, b'<!DOCTYPE posts [<!ENTITY e "x">]>' + XML.replace(b'"b"', b'"&e;"'))
    assert len(read(f'<!DOCTYPE posts SYSTEM "{tmp_path}/outside.dtd">'.encode() + XML).posts) == 1


def test_workbook_entities_are_never_expanded(read):
    with zipfile.ZipFile(io.BytesIO(SAMPLES["xlsx"])) as book:
        files = {name: book.read(name) for name in book.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    files[sheet] = b'<!DOCTYPE worksheet [<!ENTITY e "x">]>' + files[sheet]
    assert "workbook" in refusal(read, zipped(files), "posts.xlsx")


def test_members_are_never_written_where_their_names_say(read, tmp_path):
    def write(out):
        with tarfile.open(fileobj=out, mode="w:gz") as tar:
            link, escape = tarfile.TarInfo("link.csv"), tarfile.TarInfo("../../../escaped.csv")
            link.type, link.linkname, escape.size = tarfile.SYMTYPE, str(tmp_path), len(CSV)
            tar.addfile(link)
            tar.addfile(escape, io.BytesIO(CSV))

    for archive in (written(write), zipped({f"{tmp_path}/escaped.csv": CSV})):
        assert len(read(archive).posts) == 9
    assert not list(tmp_path.rglob("escaped.csv"))


PIECES = st.binary(max_size=6) | st.sampled_from([bytes([mark]) for mark in b"\"',;|\t\r\n\\[]{}<>&\0\xff"])
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), PIECES), min_size=1, max_size=4)


@settings(max_examples=60)
@given(st.sampled_from(sorted(SAMPLES)), EDITS)
def test_damaged_files_give_posts_or_an_input_error(read, kind, edits):
    data = SAMPLES[kind]
    for place, removed, piece in edits:
        at = int(place * len(data))
        data = data[:at] + piece + data[at + removed :]
    with suppress(InputError):
        assert all(user and bookmark and time for user, bookmark, _, time in read(data).posts)


@given(st.sampled_from([b"", b"\xff\xfe", b"PAR1", b"<rss>", b"fan,followed\n", LINE + b"\n"]), st.binary())
def test_any_bytes_give_rows_or_an_input_error(read, start, rest):
    with suppress(InputError):
        assert read(start + rest).parsed.format
