"""This module groups flagged pairs into dense rings, which one bridging pair or member does not merge."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

Account = TypeVar("Account", bound=Hashable)

# An account joins a ring's core if it forms flagged pairs with more than this fraction of the core.
_DENSITY = 1 / 3


def group_pairs(pairs: Sequence[tuple[str, ...]], pooled: Sequence[tuple[str, ...]] = ()) -> list[int]:
    """Cluster pairs of accounts greedily into dense groups, and return each pair's group number.

    The pair with the most partners in common starts a group, which takes every pair among its members. The
    remaining pairs start the next groups in the same way, so an account may be in several. Ties go to the
    earlier pair. The accounts that the `pooled` pairs connect start their groups first and whole, because a
    pool of texts is one campaign however few of its pairs share a text.
    """
    partners = partners_by_account(pairs)
    common = [len(partners[a] & partners[b]) for a, b in pairs]
    degrees = {account: len(others) for account, others in partners.items()}
    groups: dict[tuple[str, ...], int] = {}
    pools = _connected_accounts(pooled) if pooled else {}
    order = sorted(range(len(pairs)), key=lambda pair: (pairs[pair] not in pools, -common[pair]))
    for start in order:
        if pairs[start] not in groups:
            members = _grow_group(pools.get(pairs[start], pairs[start]), partners, degrees)
            for a in members:
                groups |= {(a, b): start for b in partners[a] & members}
                partners[a] -= members
    return [groups[pair] for pair in pairs]


def _connected_accounts(pairs: Sequence[tuple[str, ...]]) -> dict[tuple[str, ...], set[str]]:
    """Map each pair to all the accounts that a chain of these pairs leads to from it."""
    from scipy.cluster.hierarchy import DisjointSet

    components = DisjointSet(account for pair in pairs for account in pair)
    for a, b in pairs:
        components.merge(a, b)
    by_root = {components[next(iter(accounts))]: accounts for accounts in components.subsets()}
    return {pair: by_root[components[pair[0]]] for pair in pairs}


def _grow_group(start: Iterable[str], partners: dict[str, set[str]], degrees: dict[str, int]) -> set[str]:
    """Grow a pair into a dense core, and return it with the accounts most of whose partners are in it.

    Those outer accounts do not bring in any others.
    """
    core = set(start)
    links_to_core = Counter(other for member in core for other in partners[member] - core)
    while links_to_core:
        best = min(links_to_core, key=lambda account: (-links_to_core[account], account))
        # A single link could be a bridge to another ring.
        if links_to_core[best] <= max(1, _DENSITY * len(core)):
            break
        core.add(best)
        del links_to_core[best]
        links_to_core.update(partners[best] - core)
    return core | {account for account, count in links_to_core.items() if 2 * count > degrees[account]}


def partners_by_account(pairs: Sequence[tuple[Account, ...]]) -> dict[Account, set[Account]]:
    """Map each account to the set of accounts that it is paired with."""
    partners = defaultdict(set)
    for a, b in pairs:
        partners[a].add(b)
        partners[b].add(a)
    return partners
