from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delicious_assets.compute.engine import sql
from delicious_assets.errors import InputError
from delicious_assets.sources.times import TimeParser

MOMENT = "2008-03-14 15:20:00"
WITH_ZONE = [
    *["2008-03-14T15:20:00Z", "2008-03-14T16:20:00+01:00", "2008-03-14 10:20:00.000-05"],
    *["2008-03-14 20:50 +0530", "2008-03-14 15:20:00 UTC", "2008-03-14T16:20+01:00"],
    *["Fri, 14 Mar 2008 15:20:00 GMT", "14 Mar 08 11:20 EDT", "Fri Mar 14 15:20:00 +0000 2008"],
    "Fri Mar 14 2008 16:20:00 GMT+0100 (Central European Time)",
    *["1205508000", "1205508000.0", " 1205508000000", "1205508000000000", "1205508000000000000"],
    *["1.205508e+18", "12849981600000000"],
]
WITHOUT_ZONE = [
    *["2008-03-14 15:20:00", "2008-03-14T15:20", "2008/3/14 15:20", "14.03.2008 15:20", "14/03/08 15:20"],
    *["March 14th, 2008 at 3:20 p.m.", "Friday, 14 March 2008 3:20PM", "14-Mar-2008 15:20"],
    *["Fri Mar 14 15:20:00 2008", "39521.638888889", "39521,638888889", "20080314152000"],
]
UNREADABLE = ["", "soon", "2008-02-30", "2008-03", "14 March", "2008-03-14 25:00", "2008-03-14 10:00 XYZ"]
UNREADABLE += ["1.20551E+09", "10:20:30", "infinity", "14/13/2008"]


def micros(texts, zone="UTC"):
    parser = TimeParser(zone, date_format="%d/%m/%Y")
    given = sql(
        "SELECT DISTINCT 0 AS source_id, time_text, NULL::VARCHAR AS zone FROM t",
        t=pl.DataFrame({"time_text": texts}),
    )
    with TemporaryDirectory() as scratch:
        found = dict(
            parser.parse_texts(given, Path(scratch, "times")).pl().select("time_text", "micros").rows()
        )
    return [found[text] for text in texts]


def as_text(texts, zone):
    found = (m and f"{datetime.fromtimestamp(m / 1e6, UTC):%F %T}" for m in micros(texts, zone))
    return dict(zip(texts, found, strict=True))


@pytest.mark.parametrize(("zone", "local"), [("UTC", MOMENT), ("Asia/Tokyo", "2008-03-14 06:20:00")])
def test_every_spelling_of_one_moment(zone, local):
    expected = (
        dict.fromkeys(WITH_ZONE, MOMENT) | dict.fromkeys(WITHOUT_ZONE, local) | dict.fromkeys(UNREADABLE)
    )
    assert as_text(list(expected), zone) == expected


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(788918400, 2_000_000_000), st.integers(-48, 56)), min_size=20))
def test_agrees_with_the_standard_library(connection, moments):
    times = [datetime.fromtimestamp(second, timezone(timedelta(minutes=15 * q))) for second, q in moments]
    spellings = [datetime.isoformat, format_datetime, lambda t: f"{t:%A, %B %d, %Y %I:%M:%S %p %z}"]
    spellings += [lambda t, unit=unit: str(int(t.timestamp()) * unit) for unit in (1, 1000, 10**6)]
    texts = [spell(time) for spell in spellings for time in times]
    assert micros(texts) == [second * 10**6 for second, _ in moments] * len(spellings)


def days(read, *dates, **columns):
    text = "user,url,time\n" + "".join(f"a,{at},{date}\n" for at, date in enumerate(dates))
    return [post[3][:10] for post in read(text, columns=columns).posts]


def test_one_telling_date_settles_the_file(read):
    assert days(read, "03/04/2008", "25/04/2008") == ["2008-04-03", "2008-04-25"]
    assert days(read, "03/04/2008", "04/25/2008") == ["2008-03-04", "2008-04-25"]


@pytest.mark.parametrize("dates", [["03/04/2008", "05/05/2008"], ["25/04/2008", "04/25/2008"]])
def test_dates_in_doubt_name_the_setting(read, dates):
    with pytest.raises(InputError, match=rf"{dates[0]}.*columns\.date_format"):
        days(read, *dates)


def test_the_setting_settles_what_the_file_does_not(read):
    assert days(read, "03/04/2008", "03/05/2008 10:00", date_format="%m/%d/%Y") == [
        "2008-03-04",
        "2008-03-05",
    ]
    assert days(read, "08/03/14", "08/03/04", date_format="%y/%m/%d") == ["2008-03-14", "2008-03-04"]


def test_a_setting_for_another_file_does_not_mix_up_this_one(read):
    assert days(read, "03/04/2008", "25/04/2008", date_format="%m/%d/%Y") == ["2008-04-03", "2008-04-25"]


def test_a_date_that_defies_the_stated_order_is_rejected_and_never_swapped(read):
    assert days(read, "25/04/2008", "26/04/2008", "04/27/2008", date_format="%d/%m/%Y") == [
        "2008-04-25",
        "2008-04-26",
    ]


def test_a_column_of_zones_places_the_times_that_have_none(read):
    rows = ["2008-03-14 20:50:00,+0530", "2008-03-14 17:20,200", "14 March 2008 11:20,-04:00"]
    rows += [
        "2008-03-15 00:20:00,Asia/Tokyo",
        "2008-03-14 16:20:00,CET",
        f"{MOMENT},",
        f"{MOMENT}Z,Asia/Tokyo",
    ]
    lines = [f"a,{at},{row}\n" for at, row in enumerate([*rows, f"{MOMENT},Mars"])]
    result = read("user,url,time,timezone\n" + "".join(lines))
    assert [post[3] for post in result.posts] == [MOMENT] * len(rows)
    assert result.rejected == [(None, 9, "unknown time zone")]
