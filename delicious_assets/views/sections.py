"""The reader's questions, in order, as the analyses declare them in their `SECTION`."""

from dataclasses import replace
from functools import cache

from delicious_assets import discovery
from delicious_assets.views.exhibits import Figure, Listing, ReportSection


@cache
def sections() -> list[ReportSection]:
    declared: list[ReportSection] = [module.SECTION for module in discovery.modules("report")]
    merged: dict[str, ReportSection] = {}
    for share in sorted(declared, key=lambda section: section.position):
        merged[share.name] = _joined(merged[share.name], share) if share.name in merged else share
    return list(merged.values())


def exhibits() -> list[Figure | Listing]:
    return [
        exhibit
        for section in sections()
        for group in (section.exhibits, *section.details.values())
        for exhibit in group
    ]


def figures() -> dict[str, Figure]:
    return {exhibit.name: exhibit for exhibit in exhibits() if isinstance(exhibit, Figure)}


def _joined(first: ReportSection, more: ReportSection) -> ReportSection:
    headings = {**first.details, **more.details}
    return replace(
        first,
        findings=first.findings + more.findings,
        exhibits=first.exhibits + more.exhibits,
        details={h: first.details.get(h, ()) + more.details.get(h, ()) for h in headings},
    )
