"""This module tells a passing burst from a lasting rise and from a tag's debut."""

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.semantics.trends.activity import SiteActivity
from delicious_assets.semantics.trends.calendar import Calendar
from delicious_assets.semantics.trends.windows import PRIOR_USERS

# Steps are counted outwards from a burst. The first on each side is skipped, as it holds the burst's slopes.
_STEPS = 7
_DEBUT_STEPS = 2
_RAISED_STEPS, _RAISED_USERS, _RAISED_RATIO = 5, 2, 1.5
# This many periods cover any month, in any time zone.
_MONTH_LENGTH = {"hour": 33 * 24, "day": 33, "month": 1}


def surroundings(bursts: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """Widen each burst's `first` and `stop` to the ticks whose posts decide its kind.

    The span reaches past the end of the data, so that it, and the cached months within it, stay the same.
    """
    step = calendar.spans.step
    before = max(_STEPS * step, _DEBUT_STEPS * step + _MONTH_LENGTH[calendar.period])
    return bursts.with_columns(pl.col("first") - before, pl.col("stop") + _STEPS * step)


def burst_kinds(
    bursts: pl.DataFrame, evidence: Query, monthly_tags: Rows, site: SiteActivity, calendar: Calendar
) -> pl.Series:
    """Return the kind of each burst: debut, lasting, passing or too_early.

    `bursts` has the ticks of each one's first and last post, as `opening` and `closing`. `evidence` has the
    posts of their `surroundings`.
    """
    step = calendar.spans.step
    uses = sql(
        "SELECT burst, user_id, tick, opening, closing FROM evidence JOIN spans USING (tag, first, stop)",
        evidence=evidence,
        spans=surroundings(bursts, calendar),
    )
    is_debut = _is_debut(bursts, uses, monthly_tags, calendar)
    is_complete = (bursts["closing"] + _STEPS * step < calendar.periods).to_numpy()
    is_lasting = is_complete.any() and _is_lasting(bursts, uses, site, step)
    kinds = np.select([is_debut, ~is_complete, is_lasting], ["debut", "too_early", "lasting"], "passing")
    return pl.Series("kind", kinds, pl.String)


def _is_debut(bursts: pl.DataFrame, uses: Query, monthly_tags: Rows, calendar: Calendar) -> pl.Series:
    """Return whether each burst's tag was first used shortly before it, and after the study's opening."""
    since = (bursts["opening"] - _DEBUT_STEPS * calendar.spans.step).clip(calendar.warm_up)
    months = pl.Series([calendar.month_range(tick, tick + 1)[0] for tick in since], dtype=pl.String)
    return sql(
        """SELECT first_month >= month AND first_tick >= since FROM bursts
           JOIN (SELECT burst, min(tick) AS first_tick FROM uses GROUP BY burst) USING (burst)
           JOIN (SELECT tag, min(month) AS first_month FROM tags SEMI JOIN bursts USING (tag) GROUP BY tag)
               USING (tag)
           ORDER BY burst""",
        bursts=bursts.select("burst", "tag", since=since, month=months),
        uses=uses,
        tags=monthly_tags,
    ).pl()[:, 0]


def _is_lasting(bursts: pl.DataFrame, uses: Query, site: SiteActivity, step: int) -> pl.Series:
    """Return whether each burst's tag kept a larger share of the site's users than it had before."""
    counts = sql(
        f"""SELECT burst, (tick > closing)::INTEGER AS side, count(DISTINCT user_id) AS users,
                (greatest(opening - tick, tick - closing) - 1) // {step} AS distance
            FROM uses WHERE distance BETWEEN 1 AND {_STEPS - 1} GROUP BY ALL""",
        uses=uses,
    ).pl()
    users = np.zeros((2, len(bursts), _STEPS - 1))
    users[counts["side"], counts["burst"] - 1, counts["distance"] - 1] = counts["users"]

    opening, closing = (bursts[name].to_numpy()[:, None] for name in ("opening", "closing"))
    distances = step * np.arange(1, _STEPS)
    starts, by_start = np.stack([opening - distances - step, closing + 1 + distances]), site.users[step]
    is_inside = (starts >= 0) & (starts < len(by_start))
    (before, after), (site_before, site_after) = (
        users * is_inside,
        by_start.take(starts, mode="clip") * is_inside,
    )

    # A burst in the first days of the data has no steps before it, so its own expected share stands in.
    own_site = [site.users[width][first] for width, first in bursts.select("width", "first").rows()]
    baseline = np.where(
        site_before.any(axis=1),
        (before.sum(axis=1) + PRIOR_USERS) / site_before.sum(axis=1).clip(1),
        bursts["expected"].to_numpy() / own_site,
    )
    is_raised = (after >= _RAISED_USERS) & (after >= _RAISED_RATIO * baseline[:, None] * site_after)
    return pl.Series(is_raised.sum(axis=1) >= _RAISED_STEPS)
