"""The two kernels of `relations`: the posts that tags share, and each tag's most similar tags."""

import os

import numpy as np
import polars as pl
from scipy import sparse

from benchmarks.peers.case import Case, Peer
from delicious_assets.semantics.topics.pairs import count_pairs
from delicious_assets.semantics.topics.related import related_tags
from delicious_assets.semantics.topics.vocabulary import tag_profiles

TOP = 10


def make_posts(is_small):
    """Synthetic posts of Zipf-distributed tags, and those tags from the most used down."""
    rng, posts = np.random.default_rng(0), 2_000 if is_small else 1_000_000
    post = np.repeat(np.arange(posts), 1 + rng.geometric(0.35, posts))
    tag = (20_000 ** rng.random(len(post))).astype(int)
    uses = pl.DataFrame({"post": post, "tag": tag}).unique(maintain_order=True).cast({"tag": pl.String})
    frame = uses.group_by("post", maintain_order=True).agg(tags="tag").select("tags", month=pl.lit("2008-01"))
    return frame, uses["tag"].value_counts(name="posts").sort("posts", "tag", descending=[True, False])


def our_pairs(given):
    return sparse.vstack(list(count_pairs(*given, lambda block: block.shared, max_tags=1_000)))


def pairs_with_scipy(given):
    """It starts from the same names, but does not find each pair's first month."""
    posts, tags = given
    codes = posts["tags"].explode().cast(pl.Enum(tags["tag"])).to_physical().to_numpy().astype(np.int32)
    offsets = np.append(0, posts["tags"].list.len().cum_sum()).astype(np.int32)
    uses = sparse.csr_array((np.ones(len(codes), np.int32), codes, offsets))
    return uses.T.tocsr() @ uses


def pairs_agree(ours, theirs):
    theirs.setdiag(0)
    return (ours != theirs).nnz == 0


def make_profiles(is_small):
    return tag_profiles(*make_posts(is_small), max_tags=1_000)


def our_cosines(vocabulary):
    return related_tags(vocabulary, related=TOP, min_posts=1).pl()["cosine"].to_numpy()


def cosines_with_sparse_dot_topn(vocabulary):
    from sklearn.preprocessing import normalize
    from sparse_dot_topn import sp_matmul_topn

    rows = sparse.csr_matrix(normalize(vocabulary.profiles.astype(float)))
    best = sp_matmul_topn(rows, rows.T.tocsr(), TOP + 1, sort=True, n_threads=os.cpu_count())
    # Each row starts with the tag's cosine with itself.
    return np.delete(best.data, best.indptr[:-1][np.diff(best.indptr) > 0])


def cosines_agree(ours, theirs):
    return len(ours) == len(theirs) and np.allclose(np.sort(ours), np.sort(theirs))


CASES = [
    Case("posts shared by tags", make_posts, our_pairs, (Peer("SciPy", pairs_with_scipy),), pairs_agree),
    Case(
        "each tag's ten most similar",
        make_profiles,
        our_cosines,
        (Peer("sparse_dot_topn", cosines_with_sparse_dot_topn, target=2),),
        cosines_agree,
    ),
]
