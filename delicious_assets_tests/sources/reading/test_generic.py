"""The generic table gives the same posts however it was saved."""

import bz2
import csv
import gzip
import io
import json
from datetime import datetime

import openpyxl
import polars as pl
import pytest

from delicious_assets.errors import InputError
from delicious_assets.sources import NotData

HEADER = ["user", "bookmark", "tags", "time"]
ROWS = [
    ["007", "http://a.org/?x=1,2", "NA,machine learning", "2008-03-14 10:20:30"],
    ["7", "http://a.org/?x=1,2", "null,2008,Café", "2008-03-04 23:05:00"],
    ["José", 'say "b"', "new york", "2009-11-25 00:00:00"],
    ["José", "c", "", "2010-01-02 08:00:00"],
]
POSTS = [
    ("007", "https://a.org?x=1,2", ["machine learning", "na"], "2008-03-14 10:20:30"),
    ("7", "https://a.org?x=1,2", ["2008", "café", "null"], "2008-03-04 23:05:00"),
    ("José", "c", [], "2010-01-02 08:00:00"),
    ("José", 'say "b"', ["new york"], "2009-11-25 00:00:00"),
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) | {"tags": row[2].split(",")} for row in ROWS]


def saved(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def with_tags(spell):
    return saved([HEADER, *([*row[:2], spell(row[2].split(",")), row[3]] for row in ROWS)])


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Notes, and no table"])
    sheet = book.create_sheet()
    for row in [["Bookmarks"], [], HEADER]:
        sheet.append(row)
    for user, bookmark, tags, time in ROWS:
        sheet.append([7 if user == "7" else user, bookmark, tags, datetime.fromisoformat(time)])
    sheet["E4"] = sheet["H9"] = "A note beside the table"
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


SAVED = {
    "commas": saved(),
    "semicolons, BOM and CRLF": saved(delimiter=";", lineterminator="\r\n").encode("utf-8-sig"),
    "BOM before a quoted header": saved(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "tabs in UTF-16": saved(delimiter="\t").encode("utf-16"),
    "pipes in cp1252": saved(delimiter="|").encode("cp1252"),
    "CR and no last line end": saved(lineterminator="\r").rstrip(),
    "title and empty rows": saved([["Export\nof posts"], [], HEADER, ROWS[0], [], ["", " "], *ROWS[1:], []]),
    "synonyms, order and extra columns": saved(
        [
            ["Created At", "Note", "TAGS", " URL ", "user_id"],
            *([time, "two\n\nlines", tags, url, user] for user, url, tags, time in ROWS),
        ]
    ),
    "date and time apart": saved([[*HEADER[:3], "date", "time"], *([*r[:3], *r[3].split()] for r in ROWS)]),
    "tags by pipe": with_tags("|".join),
    "tags as JSON": with_tags(json.dumps),
    "tags as Python lists": with_tags(str),
    "gzip": gzip.compress(saved().encode()),
    "bzip2": bz2.compress(saved().encode()),
    "JSON Lines": "".join(json.dumps(row) + "\n" for row in OBJECTS),
    "JSON in an object": json.dumps({"data": {"posts": OBJECTS}}, indent=2),
    "Parquet": parquet(pl.DataFrame(OBJECTS).with_columns(pl.col("time").str.to_datetime())),
    "xlsx": workbook(),
}


@pytest.mark.parametrize("how", SAVED)
def test_the_same_posts_however_saved(read, how):
    result = read(SAVED[how], "no telling [name]")
    assert (result.posts, result.rejected) == (POSTS, [])


def tags_of(read, cells, column="tags", **columns):
    rows = [["user", "bookmark", column, "time"], *(["a", at, c, "2008-01-01"] for at, c in enumerate(cells))]
    posts = sorted(read(saved(rows), columns=columns).posts, key=lambda post: int(post[1]))
    return [post[2] for post in posts]


def test_a_tag_column_is_never_split(read):
    assert tags_of(read, ["a, b c", "d|e"], column="tag") == [["a, b c"], ["d|e"]]


def test_a_rare_comma_or_bracket_among_spaces_is_part_of_a_tag(read):
    assert tags_of(read, ["1,000 b", "[draft]", *["a b"] * 30])[:3] == [
        ["1,000", "b"],
        ["[draft]"],
        ["a", "b"],
    ]


def test_a_separator_in_doubt_is_asked_for(read):
    cells = ["a,b", *["c d"] * 10]
    with pytest.raises(InputError, match=r"columns\.tag_separator"):
        tags_of(read, cells)
    assert tags_of(read, cells, tag_separator="comma")[:2] == [["a", "b"], ["c d"]]


def test_an_unknown_column_is_asked_for_and_the_answer_leaves_other_files_alone(read):
    text = "user,url,when_added\nann,a,2008-01-02\n"
    with pytest.raises(InputError, match=r"^posts.csv: no time column .* columns.time=when_added") as error:
        read(text)
    assert not isinstance(error.value, NotData)
    columns = {"time": "when_added", "delimiter": "tab", "encoding": "cp1251", "user_name": "me"}
    assert read(text, columns=columns).posts == [("ann", "a", [], "2008-01-02 00:00:00")]
    assert read(saved(), columns=columns).posts == POSTS


def test_a_table_with_no_header_takes_numbers(read):
    with pytest.raises(InputError, match="no header") as error:
        read(saved(ROWS))
    assert not isinstance(error.value, NotData)
    assert read(saved(ROWS), columns={"user": 1, "bookmark": 2, "tags": 3, "time": 4}).posts == POSTS


def test_the_file_names_the_user_only_if_no_column_could(read):
    result = read("url,tags,time,notes\na,b,2008-01-02,\n", "ann.csv")
    assert (result.posts[0][0], result.parsed.is_named_after_file) == ("ann", True)
    with pytest.raises(InputError, match=r"columns\.user=saver"):
        read("saver,url,tags,time\nbob,a,b,2008-01-02\n")


def with_words(words, encoding):
    """A few words among many rows of English, as in a real file."""
    rows = [
        f"ann,http://example.org/{at},{tag},2008-01-02\n"
        for at, tag in enumerate(["web design"] * 30 + words)
    ]
    return "".join(["user,url,tag,time\n", *rows]).encode(encoding)


def words_of(result):
    return {tags[0] for _, _, tags, _ in result.posts} - {"web design"}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "książki zdjęcia sprzęt łódź podróże wiadomości języki"),
        ("cp1250", "počítač věda příroda škola člověk řeč příběh"),
        ("cp1251", "новости программирование"),
        ("cp1252", "crème niño smørrebrød"),
        ("cp1252", "don’t it’s “quoted”"),
        ("cp1253", "μουσική ειδήσεις"),
        ("cp932", "プログラミング 日本語 音楽"),
    ],
)
def test_a_code_page_is_told_from_a_few_words(read, encoding, words):
    assert words_of(read(with_words(words.split(), encoding))) == set(words.split())


def test_a_code_page_in_doubt_is_asked_for_without_quoting_a_word(read):
    data = with_words(["łódź"], "cp1250")
    with pytest.raises(InputError, match=r"cp1252 .* or cp1250.*columns\.encoding"):
        read(data)
    assert words_of(read(data, columns={"encoding": "cp1250"})) == {"łódź"}
    with pytest.raises(NotData):
        read("łódź".encode("cp1250"), "notes.txt")


def test_any_other_encoding_can_be_named(read):
    assert words_of(read(with_words(["новости"], "koi8-r"), columns={"encoding": "koi8-r"})) == {"новости"}


def test_utf8_that_holds_only_replacement_characters_is_still_utf8(read):
    result = read("user,url,tags,time\nann,x,voc\ufffd,2008-01-02\nbob,x,zur\ufffdck,2008-01-02\n")
    assert result.parsed.encoding == "utf-8"
    assert [tags for _, _, tags, _ in result.posts] == [["voc\ufffd"], ["zur\ufffdck"]]


def test_a_stray_byte_does_not_garble_a_utf8_file(read):
    with pytest.raises(InputError, match="not in one encoding"):
        read((saved() + saved(ROWS)).encode() + b"x,\xff,y,2008-01-01\n")


@pytest.mark.parametrize("header", ["fan,followed", "Follower,Followee", "user,friend", "source,target"])
def test_follows_point_from_the_fan(read, header):
    assert read(f"{header}\nann,bob\n").follows == [("ann", "bob", None)]


def test_a_list_of_followers_points_to_the_user(read):
    assert read("user,follower\nann,bob\n").follows == [("bob", "ann", None)]


def test_quotes_that_do_not_pair_up_are_text_among_tabs(read):
    tags = ['"open', "plain", 'close"']
    text = "user\turl\ttag\ttime\n" + "".join(f"a\tb\t{tag}\t2008-01-02\n" for tag in tags)
    assert read(text).posts[0][2] == sorted(tags)


def test_quotes_that_do_not_pair_up_are_asked_about_among_commas(read):
    text = 'user,url,tag,time\na,b,c,2008-01-02\na,b,"d" e,2008-01-02\n'
    with pytest.raises(InputError, match=r"row 3.*columns\.literal_quotes"):
        read(text)
    assert read(text, columns={"literal_quotes": True}).posts[0][2] == ['"d" e', "c"]


def test_a_key_that_first_appears_late_is_honoured(read):
    post = {"user": "ann", "url": "a" * 1000, "time": 1205490030}
    lines = [post] * 300 + [post | {"url": "secret", "private": True}]
    result = read("".join(json.dumps(line) + "\n" for line in lines))
    assert (len(result.posts), result.parsed.rows_private) == (1, 1)


def test_whole_numbers_saved_as_floats_stay_whole(read):
    frame = pl.DataFrame({"user": [7.0, 8.0, float("nan")], "item": 1, "tag": 2008, "time": 1205490030.0})
    result = read(parquet(frame))
    assert result.posts[0] == ("7", "1", ["2008"], "2008-03-14 10:20:30")
    assert result.rejected == [(None, 3, "no user")]
