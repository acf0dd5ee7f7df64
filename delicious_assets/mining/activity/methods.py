"""This module describes the activity clusters to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "activity_clusters": method_text(
        "Users' monthly posting histories were compared by dynamic time warping and grouped by k-means, "
        "with barycentre averaging for the centroids (Petitjean et al. 2011).",
        "The histories of at least {clusters.min_months} months were compared by their {clusters.by}, with "
        "k = {clusters.k}.",
        "Users who posted before {clusters.joined_since} were left out of the clusters.",
    ),
}
