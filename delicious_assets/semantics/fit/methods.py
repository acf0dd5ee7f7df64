"""This module describes the models that are fitted to tags to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "tag_fits": method_text(
        "The random-walk model of Cattuto et al. (2009), and a null model that draws tags independently by "
        "Zipf's law, were fitted to each focus tag's earlier posts and judged on its later ones.",
        "A tag needed {tag_fit.min_posts} posts.",
        "At most {tag_fit.trials} candidates were tried for each model, and the best was judged on "
        "{tag_fit.runs} simulations.",
    ),
}
