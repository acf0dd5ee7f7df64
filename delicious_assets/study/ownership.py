"""Makes sure that a run replaces only files that an earlier run wrote."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from delicious_assets.errors import InputError
from delicious_assets.study.folder import StudyFolder

_SIGNATURE = "<!-- delicious-assets {} -->\n"


def signed(page: str) -> str:
    """Append a page's own hash to it, so that it can be told from anyone's edit of it."""
    return page + _SIGNATURE.format(hashlib.sha256(page.encode()).hexdigest())


def is_signed(file: Path) -> bool:
    """Return whether a page ends with its own hash, and so is ours and unedited."""
    page = file.read_bytes().decode(errors="replace")
    return page == signed(page[: -len(signed(""))])


def is_our_digest(study: StudyFolder) -> bool:
    """Return whether `digest.html` is exactly as a run wrote it."""
    return study.digest_page.is_file() and not study.digest_page.is_symlink() and is_signed(study.digest_page)


def delete_digest(study: StudyFolder) -> None:
    """Delete `digest.html`, unless it is someone's own file."""
    if is_our_digest(study):
        study.digest_page.unlink()


def refuse_foreign_files(study: StudyFolder) -> None:
    """Raise `InputError` if a run would overwrite a file that no run wrote."""
    for path in _foreign_files(study):
        raise InputError(
            f"{path}: a run would replace this, and did not write it as it is. Move it away, or delete it, "
            "or name another folder with --study."
        )


def _foreign_files(study: StudyFolder) -> Iterator[Path]:
    """Yield the files that a run would overwrite, but that no run wrote as they are."""
    if study.report.exists() and not _is_our_report(study):
        yield study.report
    instance = study.dagster_home / "dagster.yaml"
    if instance.exists() and b"StudyStorage" not in instance.read_bytes():
        yield instance
    if not study.settings_file.exists() and not study.store.exists():
        # In a study, these are the study's. Tables that users add to its database are kept.
        yield from filter(Path.exists, [study.database, *study.store.folder.glob("*/manifest.json")])
        if study.lock_file.exists() and study.lock_file.stat().st_size:
            yield study.lock_file


def _is_our_report(study: StudyFolder) -> bool:
    """Return whether `report.html` is exactly as a run wrote it."""
    if not study.report.is_file() or study.report.is_symlink():
        return False
    manifest = study.store.manifest("report")
    if manifest and study.digest(study.report) in manifest.side_files.values():
        return True
    # Format 1 signed no page, so without its manifest only its words tell.
    page = study.report.read_bytes()
    is_format_1 = b">Study of a tagging community<" in page and page.endswith(b"</html>")
    return is_signed(study.report) or (manifest is None and is_format_1)
