"""This module reads and writes `reviews.jsonl`, the user's record of decisions and webhook deliveries.

The file has a lock of its own. The study's lock is not taken, so a review never waits for a run.
"""

import json
import logging
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from delicious_assets.errors import InputError
from delicious_assets.store.files import replacing
from delicious_assets.store.locks import locked
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.reviews.history import History, Review
from delicious_assets.study.reviews.leaving_out import edit_excluded_users
from delicious_assets.study.reviews.renaming import history_with_current_names
from delicious_assets.study.reviews.ring_ids import forget_members

log = logging.getLogger(__name__)

_PROBLEMS_SHOWN = 5


def load_history(study: StudyFolder, flags: pl.DataFrame) -> History:
    """Read the study's reviews into a `History`, with users named as in `flags` (pseudonyms or not)."""
    names = {user for users in flags["users"].to_list() for user in users}
    return history_with_current_names(study, read(study), names)


def read(study: StudyFolder) -> list[Review]:
    """Parse `reviews.jsonl` into reviews, oldest first. `broken_lines` has the lines that this skips."""
    return [parsed for parsed in map(_parse, _lines(study)) if isinstance(parsed, Review)]


def broken_lines(study: StudyFolder) -> dict[int, str]:
    """Map the number of each line that cannot be read to what is wrong with it."""
    numbered = enumerate(map(_parse, _lines(study)), start=1)
    return {number: parsed for number, parsed in numbered if isinstance(parsed, str)}


def warn_of_broken_lines(study: StudyFolder) -> None:
    """Log one warning that names the lines that cannot be read, if there are any."""
    problems = [f"line {number}: {problem}" for number, problem in broken_lines(study).items()]
    if more := problems[_PROBLEMS_SHOWN:]:
        problems[_PROBLEMS_SHOWN:] = [f"and {len(more):,} more"]
    if problems:
        message = "%s, %s. Such a line is kept, but does not count until you mend it."
        log.warning(message, study.reviews.name, "; ".join(problems), extra={"is_notice": True})


def append(study: StudyFolder, reviews: Sequence[Review]) -> None:
    """Add reviews to the end of `reviews.jsonl`.

    The file is replaced atomically, so that neither a reader nor a crash can meet half a line.
    """
    with appending(study) as added:
        added.extend(reviews)


@contextmanager
def appending(study: StudyFolder) -> Iterator[list[Review]]:
    """Lock `reviews.jsonl` and yield a list, whose reviews are appended if the block succeeds."""
    if not study.is_writable:
        raise InputError(f"{study.folder}: the study is read-only here, so no review can be added.")
    path = study.reviews.resolve()
    with _rewriting(path) as draft:
        added: list[Review] = []
        yield added
        before = path.read_bytes() if path.exists() else b""
        draft.write_bytes(before + b"\n" * (before[-1:] not in (b"", b"\n")) + _to_json_lines(added))


def forget(study: StudyFolder, names: Collection[str]) -> None:
    """Erase a person, known by any of `names`, from `reviews.jsonl` and from what decisions wrote elsewhere.

    Notes that concern or mention them are emptied, and reviews that are about nobody else are deleted.
    """
    spellings = {*names, *(json.dumps(name)[1:-1] for name in names)}
    mention = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, spellings))})(?!\w)", re.IGNORECASE)

    def without_person(number: int, line: bytes) -> bytes:
        """Return a line without the person, and without its note if that concerns or mentions them."""
        review = _parse(line)
        if not isinstance(review, Review):
            if mention.search(line.decode(errors="replace")):
                raise InputError(
                    f"{study.reviews}, line {number}: {review}. It names the person to erase, so mend that "
                    "line or delete it first."
                )
            return line + b"\n"
        users = {user: posts for user, posts in review.users.items() if user not in names}
        if users == review.users and not mention.search(f"{review.note} {review.reason}"):
            return line + b"\n"
        kept = review.model_copy(update={"users": users, "note": "", "reason": ""})
        return _to_json_lines([kept] if users or not kept.kind else [])

    forget_members(study, names)
    if study.reviews.exists():
        left_out = {user for review in read(study) if review.event == "left_out" for user in review.users}
        with _rewriting(study.reviews.resolve()) as draft:
            draft.write_bytes(b"".join(without_person(*line) for line in enumerate(_lines(study), start=1)))
        edit_excluded_users(study, remove=left_out & set(names))


def _lines(study: StudyFolder) -> list[bytes]:
    """Return the lines of `reviews.jsonl`, without the byte order mark that some editors add."""
    path = study.reviews
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines() if path.exists() else []


def _parse(line: bytes) -> Review | str | None:
    """Return a line's review, or what is wrong with the line, or None if it is blank."""
    try:
        return Review.model_validate_json(line) if line.strip() else None
    except ValidationError as invalid:
        error = invalid.errors()[0]
        # The parser counts lines within the one line that it was given.
        cause = error["msg"].removeprefix("Value error, ").replace(" at line 1 column ", " at column ")
        return ": ".join([*map(str, error["loc"][:1]), cause])


def _to_json_lines(reviews: Sequence[Review]) -> bytes:
    """Serialize reviews as JSON Lines."""
    return "".join(f"{review.model_dump_json(exclude_defaults=True)}\n" for review in reviews).encode()


@contextmanager
def _rewriting(path: Path) -> Iterator[Path]:
    """Lock a file and yield a draft path, which then replaces the file and keeps its permissions."""
    with locked(path.with_name(f".{path.name}.lock")), replacing(path) as draft:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
