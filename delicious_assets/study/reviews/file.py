"""This module reads and writes `reviews.jsonl`, the user's record of decisions and webhook deliveries.

The file has a lock of its own. The study's lock is not taken, so a review never waits for a run.
"""

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from delicious_assets.compute.keyed_hashes import pseudonym
from delicious_assets.errors import InputError
from delicious_assets.store.files import replacing
from delicious_assets.store.locks import locked
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import pseudonym_key
from delicious_assets.study.reviews.history import History, Review, with_current_names

_PSEUDONYM = re.compile("u[0-9a-f]{16}")


def load_history(study: StudyFolder, flags: pl.DataFrame) -> History:
    """Read the study's reviews into a `History`, with users named as in `flags` (pseudonyms or not)."""
    reviews = read(study)
    names = {user for users in flags["users"].to_list() for user in users}
    reviewed = {user for review in reviews for user in review.users}
    # The key is needed only if pseudonyms were switched on or off, and a moderator may not have it.
    if names and reviewed and len({bool(_PSEUDONYM.fullmatch(name)) for name in names | reviewed}) > 1:
        # The study is opened again, because settings read before the switch would not notice a lost key.
        key = pseudonym_key(StudyFolder(study.folder))
        reviews = with_current_names(reviews, names, partial(pseudonym, key=key))
    return History(reviews)


def read(study: StudyFolder) -> list[Review]:
    """Parse `reviews.jsonl` into reviews, oldest first.

    An invalid line raises an error, because skipping it would lose a decision.
    """
    path, reviews = study.reviews, []
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf") if path.exists() else b""
    for number, line in enumerate(content.splitlines(), start=1):
        try:
            reviews += [Review.model_validate_json(line)] if line.strip() else []
        except ValidationError as invalid:
            error = invalid.errors()[0]
            cause = ": ".join([*map(str, error["loc"][:1]), error["msg"].removeprefix("Value error, ")])
            raise InputError(f"{path}, line {number}: {cause}. Mend that line, or delete it.") from None
    return reviews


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
    """Erase a person, known by any of `names`, from `reviews.jsonl`.

    Notes that concern or mention them are emptied, and reviews that are about nobody else are deleted.
    """
    mention = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)

    def without_person(review: Review) -> Review:
        """Return the review without the person, and without its note if that concerns or mentions them."""
        users = {user: posts for user, posts in review.users.items() if user not in names}
        is_about = users != review.users or mention.search(review.note)
        return review.model_copy(update={"users": users, "note": ""}) if is_about else review

    if study.reviews.exists():
        with _rewriting(study.reviews.resolve()) as draft:
            draft.write_bytes(
                _to_json_lines(
                    [kept for kept in map(without_person, read(study)) if kept.users or not kept.kind]
                )
            )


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
