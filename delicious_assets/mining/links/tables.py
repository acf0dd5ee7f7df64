"""Describes the tables of link prediction."""

from delicious_assets.store.schema import USER, Column, Table, code, flag, integer, number, text, texts

_EVIDENCE = text(
    "evidence",
    "What the model sees: 'tags', 'bookmarks', 'both' (with their times, for boosted trees), "
    "'graph' (the known ties), 'both+graph' or 'none'.",
)
_MODEL = text(
    "model",
    "The paper's 'svm', 'aligned_svm' (classes balanced) and 'aligned_svm_as_printed'; 'boosted_trees' and "
    "'boosted_trees_untimed'; a baseline: 'always_tie', 'most_popular', 'adamic_adar'; or the control "
    "'random_traits', which is the trees on random numbers for each user.",
)
_METRICS = {
    "f1": "F1 at the threshold chosen on the training pairs. Null for rankings.",
    "precision": "Share of the predicted ties that are real. Null for rankings.",
    "recall": "Share of the hidden ties that are predicted. Null for rankings.",
    "roc_auc": "Chance that a hidden tie outscores a non-tie; guessing gives 0.5. Null among candidates.",
    "average_precision": "Area under the precision-recall curve; guessing gives ties / pairs.",
    "recall_at_10": "Mean share of a user's hidden ties among their ten best candidates. Rankings only.",
    "mrr": "Mean reciprocal rank of a user's hidden ties among their non-ties. Rankings only.",
}
_SCORE_COLUMNS = (
    text(
        "protocol",
        "On pairs: 'paper' (uniformly drawn non-ties), 'unseen_users' (neither user in training) and "
        "'matched' (non-ties of like degree). Rankings: 'hard' (among a user's likeliest non-ties), "
        "'suggested' (as suggestions are made) and 'ranking' (among everyone). For the latest ties: "
        "'time' and 'time_ranking', and for users with no earlier tie 'time_newcomers' and "
        "'time_newcomers_ranking'.",
    ),
    _EVIDENCE,
    _MODEL,
    text("target", "What counts as a tie: 'ties' (a follow each way) or 'follows' (one way is enough)."),
    *(
        column
        for name, meaning in _METRICS.items()
        for column in (
            number(name, meaning, is_nullable=True),
            number(
                f"{name}_std",
                "Its standard deviation over the folds. With one fold, "
                "f1, recall_at_10 and mrr have a standard error.",
                is_nullable=True,
            ),
        )
    ),
    number(
        "gain",
        "A ranking's lead over the better of 'adamic_adar' and 'most_popular': in mrr under 'hard', "
        "and otherwise in recall_at_10.",
        is_nullable=True,
    ),
    number("gain_se", "Its standard error, paired by user.", is_nullable=True),
    integer("folds", "The number of folds averaged. A protocol stops once its verdict is settled."),
    integer("pairs", "The number of pairs tested, over all folds."),
    integer("ties", "The number of hidden ties among those pairs."),
    number("published_f1", "F1 in Table 5 of Chen et al., on other data.", is_nullable=True),
    number("published_precision", "Precision in the same table.", is_nullable=True),
    number("published_recall", "Recall in the same table.", is_nullable=True),
)

TABLES = (
    Table(
        "paper_link_scores",
        "How well the SVMs of Chen et al. (2008) find hidden ties under their protocol, beside their "
        "Table 5. `link_scores` repeats these rows.",
        _SCORE_COLUMNS,
        key=("protocol", "evidence", "model"),
        order="average_precision DESC, evidence, model",
        uses_follows=True,
    ),
    Table(
        "link_scores",
        "How well each model finds hidden ties, as means over the folds.",
        _SCORE_COLUMNS,
        key=("protocol", "evidence", "model"),
        order="protocol, average_precision DESC, evidence, model",
        cites=(
            "Li et al. (2023). Evaluating graph neural networks for link prediction: current pitfalls and"
            " new benchmarking. NeurIPS."
        ),
        uses_follows=True,
    ),
    Table(
        "link_folds",
        "The labelled pairs of the protocol of Chen et al. (2008), and the fold in which each is tested.",
        (
            integer("fold", "The fold, from 1."),
            text(
                "user_a",
                "The user whose id sorts first or, where follows are one-way, the fan.",
                shows="user",
            ),
            text("user_b", "The other user.", shows="user"),
            flag("is_tie", "Whether each follows the other or, where follows are one-way, the fan does."),
        ),
        key=("fold", "user_a", "user_b"),
        order="fold, user_a, user_b",
        tier="diagnostic",
        uses_follows=True,
    ),
    Table(
        "predicted_links",
        "Each user's likeliest new ties, among people whom they do not yet follow, with the reasons. "
        "Rows are stored for the most recently active users, and computed on request for the others.",
        (
            text("user_id", "The user.", shows="user"),
            text("candidate_id", "The user suggested to them.", shows="user"),
            number("score", "The model's score. It orders one user's candidates and is not a probability."),
            integer("rank", "1 for the user's best candidate."),
            text("reason", "How many friends, bookmarks and tags the two have in common.", shows="prose"),
            _EVIDENCE,
            _MODEL,
            texts(
                "shared_friends",
                "Up to three users tied to both, those with fewest ties first.",
                shows="user",
            ),
            texts(
                "shared_bookmarks", "Up to three bookmarks that both saved, rarest first.", shows="bookmark"
            ),
            texts("shared_tags", "Up to three tags that both used, rarest first.", shows="tag"),
        ),
        key=("user_id", "candidate_id"),
        order="user_id, rank",
        uses_follows=True,
        row_group=8192,
    ),
    Table(
        "link_eigenvectors",
        "The eigenvectors of Chen et al.'s two cosine kernels, for each user on whom link models are judged.",
        (
            USER,
            Column(
                "FLOAT[]", "bookmarks", "The user's entry in each eigenvector of the kernel of bookmarks."
            ),
            Column("FLOAT[]", "tags", "The same for the kernel of tags."),
        ),
        key=("user_id",),
        order="user_id",
        tier="internal",
    ),
    Table(
        "link_model",
        "The fitted link models and what they read about each user, from which ties are predicted on "
        "request. It is empty if `predicted_links` covers every user.",
        (
            code("page", "The number of a page of 4 kB. A request reads only the pages that it needs."),
            code("line", "The row's position in its page."),
            Column("BLOB", "bytes", "The next 128 bytes.", shows="anything"),
        ),
        tier="internal",
        row_group=2048,
    ),
)
