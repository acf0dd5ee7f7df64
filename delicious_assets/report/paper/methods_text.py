"""Writes the methods of a paper's export, from its tables and the settings that they were built with."""

from collections.abc import Iterator, Mapping

from delicious_assets import discovery
from delicious_assets.compute.engine import literal, sql
from delicious_assets.compute.periods import study_time_zone
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.mining.periods import wording
from delicious_assets.mining.periods.comparison import PeriodComparison
from delicious_assets.report.findings import SYNTHETIC
from delicious_assets.report.paper.contents import PaperContents
from delicious_assets.report.paper.record import PACKAGE
from delicious_assets.report.provenance import package_versions
from delicious_assets.sources.ingest.scoping import stored_sources
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.manifest import Manifest
from delicious_assets.store.schema import BENJAMINI_HOCHBERG
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.words import count_phrase, join_with_and


def methods_text(
    study: StudyFolder,
    contents: PaperContents,
    manifests: Mapping[str, Manifest],
    periods: PeriodComparison | None,
) -> str:
    """Return plain text on the data, each analysis, the software, the steps' notes and the references."""
    described = {t: text for m in discovery.import_modules("methods") for t, text in m.METHODS.items()}
    # An analysis that had too little data leaves only empty tables, and a note that says so.
    ran = [
        table
        for step in contents.steps
        if any(manifests[name].rows or not manifests[name].note for name in step.tables)
        for table in step.tables
    ]
    analyses = [described[table](manifests[table].settings) for table in ran if table in described]
    references = {CATALOGUE[table].cites for table in ran} - {""}
    if periods:
        analyses.append(wording.describe_method(periods.earlier.name, periods.later.name))
        references |= {BENJAMINI_HOCHBERG, wording.GRILICHES_REGEV}
    tables_by_note: dict[str, list[str]] = {}
    for name, manifest in manifests.items():
        if manifest.note:
            tables_by_note.setdefault(strip_setting_keys(manifest.note), []).append(name)
    versions = package_versions()
    software = (
        f"The analyses ran in {PACKAGE} {versions.pop(PACKAGE)}, with "
        f"{join_with_and(f'{name} {version}' for name, version in versions.items())}. "
        f"The seed of every random choice was {study.settings.seed}."
    )
    sections = {
        "Methods": [" ".join(_describe_data(study, manifests)), *analyses, software],
        "Notes on samples and limits": [f"{', '.join(names)}: {n}" for n, names in tables_by_note.items()],
        "References": sorted(references),
    }
    return "\n\n".join(part for title, parts in sections.items() if parts for part in (title, *parts)) + "\n"


def _describe_data(study: StudyFolder, manifests: Mapping[str, Manifest]) -> Iterator[str]:
    """Yield the sentences on the data's size and span, the scope, and how the sources were read."""
    settings, zone = study.settings, study_time_zone(study.rows("sources"))
    users, bookmarks, tags, first, last = (
        sql(
            f"""SELECT count(DISTINCT user_id), count(DISTINCT bookmark) FILTER (NOT {is_placeholder_sql()}),
                (SELECT count(DISTINCT tag) FROM (SELECT unnest(tags) AS tag FROM posts)),
                timezone({literal(zone)}, min(posted_at))::DATE,
                timezone({literal(zone)}, max(posted_at))::DATE
            FROM posts""",
            posts=study.rows("posts"),
        )
        .pl()
        .row(0)
    )
    if settings.study.is_synthetic:
        yield SYNTHETIC
    yield (
        f"The data were {count_phrase(manifests['posts'].rows, 'post')} by {count_phrase(users, 'user')}, "
        f"with {count_phrase(bookmarks, 'bookmark')} and {count_phrase(tags, 'tag')}, from {first} to {last} "
        f"({zone}), and {count_phrase(manifests['follows'].rows, 'follow')}."
    )
    yield "A post is one user's first save of one bookmark, or a message without a link, with its tags."
    if "messages" in manifests and manifests["messages"].rows:
        yield f"The posts came from {count_phrase(manifests['messages'].rows, 'message')}."
    if settings.follows.made_from:
        yield f"The follows were made from messages. {settings.follows.note()}"
    if settings.scope.rules():
        # Names that match nobody left nobody out.
        excluded = tuple(stored_sources(study).scope.excluded["user_id"])
        if rules := settings.scope.model_copy(update={"exclude_users": excluded}).rules():
            yield f"The study kept only posts {', '.join(rules.values())}."
    yield f"Posts marked private were {'included' if settings.posts.include_private else 'left out'}."
    if settings.tags.aliases:
        yield f"A list of aliases renamed {count_phrase(len(settings.tags.aliases), 'tag')}."
    if settings.tags.stop:
        yield f"A stop list of {count_phrase(len(settings.tags.stop), 'tag')} was dropped."
    if settings.posts.pseudonymize:
        yield "Users' names were replaced by keyed hashes."
