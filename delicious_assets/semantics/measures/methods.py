"""This module describes the tag networks to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "network_summary": method_text(
        "The posts with each focus tag made a co-occurrence network, in which two tags were joined with a "
        "weight equal to the posts that they share (Cattuto et al. 2009).",
    ),
}
