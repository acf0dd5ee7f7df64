"""Each user's nearest users: the largest entries in each row of a sparse product."""

import numpy as np
from scipy.sparse import csr_array, csr_matrix, vstack

from benchmarks.peers.case import Case, Peer
from delicious_assets.compute.kernels import thread_count, thread_map
from delicious_assets.compute.sparse import csr_from_pairs, top_k_of_product, unit_rows

NEIGHBOURS, BATCH = 300, 1000


def make(is_small):
    users, random = 1000 if is_small else 25_000, np.random.default_rng(0)
    rows, columns = random.integers(users, size=40 * users), 4 * users * random.random(40 * users) ** 2.5
    profiles = unit_rows(csr_from_pairs(rows, columns, (users, 4 * users), random.random(len(rows))))
    return profiles, csr_array(profiles.T)


def ours(given):
    profiles, postings = given

    def search(first):
        own = profiles[first : first + BATCH]
        nobody = csr_array((own.shape[0], postings.shape[1]), dtype=np.float32)
        return top_k_of_product(own, postings, NEIGHBOURS, barred=nobody)

    return vstack(thread_map(search, range(0, profiles.shape[0], BATCH))).sum(axis=1)


def with_sparse_dot_topn(given):
    from sparse_dot_topn import sp_matmul_topn

    found = sp_matmul_topn(*map(csr_matrix, given), top_n=NEIGHBOURS, n_threads=thread_count())
    return csr_array(found).sum(axis=1)


CASES = [
    Case(
        "300 nearest of 25,000 users",
        make,
        ours,
        (Peer("sparse_dot_topn", with_sparse_dot_topn, target=2),),
        lambda a, b: np.allclose(a, b, rtol=1e-4),
    )
]
