"""What the report says about the data themselves."""

import polars as pl
import pytest

from delicious_assets.common.counts.report import pace, size
from delicious_assets.compute.engine import sql


def monthly_activity(posts_by_month):
    rows = [(f"2008-{month:02}", "ann", posts) for month, posts in enumerate(posts_by_month, 1) if posts]
    return sql("FROM t", t=pl.DataFrame(rows, ["month", "user_id", "posts"], orient="row"))


@pytest.mark.parametrize(
    ("posts_by_month", "gaps"),
    [
        ([50, 60, 0, 0, 70, 40], ["There is no post in March 2008 and April 2008, so data may be missing."]),
        ([50, 60, 1, 70, 40, 50], []),
        ([2, 0, 0, 70, 40, 50], []),
    ],
)
def test_an_empty_month_is_named_only_between_busy_ones(posts_by_month, gaps):
    assert list(pace.of({"monthly_activity": monthly_activity(posts_by_month)}))[1:] == gaps


def test_follows_are_called_mutual_only_if_all_are(built):
    tables = {name: built.rows(name) for name in size.tables}
    both_ways = sql("SELECT fan_id, user_id FROM t UNION SELECT user_id, fan_id FROM t", t=tables["follows"])
    one_missing = sql("FROM t ORDER BY ALL OFFSET 1", t=both_ways)
    said = [" ".join(size.of(tables | {"follows": follows})) for follows in (both_ways, one_missing)]
    assert ["Every follow is mutual" in text for text in said] == [True, False]
