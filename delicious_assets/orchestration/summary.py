"""Describes what came of a run."""

from dataclasses import dataclass, field
from typing import Any

from delicious_assets.build import graph
from delicious_assets.views.words import count_phrase


@dataclass(repr=False)
class RunSummary:
    """What a run computed, what it cost, and what went wrong."""

    computed: dict[str, list[str]] = field(default_factory=dict)
    """By asset: the months that were computed, or none if it is unpartitioned."""
    failed_checks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    parsed: list[str] = field(default_factory=list)
    costs: dict[str, dict[str, float]] = field(default_factory=dict)
    """By step: seconds and peak gigabytes."""
    is_report_current: bool = False
    unreviewed: list[dict[str, Any]] = field(default_factory=list)
    """The flags that are new or have grown: alert, kind, status, users and reason."""

    def warnings_in_words(self) -> list[str]:
        """Return the sentence that explains each failed warning check."""
        checks = {f"{c.table}:{c.name}": c for step in graph.steps() for c in step.checks}
        return [checks[name].description for name in self.warnings if name in checks]

    def __repr__(self) -> str:
        lines = [
            f"{count_phrase(len(self.computed), 'table')} computed.",
            *self.errors,
            *self.warnings_in_words(),
        ]
        return "\n".join(lines)
