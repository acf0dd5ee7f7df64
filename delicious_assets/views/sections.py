"""Collects the report's sections, which the analyses declare as `SECTION` in their `report.py`."""

from dataclasses import replace
from functools import cache

from delicious_assets import discovery
from delicious_assets.views.exhibits import Figure, Listing, ReportSection


@cache
def sections() -> list[ReportSection]:
    """Return the report's sections in order, with those of the same name merged."""
    declared: list[ReportSection] = [module.SECTION for module in discovery.import_modules("report")]
    merged: dict[str, ReportSection] = {}
    for part in sorted(declared, key=lambda section: section.position):
        merged[part.name] = _merge_sections(merged[part.name], part) if part.name in merged else part
    return list(merged.values())


def exhibits() -> list[Figure | Listing]:
    """Return every figure and listing of the report in order, including those that are folded away."""
    return [
        exhibit
        for section in sections()
        for group in (section.exhibits, *section.details.values())
        for exhibit in group
    ]


def figures() -> dict[str, Figure]:
    """Return every figure of the report, by name."""
    return {exhibit.name: exhibit for exhibit in exhibits() if isinstance(exhibit, Figure)}


def _merge_sections(first: ReportSection, second: ReportSection) -> ReportSection:
    """Return the first section with the findings, exhibits and details of the second appended."""
    headings = {**first.details, **second.details}
    return replace(
        first,
        findings=first.findings + second.findings,
        exhibits=first.exhibits + second.exhibits,
        details={h: first.details.get(h, ()) + second.details.get(h, ()) for h in headings},
    )
