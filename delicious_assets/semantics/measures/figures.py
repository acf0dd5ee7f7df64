"""Figures of real tags' vocabularies and co-occurrence networks, after Figs. S1 to S3 of Cattuto et al."""

from collections.abc import Mapping

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.semantics.measures.claims import large_networks
from delicious_assets.views.axes import Axis, log_axis
from delicious_assets.views.charts import plot, thin_log_points, with_series
from delicious_assets.views.colours import GREY, INK
from delicious_assets.views.exhibits import Chart, figure
from delicious_assets.views.widths import make_labels_unique
from delicious_assets.views.words import network_label, quoted

# More lines than this cannot be told apart by colour.
MAX_TAGS_SHOWN = 6

POSTS_AXIS, VOCABULARY_AXIS = log_axis("Posts"), log_axis("Distinct other tags")
AXES = {
    "vocabulary": (POSTS_AXIS, VOCABULARY_AXIS),
    "degree": (log_axis("Degree k"), log_axis("Share of nodes, P(k)")),
    "weight": (log_axis("Weight w"), log_axis("Share of edges, P(w)")),
    "strength_by_degree": (log_axis("Degree k"), log_axis("Mean strength s(k)")),
    "clustering": (log_axis("Degree k"), log_axis("Clustering C(k)")),
    "knn": (log_axis("Degree k"), log_axis("Neighbours' mean degree")),
    "similarity": (Axis("Cosine similarity", domain=(0, 1)), Axis("Share of pairs")),
    "post_length": (log_axis("Tags in a post, l"), log_axis("Share of posts, P(l)")),
    "frequency_by_rank": (log_axis("Tag's rank"), log_axis("Frequency")),
    "weight_by_degrees": (log_axis("Product of an edge's end degrees"), log_axis("Mean weight")),
}
NETWORK_PANELS_CAPTION = (
    "Pale dots are raw values and lines are logarithmic bins. Wide, slowly falling distributions mean that "
    "a few tags and pairs dominate. A falling neighbours' degree means that hubs are tied to rare tags. "
    "Where a weighted curve lies above the plain one, the heavy ties are those among hubs."
)

_STEP_LABELS = {"large_post": "One large post", "bulk_import": "A bulk import"}
_MAX_STEPS_SHOWN = 50
GRAPH_LABELS = {
    "tag": "With its focus",
    "tag_without_focus": "Without its focus",
    "erdos_renyi": "Erdős-Rényi",
    "watts_strogatz": "Watts-Strogatz",
    "configuration": "Configuration model",
    "dms": "DMS",
    "follows": "Follows",
}


def real_network_labels(focus_tags: Query, network_summary: Query) -> dict[str, str]:
    """Choose the real networks to draw, most used tag first, and map each one's name to its label."""
    return distinct_labels(large_networks(focus_tags, network_summary)[:MAX_TAGS_SHOWN])


def select_series(rows: Query, labels: Mapping[str, str], where: str = "true") -> pl.DataFrame:
    """Select the rows of the networks in `labels`, in that order, with each label as the `series` column."""
    order = pl.DataFrame(
        {"network": list(labels), "series": list(labels.values())}, schema_overrides={"network": pl.String}
    )
    return sql(
        f"SELECT t.*, series FROM t JOIN labels USING (network) WHERE {where} ORDER BY place, t.x",
        t=rows,
        labels=order.with_row_index("place"),
    ).pl()


def growth_series(vocabulary_growth: Query, labels: Mapping[str, str]) -> pl.DataFrame:
    """Return the vocabulary growth of the networks in `labels` as chart rows: x is posts, y is vocabulary."""
    return select_series(
        sql("SELECT network, posts AS x, vocabulary AS y FROM t", t=vocabulary_growth), labels
    )


def binned_series(network_curves: Query, labels: Mapping[str, str], measure: str) -> pl.DataFrame:
    """Return one measure's binned curve for each network in `labels`, as chart rows."""
    return select_series(network_curves, labels, f"is_binned AND measure = {literal(measure)}")


def distinct_labels(networks: list[str]) -> dict[str, str]:
    """Map each network's name to a display label that stays unique even when long tags are cut short."""
    return dict(zip(networks, make_labels_unique(map(network_label, networks)), strict=True))


def power_law_guide(curves: pl.DataFrame, exponent: float, series: str) -> pl.DataFrame:
    """Return the two ends of the reference line y = x^exponent, from x = 1 to the curves' largest x."""
    ends = [1.0, float(max([1, *curves["x"]]))]
    return with_series(pl.DataFrame({"x": ends, "y": [x**exponent for x in ends]}), series)


def network_panels(network_curves: Query, network: str, name: str, subtitle: str = "") -> list[Chart]:
    """Plot one network in four panels: distributions, strength, neighbours' degree and clustering."""
    curves = sql(
        f"SELECT measure AS series, is_binned, x, y FROM t WHERE network = {literal(network)} ORDER BY ALL",
        t=network_curves,
    ).pl()
    bins, raw = (
        curves.filter("is_binned"),
        thin_log_points(sql("FROM t WHERE NOT is_binned", t=curves), cells=12),
    )

    def panel(title: str, axes: tuple[Axis, Axis], **measures: str) -> list[Chart]:
        """Plot several measures in one panel, with binned values as lines and raw values as pale dots."""
        line, faint = (
            pl.concat(
                [with_series(rows.filter(series=measure), label) for measure, label in measures.items()]
            )
            for rows in (bins, raw)
        )
        return plot(*axes, title=f"{name}: {title}", subtitle=subtitle, line=line, faint=faint)

    shares = (log_axis("k, s or w"), log_axis("Share of nodes or edges"))
    return [
        *panel("distributions", shares, degree="Degree k", strength="Strength s", weight="Weight w"),
        *panel("strength", AXES["strength_by_degree"], strength_by_degree="Strength s"),
        *panel("neighbours", AXES["knn"], knn="Unweighted", weighted_knn="Weighted"),
        *panel("clustering", AXES["clustering"], clustering="Unweighted", weighted_clustering="Weighted"),
    ]


@figure(
    "How each tag's vocabulary grows",
    "The distinct tags used beside a tag, as its posts accumulate. A curve flatter than the linear guide "
    "means that new tags come ever more rarely. A ring marks a step made by one post or one user. At most "
    f"{MAX_TAGS_SHOWN} tags are drawn.",
    paper="Figure S1: sublinear for every tag, with an exponent near 0.8, and steps from spam posts.",
    columns=1,
    asset="vocabulary_growth",
)
def s1_vocabulary_growth(
    focus_tags: Query, network_summary: Query, vocabulary_growth: Query, growth_steps: Query
) -> list[Chart]:
    """Plot each focus tag's vocabulary against its posts, with rings on the largest jumps."""
    if not (labels := real_network_labels(focus_tags, network_summary)):
        return []
    curves = growth_series(vocabulary_growth, labels)
    largest = sql(
        f"""SELECT network, last_post AS x, vocabulary AS y, kind, user_id FROM steps
        WHERE kind != 'oversized_post' ORDER BY new_tags DESC, network, first_post, kind, user_id
        LIMIT {_MAX_STEPS_SHOWN}""",
        steps=growth_steps,
    )
    steps = select_series(largest, labels)
    names = [
        f"{_STEP_LABELS[kind]} by {quoted(user)}" for kind, user in steps.select("kind", "user_id").rows()
    ]
    return plot(
        POSTS_AXIS,
        VOCABULARY_AXIS,
        line=curves,
        dashed=pl.concat(
            [power_law_guide(curves, 1, "Linear"), power_law_guide(curves, 0.8, "Exponent 0.8")]
        ),
        rings=steps.with_columns(name=pl.Series(names, dtype=pl.String)),
        colours={"Linear": GREY, "Exponent 0.8": INK},
    )


@figure(
    "The network around the leading tag",
    NETWORK_PANELS_CAPTION,
    paper="Figure S2: broad distributions, strength superlinear at high degree, a falling neighbours' "
    "degree, and weighted curves above the unweighted.",
    asset="network_curves",
)
def s2_leading_network(focus_tags: Query, network_summary: Query, network_curves: Query) -> list[Chart]:
    """Plot the four network panels for the most used focus tag."""
    leading = list(real_network_labels(focus_tags, network_summary).items())[:1]
    return [panel for network, label in leading for panel in network_panels(network_curves, network, label)]


@figure(
    "The networks around the other tags",
    f"{NETWORK_PANELS_CAPTION} At most {MAX_TAGS_SHOWN - 1} tags are drawn.",
    paper="Figures S2 and S3: every tag, on both sites, shows the same shapes.",
)
def s3_other_networks(focus_tags: Query, network_summary: Query, network_curves: Query) -> list[Chart]:
    """Plot the four network panels for each focus tag after the most used one."""
    others = list(real_network_labels(focus_tags, network_summary).items())[1:]
    return [panel for network, label in others for panel in network_panels(network_curves, network, label)]


@figure(
    "Post lengths, tag frequencies and weights",
    "In logarithmic bins. If frequency falls as rank^−β with β above 1, the vocabulary should grow with "
    "exponent 1/β. Weights that stay at 1 and then climb belong to ties among hubs.",
)
def posts_and_weights(focus_tags: Query, network_summary: Query, network_curves: Query) -> list[Chart]:
    """Plot the focus tags' post lengths, tag frequencies by rank, and edge weights by end degrees."""
    labels = real_network_labels(focus_tags, network_summary)
    return [
        panel
        for measure in ("post_length", "frequency_by_rank", "weight_by_degrees")
        for panel in plot(*AXES[measure], line=binned_series(network_curves, labels, measure))
    ]


@figure(
    "Similarities beside those of ordinary networks",
    "Histograms of the cosine similarity of pairs of nodes, on a logarithmic scale to show their tails. The "
    "four models are synthetic, and as large as the tag's network. The focus is every tag's neighbour, which "
    "alone lifts every similarity above zero, so the network without it is the fairer comparison.",
    paper="Well-known models and real networks have a strong peak at zero, and other tails.",
)
def ordinary_similarities(similarity_comparison: Query) -> list[Chart]:
    """Plot the cosine histograms of the leading tag's network beside those of the reference graphs."""
    rows = similarity_comparison.pl().sort(pl.col("graph").cast(pl.Enum(list(GRAPH_LABELS))), "similarity")
    rows = rows.with_columns(x="similarity", y="share", series=pl.col("graph").replace(GRAPH_LABELS))
    is_tag = pl.col("graph").str.starts_with("tag")
    shares = Axis("Share of pairs", is_log=True, domain=(min(rows.filter(pl.col("y") > 0)["y"]), 1))
    groups = {
        network_label(rows["network"][0]): rows.filter(is_tag),
        "Ordinary networks": rows.remove(is_tag),
    }
    return [
        panel
        for title, group_rows in groups.items()
        for panel in plot(AXES["similarity"][0], shares, title=title, dots=group_rows)
    ]
