"""Compares two periods of one study, from whichever of its tables are built."""

import polars as pl

from delicious_assets.compute.engine import Query, spill, sql
from delicious_assets.compute.periods import parse_period, study_time_zone
from delicious_assets.mining.periods import wording
from delicious_assets.mining.periods.changes import PeriodPair
from delicious_assets.mining.periods.comparison import PeriodComparison, posts_by_joining
from delicious_assets.mining.sites.links import site_links
from delicious_assets.study.folder import StudyFolder


def compare_periods(study: StudyFolder, earlier: str, later: str) -> PeriodComparison:
    """Compare two periods, given as text, in the study's time zone. Only the posts need to be built."""
    posts, zone = study.rows("posts"), study_time_zone(study.rows("sources"))
    periods = parse_period(earlier, zone), parse_period(later, zone)
    pair = PeriodPair(posts, *periods, monthly_activity=_current_rows(study, "monthly_activity"))
    tags, users = pair.tag_changes(_current_rows(study, "monthly_tags")), pair.user_groups()
    others = {"topic": _topic_changes(study, pair, tags), "site": _site_changes(study, pair)}
    findings = {
        "users": list(wording.describe_users(pair)),
        "tags": list(wording.describe_changes(tags, "tag")) or ["No post of either period has a tag."],
        "causes": list(wording.describe_causes(tags, users)),
    }
    notes = {}
    for noun, changes in others.items():
        findings[f"{noun}s"] = []
        if changes is None:
            notes[f"{noun}s"] = f"To compare {noun}s as well, build them with `delicious run`."
        else:
            findings[f"{noun}s"] += wording.describe_changes(changes.drop("topic", strict=False), noun)
    return PeriodComparison(
        *periods, findings, tags, others["topic"], others["site"], users, posts_by_joining(pair), notes=notes
    )


def tables_for_periods(study: StudyFolder) -> list[str]:
    """Return the tables, beside the posts, that a comparison of this study's periods would read now."""
    optional = ("monthly_activity", "monthly_tags", "tag_topics", "topics", "monthly_sites", "bookmark_sites")
    return [name for name in optional if _current_rows(study, name) is not None]


def _topic_changes(study: StudyFolder, pair: PeriodPair, tags: pl.DataFrame) -> pl.DataFrame | None:
    """Return the change of each topic, with its `name`, or None unless the topics are current."""
    tag_topics, topics = _current_rows(study, "tag_topics"), _current_rows(study, "topics")
    if tag_topics is None or topics is None:
        return None
    names = sql("SELECT topic, name FROM t", t=topics).pl()
    changes = pair.topic_changes(tag_topics, tags.filter("is_new")["tag"].to_list())
    return changes.join(names, on="topic", maintain_order="left").select(
        "topic", "name", *changes.columns[1:]
    )


def _site_changes(study: StudyFolder, pair: PeriodPair) -> pl.DataFrame | None:
    """Return the change of each site, or None unless the study's sites are current."""
    monthly, sites_of_ids = _current_rows(study, "monthly_sites"), _current_rows(study, "bookmark_sites")
    if monthly is None or sites_of_ids is None:
        return None
    (first, last), (third, fourth) = pair.earlier.months, pair.later.months
    in_months = f"FROM t WHERE month BETWEEN '{first}' AND '{last}' OR month BETWEEN '{third}' AND '{fourth}'"
    posts, messages = (sql(in_months, t=study.rows(name)) for name in ("posts", "messages"))
    return pair.site_changes(spill(site_links(posts, messages, sites_of_ids)), monthly)


def _current_rows(study: StudyFolder, name: str) -> Query | None:
    """Return a table's rows, or None unless it was built from the study's present posts."""
    is_current = study.store.intact_manifest(name) and not study.store.recency().is_behind(name)
    return study.rows(name) if is_current else None
