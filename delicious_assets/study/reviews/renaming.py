"""This module gives stored reviews the names that the study has now, after pseudonyms were switched."""

import re
from collections.abc import Sequence

from delicious_assets.compute.keyed_hashes import pseudonym
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import pseudonym_key
from delicious_assets.study.reviews.history import History, Review

_PSEUDONYM = re.compile("u[0-9a-f]{16}")


def history_with_current_names(study: StudyFolder, reviews: Sequence[Review], names: set[str]) -> History:
    """Return the history of these reviews, with users named as in `names`, the members of today's flags."""
    reviewed = {user for review in reviews for user in review.users}
    if not reviewed:
        return History(reviews)
    # The study is opened again, because its settings may have changed since they were read.
    study = StudyFolder(study.folder)
    excluded, is_hiding = study.settings.scope.exclude_users, study.settings.posts.pseudonymize
    real = {name for name in names | reviewed if not _PSEUDONYM.fullmatch(name)}
    # The key is needed only if pseudonyms were switched on or off, and a moderator may not have it.
    if not (real and (is_hiding or (names and real != names | reviewed))):
        return History(reviews, {name: name for name in excluded})
    key = pseudonym_key(study)
    aliases = {name: pseudonym(name, key) for name in real}
    # A flag that is left out or gone is not among `names`, and its members must be hidden too.
    hidden = {name: alias for name, alias in aliases.items() if is_hiding or alias in names}
    revealed = {alias: name for name, alias in aliases.items() if name not in hidden}

    def renamed(review: Review) -> Review:
        """Return the review with today's names. Text from before the pseudonyms may name anyone, and goes."""
        users = {hidden.get(name) or revealed.get(name, name): posts for name, posts in review.users.items()}
        texts = {"note": "", "reason": ""} if hidden.keys() & review.users.keys() else {}
        return review.model_copy(update={"users": users, **texts})

    return History(list(map(renamed, reviews)), {name: hidden.get(name, name) for name in excluded})
