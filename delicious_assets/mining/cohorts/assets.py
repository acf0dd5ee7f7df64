"""Defines the steps that build the tables of cohorts."""

from delicious_assets.build import table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.periods import study_time_zone
from delicious_assets.mining.cohorts import joining, retention
from delicious_assets.mining.cohorts.settings import CohortSettings


def retention_never_rises(cohort_retention: Query) -> Rows:
    """A cohort's retention lies within its interval, and does not rise with the days."""
    return sql(
        """FROM t QUALIFY retained NOT BETWEEN low AND high
           OR retained > lag(retained) OVER (PARTITION BY cohort ORDER BY days)""",
        t=cohort_retention,
    )


@table_asset(group="how_users_behave/cohorts", checks=[retention_never_rises])
def cohort_retention(posts: Query, sources: Query, settings: CohortSettings) -> Rows:
    """Estimate how long each cohort's users stay."""
    return retention.cohort_retention(posts, study_time_zone(sources), settings=settings)


@table_asset(group="how_users_behave/cohorts")
def cohort_posts(posts: Query, sources: Query) -> Rows:
    """Count each period's posts by their authors' cohort."""
    return joining.cohort_posts(posts, study_time_zone(sources))
