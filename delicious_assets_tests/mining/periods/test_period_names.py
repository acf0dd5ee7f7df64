from datetime import UTC, date, datetime, timedelta

import pytest

from delicious_assets.compute.periods import parse_period, period_of
from delicious_assets.errors import InputError


@pytest.mark.parametrize(
    ("text", "label", "first", "last", "before", "after", "parts"),
    [
        ("2020", "2020", "2020-01-01", "2020-12-31", "2019", "2021", 12),
        ("2020-02", "February 2020", "2020-02-01", "2020-02-29", "2020-01", "2020-03", 29),
        ("2020-W53", "week 53 of 2020", "2020-12-28", "2021-01-03", "2020-W52", "2021-W01", 7),
        ("2020-W01", "week 1 of 2020", "2019-12-30", "2020-01-05", "2019-W52", "2020-W02", 7),
        ("2020-12-31", "31 December 2020", "2020-12-31", "2020-12-31", "2020-12-30", "2021-01-01", 0),
        ("2015..2017", "2015 to 2017", "2015-01-01", "2017-12-31", "2012..2014", "2018..2020", 3),
    ],
)
def test_a_period_has_the_days_and_neighbours_of_the_calendar(text, label, first, last, before, after, parts):
    period = parse_period(text)
    assert (period.name, period.label, str(period.first_day), str(period.last_day)) == (
        text,
        label,
        first,
        last,
    )
    assert (period.before.name, period.after.name, len(period.parts)) == (before, after, parts)


def test_a_range_between_different_units_covers_both_ends():
    assert parse_period("2015-11..2016").name == "2015-11..2016-12"
    assert parse_period("2021-w51..2021").name == "2021-12-20..2021-12-31"
    assert parse_period(" 2015 .. 2015") == parse_period("2015")


def test_bounds_are_local_midnights():
    spring = parse_period("2021-03-28", "Europe/Madrid")
    assert (spring.start, spring.end - spring.start) == (
        datetime(2021, 3, 27, 23, tzinfo=UTC),
        timedelta(hours=23),
    )
    assert period_of(datetime(2020, 12, 31, 23, 30, tzinfo=UTC), "year", "Europe/Madrid").name == "2021"
    assert period_of(date(2021, 1, 3), "week").name == "2020-W53"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *(
            (text, "is not a period. Write a year")
            for text in ("", "July", "15", "2015..", "2015-2017", "9999")
        ),
        ("2015' OR true", "is not a period"),
        ("2021-13", "no month 2021-13"),
        ("2021-00", "no month 2021-00"),
        ("2021-W53", "no week 2021-W53"),
        ("2021-02-29", "no day 2021-02-29"),
        ("2017..2015", "ends before it starts. Write 2015..2017"),
    ],
)
def test_a_bad_period_is_refused_with_the_way_out(text, words):
    with pytest.raises(InputError, match=words):
        parse_period(text)
