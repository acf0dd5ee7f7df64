"""Decides whether a step's stored tables are what it would compute now. Every kind of run asks here."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from delicious_assets.build import graph
from delicious_assets.build.step import LIVE, Step
from delicious_assets.settings.tracking import flat_values, secret_settings
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.code_version import code_version
from delicious_assets.store.files import fingerprint
from delicious_assets.store.manifest import WHOLE, Manifest, StudyState
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.withdrawals import BASE_TABLES

# These say where the data come from and when and where runs happen, and not what is computed from the data.
_RUNNING_SECTIONS = ("sources", "crawl", "resources", "schedule")


@dataclass
class Staleness:
    """The parts of a step's tables that are out of date, and the reasons."""

    needs: dict[str, dict[str, str]]
    """For each part that should exist, the digests of what it is made from."""
    parts: set[str] = field(default_factory=set)
    """The parts to compute or, if they are not needed any more, to drop."""
    reasons: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """The reasons other than a changed input."""

    def add(self, parts: set[str], reason: str, *, is_fault: bool = True) -> None:
        """Mark some parts as out of date for a reason."""
        self.parts |= parts
        self.faults += [reason] * is_fault
        if reason not in self.reasons:
            self.reasons.append(reason)


def code_of(step: Step) -> str:
    """Return the version of all the code that a step runs, the builder included."""
    return code_version(*step.code, "delicious_assets.build.builder")


def step_version(step: Step) -> str:
    """Return the version of a step's code and of its tables' columns."""
    return fingerprint(code_of(step), [CATALOGUE[name].layout() for name in step.tables])


def staleness(step: Step, study: StudyFolder, inputs: Mapping[str, Manifest]) -> Staleness:
    """Find a step's stale parts, by comparing their record with today's code, settings and inputs."""
    stale = Staleness(_input_digests(step, study, inputs))
    settings = flat_values(study.settings)
    for name in step.tables:
        stored = study.store.manifest(name)
        if stored is None:
            stale.add(set(stale.needs), "not built yet")
            continue
        everything = stale.needs.keys() | stored.parts.keys()
        if stored.code != step_version(step):
            stale.add(everything, "the code or a library changed")
        for key, value in stored.settings.items():
            if settings.get(key) != value:
                values = "" if key in secret_settings() else f" from {value} to {settings.get(key)}"
                stale.add(everything, f"{key} changed{values}")
        if stored.is_redacted:
            stale.add({key for key, part in stored.parts.items() if part.is_redacted}, "posts were withdrawn")
        if damaged := study.store.damaged(name, stored):
            stale.add(set(damaged), f"a file of {name} is missing or damaged")
        for file, digest in stored.side_files.items():
            if not study.store.hashes.matches(study.folder / file, digest):
                stale.add(everything, f"{file} is missing or altered")
        for key in everything:
            then = stored.parts[key].inputs if key in stored.parts else {}
            now = stale.needs.get(key, {})
            for label in sorted(then.keys() | now.keys()):
                if then.get(label) != now.get(label):
                    stale.add({key}, _describe_change(label, then, now), is_fault=False)
    return stale


def study_state(study: StudyFolder) -> StudyState:
    """Describe the study's settings, the code of its live steps, and its data as they were last read."""
    settings = {
        key: value
        for key, value in flat_values(study.settings).items()
        if key.partition(".")[0] not in _RUNNING_SECTIONS
    }
    stored = {name: manifest for name in BASE_TABLES if (manifest := study.store.manifest(name))}
    return StudyState(
        recipe=fingerprint(settings, [step_version(step) for step in graph.steps([LIVE])]),
        data=fingerprint([manifest.digest for manifest in stored.values()]),
        rows={name: manifest.rows for name, manifest in stored.items()},
    )


def _describe_change(label: str, then: Mapping[str, str], now: Mapping[str, str]) -> str:
    """Say in words how one input of a part differs between its last build and now."""
    if label in CATALOGUE or (label in then and label in now):
        return f"{label} changed"
    return f"{label} is new" if label in now else f"{label} is gone or changed"


def _input_digests(
    step: Step, study: StudyFolder, inputs: Mapping[str, Manifest]
) -> dict[str, dict[str, str]]:
    """Return, for each part that should exist, the digest of each input and watched fact behind it."""
    facts = step.watch(study) if step.watch else {}
    whole = {name: manifest.digest for name, manifest in inputs.items()}
    if not step.is_monthly:
        return {WHOLE: whole | facts}
    if step.watch:
        return {month: whole | {step.deps[0]: digest} for month, digest in facts.items()}
    monthly = {name: manifest.parts for name, manifest in inputs.items() if CATALOGUE[name].is_monthly}
    return {
        month: whole
        | {name: parts[month].digest if month in parts else "" for name, parts in monthly.items()}
        for month in set().union(*monthly.values())
    }
