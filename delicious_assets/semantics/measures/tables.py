"""Catalogue entries for the co-occurrence networks, real and simulated, and their measures."""

from functools import partial

from delicious_assets.store.schema import Table, flag, integer, number, text

_optional_number = partial(number, is_nullable=True)

NETWORK = text(
    "network", "`tag:<tag>` if real, `walk:<scenario>` or `null:<scenario>` if simulated.", shows="network"
)
MEASURE = text(
    "measure",
    "Distributions, with y a share: `post_length` (the focus included), `degree`, `strength`, `weight`, "
    "`similarity`. Means of y by degree: `strength_by_degree`, `clustering`, `weighted_clustering`, `knn`, "
    "`weighted_knn`. `weight_by_degrees`: by the product of an edge's end degrees. `frequency_by_rank`. "
    "Bands also hold `vocabulary`, by posts.",
)
POINT = integer("point", "The bin's number, the same in every network; for a raw point, x.")
SUMMARY_COLUMNS = (
    integer("posts", "The number of posts that the network was built from."),
    integer("vocabulary", "The number of distinct tags other than the focus."),
    integer("nodes", "The number of nodes."),
    integer("edges", "The number of edges."),
    integer("total_weight", "The sum of the edges' weights."),
    _optional_number(
        "heaps_exponent",
        "The slope of log vocabulary on log posts, from the tenth post and fifth tag; null "
        "unless the posts grow tenfold from there and have 10 tags.",
    ),
    _optional_number("zipf_exponent", "Minus the slope of log frequency on log rank, over log-spaced ranks."),
    _optional_number(
        "heaps_from_zipf", "The Heaps exponent that Zipf's law implies: 1 / `zipf_exponent`, at most 1."
    ),
    _optional_number("mean_clustering", "Mean clustering over all nodes."),
    _optional_number("mean_weighted_clustering", "Mean weighted clustering over all nodes."),
    _optional_number(
        "degree_variation", "The degrees' standard deviation over their mean; above 1 is broad."
    ),
    _optional_number("strength_variation", "The strengths' standard deviation over their mean."),
    _optional_number("weight_variation", "The edge weights' standard deviation over their mean."),
    _optional_number(
        "low_strength_exponent", "The slope of log strength on log degree, up to the median degree."
    ),
    _optional_number(
        "strength_exponent", "The slope of log strength on log degree, over the top tenth of nodes by degree."
    ),
    _optional_number(
        "knn_exponent", "The slope of log neighbours' degree on log degree; negative is disassortative."
    ),
    _optional_number(
        "clustering_ratio", "Weighted over unweighted clustering, over the top tenth of nodes by degree."
    ),
    _optional_number(
        "knn_ratio", "Weighted over unweighted neighbours' degree, over the top tenth by degree."
    ),
    _optional_number("similarity_mean", "The mean of the cosine histogram."),
    _optional_number("similarity_peak", "The centre of the cosine histogram's fullest bin."),
    _optional_number(
        "similarity_skewness", "The cosine histogram's skewness; positive means a long tail to the right."
    ),
    integer("similarity_pairs", "The number of pairs of nodes in the cosine histogram."),
    number(
        "similarity_error", "The 95% sampling error of any bin's share, at most; 0 if every pair was taken."
    ),
)

TABLES = (
    Table(
        "cooccurrence_edges",
        "The edges of every network. A scenario's network is that of its example run.",
        (
            NETWORK,
            text("tag_a", "The tag at one end of the edge.", shows="tag"),
            text("tag_b", "The tag at the other end, which sorts after `tag_a`.", shows="tag"),
            integer("weight", "The number of posts that hold both tags."),
        ),
        key=("network", "tag_a", "tag_b"),
        order="network, tag_a, tag_b",
    ),
    Table(
        "network_nodes",
        "The nodes of every network, with the measures of eqs. s1 to s6 of Cattuto et al. (2009).",
        (
            NETWORK,
            text("node", "The tag, or the node of the substrate.", shows="tag"),
            integer("degree", "The node's number of neighbours."),
            integer("strength", "The sum of its edges' weights."),
            number("clustering", "The share of pairs of its neighbours that are joined; 0 below degree 2."),
            number("weighted_clustering", "Barrat's weighted clustering; 0 below degree 2."),
            _optional_number("knn", "The mean degree of its neighbours; null if it has none."),
            _optional_number("weighted_knn", "The mean degree of its neighbours, weighted by the edges."),
            integer("posts", "The number of the network's posts that hold the tag."),
            flag("is_focus", "The node is the focus tag, or the walks' origin."),
        ),
        key=("network", "node"),
        order="network, strength DESC, node",
    ),
    Table(
        "vocabulary_growth",
        "Each network's vocabulary as its posts accumulate, at forty points a decade and at the last post.",
        (
            NETWORK,
            integer("posts", "The number of posts so far."),
            integer("vocabulary", "The number of distinct tags other than the focus."),
        ),
        key=("network", "posts"),
        order="network, posts",
        tier="plot",
    ),
    Table(
        "network_curves",
        "Each network's distributions and spectra, raw and log-binned: Figs. S2 to S8 of Cattuto et al. "
        "(2009).",
        (
            NETWORK,
            MEASURE,
            flag(
                "is_binned", "The point is a bin (five a decade, or 50 equal ones for `similarity`), not raw."
            ),
            POINT,
            number(
                "x", "The value; in a log bin, the mean of the values; for `similarity`, the bin's centre."
            ),
            number(
                "y", "The share or the mean. In a log bin, a share is per whole number that the bin covers."
            ),
            integer("count", "The number of posts, nodes, edges or pairs behind the point."),
        ),
        key=("network", "measure", "is_binned", "point"),
        order="network, measure, is_binned, point",
        tier="plot",
    ),
    Table(
        "network_summary",
        "Each network's size and exponents. A figure that the network is too small for is null.",
        (NETWORK, *SUMMARY_COLUMNS),
        key=("network",),
        order="network",
        cites=(
            "Cattuto, Barrat, Baldassarri, Schehr and Loreto (2009). Collective dynamics of social "
            "annotation. PNAS 106(26). doi 10.1073/pnas.0901136106."
        ),
    ),
    Table(
        "network_claims",
        "The claims of Cattuto et al. (2009), tested on each real and each walk-made network.",
        (
            NETWORK,
            text("claim", "The claim's short name."),
            text("statement", "The claim in words."),
            text("figure", "The column of `network_summary` that decides the claim."),
            _optional_number("value", "The value of that column; for a scenario, its median over the runs."),
            _optional_number(
                "threshold",
                "The limit that the value is compared with; for skewness, the null models' highest.",
            ),
            flag(
                "is_upheld",
                "Whether the claim holds. Null under 50 nodes or 30 posts, or without a figure.",
                is_nullable=True,
            ),
        ),
        key=("network", "claim"),
        order="network, claim",
    ),
    Table(
        "similarity_comparison",
        "The cosine histogram of the leading tag's network, beside those of networks that no tagging made.",
        (
            NETWORK,
            text(
                "graph",
                "`tag` or `tag_without_focus`; the study's `follows`, undirected; or a synthetic model with "
                "as many nodes, up to 20,000: `erdos_renyi`, `watts_strogatz`, `configuration`, `dms`.",
            ),
            integer("nodes", "The graph's number of nodes."),
            integer("edges", "The graph's number of edges."),
            number("similarity", "The centre of one of 50 equal bins."),
            number(
                "share",
                "The share of pairs of nodes in the bin. Above `networks.exact_nodes`, it is sampled.",
            ),
        ),
        key=("graph", "similarity"),
        order="graph, similarity",
        uses_follows=True,
    ),
)
