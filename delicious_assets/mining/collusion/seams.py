"""The time scale of month ends: the week on either side of each, searched as if it were a month."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, spill, sql
from delicious_assets.compute.months import CacheKey, Columns, MonthCache, fill_missing_months, rows_in_months
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.chance import fit_chance
from delicious_assets.mining.collusion.counting import count_shared
from delicious_assets.mining.collusion.monthly import listed_pairs
from delicious_assets.mining.collusion.months import Month, map_months
from delicious_assets.mining.collusion.settings import CollusionSettings
from delicious_assets.mining.collusion.significance import Period

SEAM_DAYS = 14
_SCHEMA = dict.fromkeys(["a", "b", "shared", "posts"], pl.Int64) | {"expected": pl.Float64}


@dataclass(frozen=True, eq=False)
class Seams:
    listed: pl.DataFrame
    """Seam, a, b, shared, posts and expected, for the pairs that `min_months` or more seams list."""
    count: int

    def candidates(self, limit: int) -> tuple[pl.DataFrame, int]:
        """The `limit` pairs (a, b) that share most, and how many exist."""
        totals = self.listed.group_by("a", "b").agg(pl.sum("shared"))
        return totals.top_k(limit, by=["shared", "a", "b"]).select("a", "b"), len(totals)

    def periods(self, pairs: pl.DataFrame) -> list[Period]:
        """For the rows (a, b) of `pairs`. A seam that does not list a pair counts as nothing shared."""
        listed = self.listed.join(pairs.with_row_index("pair"), ["a", "b"])
        numbers, place = np.unique(listed["pair"].to_numpy().astype(np.int32), return_inverse=True)
        shared, posts = np.zeros((2, self.count, len(numbers)), np.int32)
        expected = np.ones(shared.shape)
        cells = listed["seam"].to_numpy(), place
        shared[cells], expected[cells], posts[cells] = listed["shared"], listed["expected"], listed["posts"]
        return [Period(numbers, *seam) for seam in zip(shared, expected, posts, strict=True)]


def search_seams(posts: Rows, census: Census, settings: CollusionSettings, cache: MonthCache) -> Seams:
    months = census.months["month"].to_list()
    # A seam is named after the month that it leads into.
    names = sorted({_shifted(month, by) for month in months for by in (0, 1)})
    facts = [settings.crowd, settings.min_shared, settings.pairs_per_month]
    needs = {
        name: CacheKey(_shifted(name, -1), name, facts)
        for name in names
        if len(months) >= settings.min_months
    }
    found: list[pl.DataFrame] = []
    for seam in filter(None, cache("seam", needs, partial(_search, posts, settings))):
        codes = census.codes(seam["users"])
        rows = pl.DataFrame({name: seam[name] for name in _SCHEMA})
        ends = {end: codes[rows[end].to_numpy()] for end in "ab"}
        found.append(rows.with_columns(**ends, seam=len(found)))
    listed = pl.concat(found or [pl.DataFrame(schema=_SCHEMA).with_columns(seam=0)])
    pair = pl.col("a") * len(census.users) + pl.col("b")
    return Seams(listed.filter(pl.len().over(pair) >= settings.min_months), len(found))


def _search(posts: Rows, settings: CollusionSettings, names: list[str]) -> Iterator[Columns]:
    """Each seam's users and listed pairs. Nothing, for one without posts."""

    def overlaps(seam: Month) -> tuple[str, Columns]:
        chance = fit_chance(seam, crowd=settings.crowd)
        a, b, _ = listed_pairs(seam, chance, settings)
        shared, quieter = (
            count_shared(seam, a, b, crowd=settings.crowd)[1],
            np.minimum(seam.posts[a], seam.posts[b]),
        )
        rows = pl.DataFrame([a, b, shared, quieter, chance.expected(a, b)], _SCHEMA, orient="col")
        return seam.name, rows.filter(~seam.is_swept(a, b)).to_dict() | {"users": seam.users}

    seams = sql(
        f"""SELECT strftime(day, '%Y-%m') AS month, user_id, bookmark
        FROM (SELECT *, make_timestamp(epoch_us(posted_at))::DATE + {SEAM_DAYS // 2} AS day FROM posts)
        WHERE day(day) <= {SEAM_DAYS}""",
        posts=rows_in_months(posts, sorted({_shifted(name, by) for name in names for by in (-1, 0)})),
    )
    return fill_missing_months(names, map_months(overlaps, spill(rows_in_months(seams, names))), {})


def _shifted(month: str, by: int) -> str:
    return str(np.datetime64(month) + by)
