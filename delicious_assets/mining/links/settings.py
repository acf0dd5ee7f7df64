"""Defines the settings of link prediction."""

from typing import Literal

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class LinkSettings(Section):
    """Predicting reciprocal ties, or one-way follows."""

    target: Literal["auto", "ties", "follows"] = "auto"
    """What to predict. "auto" takes one-way follows where ties are under 200 and under half of them."""
    min_ties: int = Field(default=3, ge=1)
    """Models are trained and judged on users with posts and at least this many ties."""
    non_ties: Advanced[int] = Field(default=5, ge=1, le=50)
    """The number of unlinked pairs drawn for each tie."""
    folds: Advanced[int] = Field(default=10, ge=2, le=50)
    """The number of folds in the cross-validation."""
    boosted_folds: Advanced[int | None] = Field(default=None, ge=2, le=50)
    """The number of folds for the trees and the harder protocols. If it is unset, each protocol stops once
    its verdict is settled, after three folds at most."""
    eigenvectors: Advanced[int] = Field(default=200, ge=1, le=1000)
    """The number of eigenvectors of each cosine kernel that kernel alignment weighs."""
    trees: Advanced[int] = Field(default=150, ge=1, le=5000)
    """The number of trees in each boosted model. More are slower and, on large studies, a little better."""
    max_entries: Advanced[int] = Field(default=20_000_000, ge=100, le=500_000_000)
    """Past this many (user, bookmark), (user, tag) or (user, day) pairs, the busiest users' are sampled."""
    max_ties: Advanced[int] = Field(default=30_000, ge=100)
    """Past this many ties, models are trained and judged on a random sample of them."""
    max_users: Advanced[int] = Field(default=20_000, ge=100)
    """Past this many users, eigenvectors are fitted on a random sample of them and extended to the rest."""
    max_items: Advanced[int] = Field(default=50_000, ge=100)
    """Eigenvectors are fitted on at most this many bookmarks, and as many tags: the most widely used."""
    max_dated_users: Advanced[int] = Field(default=40_000, ge=100)
    """Past this many users, the split by time reads the posts of a random sample of them."""
    ranked_users: Advanced[int] = Field(default=200, ge=1)
    """The number of users, over all folds, for whom every candidate is ranked to measure recall@10."""
    hard_users: Advanced[int] = Field(default=2000, ge=10)
    """The number of users tested against hard non-ties, shared among any `boosted_folds`. As many train the
    ranking."""
    max_ranked_candidates: Advanced[int] = Field(default=4000, ge=20)
    """Past this many candidates, those users' hidden ties are ranked among a random sample of them."""
    suggestions: int = Field(default=10, ge=1, le=100)
    """The number of new ties suggested to each user."""
    candidates: Advanced[int] = Field(default=90, ge=1, le=5000)
    """The number of candidates scored for each user. It is never fewer than `suggestions`."""
    max_candidate_pairs: Advanced[int] = Field(default=6_000_000, ge=1000)
    """A run scores at most this many candidates. The remaining users' ties are predicted on request."""
    search_steps: Advanced[int] = Field(default=100, ge=1, le=100_000)
    """The users that the search visits for each candidate wanted, starting from the rarest shared items."""


SETTINGS = {"links": LinkSettings}
DEFAULTS = LinkSettings()
