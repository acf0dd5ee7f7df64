"""Exports a page of the explorer by a name such as `ring:1`, `user:ann` or a flag's id."""

import re
from collections.abc import Iterator
from pathlib import Path

from delicious_assets.errors import InputError
from delicious_assets.explorer import handlers, offline
from delicious_assets.explorer.lookup_runner import LookupRunner
from delicious_assets.report import exporting
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views.addresses import PATH_SEGMENTS, Subject
from delicious_assets.views.snapshot import Snapshot, SnapshotReader
from delicious_assets.views.words import quoted

_SUBJECTS: dict[str, Subject] = {subject: subject for subject in PATH_SEGMENTS if subject != "table"}
_PAGE_NAMES = f"study, a flag's id, or KIND:NAME, where KIND is one of {', '.join(_SUBJECTS)}"


def list_exportable(study: StudyFolder) -> Iterator[str]:
    """Yield the lines that list a study's tables, networks and figures, and say how to name a page."""
    yield from exporting.list_exportable(study)
    yield f"\nPages of the explorer, as html\n  {_PAGE_NAMES}"
    yield "\nFor a referee, as a folder or zip\n  paper"


def export(
    study: StudyFolder, name: str, form: str | None = None, output: Path | None = None
) -> Iterator[Path]:
    """Write the named page, table, network or figure, and yield the path of each file.

    `ring:1` and `tag:python` name both a network and a page, and mean the page only if `html` is asked for.
    """
    form = form or exporting.format_of(output)
    # An argument from a terminal may hold bytes that are not valid UTF-8.
    page = _parse_page_name(name.encode(errors="replace").decode())
    may_be_network = re.fullmatch(r"tag:.*|ring:\d{1,9}", name, re.DOTALL)
    if page is None or not (form == "html" or (form is None and not may_be_network)):
        if form == "html":
            raise InputError(
                f"Only a page can be written as html, and {quoted(name)} is none. Name {_PAGE_NAMES}."
            )
        yield from exporting.export(study, name, form, output)
        return

    def render(snapshot: Snapshot) -> exporting.Exportable:
        """Render the page from one snapshot of the study."""
        runner = _find_page(snapshot, *page)
        html = offline.render_offline(runner)
        return exporting.Exportable(
            offline.file_name(runner), ("html",), lambda path, _: path.write_text(html, encoding="utf-8")
        )

    yield from exporting.write_export(study, SnapshotReader(study.folder).read(render), "html", output)


def _parse_page_name(name: str) -> tuple[Subject, str] | None:
    """Return the kind of subject and the id that a page's name gives, or None if it is no page's name."""
    if flag := re.fullmatch(r"(ring|account)(?:-|:|:\1-)([0-9a-f]{10})", name):
        return "ring" if flag[1] == "ring" else "flag", f"{flag[1]}-{flag[2]}"
    if name == "study":
        return "study", ""
    kind, _, rest = name.partition(":")
    subject = "user" if kind == "account" else _SUBJECTS.get(kind)
    return (subject, rest) if subject and rest else None


def _find_page(snapshot: Snapshot, subject: Subject, name: str) -> LookupRunner:
    """Return the runner of a subject's page, or raise InputError if the study has no such subject."""
    runner = handlers.find_page(snapshot, subject, name)
    if runner is None:
        is_flag = subject in ("ring", "flag")
        hint = "`delicious review --all` lists the flags." if is_flag else "`delicious explore` has a search."
        raise InputError(f"This study has no {subject} {quoted(name)}. {hint}")
    return runner
