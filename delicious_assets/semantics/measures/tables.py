"""Co-occurrence networks, real and simulated, and their measures."""

from functools import partial

from delicious_assets.store.schema import Table, flag, integer, number, text

figure = partial(number, is_nullable=True)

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
SUMMARY = (
    integer("posts", "Posts that the network was built from."),
    integer("vocabulary", "Distinct tags beside the focus."),
    integer("nodes", "Nodes."),
    integer("edges", "Edges."),
    integer("total_weight", "The sum of the edges' weights."),
    figure(
        "heaps_exponent",
        "The slope of log vocabulary on log posts, from the tenth post; null below 30 posts or 10 tags.",
    ),
    figure("zipf_exponent", "Minus the slope of log frequency on log rank, over log-spaced ranks."),
    figure("heaps_from_zipf", "The Heaps exponent that Zipf's law implies: 1 / `zipf_exponent`, at most 1."),
    figure("mean_clustering", "Mean clustering over all nodes."),
    figure("mean_weighted_clustering", "Mean weighted clustering over all nodes."),
    figure("degree_variation", "The degrees' standard deviation over their mean; above 1 is broad."),
    figure("strength_variation", "The same for strengths."),
    figure("weight_variation", "The same for weights."),
    figure("low_strength_exponent", "The slope of log strength on log degree, up to the median degree."),
    figure(
        "strength_exponent", "The slope of log strength on log degree, over the top tenth of nodes by degree."
    ),
    figure("knn_exponent", "The slope of log neighbours' degree on log degree; negative is disassortative."),
    figure("clustering_ratio", "Weighted over unweighted clustering, over the top tenth of nodes by degree."),
    figure("knn_ratio", "Weighted over unweighted neighbours' degree, over the same nodes."),
    figure("similarity_mean", "The mean of the cosine histogram."),
    figure("similarity_peak", "The centre of its fullest bin."),
    figure("similarity_skewness", "Its skewness; positive is a low peak with a long tail."),
    integer("similarity_pairs", "Pairs of nodes in the histogram."),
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
            text("tag_a", "One end.", shows="tag"),
            text("tag_b", "The other end, which sorts after `tag_a`.", shows="tag"),
            integer("weight", "Posts that hold both."),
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
            integer("degree", "Its neighbours."),
            integer("strength", "The sum of its edges' weights."),
            number("clustering", "The share of pairs of its neighbours that are joined; 0 below degree 2."),
            number("weighted_clustering", "Barrat's weighted clustering; 0 below degree 2."),
            figure("knn", "The mean degree of its neighbours; null if it has none."),
            figure("weighted_knn", "That mean, weighted by the edges."),
            integer("posts", "The network's posts that hold it."),
            flag("is_focus", "It is the focus tag, or the walks' origin."),
        ),
        key=("network", "node"),
        order="network, strength DESC, node",
    ),
    Table(
        "vocabulary_growth",
        "Each network's vocabulary as its posts accumulate, at forty points a decade and at the last post.",
        (
            NETWORK,
            integer("posts", "Posts so far."),
            integer("vocabulary", "Distinct tags beside the focus."),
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
            flag("is_binned", "In bins (five a decade; 50 equal ones for `similarity`), or raw."),
            POINT,
            number(
                "x", "The value; in a log bin, the mean of the values; for `similarity`, the bin's centre."
            ),
            number(
                "y", "The share or the mean. In a log bin, a share is per whole number that the bin covers."
            ),
            integer("count", "The posts, nodes, edges or pairs behind the point."),
        ),
        key=("network", "measure", "is_binned", "point"),
        order="network, measure, is_binned, point",
        tier="plot",
    ),
    Table(
        "network_summary",
        "Each network's size and exponents. A figure that the network is too small for is null.",
        (NETWORK, *SUMMARY),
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
            text("figure", "The column of `network_summary` that decides it."),
            figure("value", "That figure; for a scenario, its median over the runs."),
            figure("threshold", "What it is held against; for skewness, the highest of the null models'."),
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
            integer("nodes", "The graph's nodes."),
            integer("edges", "Its edges."),
            number("similarity", "The centre of one of 50 equal bins."),
            number("share", "The share of pairs of nodes in it; above `networks.exact_nodes`, of a sample."),
        ),
        key=("graph", "similarity"),
        order="graph, similarity",
    ),
)
